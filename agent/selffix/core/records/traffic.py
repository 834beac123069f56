"""How often a skill was called, how often it failed and how long it took."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

from pydantic import Field

from selffix.core.records.base import Record
from selffix.core.records.incidents import Channel, Event

_STEP = 1.06
"""Each bin of the histogram is this much wider than the last, so a quantile is within 3%."""
_SHORTEST_MS, _LONGEST_MS = 0.001, 1e9


class Traffic(Record):
    """The calls, failures and latencies of a skill over some time. They can be added up."""

    calls: int = 0
    failures: int = 0
    latencies: dict[int, int] = Field(default_factory=dict)
    """How many calls fell in each bin of duration."""
    logs_successes: bool = False
    """The host is known to log good calls, so that a lack of them means something."""

    def __add__(self, other: "Traffic") -> "Traffic":
        return self._plus(other, 1)

    def __sub__(self, part: "Traffic") -> "Traffic":
        return self._plus(part, -1)

    def _plus(self, other: "Traffic", times: int) -> "Traffic":
        latencies = self.latencies.copy()
        for bin, count in other.latencies.items():
            latencies[bin] = latencies.get(bin, 0) + times * count
        return Traffic(
            calls=self.calls + times * other.calls,
            failures=self.failures + times * other.failures,
            latencies=latencies if times > 0 else {bin: n for bin, n in latencies.items() if n},
            logs_successes=self.logs_successes or other.logs_successes,
        )

    @property
    def error_rate(self) -> float | None:
        """From 0 to 1. None with no calls, or when the host logs only those that fail."""
        known = self.calls > self.failures or (self.calls and self.logs_successes)
        return self.failures / self.calls if known else None

    @property
    def p95_ms(self) -> float | None:
        return self.quantile_ms(0.95)

    @property
    def timed(self) -> int:
        """The calls whose duration is known."""
        return sum(self.latencies.values())

    def quantile_ms(self, share: float) -> float | None:
        """Return the duration within which this share of the timed calls ended."""
        to_pass = share * self.timed
        for bin in sorted(self.latencies):
            to_pass -= self.latencies[bin]
            if to_pass <= 0:
                return _STEP**bin
        return None

    def slower_than(self, duration_ms: float) -> int:
        """Count the calls that took longer than this."""
        [limit] = histogram([duration_ms])
        return sum(count for bin, count in self.latencies.items() if bin > limit)


def histogram(durations_ms: Iterable[float]) -> dict[int, int]:
    """Count durations by bin, as `Traffic.latencies` does."""
    within = [ms if _SHORTEST_MS < ms < _LONGEST_MS else _nearest_end(ms) for ms in durations_ms]
    return Counter(map(round, map(math.log, within, repeat(_STEP))))


def _nearest_end(duration_ms: float) -> float:
    return _SHORTEST_MS if duration_ms <= _SHORTEST_MS else _LONGEST_MS


class Hit(NamedTuple):
    """One call to a skill, as one channel of a log reported it."""

    file: str
    """The skill that the host called, whichever file is to blame."""
    channel: Channel
    failed: bool
    duration_ms: float | None


def hit_of(event: Event) -> Hit | None:
    """Return the call that an event reports. None for others, such as a failure to load."""
    call, incident, duration_ms = event.call, event.incident, event.duration_ms
    called = call or event.entry
    if called is None or event.kind not in ("success", "failure"):
        return None
    if call and call.capture and not incident:
        return None  # Only a few successes are captured, which say nothing of rates.
    channel: Channel = "calls" if call or duration_ms is not None else "text"
    if incident:
        if incident.kind == "warning" or (incident.stops_loading and not (call and call.function)):
            return None
        if incident.stale and incident.stale.worked:
            return None  # An earlier failure, told again with the command that got round it.
        channel = incident.tallies[0].channel if incident.tallies else channel
    if duration_ms is not None and not 0 <= duration_ms < math.inf:
        duration_ms = None
    failed = event.kind == "failure" or bool(call and call.returned_error)
    return Hit(called.file, channel, failed, duration_ms)


def hits(events: Iterable[Event]) -> Iterator[tuple[Event, Hit]]:
    """Yield each event that reports a call, with that call, and no call twice."""
    before = None
    for event in events:
        if (hit := hit_of(event)) and not is_same_call(before, event):
            yield event, hit
        before = event


def is_same_call(before: Event | None, event: Event) -> bool:
    """Whether two events are faults of one call, as the members of an exception group are."""
    if not (before and before.incident and event.incident):
        return False
    same_record = (before.log, before.position) == (event.log, event.position)
    return same_record and before.entry == event.entry and before.incident.id != event.incident.id
