"""A skill file as the gate and the catalog see it, whatever its language."""

from typing import Literal

from selffix.records.base import Record


class Problem(Record):
    line: int | None
    code: str
    message: str
    severity: Literal["error", "fault", "warning"] = "error"
    """An `error` stops the host from loading the file; a `fault` fails when it is reached."""


class Definition(Record):
    name: str
    """A method is `Class.method`."""
    kind: Literal["function", "class", "value"]
    first_line: int
    last_line: int
    entry_point: bool = False
    """The host or another skill may call it."""


class Outline(Record):
    """The best that can be told, also of a file that does not parse."""

    identity: tuple[str, ...] = ()
    """Names that the file gives itself, which the host registers it under."""
    definitions: tuple[Definition, ...] = ()
    generated: bool = False
