"""Open a `degrading` incident when a skill's measure rises, and close it when that is over."""

from collections.abc import Sequence

from pydantic import Field

from selffix.core.records.base import Record
from selffix.core.records.incidents import Event
from selffix.core.records.traffic import hits
from selffix.core.settings import Settings
from selffix.detect.diagnose.series import ErrorRate, Measure, Rise, Series
from selffix.detect.diagnose.trends import CallHistory, degrading, degrading_id, measures
from selffix.sidecar import triage
from selffix.sidecar.intake import file_condition
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.values import Name

CHANCE_OF_FALSE_ALARM = 1e-5
"""Far below that for an excerpt, as every few calls bring another look."""


class _Raised(Record):
    file: str
    measure: str
    channel: str
    rise: Rise
    count: int
    """That of the series when the rise was found."""
    time: float


class _History(CallHistory):
    detail: int = 4
    """Less will do for a rise that is seen while it is new, and this is stored often."""
    looked: dict[str, int] = Field(default_factory=dict)
    """The count of each series at the last look."""


class TrendWatch:
    """Follows each skill's measures, and opens or closes its `degrading` incidents.

    It mirrors the store, so make a new one after a write that failed.
    """

    def __init__(self, tx: Transaction, settings: Settings) -> None:
        self._settings = settings
        self._measures = {measure.name: measure for measure in measures(settings)}
        self._histories: dict[str, _History] = {}
        self._raised = tx.values.parsed(Name.TRENDS_RAISED, dict[str, _Raised]) or {}

    def is_due(self, now: float) -> bool:
        """Whether a rise has lasted so long that it is to be taken as normal."""
        return bool(self._overdue(now))

    def take_in(self, tx: Transaction, catalog: Catalog, events: Sequence[Event]) -> None:
        """Add the events to each skill's history, and look for rises and recoveries."""
        before = dict(self._raised)
        touched = {self._accept(tx, id) for id in self._overdue(tx.now)}
        for event, hit in hits(events):
            self._history(tx, hit.file).add(event, hit)
            touched.add(hit.file)
        for file in sorted(touched):
            self._history(tx, file).settle()
            for measure in self._measures.values():
                self._look(tx, catalog, file, measure)
            tx.values.put(Name.TREND_OF + file, self._histories[file].model_dump(mode="json"))
        if touched:
            for deleted in self._histories.keys() - touched - set(catalog.files):
                del self._histories[deleted]
        if self._raised != before:
            bodies = {id: raised.model_dump(mode="json") for id, raised in self._raised.items()}
            tx.values.put(Name.TRENDS_RAISED, bodies)

    def _history(self, tx: Transaction, file: str) -> _History:
        if file not in self._histories:
            stored = tx.values.parsed(Name.TREND_OF + file, _History)
            self._histories[file] = stored or _History()
        return self._histories[file]

    def _look(self, tx: Transaction, catalog: Catalog, file: str, measure: Measure) -> None:
        history, id = self._histories[file], degrading_id(file, measure)
        min_calls = self._settings.trends.min_calls
        for channel, series in history.of(measure).items():
            key = f"{measure.name} {channel}"
            looked, history.looked[key] = history.looked.get(key, 0), series.count
            if looked == series.count:
                continue
            if id in self._raised:
                if self._raised[id].channel == channel:
                    self._close_if_recovered(tx, id, series)
                continue
            rise = series.rise(measure, min_calls, CHANCE_OF_FALSE_ALARM, looked)
            if rise and not (measure.name == ErrorRate.name and _is_accounted_for(tx, file)):
                where = {"file": file, "measure": measure.name, "channel": channel}
                self._raised[id] = _Raised(**where, rise=rise, count=series.count, time=tx.now)
                incident = degrading(file, measure, rise, history.last_seen)
                file_condition(tx, self._settings, catalog, incident)

    def _close_if_recovered(self, tx: Transaction, id: str, series: Series) -> None:
        raised = self._raised[id]
        measure, min_calls = self._measures[raised.measure], self._settings.trends.min_calls
        if latest := series.recovery(measure, raised.rise, min_calls, raised.count):
            words = f"is back at {measure.format(measure.level(latest))}"
            self._close(tx, id, "recovered", words, keep=latest.calls)

    def _overdue(self, now: float) -> list[str]:
        longest_s = self._settings.trends.accept_after_s
        return [id for id, raised in self._raised.items() if now - raised.time >= longest_s]

    def _accept(self, tx: Transaction, id: str) -> str:
        file = self._raised[id].file
        self._close(tx, id, "accepted", "did not recover, and is now taken as normal", keep=0)
        return file

    def _close(self, tx: Transaction, id: str, event: str, words: str, *, keep: int) -> None:
        """The calls that showed the rise are forgotten, or they would raise it again."""
        raised = self._raised.pop(id)
        by_channel = self._history(tx, raised.file).of(self._measures[raised.measure])
        for channel, series in by_channel.items():
            series.keep(keep if channel == raised.channel else 0)
        triage.close(tx, id, f"it {words}", "measured", event)


def _is_accounted_for(tx: Transaction, file: str) -> bool:
    """Whether the file's failures are those of an outage, or of an incident that is dismissed."""
    tickets = (it for it in tx.tickets.all("stuck", "dismissed") if file in it.incident.affected)
    return any(it.dismissal or it.incident.kind == "systemic" for it in tickets)
