"""What the checks of `doctor` return."""

from typing import Literal

from selffix.core.records.base import Record

Status = Literal["ok", "warning", "failed"]
Remark = tuple[Status, str]
"""What a check yields. Unless it is `ok`, the text ends with the cure."""


class DoctorResult(Record):
    """One line of `doctor`'s output."""

    name: str
    status: Status
    detail: str
