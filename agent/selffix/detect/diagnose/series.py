"""Keep a skill's latest calls in bounded space, and test them for a rise in latency or errors."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, repeat
from operator import itemgetter
from typing import Protocol

from selffix.core.records.base import Record
from selffix.core.records.traffic import Traffic, histogram
from selffix.core.settings.sidecar import TrendSettings

_SMALLEST_BLOCK = 5
_LARGEST_BLOCK = _SMALLEST_BLOCK * 2**11
_BLOCKS_OF_A_BURST = 2
_CHANCE_OF_FALSE_RECOVERY = 1e-5

Outcome = tuple[bool, float | None]
"""Whether a call failed, and how long it took."""


class Measure(Protocol):
    """A figure of a skill's traffic that may get worse, and the statistics for it."""

    name: str
    advice: str

    def level(self, traffic: Traffic) -> float:
        """Return the figure for this traffic."""

    def format(self, level: float) -> str:
        """Write a level for a person."""

    def matters(self, before: float, after: float) -> bool:
        """Whether the rise is large enough to report."""

    def is_near(self, before: float, now: float) -> bool:
        """Whether `now` is within half of the least rise that matters."""

    def chance(self, better: Traffic, worse: Traffic) -> float:
        """Return how often steady traffic would differ so much."""


@dataclass
class Latency:
    """The `Measure` of how long calls take, at the 95th percentile."""

    least: TrendSettings
    name = "p95"
    advice = "look at what it waits for, at the size of its data, and at what changed lately"

    def level(self, traffic: Traffic) -> float:
        return traffic.p95_ms or 0

    def format(self, level: float) -> str:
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
class ErrorRate:
    """The `Measure` of the share of calls that fail."""

    least: TrendSettings
    name = "error rate"
    advice = "see its other incidents for what fails, and look at what changed lately"

    def level(self, traffic: Traffic) -> float:
        return traffic.failures / traffic.calls

    def format(self, level: float) -> str:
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


class Rise(Record):
    """Two stretches of traffic, the newer one worse, and the chance that this is mere luck."""

    older: Traffic
    newer: Traffic
    chance: float


@dataclass
class Series:
    """A skill's latest calls, in blocks, newest first.

    Blocks double in size with age, so that a few dozen of them show both a step in the last 30
    calls and a ramp over 60,000.
    """

    detail: int = 4
    """How many blocks of each size are kept."""
    blocks: list[Traffic] = field(default_factory=list)
    loose: list[Outcome] = field(default_factory=list)
    """The calls that are in no block yet, oldest first. Add to them, and then `settle`."""
    count: int = 0
    """The calls ever put in blocks."""

    def settle(self) -> None:
        """Put the loose calls in blocks. These are the same however many come at a time."""
        if new := len(self.loose) // _SMALLEST_BLOCK * _SMALLEST_BLOCK:
            self.blocks = list(_regrouped(self.loose[:new], self.blocks, self._sizes(new)))
            self.count += new
            del self.loose[:new]

    def rise(self, measure: Measure, min_calls: int, chance: float, looked: int = 0) -> Rise | None:
        """Return the clearest rise that still lasts. `looked` is the count at the last search."""
        kept = sum(block.calls for block in self.blocks)
        rises = []
        for older, newer, latest in self._windows(min_calls, looked):
            before = measure.level(older)
            if not measure.matters(before, measure.level(newer)):
                continue
            # Each window gets a share of the chance of a false alarm; short ones are many.
            allowed = chance * (older.calls + newer.calls) / kept / len(self.blocks)
            found = measure.chance(older, newer)
            if found < allowed and not measure.is_near(before, measure.level(latest)):
                rises.append(Rise(older=older, newer=newer, chance=found))
        return min(rises, key=lambda rise: rise.chance, default=None)

    def more_failures(self, measure: Measure, min_calls: int, chance: float) -> Rise | None:
        """Return a rise between the two halves of all calls, unless it was a burst or is over."""
        blocks = [_block_of(self.loose), *self.blocks]
        totals = list(accumulate(block.calls for block in blocks))
        split = 1 + min(range(len(totals)), key=lambda at: abs(2 * totals[at] - totals[-1]))
        newer, older = sum(blocks[:split], Traffic()), sum(blocks[split:], Traffic())
        spread = sum(bool(block.failures) for block in blocks[:split])
        if min(older.calls, newer.calls) < min_calls or spread <= _BLOCKS_OF_A_BURST:
            return None
        before, latest = measure.level(older), _first(blocks, max(min_calls, newer.calls // 3))
        lasts = not measure.is_near(before, measure.level(latest))
        if not (lasts and measure.matters(before, measure.level(newer))):
            return None
        found = measure.chance(older, newer)
        return Rise(older=older, newer=newer, chance=found) if found < chance else None

    def recovery(self, measure: Measure, rise: Rise, min_calls: int, since: int) -> Traffic | None:
        """Return the latest calls, all after the count `since`, if as good as before the rise."""
        before = measure.level(rise.older)
        for latest in accumulate(self.blocks):
            if latest.calls > self.count - since:
                break
            is_back = latest.calls >= 2 * min_calls and measure.is_near(
                before, measure.level(latest)
            )
            if is_back and measure.chance(latest, rise.newer) < _CHANCE_OF_FALSE_RECOVERY:
                return latest
        return None

    def keep(self, calls: int) -> None:
        """Forget all but so many of the latest calls."""
        totals = accumulate(block.calls for block in self.blocks)
        del self.blocks[sum(total <= calls for total in totals) :]

    def _windows(self, min_calls: int, looked: int) -> Iterator[tuple[Traffic, Traffic, Traffic]]:
        """The older half, the newer half and the last third of that, at each edge of a block."""
        tails = list(accumulate(self.blocks))
        totals = [tail.calls for tail in tails]

        def first(calls: int) -> Traffic:
            return tails[min(bisect_left(totals, calls), len(tails) - 1)]

        for newer, next_block in zip(tails, self.blocks[1:], strict=False):
            if self.count // next_block.calls == looked // next_block.calls:
                return  # Longer windows have hardly moved since the last search.
            if min(totals[-1] - newer.calls, newer.calls) >= min_calls:
                yield first(2 * newer.calls) - newer, newer, first(max(min_calls, newer.calls // 3))

    def _sizes(self, new: int) -> Iterator[int]:
        """Of the blocks, once so many calls are added: of too many, the oldest two become one."""
        held = Counter(block.calls for block in self.blocks)
        size, arriving = _SMALLEST_BLOCK, new // _SMALLEST_BLOCK
        while size < _LARGEST_BLOCK:
            count = held[size] + arriving
            arriving = max(count - self.detail + 1, 0) // 2
            yield from repeat(size, count - 2 * arriving)
            size *= 2
        yield from repeat(size, min(held[size] + arriving, self.detail))


def _regrouped(
    calls: list[Outcome], blocks: list[Traffic], sizes: Iterable[int]
) -> Iterator[Traffic]:
    """New calls, oldest first, and then the blocks before them, as blocks of these sizes."""
    older, end = iter(blocks), len(calls)
    for size in sizes:
        start = max(end - size, 0)
        block = _block_of(calls[start:end]) if end else next(older)
        while block.calls < size:
            block += next(older)
        end = start
        yield block


def _block_of(calls: list[Outcome]) -> Traffic:
    failures = sum(map(itemgetter(0), calls))
    latencies = histogram([ms for _, ms in calls if ms is not None])
    return Traffic(calls=len(calls), failures=failures, latencies=latencies)


def _first(blocks: list[Traffic], calls: int) -> Traffic:
    """As many of the blocks as make up so many calls, or else all."""
    for total in accumulate(blocks):
        if total.calls >= calls:
            break
    return total
