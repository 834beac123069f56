"""Diagnose a whole excerpt, in one pass."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import chain

from selffix.core.records.incidents import Diagnosis, Event, Incident
from selffix.core.records.signals import LAST_RECORDS, Signal
from selffix.core.settings import Settings
from selffix.detect.diagnose.diagnoser import Diagnoser
from selffix.detect.diagnose.grouping import impact, merge_all, summarise
from selffix.detect.diagnose.outages import (
    OutageTracker,
    is_systemic,
    reason_to_wait,
    seconds,
    systemic,
)
from selffix.detect.diagnose.recovery import RecoveryTracker
from selffix.detect.diagnose.shared_data import joined
from selffix.detect.diagnose.trends import Trends
from selffix.skills.catalog import Catalog


def diagnose_excerpt(
    settings: Settings,
    catalog: Catalog,
    signals: Iterable[Signal],
    warn: Callable[[str], None] | None = None,
) -> Diagnosis:
    """Return an excerpt's incidents, worst first, with outages gathered and trends named.

    A log that is not understood is a warning, or an UnknownLayoutError if there is no incident.
    """
    diagnoser = Diagnoser(settings, catalog)
    found = _Excerpt(settings).read(diagnoser, signals)
    for error in diagnoser.not_understood().values():
        if not found.incidents:
            raise error
        if warn:
            warn(error.message)
    return found


class _Excerpt:
    def __init__(self, settings: Settings) -> None:
        self._triage = settings.triage
        self._outages = OutageTracker(settings.triage)
        self._recovery = RecoveryTracker()
        self._trends = Trends(settings)
        self._end: datetime | None = None
        self._last: dict[str, deque[datetime | None]] = defaultdict(
            lambda: deque(maxlen=LAST_RECORDS)
        )

    def read(self, diagnoser: Diagnoser, signals: Iterable[Signal]) -> Diagnosis:
        events = map(self._see, diagnoser.read(self._timed(signals)))
        found = summarise(self._outages.collect(events))
        found = found.but(incidents=joined(found.incidents, diagnoser.catalog))
        outages: list[list[Incident]] = []
        lone: list[list[Incident]] = []
        for group in self._outages.groups():
            (outages if is_systemic(group, self._triage) else lone).append(group)
        outside = [*_by_cause(outages), *merge_all(chain(*lone))]
        lasting = filter(self._lasts, map(systemic, outages))
        live = [it.but(succeeded=self._recovery.succeeded(it)) for it in lasting]
        suspended = {
            incident.id: reason
            for incident in found.incidents
            if incident.repairable and (reason := reason_to_wait(incident, live))
        }
        incidents = sorted([*found.incidents, *outside, *self._trends.incidents()], key=impact)
        return found.but(incidents=incidents, suspended=suspended)

    def _timed(self, signals: Iterable[Signal]) -> Iterator[Signal]:
        for signal in signals:
            self._last[signal.log].append(signal.time)
            if signal.after_skimming:
                self._trends.forget_text()
            yield signal
        for time in chain(*self._last.values()):
            self._runs_until(time)

    def _runs_until(self, time: datetime | None) -> None:
        if time and (self._end is None or time > self._end):
            self._end = time

    def _see(self, event: Event) -> Event:
        self._runs_until(event.time)
        self._trends.see(event)
        return self._recovery.see(event)

    def _lasts(self, outage: Incident) -> bool:
        quiet = seconds(outage.last_seen, self._end) >= self._triage.quiet_s
        return not quiet and self._recovery.succeeded(outage) != outage.affected


def _by_cause(outages: Iterable[list[Incident]]) -> list[Incident]:
    """An outage that comes back is the same incident."""
    members: dict[str | None, list[Incident]] = {}
    for group in outages:
        members.setdefault(group[0].cause, []).extend(group)
    return [systemic(merge_all(episodes)) for episodes in members.values()]
