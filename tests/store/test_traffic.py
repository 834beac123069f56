from datetime import UTC, datetime

import pytest

from selffix.core.records.incidents import (
    Call,
    EntryPoint,
    Event,
    Incident,
    Objection,
    Stale,
    Tally,
)
from selffix.core.records.traffic import Traffic, histogram
from tests.support.traffic import calls, events

HOUR = 3600
NOW = 500_000 * HOUR + 1800


@pytest.fixture
def traffic(store, now):
    now[0] = NOW
    with store.write() as tx:
        yield tx.traffic


def good(time=None, file="a.py"):
    return Event(
        kind="success", entry=EntryPoint(file=file), time=time and datetime.fromtimestamp(time, UTC)
    )


def bad(channel="text", log="host.log", time=None, **more):
    about = {"id": "1", "skill": "shared", "file": "shared.py", "kind": "runtime"} | more
    tallies = (Tally(channel=channel, log=log),)
    incident = Incident(**about, summary="", count=1, repairable=True, tallies=tallies)
    return good(time).but(kind="failure", incident=incident, log=log)


def test_the_p95_of_merged_hours_is_within_three_percent():
    made = calls(2000, shape="lognormal")
    halves = [Traffic(latencies=histogram(ms for _, ms in half)) for half in (made[:9], made[9:])]
    exact = sorted(ms for _, ms in made)[1899]
    assert (halves[0] + halves[1]).p95_ms == pytest.approx(exact, rel=0.03)


def test_calls_add_up_across_beats(traffic):
    for made in ([(False, 100)] * 30, [(True, 900)] * 10):
        traffic.add(list(events(made)))
    total = traffic.between(0, NOW)["weather.py"]
    assert (total.calls, total.failures, total.error_rate) == (40, 10, 0.25)
    assert total.p95_ms == pytest.approx(900, rel=0.03)


@pytest.mark.parametrize(
    ("beats", "failures"),
    [
        ([[bad()], [bad("calls", "calls.jsonl")]], 1),
        ([[bad(time=NOW - 1), bad(log="errors.log", time=NOW - 1)]], 1),
        ([[bad(time=NOW - 1), bad(log="worker.log", time=NOW - 2)]], 2),
        ([[bad(), bad(id="another fault in the same record")]], 1),
        ([[bad(while_loading=True)]], 0),
    ],
)
def test_a_failed_call_counts_once_against_the_skill_that_was_called(traffic, beats, failures):
    for beat in [[good()], *beats]:
        traffic.add(beat)
    totals = {file: (t.calls, t.failures) for file, t in traffic.between(0, NOW).items()}
    assert totals == {"a.py": (failures + 1, failures)}


def test_a_stale_command_is_not_counted_again_when_the_agent_gets_round_it(traffic):
    ran, objection = Call(file="a.py", function="__main__"), Objection(to="form", said="usage")
    stale = Stale(
        file="a.py", line=1, command="a", program="a", objection=objection, output="", ran=ran
    )
    traffic.add([bad(stale=stale)])
    traffic.add([good(), bad(stale=stale.but(worked=ran))])
    total = traffic.between(0, NOW)["a.py"]
    assert (total.calls, total.failures) == (2, 1)


def test_the_error_rate_is_unknown_until_the_host_logs_a_success(traffic):
    traffic.add([bad()])
    assert traffic.between(0, NOW)["a.py"].error_rate is None
    traffic.add([good(file="b.py")])
    assert traffic.between(0, NOW)["a.py"].error_rate == 1


def test_a_host_whose_call_records_all_failed_has_an_error_rate_of_one(traffic):
    traffic.add([bad("calls", "calls.jsonl")])
    assert traffic.between(0, NOW)["a.py"].error_rate == 1


def test_a_call_is_dated_by_its_record_unless_that_is_absurd(traffic):
    traffic.add([good(NOW - 2 * HOUR), good(NOW + 9 * HOUR), good(1), good()])
    hours = [(start, hour.calls) for start, hour in traffic.hourly(0)["a.py"]]
    assert hours == [(NOW - 2.5 * HOUR, 1), (NOW - 0.5 * HOUR, 3)]
    windows = [traffic.between(*span)["a.py"].calls for span in ((0, NOW - 60), (NOW - 60, NOW))]
    assert windows == [1, 3]


def test_pruning_keeps_when_each_skill_was_last_called(traffic):
    traffic.add([good(NOW - 9 * HOUR), good(NOW), good(NOW - 8 * HOUR, "b.py")])
    traffic.prune(NOW - HOUR)
    assert traffic.between(0, NOW)["a.py"].calls == 1
    assert traffic.last_called() == {"a.py": NOW, "b.py": NOW - 8 * HOUR}
