"""Parse time stamps, and merge several logs by them."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import Protocol, TypeVar

from selffix.core.regexes import regex

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_SYSLOG = regex(rf"({'|'.join(MONTHS)}) +(\d\d?) (\S+)")


class _Timed(Protocol):
    @property
    def time(self) -> datetime | None: ...


T = TypeVar("T", bound=_Timed)


def parse_time(stamp: object) -> datetime | None:
    """Parse a stamp. None if it does not settle the day, as `10:00:00` and `01/02/2026` do not."""
    try:
        if isinstance(stamp, str):
            return _written(stamp)
        if isinstance(stamp, int | float):
            return _since_epoch(stamp)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def _written(stamp: str) -> datetime:
    if syslog := _SYSLOG.fullmatch(stamp):
        month, day, clock = syslog.groups()
        # There is no year: take the latest that does not put the stamp in the future.
        limit = datetime.now() + timedelta(days=1)
        date = (MONTHS.index(month) + 1, int(day))
        year = limit.year - (date > (limit.month, limit.day))
        stamp = f"{year}-{date[0]:02}-{date[1]:02} {clock}"
    return datetime.fromisoformat(stamp.replace("/", "-").replace(" UTC", "Z")).astimezone(UTC)


def _since_epoch(count: float) -> datetime | None:
    """Seconds, or milli-, micro- or nanoseconds: only one of them gives a believable year."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 < count / per_second < 1e11:
            return datetime.fromtimestamp(count / per_second, UTC)
    return None


def merge_by_time(logs: Sequence[Iterable[T]]) -> Iterator[T]:
    """Interleave logs by time. Each keeps its order, also where a signal has no time."""
    if len(logs) == 1:
        return iter(logs[0])
    return map(itemgetter(1), heapq.merge(*map(_timed, logs), key=itemgetter(0)))


def _timed(signals: Iterable[T]) -> Iterator[tuple[datetime, T]]:
    time = datetime.min.replace(tzinfo=UTC)
    precise = False
    for signal in signals:
        time = signal.time or time
        precise = precise or bool(time.microsecond)
        # A stamp in whole seconds may stand for any instant up to the next. Taking the latest keeps
        # a load line from jumping ahead of old code's failures in a more precise log.
        yield time if precise else time.replace(microsecond=999_999), signal
