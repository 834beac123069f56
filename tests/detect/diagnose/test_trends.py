import math
import random

import pytest

from selffix.core.settings import Settings
from selffix.core.settings.sidecar import TrendSettings as Least
from selffix.detect.diagnose.series import ErrorRate, Latency, Series, fisher
from selffix.detect.diagnose.trends import Trends
from selffix.sidecar.trends import CHANCE_OF_FALSE_ALARM
from tests.support.traffic import SHAPES, calls, events, log


def found(*streams):
    trends = Trends(Settings())
    for stream in streams:
        for event in stream:
            trends.see(event)
    return trends.incidents()


def ramp(count, first_ms, last_ms):
    return [(False, first_ms + (last_ms - first_ms) * n / count) for n in range(count)]


def test_a_slowdown_is_named_in_words():
    (incident,) = found(events([(False, 120)] * 20 + [(False, 900)] * 20))
    assert incident.summary == "weather's p95 rose from 120 ms to 910 ms over its last 40 calls"
    assert (incident.kind, incident.skill, incident.file) == ("degrading", "weather", "weather.py")
    assert incident.advice
    assert not incident.repairable


@pytest.mark.parametrize(
    ("made", "measure"),
    [
        *[(calls(200, shape=s) + calls(200, shape=s, slower=3), "p95") for s in SHAPES],
        (calls(60) + calls(340, slower=3), "p95"),
        (calls(10_000) + calls(40, slower=3), "p95"),
        (ramp(60, 100, 400), "p95"),
        (ramp(10_000, 100, 250), "p95"),
        ([(False, 2000 if n > 300 and n % 8 == 0 else 100) for n in range(600)], "p95"),
        (calls(100, errors=0.02) + calls(100, errors=0.25), "error rate"),
        (calls(100) + ([(True, 5)] * 9 + [(False, 120)]) * 10, "error rate"),
        *[
            (calls(half) + [(n % every == at, 120) for n in range(half)], "error rate")
            for half, every in ((50, 5), (30, 4), (20, 3))
            for at in range(every)
        ],
        ([call for n in range(10) for call in calls(60, errors=n / 30)], "error rate"),
    ],
)
def test_steps_ramps_and_a_growing_tail_are_found(made, measure):
    (incident,) = found(events(made))
    assert f"{measure} rose" in incident.summary


QUIET = {
    "too few calls": calls(8) + calls(8, slower=9),
    "one outlier": [*calls(19), *calls(20), (False, 60_000)],
    "faster": calls(100, slower=5) + calls(100),
    "fewer errors": calls(100, errors=0.3) + calls(100),
    "under a millisecond": calls(100, slower=0.001) + calls(100, slower=0.005),
    "slightly slower": calls(500) + calls(500, slower=1.2),
    "a slow spell that is over": calls(100) + calls(40, slower=5) + calls(100),
    "broken outright": calls(100) + [(True, 30_000)] * 100,
    "a short burst": calls(60) + [(True, 5)] * 7 + calls(5),
    "an outage just over": calls(100) + [(True, 30_000)] * 50 + calls(20),
    "durations that are none": calls(100) + [(False, math.nan), (False, math.inf)] * 50,
}


@pytest.mark.parametrize("situation", QUIET)
def test_what_is_no_degradation_raises_nothing(situation):
    assert found(events(QUIET[situation])) == []


def test_one_function_that_broke_outright_is_no_trend():
    mixed = zip(events(calls(100)), events([(True, 5)] * 100, function="other"), strict=True)
    assert found(events(calls(200)), *mixed) == []


def test_skills_and_measures_are_judged_apart_under_stable_ids():
    worse = calls(150) + calls(150, slower=3, errors=0.3)
    mixed = zip(events(worse), events(calls(300, slower=9), "slow.py"), strict=True)
    ids = [incident.id for incident in found(*mixed)]
    assert len(set(ids)) == 2
    assert found(events(calls(40) + calls(40, slower=5)))[0].id == ids[0]


def add(series, made):
    series.loose += made
    series.settle()


@pytest.mark.parametrize(("shape", "errors"), [*zip(SHAPES, (0.02, 0.05, 0.15, 0.3), strict=True)])
def test_steady_noise_raises_nothing_however_often_it_is_looked_at(shape, errors):
    series, measures = Series(), (Latency(Least()), ErrorRate(Least()))
    for call in calls(5000, shape=shape, errors=errors):
        looked = series.count
        add(series, [call])
        assert not any(series.rise(m, 15, CHANCE_OF_FALSE_ALARM, looked) for m in measures)
    for seed in range(10):
        assert found(events(calls(200, shape=shape, errors=errors, seed=seed))) == []


def test_a_series_stays_small_however_long():
    series = Series()
    add(series, [(False, None)] * 100_000)
    assert len(series.blocks) <= 48
    assert 40_000 < sum(block.calls for block in series.blocks) < 100_000


@pytest.mark.parametrize("detail", [4, 16])
def test_a_series_is_the_same_however_many_calls_come_at_a_time(detail):
    dice, made = random.Random(detail), calls(3000, errors=0.1)
    singly, in_bunches = Series(detail), Series(detail)
    while made:
        bunch = [made.pop() for _ in range(min(len(made), dice.choice([1, 3, 17, 400])))]
        add(in_bunches, bunch)
        for call in bunch:
            add(singly, [call])
        assert in_bunches == singly


def test_blocks_double_in_size_with_age():
    series = Series(detail=2)
    add(series, ((number < 20, None) for number in range(52)))
    assert [(it.calls, it.failures) for it in series.blocks] == [
        (5, 0),
        (5, 0),
        (10, 0),
        (10, 0),
        (20, 20),
    ]


def test_the_exact_test_gives_the_textbook_figures():
    assert fisher(1, 4, 3, 4) == pytest.approx(17 / 70)
    assert fisher(0, 20, 20, 20) == pytest.approx(1 / math.comb(40, 20))
    assert fisher(500, 1000, 0, 1000) == pytest.approx(1, rel=1e-4)


def test_diagnose_names_a_slowdown_in_an_excerpt_without_times(site):
    site.write("weather.py", "def handle():\n    return 1\n")
    log(site, calls(20) + calls(20, slower=5))
    (incident,) = site.run("diagnose", "--log", site.log, "--json").json["incidents"]
    assert (incident["kind"], incident["file"]) == ("degrading", "weather.py")
