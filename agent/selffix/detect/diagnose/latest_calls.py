"""Keep the latest few good calls of each file, no two with the same input."""

from collections import defaultdict
from contextlib import suppress

from pydantic import ValidationError

from selffix.core.records.incidents import Call

MAX_CALLS_PER_FILE = 50
MAX_CALL_BYTES = 64 * 1024
_NEEDED = 2 * MAX_CALLS_PER_FILE
"""An input may be there twice, as a `Call` and a `GoodCall` have keys of their own."""


class LatestCalls:
    """Takes any number of good calls, in bounded space."""

    def __init__(self) -> None:
        self._kept: dict[str, dict[str | bytes, Call | bytes]] = defaultdict(dict)

    def add(self, file: str, key: str | bytes, call: Call | bytes) -> None:
        """Note a `Call`, or the line of a `GoodCall`, under its key."""
        kept = self._kept[file]
        kept.pop(key, None)
        kept[key] = call
        if len(kept) > 3 * _NEEDED:  # To drop one at a time would be far slower.
            self._kept[file] = dict([*kept.items()][-_NEEDED:])

    def calls(self) -> list[Call]:
        """Return them by file, oldest first."""
        return [call for file in self._kept for call in self._calls_to(file)]

    def _calls_to(self, file: str) -> list[Call]:
        latest: dict[str, Call] = {}
        for kept in reversed(self._kept[file].values()):
            with suppress(ValidationError):  # Its values are nested too deep to store.
                call = kept if isinstance(kept, Call) else _read(kept, file)
                latest.setdefault(call.key, call)
            if len(latest) == MAX_CALLS_PER_FILE:
                break
        return [*reversed(latest.values())]


def _read(line: bytes, file: str) -> Call:
    from selffix.detect.logs.good_calls import call_in  # An idle sidecar does without msgspec.

    return call_in(line, file)


def is_replayable(call: Call) -> bool:
    """Whether it can be kept. A call that is cut short cannot be replayed, so a huge one cannot."""
    if call.capture:
        return call.has_values
    return len(repr((call.args, call.kwargs, call.result, call.error))) <= MAX_CALL_BYTES
