import pytest

from selffix.core.records.incidents import Incident
from selffix.core.records.tickets import Ticket
from selffix.review.quarantine import quarantine
from selffix.store.workspace import Workspace
from selffix.views.health import assess
from tests.support.site import DIVIDES, TYPO, ZERO, Beats


@pytest.fixture
def workspace(site):
    site.configure(sandbox="none")
    for name in "abc":
        site.write(f"{name}.py", DIVIDES)
    return Workspace.claim(site.settings)


def opened(workspace, id="1", **facts):
    usual = {"skill": "a", "file": "a.py", "kind": "runtime", "count": 1, "repairable": False}
    incident = Incident(id=id, summary="it broke", **usual | facts)
    with workspace.store.write() as tx:
        tx.tickets.put(Ticket(incident=incident, budget=id))
    return incident


def known(workspace):
    return {it.name: it.state for it in assess(workspace).skills if it.state != "unknown"}


@pytest.mark.parametrize(
    ("facts", "states"),
    [
        ({"repairable": True, "succeeded": ("a.py",)}, {"a": "failing"}),
        ({"repairable": True, "affected": ("b.py",)}, {"a": "failing", "b": "failing"}),
        ({"kind": "degrading"}, {"a": "degrading"}),
        ({"kind": "rejection"}, {}),
        ({"kind": "environment"}, {"a": "outage"}),
        (
            {"kind": "systemic", "affected": ("b.py", "c.py"), "succeeded": ("c.py",)},
            {"b": "outage"},
        ),
    ],
)
def test_what_an_incident_says_of_the_skills(workspace, facts, states):
    opened(workspace, **facts)
    assert known(workspace) == states


def test_the_incident_with_most_impact_comes_first(workspace):
    for id, kind, count in (
        ("slow", "degrading", 99),
        ("rare", "runtime", 1),
        ("often", "runtime", 9),
    ):
        opened(workspace, id, kind=kind, count=count)
    assert [t.incident.id for t in assess(workspace).incidents] == ["often", "rare", "slow"]


def test_a_quarantined_skill_is_listed_though_it_left_the_folder(workspace):
    quarantine(workspace, opened(workspace, repairable=True))
    assert known(workspace) == {"a": "quarantined"}


def test_only_a_skill_that_was_seen_to_work_is_healthy(site, workspace):
    beats = Beats(site)
    for number in range(3):
        site.call("a", number, 1, result=number, duration_ms=200)
    site.call("b", 1, 1, result=1)
    site.call("b", 1, 0, error=site.traceback("b.py", "total / people", ZERO))
    beats.until(site.incidents)

    b, a, c = site.json("status")["skills"]
    assert [(it["state"], it["calls"], it["error_rate"]) for it in (a, b, c)] == [
        ("healthy", 3, 0),
        ("failing", 2, 0.5),
        ("unknown", 0, None),
    ]
    assert a["p95_ms"] == pytest.approx(200, rel=0.03)


def test_a_fix_is_on_probation_then_holds_then_drifts(site):
    site.configure(reload={"command": "true"}, probation={"duration_s": 0.01})
    id = site.propose()
    beats = Beats(site)
    workspace = beats.workspace
    site.json("approve", id)
    assert known(workspace) == {"half": "probation"}
    site.call("half", 200, result=100)
    beats.until(lambda: site.state(id) == "healed")
    assert known(workspace) == {"half": "healthy"}
    site.write("half.py", TYPO)
    beats.beat()
    assert known(workspace) == {"half": "drifted"}


@pytest.mark.parametrize(
    ("events", "applied", "held"),
    [
        (["proposed", "rejected"], 0, 0),
        (["awaiting-reload", "probation", "healed"], 1, 1),
        (["awaiting-reload", "unverified"], 1, 0),
        (["probation", "healed", "rolled-back"], 1, 0),
        (["incident", "probation", "healed", "incident"], 1, 0),
    ],
)
def test_a_fix_held_if_it_healed_and_the_failure_stayed_away(workspace, events, applied, held):
    with workspace.store.write() as tx:
        for event in events:
            proposal = None if event == "incident" else "p"
            tx.trail.add(event, incident="1", proposal=proposal, file="a.py")
    a = assess(workspace).skills[0]
    assert (a.fixes_applied, a.fixes_held) == (applied, held)


def test_a_budget_that_steps_down_is_the_sidecars_trouble(site):
    site.configure(budget={"swaps_per_hour": 1})
    with Workspace.claim(site.settings).store.write() as tx:
        tx.trail.add("applying", actor="auto")
    shown = site.json("status")
    assert shown["budget"]["step"] == "review-only"
    assert ("sidecar", "budget") in [(it["about"], it["code"]) for it in shown["health"]["reasons"]]


def test_a_thousand_skills_fit_a_page_with_the_trouble_first(site, workspace, monkeypatch):
    monkeypatch.setattr("selffix.cli.terminal.out._width", 80)
    for number in range(1000):
        site.write(f"skill_with_a_rather_long_name_{number}.py", "")
    opened(workspace, file="c.py", repairable=True)

    lines = site.run("status").out.splitlines()

    heading = next(number for number, line in enumerate(lines) if "fixes held" in line)
    assert lines[heading + 1].split()[:2] == ["c", "failing"]
    assert len(lines) < 50 and max(map(len, lines)) <= 80
    assert "  and 993 more; --all shows them" in lines


@pytest.mark.parametrize("how", ["error", "result"])
def test_a_skill_that_refuses_most_calls_is_failing(site, workspace, how):
    site.write("a.py", "def handle(number):\n    raise ValueError('too small')\n")
    refusals = {
        "error": site.traceback("a.py", "raise", "ValueError: too small"),
        "result": {"ok": False},
    }
    beats = Beats(site)
    for number in range(3):
        site.call("a", number, **{how: refusals[how]})
    site.call("a", 9, result=9)
    beats.beat()
    health = assess(workspace)
    assert (known(workspace), health.skills[0].error_rate) == ({"a": "failing"}, 0.75)
    assert health.state_of("skills") == "degraded"


def test_failures_that_are_over_leave_a_skill_neither_healthy_nor_failing(site, workspace):
    beats = Beats(site)
    for number in range(3):
        site.call(
            "a", number, error=site.traceback("a.py", "total /", "ConnectionRefusedError: no")
        )
    beats.beat()
    assert known(workspace) == {"a": "outage"}
    site.call("a", 9, result=9)
    beats.beat()
    assert (known(workspace), site.incidents()) == ({}, [])
