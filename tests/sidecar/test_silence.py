import random
from itertools import accumulate, pairwise

import pytest

from selffix.sidecar.silence import LogCadence

HOUR, DAY = 3600, 86_400


def office(days, *, weekends=True):
    """A line a minute, from about eight to about six."""
    rng = random.Random(0)
    return [
        day * DAY + second
        for day in range(days)
        if weekends or day % 7 < 5
        for second in range(
            8 * HOUR + rng.randint(-900, 900), 18 * HOUR + rng.randint(-900, 900), 60
        )
    ]


def at_random(mean_s, count):
    rng = random.Random(0)
    return list(accumulate(rng.expovariate(1 / mean_s) for _ in range(count)))


def alarms(rhythm, times):
    """The starts of the pauses that passed their limit."""
    found = []
    for start, end in pairwise(times):
        if (rhythm.limit_s(start) or end) < end - start:
            found.append(start)
        rhythm.learn(start, end, end - start)
    return found


@pytest.mark.parametrize(
    "times",
    [range(0, 30 * DAY, 12 * HOUR), at_random(HOUR, 700), at_random(90, 5000)],
    ids=["twice a day", "sparse", "busy"],
)
def test_a_host_that_keeps_its_rhythm_raises_nothing(times):
    assert alarms(LogCadence(), times) == []


@pytest.mark.parametrize(
    ("times", "limit_s"),
    [
        (range(0, 100, 2), 120),
        (range(0, HOUR, 60), 1200),
        (range(30), None),
        (range(0, 99, 33), None),
    ],
)
def test_a_busy_rhythm_has_a_limit_on_its_first_day(times, limit_s):
    rhythm = LogCadence()
    alarms(rhythm, times)
    assert rhythm.limit_s(times[-1]) == limit_s


def test_only_the_first_rest_is_a_surprise():
    assert [start // DAY for start in alarms(LogCadence(), office(8))] == [0]
    lunch_then_night = [*range(0, HOUR, 5), *range(HOUR + 200, 2 * HOUR, 5), 14 * HOUR]
    assert len(alarms(LogCadence(), lunch_then_night)) == 1


def test_a_host_that_rests_at_night_is_missed_within_minutes_by_day():
    rhythm = LogCadence()
    alarms(rhythm, office(2))
    assert rhythm.limit_s(2 * DAY + 12 * HOUR) == 300


def test_only_the_first_quiet_weekend_is_a_surprise():
    rhythm = LogCadence()
    times = office(23, weekends=False)
    assert [start // DAY for start in alarms(rhythm, times)] == [0, 4]
    assert rhythm.limit_s(23 * DAY + 12 * HOUR) == 300


def test_an_outage_does_not_dull_the_watch_for_the_next():
    times = [t for t in range(0, 4 * DAY, 60) if t < 2 * DAY or not 9 < t % DAY / HOUR < 14]
    assert len(alarms(LogCadence(), times)) == 2


def test_a_host_that_has_become_quieter_is_soon_left_in_peace():
    times = [*range(0, 2 * DAY, 60), *range(2 * DAY, 9 * DAY, HOUR)]
    assert 1 <= len(alarms(LogCadence(), times)) <= 3
