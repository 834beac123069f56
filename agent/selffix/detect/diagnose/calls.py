"""Read a record's structured facts: a skill's call, its duration and its correlation id."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Self

from pydantic import Field, JsonValue, SkipValidation, ValidationError

from selffix.core.records.base import Record
from selffix.core.records.captures import Capture
from selffix.core.records.incidents import Call
from selffix.core.records.signals import Signal
from selffix.core.regexes import regex

_Parsed = SkipValidation[JsonValue]

_FIELDS = ("correlation_id", "request_id", "trace_id")
_ID = r"\w(?:[\w.:/+-]{0,126}\w)?"
_NAMES = ("(?:correlation|corr)[-_]?id|cid", "(?:request|req)[-_]?id", "trace[-_]?id")
_LABELLED = [regex(rf"""\b(?:{name})["']?(?:=| ?: ?| = )["']?({_ID})""", re.I) for name in _NAMES]
_BRACKETED = regex(rf"\[((?:req|corr|trace)-(?=[\w-]*\d){_ID})\]", re.IGNORECASE)
_BLANKS = ("none", "null", "nil")


def duration_ms(signal: Signal) -> float | None:
    """Return how long the record says that its call took, if it gives a valid figure."""
    given = signal.fields.get("duration_ms") if signal.fields else None
    if isinstance(given, bool) or not isinstance(given, int | float):
        return None
    return given if 0 <= given <= sys.float_info.max else None


def script_run(signal: Signal) -> Call | None:
    """Return the run of a script that a host's hook has found in a record, if any."""
    return signal.run if isinstance(signal.run, Call) else None


class CallRecord(Record):
    """A JSON record of one call of a skill, or of its loading if `function` is None."""

    skill: str
    function: str | None
    args: list[_Parsed] | None = None
    kwargs: dict[str, _Parsed] | None = None
    result: _Parsed = None
    error: str | None = None
    capture: Capture | None = None
    count: Annotated[int, Field(ge=1)] = 1
    """How many failures a capture stands for."""

    @classmethod
    def of(cls, signal: Signal) -> Self | None:
        """Parse a record, or return None if it is no call record."""
        fields = signal.fields
        if not fields or "skill" not in fields or "function" not in fields:
            return None
        plain_load = fields["function"] is None and signal.level is None
        if not (plain_load or "result" in fields or "error" in fields):
            return None
        given = {key: fields[key] for key in _CALL_FIELDS if key in fields}
        # Another program's record may mean something else by the names that a capture uses.
        plain = {key: it for key, it in given.items() if key not in ("capture", "count")}
        for attempt in (given, plain) if "capture" in given else (plain,):
            with suppress(ValidationError):
                return cls.model_validate(attempt)
        return None

    def call(self, file: str) -> Call | None:
        """Return the call, or None if a null says that its arguments could not be written."""
        captured = self.capture and (self.capture.frames or not self.error)
        unwritten = self.args is None and self.kwargs is None and "args" in self.model_fields_set
        if unwritten and not captured:
            return None
        return Call(
            file=file,
            function=self.function,
            args=tuple(self.args or ()),
            kwargs=self.kwargs or {},
            result=self.result,
            error=self.error or None,
            capture=self.capture,
        )


_CALL_FIELDS = tuple(CallRecord.model_fields)


def correlation_id(signal: Signal) -> str | None:
    """Return the request or trace id in a record's fields or first line, if there is one."""
    ids = _ids_in(signal)
    return next((id[:128] for id in ids if id.strip("- ") and id.lower() not in _BLANKS), None)


def _ids_in(signal: Signal) -> Iterator[str]:
    fields = signal.fields or {}
    yield from (str(value) for name in _FIELDS if type(value := fields.get(name)) in (str, int))
    # Only the first line: further down, a traceback quotes code such as `request_id=rid`.
    line = signal.text.partition("\n")[0]
    patterns = [*_LABELLED, _BRACKETED] if "id" in line.lower() else [_BRACKETED]
    yield from (match[1] for pattern in patterns if (match := pattern.search(line)))
