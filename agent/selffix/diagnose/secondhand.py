"""Reports that a skill failed, which count only when no record gives the cause."""

from collections.abc import Iterator
from datetime import timedelta

from selffix.catalog import Catalog
from selffix.diagnose.fingerprint import shape
from selffix.diagnose.grouping import merge
from selffix.records.incidents import Event, Incident

MAX_HELD = 1000
MAX_CAUSES = 1000
_TOGETHER = timedelta(seconds=10)


class Secondhand:
    """The cause may come later or in another log, so reports wait."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[Event, Incident]] = {}
        self._causes: dict[tuple[str, bool], Incident] = {}

    def explain(self, cause: Incident) -> None:
        key = cause.id, cause.stops_loading
        self._causes.pop(key, None)
        self._causes[key] = cause
        if len(self._causes) > MAX_CAUSES:
            del self._causes[next(iter(self._causes))]

    def hold(self, event: Event, report: Incident) -> list[Event]:
        """Gives the event straight back when there is no room for it."""
        if report.id in self._held:
            report = merge(self._held[report.id][1], report)
        elif len(self._held) >= MAX_HELD:
            return [event]
        self._held[report.id] = event, report
        return []

    def release(self, catalog: Catalog, loads: bool = True) -> Iterator[Event]:
        """The reports that nothing explained. Without `loads`, failures to load wait on."""
        ready = [pair for pair in self._held.values() if loads or not pair[1].stops_loading]
        unparsed = {report.file for _, report in ready if report.kind == "syntax"}
        for event, report in ready:
            del self._held[report.id]
            if report.kind == "load" and report.file and unparsed & catalog.family(report.file):
                continue
            if not any(_explains(cause, report) for cause in self._causes.values()):
                yield event.model_copy(update={"incident": report})


def _explains(cause: Incident, report: Incident) -> bool:
    files = (cause.file, *(entry.file for entry in cause.entries))
    if cause.stops_loading != report.stops_loading or (report.file and report.file not in files):
        return False
    if cause.last_seen and report.last_seen and report.last_seen - cause.last_seen > _TOGETHER:
        return False
    if not report.message or (report.error_type and report.error_type == cause.error_type):
        return True
    if words := shape(cause.message):
        return words in shape(report.message)
    return (cause.message or cause.summary) in report.message
