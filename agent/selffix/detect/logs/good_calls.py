"""Read the records of good calls in a few microseconds each: they are nearly all of a call log.

Only a plain one is read so. Any other line, such as a failure, a load, a capture or a record with
a field of the wrong type, goes to the framer. Fields that a call record does not have are ignored.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec

from selffix.core.records.incidents import Call
from selffix.core.records.signals import LAST_RECORDS, Signal
from selffix.detect.logs.framer import Framer

_LONGEST = 12 * 1024
"""A longer record may hold a call that is too large to keep."""
_OPEN = ord("{")


class GoodCall(msgspec.Struct, gc=False):
    """A call record with a result."""

    time: datetime
    skill: str
    function: str
    result: Any
    args: list[Any] | None = []
    kwargs: dict[str, Any] | None = None
    duration_ms: Annotated[float, msgspec.Meta(ge=0)] | None = None
    error: None = None
    capture: None = None
    line: bytes = msgspec.field(default=b"", name="")
    """No field of the record, but its text, which is cheaper to hold on to than its values."""
    has_input: bool = msgspec.field(default=False, name=" ")
    """Nor is this."""

    @property
    def key(self) -> bytes:
        """It is equal for calls with the same input."""
        return _encode((self.function, self.args or (), self.kwargs or {}))


_decode = msgspec.json.Decoder(GoodCall).decode
_encode = msgspec.json.Encoder(order="sorted").encode


def call_in(line: bytes, file: str) -> Call:
    """Return the `line` of a good call as a call of this file."""
    it = _decode(line)
    args, kwargs = tuple(it.args or ()), it.kwargs or {}
    return Call(file=file, function=it.function, args=args, kwargs=kwargs, result=it.result)


def read_calls(framer: Framer, data: bytes) -> Iterator[Signal | GoodCall]:
    """Yield the records that more bytes of a log complete, as `Framer.feed` does."""
    *lines, rest = data.split(b"\n")
    at_rest, passed = framer.is_at_rest, 0
    for line in lines[:-LAST_RECORDS]:
        if at_rest and 0 < (size := len(line)) < _LONGEST and line[0] == _OPEN:
            try:
                call = _decode(line)
                if call.time.tzinfo is not UTC:
                    call.time = call.time.astimezone(UTC)
            except (ValueError, RecursionError, OverflowError):
                pass
            else:
                call.line = line
                call.has_input = call.args is not None or call.kwargs is not None
                if call.has_input or call.duration_ms is not None:
                    passed += size + 1
                    yield call
                    continue
        framer.skip(passed)
        yield from framer.feed(line + b"\n")
        at_rest, passed = framer.is_at_rest, 0
    framer.skip(passed)
    yield from framer.feed(b"\n".join([*lines[-LAST_RECORDS:], rest]))
