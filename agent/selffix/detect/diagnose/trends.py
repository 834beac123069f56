"""Name the skills that grow slower, or fail more often, while they still work."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from selffix.core.records.base import sha256
from selffix.core.records.incidents import Channel, EntryPoint, Event, Incident, condition
from selffix.core.records.traffic import Hit, hit_of, is_same_call
from selffix.core.settings import Settings
from selffix.detect.diagnose.locate import stem_of
from selffix.detect.diagnose.series import ErrorRate, Latency, Measure, Rise, Series

_CHANCE_OF_FALSE_ALARM = 1e-2
"""Shared among all the windows, so that each is held to far less."""
_CHANCE_BETWEEN_HALVES = 2e-2
"""For one more look at errors. With so few, the exact test errs far less often than it may."""
_BROKEN_AFTER = 8
_MENDED_AFTER = 3
_MAX_FUNCTIONS = 50

Count = Callable[[bool, float | None], None]
"""Takes whether a call failed, and how long it took."""


@dataclass
class FailureStreak:
    """Holds failures back until a good call shows that they count towards the error rate.

    An outright break or an outage does not, as it is an incident of its own.
    """

    failures: int = 0
    successes: int = 0

    def outcomes(self, failed: bool) -> list[bool]:
        """Take a call, and return whether each call that is now known to count failed."""
        if failed:
            # Failures that resume so soon were no break that got mended: the skill is flaky.
            flaky = [True] * self.failures + [False] * self.successes if self.successes else []
            self.failures, self.successes = 1 if flaky else self.failures + 1, 0
            return flaky
        if self.failures >= _BROKEN_AFTER:
            self.successes += 1
            if self.successes == _MENDED_AFTER:
                self.failures = self.successes = 0
            return []
        held, self.failures = self.failures, 0
        return [True] * held + [False]


class CallHistory(BaseModel):
    """One skill's calls. Each channel has its own series, as two may tell of the same calls."""

    model_config = ConfigDict(defer_build=True)

    detail: int = 16
    """Enough to see a step early in an excerpt. See `Series.detail`."""
    series: dict[str, dict[str, Series]] = Field(default_factory=dict)
    """By measure, then by channel."""
    runs: dict[str, FailureStreak] = Field(default_factory=dict)
    last_seen: datetime | None = None

    def add(self, event: Event, hit: Hit) -> None:
        """Count one call, for latency and for errors. It shows after `settle`."""
        if hit.channel == "secondhand":  # These come late and in a bunch.
            return
        self.called_at(event.time)
        function = event.call.function if event.call and hit.channel == "calls" else None
        self.counter(hit.channel, function)(hit.failed, hit.duration_ms)

    def called_at(self, time: datetime | None) -> None:
        """Note the time of a call."""
        if time and not (self.last_seen and self.last_seen >= time):
            self.last_seen = time

    def counter(self, channel: Channel, function: str | None) -> Count:
        """Return what counts a call of one function, until its channel is forgotten."""
        timed, counted = (self._series(it.name, channel).loose for it in (Latency, ErrorRate))
        streak = self._streak(f"{channel} {function}")

        def count(failed: bool, duration_ms: float | None) -> None:
            # How long a failure took says more about the failure than about the skill.
            if duration_ms is not None and not failed:
                timed.append((False, duration_ms))
            if failed or streak.failures:
                counted.extend((it, None) for it in streak.outcomes(failed))
            else:
                counted.append((False, None))

        return count

    def settle(self) -> None:
        """Settle each series, which is far quicker for many calls at once."""
        for by_channel in self.series.values():
            for series in by_channel.values():
                series.settle()

    def forget(self, channel: Channel) -> None:
        """Drop all that one channel told."""
        for by_channel in self.series.values():
            by_channel.pop(channel, None)
        self.runs.pop(f"{channel} {None}", None)

    def of(self, measure: Measure) -> dict[str, Series]:
        """Return a measure's series, by channel."""
        return self.series.get(measure.name, {})

    def _series(self, measure: str, channel: str) -> Series:
        by_channel = self.series.setdefault(measure, {})
        return by_channel.get(channel) or by_channel.setdefault(channel, Series(detail=self.detail))

    def _streak(self, key: str) -> FailureStreak:
        if key not in self.runs and len(self.runs) >= _MAX_FUNCTIONS:
            key = "others"
        return self.runs.get(key) or self.runs.setdefault(key, FailureStreak())


class Trends:
    """Finds the degrading skills in an excerpt: `see` every event, then ask for `incidents`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.histories: dict[str, CallHistory] = defaultdict(CallHistory)
        """By file."""
        self._before: Event | None = None

    def see(self, event: Event) -> None:
        """Count the call that an event tells of, unless the event before told of it too."""
        if (hit := hit_of(event)) and not is_same_call(self._before, event):
            self.histories[hit.file].add(event, hit)
        self._before = event

    def settle(self) -> None:
        """Free the memory that the latest calls take."""
        for history in self.histories.values():
            history.settle()

    def forget_text(self) -> None:
        """Start counting text records anew, as the prefilter skipped some of them."""
        for history in self.histories.values():
            history.forget("text")

    def incidents(self) -> list[Incident]:
        """Return an incident for each skill and measure that has risen."""
        self.settle()
        return [
            degrading(file, measure, rise, self.histories[file].last_seen)
            for file, measure, rise in self._rises()
        ]

    def _rises(self) -> Iterator[tuple[str, Measure, Rise]]:
        min_calls = self._settings.trends.min_calls
        for file, history in self.histories.items():
            for measure in measures(self._settings):
                channels = history.of(measure).values()
                rises = (_rise_in(series, measure, min_calls) for series in channels)
                if rise := next(filter(None, rises), None):
                    yield file, measure, rise


def _rise_in(series: Series, measure: Measure, min_calls: int) -> Rise | None:
    rise = series.rise(measure, min_calls, _CHANCE_OF_FALSE_ALARM)
    if rise or measure.name != ErrorRate.name:
        return rise
    return series.more_failures(measure, min_calls, _CHANCE_BETWEEN_HALVES)


def measures(settings: Settings) -> tuple[Measure, ...]:
    """Return the measures that are watched for a rise."""
    return Latency(settings.trends), ErrorRate(settings.trends)


def degrading_id(file: str, measure: Measure) -> str:
    """Return the id of the incident for a file whose measure has risen."""
    return sha256(ascii((file, "degrading", measure.name)))[:12]


def degrading(file: str, measure: Measure, rise: Rise, seen: datetime | None) -> Incident:
    """Return the incident that describes a rise."""
    skill = stem_of(file)
    before, after = (measure.format(measure.level(half)) for half in (rise.older, rise.newer))
    calls = rise.older.calls + rise.newer.calls
    words = f"{skill}'s {measure.name} rose from {before} to {after} over its last {calls:,} calls"
    found = condition(degrading_id(file, measure), "degrading", words, measure.advice, seen)
    return found.but(skill=skill, file=file, entries=(EntryPoint(file=file),))
