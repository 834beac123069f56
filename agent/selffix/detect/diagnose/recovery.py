"""Tell which skills have worked since they last failed."""

from collections import deque
from datetime import datetime
from itertools import count
from typing import NamedTuple

from selffix.core.records.incidents import Call, EntryPoint, Event, Incident

_KEPT_CALLS = 10_000


class Moment(NamedTuple):
    """When something happened, and its place among all that was read."""

    time: datetime | None
    order: int

    def is_after(self, other: "Moment") -> bool:
        """Logs are read one after another, so order only decides what times cannot."""
        if self.time and other.time and self.time != other.time:
            return self.time > other.time
        return self.order > other.order


class RecoveryTracker:
    """Remembers when each fault last happened, and when each skill last worked."""

    def __init__(self) -> None:
        self.order = count()
        """Gives each moment its place."""
        self._failed: dict[str, Moment] = {}
        self._worked: dict[tuple[str, str], dict[str | None, Moment]] = {}
        """By the kind of event and the file, and then by the function if the log names it."""
        self._calls: deque[tuple[Call, Moment]] = deque(maxlen=_KEPT_CALLS)

    def see(self, event: Event) -> Event:
        """Note an event, and return it."""
        now = Moment(event.time, next(self.order))
        if incident := event.incident:
            key = incident.cause or incident.id
            if now.is_after(self._failed.setdefault(key, now)):
                self._failed[key] = now
        elif event.entry:
            self.worked(event.kind, event.entry, now)
            if event.kind == "success" and event.call:
                self._calls.append((event.call, now))
        return event

    def worked(self, kind: str, entry: EntryPoint, moment: Moment) -> None:
        """Note a `success` or that a file has `loaded`."""
        worked = self._worked.setdefault((kind, entry.file), {})
        if moment.is_after(worked.setdefault(entry.function, moment)):
            worked[entry.function] = moment

    def succeeded(self, incident: Incident) -> tuple[str, ...]:
        """Return the affected skills that have worked since, in a function that it hit."""
        kinds = ("success", "loaded") if incident.stops_loading else ("success",)
        failed = self._last_failure(incident)

        def has_worked(file: str) -> bool:
            hit = {it.function for it in incident.entries if it.file == file}
            is_whole = incident.stops_loading or not hit or None in hit
            return any(
                moment.is_after(failed) and (is_whole or function in (None, *hit))
                for kind in kinds
                for function, moment in self._worked.get((kind, file), {}).items()
            )

        return tuple(f for f in incident.affected if f in incident.succeeded or has_worked(f))

    def passed(self, incident: Incident) -> set[str]:
        """Return the keys of its failing inputs that have succeeded since it last happened."""
        failed, files = self._last_failure(incident), {call.file for call in incident.inputs}
        good = {
            it.key for it, moment in self._calls if it.file in files and moment.is_after(failed)
        }
        return good & {call.key for call in incident.inputs}

    def _last_failure(self, incident: Incident) -> Moment:
        return self._failed.get(incident.cause or incident.id, Moment(incident.last_seen, -1))
