"""Drop the second-hand reports of a failure whose cause is known from another record."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from selffix.core.latest import keep_latest
from selffix.core.records.incidents import Event, Incident
from selffix.detect.diagnose.fingerprint import shape
from selffix.detect.diagnose.grouping import merge
from selffix.detect.diagnose.vague_reports import adds_no_cause, tells_of_aftermath
from selffix.skills.catalog import Catalog

MAX_HELD = 1000
MAX_CAUSES = 1000
_TOGETHER = timedelta(seconds=10)
_AFTERMATH_TIME = timedelta(minutes=5)


class _Known(NamedTuple):
    latest: Incident
    since: datetime | None


_Causes = dict[tuple[str, bool, tuple[str, ...]], _Known]


class DuplicateFilter:
    """Holds reports that have no traceback, as their cause may come later or in another log."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[Event, Incident]] = {}
        self._causes: _Causes = {}
        self._worded: _Causes = {}
        """Reports that gave a cause themselves, which vaguer ones may then repeat."""

    def see_cause(self, cause: Incident) -> None:
        """Remember a failure that was seen first-hand, which may explain reports."""
        _remember(self._causes, cause)

    def hold(self, event: Event, report: Incident) -> list[Event]:
        """Hold a report until `release`. With no room for it, return its event at once."""
        if report.id in self._held:
            report = merge(self._held[report.id][1], report)
        elif len(self._held) >= MAX_HELD:
            return [event]
        self._held[report.id] = event, report
        return []

    def release(self, catalog: Catalog, loads: bool = True) -> Iterator[Event]:
        """Yield the reports that nothing explained. Without `loads`, failures to load wait on."""
        ready = [pair for pair in self._held.values() if loads or not pair[1].stops_loading]
        unparsed = {report.file for _, report in ready if report.kind == "syntax"}
        for _, report in ready:
            if not adds_no_cause(report, of_outage=True):
                _remember(self._worded, report)
        for event, report in ready:
            del self._held[report.id]
            if report.kind == "load" and report.file and unparsed & catalog.family(report.file):
                continue
            if not self._is_explained(report):
                yield event.but(incident=report)

    def _is_explained(self, report: Incident) -> bool:
        if any(_repeats(report, known.latest) for known in self._causes.values()):
            return True
        if not adds_no_cause(report, of_outage=True):
            return False
        return any(
            _is_vague_repeat(report, it) for it in (*self._causes.values(), *self._worded.values())
        )


def _remember(causes: _Causes, cause: Incident) -> None:
    key = cause.id, cause.stops_loading, cause.affected
    since = causes[key].since if key in causes else cause.first_seen
    keep_latest(causes, key, _Known(cause, since), MAX_CAUSES)


def _may_follow(report: Incident, cause: Incident, within: timedelta) -> bool:
    if report.file and report.file not in (cause.file, *(entry.file for entry in cause.entries)):
        return False
    return not _is_later(report.last_seen, cause.last_seen, within)


def _is_later(one: datetime | None, other: datetime | None, by: timedelta) -> bool:
    return bool(one and other and one - other > by)


def _is_vague_repeat(report: Incident, known: _Known) -> bool:
    cause = known.latest
    if (report.stops_loading and not cause.stops_loading) or (report.cause and not cause.file):
        return False
    if cause.stops_loading and not (report.stops_loading or report.message):
        return False  # The code from before a failed reload still runs, and may fail by itself.
    return (
        _may_follow(report, cause, _AFTERMATH_TIME if tells_of_aftermath(report) else _TOGETHER)
        and not _is_later(known.since, report.last_seen, _TOGETHER)
        and adds_no_cause(report, of_outage=bool(cause.cause))
    )


def _repeats(report: Incident, cause: Incident) -> bool:
    if cause.stops_loading != report.stops_loading or not _may_follow(report, cause, _TOGETHER):
        return False
    if not report.message or (report.error_type and report.error_type == cause.error_type):
        return True
    if words := shape(cause.message):
        return words in shape(report.message)
    return (cause.message or cause.summary) in report.message
