import pytest

from selffix.core.records.drafts import Usage
from selffix.core.wording import DAY_S, HOUR_S
from selffix.store.budget import budget_status
from selffix.store.transitions import enqueue, move_proposal
from tests.support.site import DIVIDES, MENDED, NAME_ERROR, TYPO, ZERO, Beats, Clock

YEAR_S = 365 * DAY_S
JUMPS = [-3 * HOUR_S, 3 * HOUR_S, -2 * YEAR_S, 2 * YEAR_S]


@pytest.fixture
def site(site):
    site.configure(sandbox="none", watch={"beat_s": 100}, probation={"duration_s": 100})
    return site


def breached(beats):
    with beats.workspace.store.read() as tx:
        return [c.name for c in budget_status(tx, beats.workspace.settings).caps if c.breached]


def spend_both_caps(site):
    site.configure(budget={"calls_per_day": 2, "swaps_per_hour": 1})
    beats = Beats(site)
    with beats.workspace.store.write() as tx:
        tx.spending.settle(tx.spending.reserve("some", Usage()), Usage(calls=2))
        tx.trail.add("applying", actor="auto")
    return beats


@pytest.mark.parametrize("jump_s", JUMPS)
def test_probation_lasts_its_time_and_the_way_back_outlasts_pruning(site, jump_s):
    site.configure(reload={"command": "true"})
    id, beats = site.propose(), Beats(site)
    site.json("approve", id)
    beats.jump(jump_s)
    assert site.state(id) == "probation"
    beats.skip(2 * HOUR_S)
    assert (site.state(id), site.read("half.py")) == ("unverified", MENDED)
    site.json("rollback", id)
    assert site.read("half.py") == TYPO


@pytest.mark.parametrize("jumps", [*([jump_s] for jump_s in JUMPS), [-YEAR_S, YEAR_S]])
def test_a_jump_neither_lifts_a_cap_nor_prolongs_it(site, jumps):
    beats = spend_both_caps(site)
    for jump_s in jumps:
        beats.jump(jump_s)
        assert breached(beats) == ["calls_per_day", "swaps_per_hour"]
    beats.skip(HOUR_S)
    assert breached(beats) == ["calls_per_day"]
    beats.skip(DAY_S)
    assert breached(beats) == []


def test_a_jump_backwards_while_nothing_watched_prolongs_no_cap(site):
    spend_both_caps(site).close()
    clock = Clock()
    clock.jumped_s = -YEAR_S
    beats = Beats(site, clock)
    assert breached(beats) == ["calls_per_day", "swaps_per_hour"]
    beats.skip(DAY_S)
    assert breached(beats) == []


@pytest.mark.parametrize("jump_s", [-YEAR_S, YEAR_S])
def test_a_retry_comes_after_its_wait(site, jump_s):
    site.write("half.py", TYPO)
    site.json("pause")
    beats = Beats(site)
    site.fail("half.py", "numbr", NAME_ERROR)
    id = beats.until(site.incidents)[0]["id"]
    with beats.workspace.store.write() as tx:
        tx.tickets.change(id, retry_at=tx.now + HOUR_S)
    site.json("resume")
    beats.jump(jump_s)
    assert beats.repairs == 0
    beats.skip(HOUR_S)
    assert site.pending()[0]["content"] == MENDED


def test_a_fix_that_was_built_upon_after_the_clock_went_back_is_not_rolled_back(site):
    first = site.propose()
    site.json("approve", first)
    beats = Beats(site)
    beats.jump(-YEAR_S)
    with beats.workspace.store.write() as tx:
        under = tx.proposals.get(first)
        move_proposal(tx, under, "unverified", "")
        content = f"{under.fix.content}# later\n"
        over = enqueue(tx, under.fix.but(original=under.fix.content, content=content))
        for state in ("applying", "unverified"):
            move_proposal(tx, over, state, "")
    site.write("half.py", content)
    refused = site.run("rollback", first, "--json").json["error"]
    assert (refused["code"], over.id in refused["message"]) == ("built-upon", True)


def test_a_jump_does_not_lift_the_cap_on_restarts(site):
    site.configure(escalation={"restart": "echo >> restarts", "restarts_per_hour": 1})
    site.write("share.py", DIVIDES)
    beats = Beats(site)
    with beats.workspace.store.write() as tx:
        tx.trail.add("restart")
    beats.jump(YEAR_S)
    for _ in range(2):
        site.fail("share.py", "total / people", ZERO)
        beats.skip(60)
    assert "the cap of 1 an hour" in site.incidents()[0]["note"]
    assert not (site.folder / "restarts").exists()
