"""Diagnose a whole excerpt, in one pass."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING

from selffix.core.records.incidents import Diagnosis, EntryPoint, Event, Incident, is_error_result
from selffix.core.records.signals import LAST_RECORDS, Signal
from selffix.core.settings import Settings
from selffix.detect.diagnose.diagnoser import Diagnoser
from selffix.detect.diagnose.grouping import impact, merge_all, summarise
from selffix.detect.diagnose.latest_calls import LatestCalls
from selffix.detect.diagnose.outages import (
    OutageTracker,
    is_systemic,
    reason_to_wait,
    seconds,
    systemic,
)
from selffix.detect.diagnose.recovery import Moment, RecoveryTracker
from selffix.detect.diagnose.shared_data import joined
from selffix.detect.diagnose.trends import Count, Trends
from selffix.skills.catalog import Catalog

if TYPE_CHECKING:
    from selffix.detect.logs.good_calls import GoodCall

_NEVER = datetime.min.replace(tzinfo=UTC)
_RECORDS_AT_A_TIME = 500_000
"""Until they are settled, each takes about 100 bytes."""


def diagnose_excerpt(
    settings: Settings,
    catalog: Catalog,
    signals: Iterable["Signal | GoodCall"],
    warn: Callable[[str], None] | None = None,
    *,
    with_calls: bool = True,
) -> Diagnosis:
    """Return an excerpt's incidents, worst first, with outages gathered and trends named.

    A log that is not understood is a warning, or an UnknownLayoutError if there is no incident.
    Only a check needs the good calls, and a call log is read a fifth sooner without them.
    """
    diagnoser = Diagnoser(settings, catalog)
    found = _Excerpt(settings, diagnoser, with_calls).read(signals)
    for error in diagnoser.not_understood().values():
        if not found.incidents:
            raise error
        if warn:
            warn(error.message)
    return found


@dataclass(slots=True)
class _Called:
    """A function that has had good calls, and the latest of them."""

    file: str
    entry: EntryPoint
    count: Count
    time: datetime = _NEVER
    order: int = 0


class _Excerpt:
    def __init__(self, settings: Settings, diagnoser: Diagnoser, with_calls: bool) -> None:
        self._diagnoser = diagnoser
        self._good = LatestCalls() if with_calls else None
        self._unsettled: list[_Called] = []
        self._triage = settings.triage
        self._outages = OutageTracker(settings.triage)
        self._recovery = RecoveryTracker()
        self._trends = Trends(settings)
        self._end: datetime | None = None
        self._last: dict[str, deque[datetime | None]] = defaultdict(
            lambda: deque(maxlen=LAST_RECORDS)
        )

    def read(self, signals: Iterable["Signal | GoodCall"]) -> Diagnosis:
        events = map(self._see, self._diagnoser.read(self._timed(self._less_good_calls(signals))))
        found = summarise(self._outages.collect(events), self._good)
        found = found.but(incidents=joined(found.incidents, self._diagnoser.catalog))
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
        calls = found.calls if self._good else []
        return found.but(incidents=incidents, suspended=suspended, calls=calls)

    def _less_good_calls(self, records: Iterable["Signal | GoodCall"]) -> Iterator[Signal]:
        """Take each good call as `_see` would take its event, which is too slow to make."""
        rest, good, order = iter(records), self._good, self._recovery.order
        for first in rest:
            called = cache(self._called)
            for it in chain([first], islice(rest, _RECORDS_AT_A_TIME)):
                if isinstance(it, Signal):
                    yield it
                elif to := called(it.skill, it.function, it.has_input):
                    to.count(it.has_input and is_error_result(it.result), it.duration_ms)
                    if good and it.has_input:
                        good.add(to.file, it.key, it.line)
                    if it.time >= to.time:
                        to.time, to.order = it.time, next(order)
            self._settle()

    def _called(self, skill: str, function: str, has_input: bool) -> _Called | None:
        if not (entry := self._diagnoser.entry_of(skill, function)):
            return None
        count = self._trends.histories[entry.file].counter("calls", function if has_input else None)
        self._unsettled.append(_Called(entry.file, entry, count))
        return self._unsettled[-1]

    def _settle(self) -> None:
        for it in self._unsettled:
            self._runs_until(it.time)
            self._trends.histories[it.file].called_at(it.time)
            self._recovery.worked("success", it.entry, Moment(it.time, it.order))
        self._unsettled.clear()
        self._trends.settle()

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
