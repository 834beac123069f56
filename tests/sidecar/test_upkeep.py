import pytest

from selffix.core.records.drafts import Usage
from selffix.review.actions import roll_back
from selffix.sidecar.upkeep import Upkeep, prune
from selffix.store.transitions import Move, move_ticket_if_legal
from selffix.views.report.render import as_text
from tests.support.history import BROKEN, DAY, FIXED, History


@pytest.fixture
def history(site):
    site.configure(keep={"days": 10})
    return History(site)


def close(history, id):
    with history.write() as tx:
        move_ticket_if_legal(tx, id, Move.RECOVER, "")


def kept(history):
    prune(history.workspace)
    with history.read() as tx:
        return {ticket.incident.id for ticket in tx.tickets.all()}


def test_only_what_is_old_and_over_goes(history):
    for id in ("over", "unsolved", "refused", "healed"):
        history.fail(id, f"{id}.py")
    for id in ("over", "refused"):
        history.propose(id, "rejected")
        close(history, id)
    history.site.write("over.py", FIXED)
    healed = history.heal("healed")
    history.wait(9 * DAY)
    assert "over" in kept(history)
    history.wait(2 * DAY)
    assert kept(history) == {"unsolved", "refused", "healed"}
    roll_back(history.workspace, healed.id, "someone", "")
    assert history.site.read("healed.py") == BROKEN


def test_a_closed_incident_stays_while_another_spends_its_budget(history):
    for id in ("first", "second"):
        history.fail(id)
    close(history, "first")
    with history.write() as tx:
        tx.tickets.change("second", budget="first")
    history.wait(11 * DAY)
    assert kept(history) == {"first", "second"}


def test_a_report_over_pruned_time_says_so(history):
    history.fail("a", count=5)
    close(history, "a")
    history.wait(12 * DAY)
    assert kept(history) == set()
    week, month = history.report(), history.report(30 * DAY)
    assert (week.outcomes.failures, week.previous.failures, week.previous.incidents) == (0, None, 1)
    assert (month.outcomes.failures, month.broke[0].failures) == (None, None)
    assert month.broke[0].summary.startswith("KeyError")
    assert "were pruned" in as_text(month)


def test_over_the_size_the_oldest_go_first_but_never_the_last_two_days(history):
    for id in ("old", "middling", "young"):
        history.wait(3 * DAY)
        history.fail(id, summary="word " * 20_000)
        close(history, id)
    history.configure(keep={"megabytes": 0.25})
    assert kept(history) == {"middling", "young"}
    history.configure(keep={"megabytes": 0.001})
    assert kept(history) == {"young"}


def test_the_file_stops_growing_but_for_the_trail(history):
    sizes = []
    for number in range(8):
        history.fail(f"id{number}")
        with history.write() as tx:
            move_ticket_if_legal(tx, f"id{number}", Move.RECOVER, "")
            tx.tickets.change(f"id{number}", note="word " * 40_000)
        history.wait(6 * DAY)
        prune(history.workspace)
        sizes.append(history.workspace.store.path.stat().st_size)
    assert sizes[-1] - sizes[2] < 20_000


def test_spending_stays_while_its_incident_counts_it(history):
    with history.write() as tx:
        for budget in ("counted", "renewed"):
            tx.spending.reserve(budget, Usage(calls=1, tokens=9))
        tx.spending.renew("renewed")
    history.wait(30 * DAY)
    prune(history.workspace)
    with history.write() as tx:
        assert [charge.usage.tokens for charge in tx.spending.of("counted")] == [9]
        assert not tx.spending.renew("renewed")


def test_recorded_calls_go_once_their_file_has_long_been_gone(history):
    for file in ("here.py", "back.py", "gone.py"):
        history.call(file)
    history.wait(30 * DAY)
    for file in ("back.py", "gone.py"):
        (history.site.skills / file).unlink()
    prune(history.workspace)
    history.site.write("back.py", FIXED)
    history.wait(11 * DAY)
    prune(history.workspace)
    with history.read() as tx:
        assert sorted(tx.calls.files()) == ["back.py", "here.py"]


def test_upkeep_with_nothing_to_do_writes_nothing(history):
    history.fail("a")
    upkeep = Upkeep(history.workspace)
    upkeep.step()
    stored = history.workspace.store.path.read_bytes()
    history.wait(DAY)
    upkeep.step()
    assert history.workspace.store.path.read_bytes() == stored


def test_the_trend_of_a_file_goes_once_it_has_long_been_gone(history):
    history.site.write("here.py", FIXED)
    with history.write() as tx:
        for file in ("here.py", "gone.py"):
            tx.values.put(f"trends:{file}", {})
    for kept in (["gone.py", "here.py"], ["here.py"]):
        prune(history.workspace)
        with history.read() as tx:
            assert sorted(tx.values.named("trends:")) == kept
        history.wait(91 * DAY)
