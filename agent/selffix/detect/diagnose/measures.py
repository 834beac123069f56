"""What can degrade, and how to tell a rise in it from noise."""

import math
from dataclasses import dataclass
from typing import Protocol

from selffix.core.records.traffic import Traffic
from selffix.core.settings.trends import Trends


class Measure(Protocol):
    name: str
    advice: str

    def level(self, traffic: Traffic) -> float: ...

    def spell(self, level: float) -> str: ...

    def matters(self, before: float, after: float) -> bool:
        """The rise is large enough to tell of."""

    def is_near(self, before: float, now: float) -> bool:
        """It is within half of the least rise that matters."""

    def chance(self, better: Traffic, worse: Traffic) -> float:
        """How often steady traffic would differ so much."""


@dataclass
class Latency:
    least: Trends
    name = "p95"
    advice = "look at what it waits for, at the size of its data, and at what changed lately"

    def level(self, traffic: Traffic) -> float:
        return traffic.p95_ms or 0

    def spell(self, level: float) -> str:
        rounded = float(f"{level:.2g}")
        return f"{rounded:g} ms" if rounded < 10_000 else f"{rounded / 1000:g} s"

    def matters(self, before: float, after: float) -> bool:
        return after >= max(before * self.least.p95_factor, before + self.least.p95_rise_ms)

    def is_near(self, before: float, now: float) -> bool:
        factor = math.sqrt(self.least.p95_factor)
        return now <= max(before * factor, before + self.least.p95_rise_ms / 2)

    def chance(self, better: Traffic, worse: Traffic) -> float:
        """The median shows far sooner than the tail that every call has slowed."""
        return min(self._chance_at(share, better, worse) for share in (0.5, 0.95))

    def _chance_at(self, share: float, better: Traffic, worse: Traffic) -> float:
        low, high = better.quantile_ms(share) or 0, worse.quantile_ms(share) or 0
        if high < low * math.sqrt(self.least.p95_factor):
            return 1
        slow = math.sqrt(low * high)
        return fisher(better.slower_than(slow), better.calls, worse.slower_than(slow), worse.calls)


@dataclass
class Errors:
    least: Trends
    name = "error rate"
    advice = "see its other incidents for what fails, and look at what changed lately"

    def level(self, traffic: Traffic) -> float:
        return traffic.failures / traffic.calls

    def spell(self, level: float) -> str:
        return f"{level:.0%}"

    def matters(self, before: float, after: float) -> bool:
        return after >= max(2 * before, before + self.least.error_rise)

    def is_near(self, before: float, now: float) -> bool:
        return now <= max(1.5 * before, before + self.least.error_rise / 2)

    def chance(self, better: Traffic, worse: Traffic) -> float:
        return fisher(better.failures, better.calls, worse.failures, worse.calls)


def fisher(few: int, among: int, many: int, of: int) -> float:
    """Fisher's exact test, one-sided: the chance of `many` or more in the second sample.

    It assumes nothing about the distribution, which heavy tails would break. It is written out
    because SciPy would be the sidecar's largest import.
    """
    marked = few + many
    ways = _log_choose(among + of, marked)
    chance = 0.0
    for count in range(many, min(marked, of) + 1):
        term = math.exp(_log_choose(of, count) + _log_choose(among, marked - count) - ways)
        chance += term
        if term <= chance * 1e-6 and count * among > (marked - count) * of:
            break
    return chance


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
