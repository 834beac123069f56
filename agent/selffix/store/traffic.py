"""The hourly counts: each skill's calls, failures and latency, and each incident's occurrences."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from pydantic import BaseModel
from sqlalchemy import ColumnElement, func, select, tuple_

from selffix.core.records.incidents import Channel, Event
from selffix.core.records.traffic import Hit, Traffic, histogram, hits
from selffix.core.wording import DAY_S, HOUR_S
from selffix.store.damage import parse_rows
from selffix.store.rows import Rows
from selffix.store.schema import occurrences, traffic
from selffix.store.values import Name

_OLDEST_S = 366 * DAY_S


class _Source(BaseModel):
    """How many good calls, or failed ones, one log told of in one way."""

    channel: Channel
    failed: bool
    first: float | None
    count: int = 0


class _Hour(BaseModel):
    last: float = 0
    sources: dict[str, _Source] = {}
    latencies: dict[int, int] = {}

    def add(self, calls: list[tuple[float, Event, Hit]]) -> None:
        for time, event, hit in calls:
            self.last = max(self.last, time)
            key = f"{hit.channel} {hit.failed} {event.log}"
            if key not in self.sources:
                first = event.time.timestamp() if event.time else None
                self.sources[key] = _Source(channel=hit.channel, failed=hit.failed, first=first)
            self.sources[key].count += 1
        new = histogram(hit.duration_ms for _, _, hit in calls if hit.duration_ms is not None)
        self.latencies = Counter(self.latencies) + Counter(new)

    def traffic(self, logs_successes: bool) -> Traffic:
        failures = self._count(failed=True)
        return Traffic(
            calls=failures + self._count(failed=False),
            failures=failures,
            latencies=self.latencies,
            logs_successes=logs_successes,
        )

    def _count(self, *, failed: bool) -> int:
        """As an incident is counted: channels tell of the same calls, and so do logs that start
        at the same instant. Other logs add up.
        """
        told: dict[Channel, Counter[object]] = defaultdict(Counter)
        for key, source in self.sources.items():
            if source.failed == failed:
                told[source.channel] |= Counter({source.first or key: source.count})
        return max((logs.total() for logs in told.values()), default=0)


class TrafficRows(Rows):
    """Each file's calls, failures and latencies, by the hour."""

    def add(self, events: Sequence[Event]) -> None:
        """Count the calls among these events."""
        hours = defaultdict(list)
        succeeded = False
        for event, hit in hits(events):
            time = self._time_of(event)
            hours[hit.file, time - time % HOUR_S].append((time, event, hit))
            succeeded |= not hit.failed or hit.channel == "calls"
        for (file, start), calls in hours.items():
            self._add_to(file, start, calls)
        if succeeded and not self._logs_successes():
            self._values.put(Name.LOGS_SUCCESSES, True)

    def between(self, since: float, until: float) -> dict[str, Traffic]:
        """Sum each file's traffic in a window.

        An hour counts where its last call falls, so adjacent windows share no call.
        """
        totals: dict[str, Traffic] = defaultdict(Traffic)
        logs_successes = self._logs_successes()
        for file, _, hour in self._where(traffic.c.start.between(since - HOUR_S, until)):
            if since < hour.last <= until:
                totals[file] += hour.traffic(logs_successes)
        return dict(totals)

    def hourly(self, since: float) -> dict[str, list[tuple[float, Traffic]]]:
        """Return each file's hours that had calls, with their starts, oldest first."""
        hours = defaultdict(list)
        logs_successes = self._logs_successes()
        for file, start, hour in self._where(traffic.c.start > since - HOUR_S):
            if hour.last > since:
                hours[file].append((start, hour.traffic(logs_successes)))
        return dict(hours)

    def last_called(self) -> dict[str, float]:
        """Return when each file was last called."""
        return {file: hour.last for file, _, hour in self._where(_is_latest())}

    def prune(self, before: float) -> None:
        """Delete old hours but each skill's latest, which tells how long it went unused."""
        self.db.execute(traffic.delete().where(traffic.c.start <= before - HOUR_S, ~_is_latest()))

    def _logs_successes(self) -> bool:
        return bool(self._values.parsed(Name.LOGS_SUCCESSES, bool))

    def _time_of(self, event: Event) -> float:
        time = event.time.timestamp() if event.time else self.now
        return time if self.now - _OLDEST_S < time < self.now else self.now

    def _add_to(self, file: str, start: float, calls: list[tuple[float, Event, Hit]]) -> None:
        this = (traffic.c.file == file) & (traffic.c.start == start)
        hour = next((known for _, _, known in self._where(this)), _Hour())
        hour.add(calls)
        row = {"file": file, "start": start, "body": hour.model_dump(mode="json")}
        if not self.db.execute(traffic.update().where(this).values(row)).rowcount:
            self.db.execute(traffic.insert().values(row))

    def _where(self, condition: ColumnElement[bool]) -> list[tuple[str, float, _Hour]]:
        rows = self.db.execute(select(traffic).where(condition).order_by(traffic.c.start))
        return parse_rows(
            self.db, traffic, rows, lambda row: (row.file, row.start, _Hour(**row.body))
        )


def _is_latest() -> ColumnElement[bool]:
    other = traffic.alias()
    latest = select(other.c.file, func.max(other.c.start)).group_by(other.c.file)
    return tuple_(traffic.c.file, traffic.c.start).in_(latest)


def before_hour(time: float) -> float:
    """The last instant before the hour that holds `time`."""
    return math.nextafter(time - time % HOUR_S, -math.inf)


class Occurrences(Rows):
    """How often each incident occurred, by the hour."""

    def add(self, incident: str, count: int) -> None:
        """Add to the incident's count for the current hour."""
        if count > 0:
            self._add(incident, self._start(), count)

    def cut(self) -> None:
        """Start a new count now, so that a report can end in the middle of an hour."""
        self._values.put(Name.OCCURRENCES_CUT, self.now)

    def reassign(self, part: str, whole: str, since: float) -> None:
        """Give one incident's counts since then to the incident that absorbs it."""
        theirs = (occurrences.c.incident == part) & (occurrences.c.start > before_hour(since))
        counts = select(occurrences.c.start, occurrences.c["count"]).where(theirs)
        for start, count in self.db.execute(counts).all():
            self._add(whole, start, count)
        self.db.execute(occurrences.delete().where(theirs))

    def between(self, since: float, until: float) -> dict[str, int]:
        """Sum each incident's counts that begin after `since` and up to `until`."""
        within = (occurrences.c.start > since) & (occurrences.c.start <= until)
        totals = select(occurrences.c.incident, func.sum(occurrences.c["count"])).where(within)
        rows = self.db.execute(totals.group_by(occurrences.c.incident))
        return {row[0]: row[1] for row in rows}

    def prune(self, before: float) -> None:
        """Delete the hours that ended before then."""
        self.db.execute(occurrences.delete().where(occurrences.c.start <= before - HOUR_S))

    def _start(self) -> float:
        hour = self.now - self.now % HOUR_S
        cut = self._values.parsed(Name.OCCURRENCES_CUT, float) or -math.inf
        return math.nextafter(cut, math.inf) if hour <= cut <= self.now else hour

    def _add(self, incident: str, start: float, count: int) -> None:
        row = (occurrences.c.incident == incident) & (occurrences.c.start == start)
        more = occurrences.update().where(row).values(count=occurrences.c["count"] + count)
        if not self.db.execute(more).rowcount:
            first = occurrences.insert().values(incident=incident, start=start, count=count)
            self.db.execute(first)
