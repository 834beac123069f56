import pytest

from selffix.review.changes.drift import report_drift
from selffix.review.quarantine import quarantine
from selffix.store.transitions import Move, move_ticket_if_legal
from selffix.views.report.build import compile_report
from tests.support.history import BROKEN, DAY, HOUR, TO_TRIAL
from tests.support.site import Beats


def test_outcomes_are_set_against_the_window_before(history):
    history.fail("old", count=4)
    history.propose("old", "rejected")
    history.note("model-call", tokens=100, usd=None)
    history.wait(8 * DAY)
    for id, ending in [
        ("b", ["healed"]),
        ("c", ["unverified"]),
        ("d", ["applying", "rolled-back"]),
    ]:
        history.fail(id, f"{id}.py", count=10)
        history.propose(id, *TO_TRIAL, *ending)
    history.fail("net", None, kind="systemic")
    history.note("budget")
    history.note("model-call", tokens=700, usd=0.1)
    history.note("model-call", tokens=50, usd=0.2)
    report = history.report()
    assert dict(report.outcomes) == {
        **{"incidents": 4, "failures": 31, "proposals": 3, "healed": 1, "unverified": 1},
        **{"rolled_back": 1, "rejected": 0, "outages": 1, "budget_breaches": 1},
        **{"model_calls": 2, "tokens": 750, "usd": 0.3},
    }
    before = {name: figure for name, figure in report.previous if figure}
    once = dict.fromkeys(["incidents", "proposals", "rejected", "model_calls"], 1)
    assert before == once | {"failures": 4, "tokens": 100}
    assert [healed.file for healed in report.healed] == ["b.py"]


def test_a_fix_that_healed_and_was_then_rolled_back_is_marked(history):
    for id, later in [("a", []), ("b", ["applying", "rolled-back"])]:
        history.fail(id, f"{id}.py")
        history.propose(id, *TO_TRIAL, "healed", *later)
    marks = {it.file: it.rolled_back for it in history.report().healed}
    assert marks == {"a.py": False, "b.py": True}


@pytest.mark.parametrize("ago_s", [0, 600, HOUR, 1.4 * HOUR, 1.5 * HOUR, 1.6 * HOUR, 2.9 * HOUR])
def test_a_failure_near_an_edge_counts_in_one_window(history, ago_s):
    history.fail("a", count=7)
    history.wait(ago_s)
    report = history.report(1.5 * HOUR)
    assert report.outcomes.failures + report.previous.failures == 7
    assert report.outcomes.incidents + report.previous.incidents == 1
    assert report.outcomes.failures >= 7 * report.outcomes.incidents


def test_healing_is_timed_from_the_latest_opening_even_outside_the_window(history):
    history.fail("a")
    history.heal("a")
    history.wait(DAY)
    history.fail("a")
    history.wait(60)
    proposal = history.propose("a", *TO_TRIAL)
    history.wait(2 * HOUR)
    history.move(proposal, "healed")
    (healed,) = history.report(HOUR).healed
    assert (healed.to_proposal_s, healed.to_healed_s) == (60, 7260)
    week = history.report()
    assert (week.outcomes.incidents, week.broke[0].opened, week.median_to_healed_s) == (2, 2, 3630)


def test_a_rollback_that_fails_is_no_second_healing(history):
    history.fail("a")
    proposal = history.heal("a")
    history.wait(8 * DAY)
    history.move(proposal, "applying", "healed")
    report = history.report()
    assert (report.outcomes.healed, report.previous.healed, report.healed) == (0, 1, [])


def test_shapes_span_skills_and_say_what_covers_them(history):
    history.fail("a", "a.py", "KeyError: 'city'", 30)
    history.fail("b", "b.py", "KeyError: 'town'", 25)
    history.heal("b")
    history.fail("c", "c.py", "OSError: no route to 10.0.0.1", 50, "environment")
    history.fail("d", "d.py", "ValueError: bad day 31", 40)
    history.note("no-fix", "d")
    history.fail("e", "e.py", "TypeError: not callable", 30)
    history.propose("e", "rejected", source="model")
    history.fail("f", "f.py", "IndexError: out of range", 20)
    history.fail("g", "g.py", "EOFError: too rare", 10)
    shapes = history.report().shapes
    assert [(s.shape, s.failures, s.coverage, s.rungs) for s in shapes] == [
        ("keyerror:", 55, "covered", ["mechanical"]),
        ("oserror: no route to", 50, "not-repairable", []),
        ("valueerror: bad day", 40, "not-covered", []),
        ("typeerror: not callable", 30, "not-covered", []),
        ("indexerror: out of range", 20, "not-tried", []),
    ]
    assert shapes[0].files == ["a.py", "b.py"]


def test_what_needs_a_person_is_listed_once_however_old(history):
    for id in "abc":
        history.fail(id, f"{id}.py")
    history.fail("d", "d.py", kind="environment")
    history.propose("a")
    history.heal("b")
    with history.write() as tx:
        report_drift(tx, "b.py", BROKEN, "a pull")
        move_ticket_if_legal(tx, "c", Move.GIVE_UP, "")
        incident = tx.tickets.get("c").incident
    quarantine(history.workspace, incident)
    history.wait(20 * DAY)
    report = history.report()
    needs = [(need.need, need.file) for need in report.needs_a_person]
    assert needs == [
        ("quarantine", "c.py"),
        ("drift", "b.py"),
        ("review", "a.py"),
        ("stuck", "d.py"),
    ]
    assert report.headline == "Last 7 days: no new incident; 4 things need a person."


def test_a_skill_is_unused_only_while_others_are_called(history):
    for file in ("idle.py", "busy.py", "deleted.py"):
        history.call(file)
    (history.site.skills / "deleted.py").unlink()
    history.wait(10 * DAY)
    assert history.report().advice == []
    history.call("busy.py")
    for since_s in (HOUR, 30 * DAY):
        assert [(a.advice, a.file) for a in history.report(since_s).advice] == [
            ("unused", "idle.py")
        ]


def test_a_skill_keeps_breaking_only_by_its_own_faults(history):
    for number in range(3):
        history.fail("a", "a.py")
        history.heal("a")
        history.fail(f"net{number}", "b.py", kind="environment")
    assert [(a.advice, a.file) for a in history.report().advice] == [("keeps-breaking", "a.py")]


def test_an_outage_read_from_a_log_counts_each_failure_once(site):
    site.configure(sandbox="none")
    files = [f"s{number}.py" for number in range(4)]
    for file in files:
        site.write(file, "def handle(fetch):\n    return fetch()\n")
    beats = Beats(site)
    for failing in (files[:1], files[1:] + files):
        for file in failing:
            site.fail(file, "return", "socket.gaierror: [Errno -2] Name or service not known")
        beats.beat()
    report = compile_report(beats.workspace, HOUR)
    beats.sidecar.close()
    assert (report.outcomes.outages, report.outcomes.failures) == (1, 8)
    assert sum(broke.failures for broke in report.broke) == 8
    assert [(s.failures, s.files) for s in report.shapes] == [(8, files)]
    assert [need.file for need in report.needs_a_person] == [None]


@pytest.mark.parametrize("kind", ["degrading", "silent"])
def test_a_trend_is_an_incident_but_no_failure(history, kind):
    history.fail("a", kind=kind)
    outcomes = history.report().outcomes
    assert (outcomes.incidents, outcomes.failures) == (1, 0)
