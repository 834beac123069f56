"""The geometry of a skill's two small charts. A template draws them as SVG."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from selffix.core.records.traffic import Traffic
from selffix.core.wording import HOUR_S

WIDTH, HEIGHT = 200, 38
_HEADROOM = 11  # For the heads of the marks.
_HEAD_WIDTH = 9
_SHORTEST_SPAN_S = 5 * HOUR_S
_MOST_SLOTS = 48
_LEAST_HEIGHT = 1.5  # One failure among thousands of calls must still show.


class Bar(NamedTuple):
    """One slot of time in a chart."""

    x: float
    start: float
    traffic: Traffic
    calls: float
    failures: float
    latency: float
    """This and the two before it are heights."""


class SwapMarker(NamedTuple):
    """The place of a swap or rollback on a chart."""

    x: float
    head: float
    """Left of `x` where the next mark's head is in the way."""
    time: float
    kind: str


class Chart(NamedTuple):
    """All that the template needs to draw one skill's calls and latency."""

    bars: list[Bar]
    bar_width: float
    marks: list[SwapMarker]
    slowest_ms: float
    start: float
    """The time at its left end."""


def start_of(times: Iterable[float], since: float, until: float) -> float:
    """Return when the charts begin: at the first thing to draw, but a few hours back at least."""
    return max(since, min([*times, until - _SHORTEST_SPAN_S]))


def chart(
    hours: Iterable[tuple[float, Traffic]],
    swaps: Sequence[tuple[float, str]],
    since: float,
    until: float,
) -> Chart:
    """Lay out a skill's hourly traffic and its swaps between two times."""
    start = since - since % HOUR_S
    slot_s = HOUR_S * (int((until - start) / HOUR_S // _MOST_SLOTS) + 1)
    slot_width = WIDTH / (math.floor((until - start) / slot_s) + 1)
    slots: dict[int, Traffic] = defaultdict(Traffic)
    for time, traffic in hours:
        slots[int((time - start) // slot_s)] += traffic
    busiest = max((it.calls for it in slots.values()), default=0)
    slowest = max((it.p95_ms or 0 for it in slots.values()), default=0)
    bars = [
        Bar(
            x=round(slot * slot_width, 1),
            start=start + slot * slot_s,
            traffic=it,
            calls=_height(it.calls, busiest),
            failures=_height(it.failures, busiest),
            latency=_height(it.p95_ms or 0, slowest),
        )
        for slot, it in sorted(slots.items())
    ]
    marks: list[SwapMarker] = []
    for time, kind in sorted(swaps, reverse=True):
        x = round((time - start) / slot_s * slot_width, 1)
        head = max(min(x, marks[0].head - _HEAD_WIDTH), 0) if marks else x
        marks.insert(0, SwapMarker(x, round(head, 1), time, kind))
    return Chart(bars, round(slot_width * 0.78, 1), marks, slowest, start)


def _height(value: float, most: float) -> float:
    return round(max(value / most * (HEIGHT - _HEADROOM), _LEAST_HEIGHT), 1) if value else 0
