"""One test a seed, as a month is too dear to run again for each thing that must hold of it.

The real sidecar, store and sandbox run for 30 days on a fake clock, and their account is compared
with the simulation's own record of what it planted. It has only Python skills and takes the beats
one by one, so it does not try the sidecar's threads or its worker process. Nor does it reach the
caps on tokens, money or sandbox time, or the fallback model.
"""

import os
from collections import Counter
from pathlib import Path

import pytest

from selffix.views.report.build import compile_report
from tests.simulation.month import DAYS, Month
from tests.simulation.world import CALLS_PER_DAY, DAY, HOUR, SWAPS_PER_HOUR, TOKENS_PER_CALL, World

SEEDS = os.environ.get("SIMULATION_SEEDS", "1").split(",")


@pytest.fixture(params=SEEDS)
def month(request, site):
    world = World(site, int(request.param))
    yield Month(world)
    world.close()


def test_a_month(month):
    world = month.world
    world.run(DAYS)
    assert world.troubles == set()
    every_fault_is_found_once_and_nothing_else(world)
    fixes_end_as_planted(month)
    the_unfixable_skill_is_escalated_once(month)
    edits_are_named(month)
    only_faults_that_need_the_model_cost_requests(month)
    caps_hold_and_each_breach_is_told_once(world)
    correlation_ids_run_through(world)
    a_report_is_written_each_week(world)
    the_report_has_the_planted_figures(month)


def told(world, *events):
    with world.workspace.store.read() as tx:
        return tx.trail.between(0, world.now, *events)


def within(deeds, since, until):
    return [deed for deed in deeds if since < deed.time <= until]


def openings(world):
    """An outage may first show in a skill or two, whose incidents it then absorbs."""
    opened = []
    for entry in told(world, "incident", "absorbed"):
        if entry.event == "incident":
            opened.append(entry)
        else:
            opened.remove(next(it for it in reversed(opened) if it.incident == entry.incident))
    return opened


def every_fault_is_found_once_and_nothing_else(world):
    found = openings(world)
    assert Counter((it.file, it.facts["kind"]) for it in found) == Counter(
        (it.file, it.what) for it in world.planted
    )
    for planted in world.planted:
        times = [
            it.time.timestamp()
            for it in found
            if (it.file, it.facts["kind"]) == (planted.file, planted.what)
        ]
        assert any(0 < time - planted.time < DAY for time in times), planted


def fixes_end_as_planted(month):
    world = month.world
    endings = {e.proposal: e.event for e in told(world, "healed", "rolled-back", "rejected")}
    fixes = [(e.file, e.facts["source"], endings.get(e.proposal)) for e in told(world, "proposed")]
    assert Counter(fixes) == Counter(world.fixes)
    for file in world.sound.keys() - {f"{month.unfixable}.py"}:
        assert world.site.read(file).startswith(world.sound[file])
    (shared,) = (it for it in openings(world) if it.file == "rounding.py")
    with world.workspace.store.read() as tx:
        assert [it.incident.file for it in tx.tickets.unsolved()] == [f"{month.unfixable}.py"]
        affected = tx.tickets.get(shared.incident).incident.affected
    assert sorted(affected) == sorted(f"{skill}.py" for skill in month.sharing)


def the_unfixable_skill_is_escalated_once(month):
    world, file = month.world, f"{month.unfixable}.py"
    rungs = ("restart", "quarantined", "needs-a-person")
    assert [(it.event, it.file) for it in told(world, *rungs)] == [(rung, file) for rung in rungs]
    assert (world.site.folder / "restarts").read_text() == f"{file}\n"
    assert not (world.site.skills / file).exists()


def edits_are_named(month):
    world = month.world
    breaking = [f"{skill}.py" for skill in (month.broken, month.unparsable, month.overwritten)]
    assert [it.file for it in told(world, "changed")] == [f"{month.harmless}.py", *breaking]
    assert [it.file for it in openings(world) if "`selffix revert" in it.detail] == breaking
    assert [it.file for it in told(world, "drift")] == [f"{month.overwritten}.py"]


def only_faults_that_need_the_model_cost_requests(month):
    world = month.world
    needed = Counter(file for file, source, _ in world.fixes if source == "model")
    needed += Counter(it.file for it in world.lost_requests) + Counter({f"{month.unfixable}.py": 3})
    assert Counter(it.file for it in world.model.asked) == needed
    assert (len(world.model.requests), len(world.lost_requests)) == (needed.total(), 1)
    assert not needed.keys() & {f"{skill}.py" for skill in month.online}


def fullness(world):
    """By cap: how full its rolling window was after each use, and its limit."""
    for cap, deeds, window_s, limit in (
        ("calls_per_day", world.model.asked, DAY, CALLS_PER_DAY),
        ("swaps_per_hour", world.swaps, HOUR, SWAPS_PER_HOUR),
    ):
        yield cap, [len(within(deeds, it.time - window_s, it.time)) for it in deeds], limit


def breaches(world):
    """By cap, how often it was full. A crash forfeits a reservation: here, the day's every call."""
    full = Counter({cap: levels.count(limit) for cap, levels, limit in fullness(world)})
    return full + Counter(calls_per_day=len(world.lost_requests))


def caps_hold_and_each_breach_is_told_once(world):
    news = told(world, "budget", "budget-recovered")
    assert {it.facts["cap"] for it in news} == {"calls_per_day", "swaps_per_hour"}
    for cap, levels, limit in fullness(world):
        assert max(levels) == limit
        events = [it.event for it in news if it.facts["cap"] == cap]
        assert events == ["budget", "budget-recovered"] * breaches(world)[cap]


def correlation_ids_run_through(world):
    current, threaded = {}, set()
    for entry in told(world):
        if entry.event == "incident":
            current[entry.incident] = entry.correlation_id
        elif entry.incident:
            assert entry.correlation_id == current[entry.incident], entry
            threaded |= {entry.event} if entry.correlation_id else set()
    assert threaded >= {"model-call", "sandbox-run", "proposed", "applying", "healed"}
    for entry in openings(world):
        planted = within(world.planted, 0, entry.time.timestamp())
        since = next(it.time for it in reversed(planted) if it.file == entry.file)
        failures = (it for it in world.host.failures if it.time >= since)
        own = (
            it
            for it in failures
            if f"{it.skill}.py" == entry.file or entry.file in (None, "rounding.py")
        )
        measured = entry.facts["kind"] in ("degrading", "silent")
        assert entry.correlation_id == (None if measured else next(own).request), entry


def a_report_is_written_each_week(world):
    reports, since = told(world, "report"), world.start
    assert len(reports) == DAYS // 7
    for report in reports:
        until = report.time.timestamp()
        planted, failures = (
            within(it, since, until) for it in (world.planted, world.host.failures)
        )
        assert 7 * DAY <= until - since < 7.5 * DAY
        assert f" {len(planted)} new incidents, {len(failures):,} failures" in report.detail
        assert report.detail in Path(report.facts["path"]).read_text()
        since = until


def the_report_has_the_planted_figures(month):
    world = month.world
    report = compile_report(world.workspace, DAYS * DAY)
    endings = Counter(ending for *_, ending in world.fixes)
    calls = len(world.model.requests) - len(world.lost_requests)
    assert dict(report.outcomes) == {
        "incidents": len(world.planted),
        "failures": len(world.host.failures),
        "proposals": len(world.fixes),
        "healed": endings["healed"],
        "unverified": 0,
        "rolled_back": endings["rolled-back"],
        "rejected": endings["rejected"],
        "outages": sum(it.what == "systemic" for it in world.planted),
        "budget_breaches": breaches(world).total(),
        "model_calls": calls,
        "tokens": calls * TOKENS_PER_CALL,
        "usd": 0,
    }
    needs = [(it.need, it.file) for it in report.needs_a_person]
    assert needs == [("quarantine", f"{month.unfixable}.py")]
    unused = sorted(("unused", f"{skill}.py") for skill in (*month.unused, month.untried))
    assert [(it.advice, it.file) for it in report.advice] == unused
    commonest = Counter(it.error for it in world.host.failures).most_common(4)
    assert [(it.example.partition(":")[0], it.failures) for it in report.shapes[:4]] == commonest
