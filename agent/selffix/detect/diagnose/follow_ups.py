"""Drop the lines around a crash that only tell of it again: its id, a summary, an exit notice."""

from collections import deque
from datetime import timedelta
from typing import NamedTuple

from selffix.core.latest import keep_latest
from selffix.core.logtext import tracebacks
from selffix.core.records.incidents import Event, Incident
from selffix.core.records.signals import Signal
from selffix.detect.diagnose.vague_reports import adds_nothing_to

NEAR_BYTES = 4096
"""Distance is not counted in records, since a prefilter passes over those in between."""
NEAR = timedelta(seconds=10)
_AT_ONCE = timedelta(seconds=0.1)
_MOST_WAITING = 4
_MOST_LOGS = 256


class _Seen(NamedTuple):
    signal: Signal
    incident: Incident


class FollowUpFilter:
    """Matches reports with no traceback to the nearest crash in their log, and drops them."""

    def __init__(self) -> None:
        self._crashes: dict[str, _Seen] = {}
        self._waiting: deque[tuple[Event, _Seen]] = deque()
        """The latest reports, whose crash may be logged next."""

    def see_crash(self, signal: Signal, incident: Incident) -> list[tuple[Event, Incident]]:
        """Note a crash, and return the reports before it that were about something else."""
        if not incident.error_type:
            return []
        crash = _Seen(signal, incident)
        keep_latest(self._crashes, signal.log, crash, _MOST_LOGS)
        if self._waiting and _is_title(self._waiting[-1][1], crash):
            self._waiting.pop()
        before = [it for it in self._waiting if it[1].signal.log == signal.log]
        self._waiting = deque(it for it in self._waiting if it[1].signal.log != signal.log)
        return [(event, seen.incident) for event, seen in before if not _accompanies(seen, crash)]

    def see_report(
        self, signal: Signal, event: Event, report: Incident
    ) -> list[tuple[Event, Incident]]:
        """Note a report, and return any earlier ones that no crash can claim any more."""
        seen, crash = _Seen(signal, report), self._crashes.get(signal.log)
        if not (crash and _accompanies(seen, crash)):
            self._waiting.append((event, seen))
        return self.release(keep=_MOST_WAITING)

    def release(self, keep: int = 0) -> list[tuple[Event, Incident]]:
        """Return the waiting reports, but for the latest `keep`."""
        oldest = (self._waiting.popleft() for _ in range(len(self._waiting) - keep))
        return [(event, seen.incident) for event, seen in oldest]


def _accompanies(report: _Seen, crash: _Seen) -> bool:
    if not _may_be_about(report, crash):
        return False
    told, request = report.incident, crash.incident.correlation_id
    if request and told.correlation_id == request and not (told.cause or told.file):
        return True
    return adds_nothing_to(told, crash.incident)


def _is_title(report: _Seen, crash: _Seen) -> bool:
    """Whether one logger wrote a line and, in the same breath, a traceback with no words."""
    line, trace = report.signal, crash.signal
    return (
        _may_be_about(report, crash)
        and (line.logger, line.level) == (trace.logger, trace.level)
        and not (report.incident.cause or tracebacks.split(trace.text)[0].strip())
        and bool(line.time and trace.time and trace.time - line.time <= _AT_ONCE)
    )


def _may_be_about(report: _Seen, crash: _Seen) -> bool:
    told, cause = report.incident, crash.incident
    return (
        _are_near(report.signal, crash.signal)
        and told.file in (None, cause.file, *(entry.file for entry in cause.entries))
        and told.error_type is None
        and told.kind in ("runtime", "environment")
        and bool(told.message)
    )


def _are_near(one: Signal, other: Signal) -> bool:
    first, second = (one, other) if one.position < other.position else (other, one)
    # A prefix on each of its lines may double the room that a record takes.
    between = second.position - first.position - 2 * len(first.text)
    is_soon = not (one.time and other.time) or abs(one.time - other.time) <= NEAR
    return one.log == other.log and between <= NEAR_BYTES and is_soon
