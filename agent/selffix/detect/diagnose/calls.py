"""Call records: one JSON object for each invocation of a skill."""

import sys
from typing import Self

from pydantic import JsonValue, SkipValidation, ValidationError

from selffix.core.records.base import Record
from selffix.core.records.incidents import Call
from selffix.core.records.signals import Signal

_Parsed = SkipValidation[JsonValue]


def duration_ms(signal: Signal) -> float | None:
    given = signal.fields.get("duration_ms") if signal.fields else None
    if isinstance(given, bool) or not isinstance(given, int | float):
        return None
    return given if 0 <= given <= sys.float_info.max else None


class CallRecord(Record):
    skill: str
    function: str | None
    args: list[_Parsed] | None = None
    kwargs: dict[str, _Parsed] | None = None
    result: _Parsed = None
    error: str | None = None

    @classmethod
    def of(cls, signal: Signal) -> Self | None:
        fields = signal.fields
        if not fields or "skill" not in fields or "function" not in fields:
            return None
        plain_load = fields["function"] is None and signal.level is None
        if not (plain_load or "result" in fields or "error" in fields):
            return None
        try:
            return cls.model_validate(
                {key: fields[key] for key in cls.model_fields if key in fields}
            )
        except ValidationError:
            return None

    def call(self, file: str) -> Call | None:
        """None where the record says, by a null, that the arguments could not be written."""
        if self.args is None and self.kwargs is None and "args" in self.model_fields_set:
            return None
        return Call(
            file=file,
            function=self.function,
            args=tuple(self.args or ()),
            kwargs=self.kwargs or {},
            result=self.result,
            error=self.error or None,
        )
