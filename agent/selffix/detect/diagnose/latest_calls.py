"""Keep the latest few good calls of each file, no two with the same input."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from pydantic import ValidationError

from selffix.core.records.incidents import Call

if TYPE_CHECKING:
    from selffix.detect.logs.good_calls import CallLine

MAX_CALLS_PER_FILE = 50
MAX_CALL_BYTES = 64 * 1024
_MOST_WAITING = 500

T = TypeVar("T", bound="Call | CallLine")


class LatestCalls:
    """Takes any number of good calls, in bounded space."""

    def __init__(self) -> None:
        self._kept: dict[str, list[Call | CallLine]] = defaultdict(list)

    def add(self, file: str, call: "Call | CallLine") -> None:
        """Note a call. Most are dropped again before their key, which is costly, is needed."""
        kept = self._kept[file]
        kept.append(call)
        if len(kept) > _MOST_WAITING:
            # An input may be there twice, as each of the two types has keys of its own.
            kept[:] = _latest(reversed(kept), 2 * MAX_CALLS_PER_FILE)

    def calls(self) -> list[Call]:
        """Return them by file, oldest first."""
        kept = (_latest(self._newest_first(file), MAX_CALLS_PER_FILE) for file in self._kept)
        return [call for calls in kept for call in calls]

    def _newest_first(self, file: str) -> Iterator[Call]:
        for kept in reversed(self._kept[file]):
            with suppress(ValidationError):  # Its values are nested too deep to store.
                yield kept if isinstance(kept, Call) else kept.call(file)


def _latest(newest_first: Iterable[T], most: int) -> list[T]:
    latest: dict[object, T] = {}
    for call in newest_first:
        latest.setdefault(call.key, call)
        if len(latest) == most:
            break
    return list(reversed(latest.values()))


def is_replayable(call: Call) -> bool:
    """Whether it can be kept. A call that is cut short cannot be replayed, so a huge one cannot."""
    if call.capture:
        return call.has_values
    return len(repr((call.args, call.kwargs, call.result, call.error))) <= MAX_CALL_BYTES
