"""Each table's queries, on each database."""

import pytest

from selffix.core.errors import RefusedError, UsageError
from selffix.core.records.base import sha256
from selffix.core.records.drafts import Usage
from selffix.core.records.incidents import Call, Incident
from selffix.core.records.proposals import Fix, Journal, Observed
from selffix.core.records.signals import Cursor
from selffix.core.records.tickets import Ticket
from selffix.core.records.verdicts import Verdict
from selffix.store import pruning, queries
from selffix.store.readings import CALLS_PER_FILE
from selffix.store.transitions import Move, move_ticket_if_legal

HOUR, DAY = 3600, 86_400


@pytest.fixture
def tx(store):
    with store.write() as opened:
        yield opened


def incident_of(id, **more):
    usual = {"file": f"{id}.py", "summary": "KeyError", "count": 1, "repairable": True}
    return Incident(id=id, skill=id, kind="runtime", **usual | more)


def fix_of(incident):
    return Fix(
        incident=incident,
        skill_file=incident.file,
        file=incident.file,
        original="old",
        content="new",
        hashes={},
        source="mechanical",
        verdict=Verdict(verdict="pass", proof="loads"),
    )


def test_values_cursors_and_calls(tx):
    for name, value in [("a_b", 1), ("a_b", {"x": [0.5]}), ("a_c", None), ("abc", tx.now)]:
        tx.values.put(name, value)
    assert [tx.values.get(name) for name in ("a_b", "abc")] == [{"x": [0.5]}, tx.now]
    tx.values.forget("a_b")
    assert tx.values.named("a_") == ["c"]

    tx.cursors.put([Cursor(log="a"), Cursor(log="a", position=2**40)])
    assert tx.cursors.all() == [Cursor(log="a", position=2**40)]

    tx.calls.add(Call(file="a.py", function="f", args=(n // 2,)) for n in range(200))
    kept = [call.args[0] for call in tx.calls.to(["a.py"])]
    assert kept == list(range(100 - CALLS_PER_FILE, 100))
    assert tx.calls.files() == ["a.py"] and pruning.bytes_held(tx) > 1000
    tx.calls.forget("a.py")
    assert (tx.calls.to([]), pruning.bytes_held(tx)) == ([], 0)


def test_a_closed_ticket_is_pruned_unless_it_is_needed(tx):
    tickets = tx.tickets
    for id in ("a1", "a2", "b", "c"):
        tickets.put(Ticket(incident=incident_of(id), budget=id, state="closed"))
    move_ticket_if_legal(tx, "a2", Move.OPEN, "", budget="a1")
    assert {ticket.incident.id for ticket in tickets.starting("a")} == {"a1", "a2"}
    assert tickets.all("open") == tickets.unsolved() == [tickets.get("a2")]
    tickets.prune(tx.now + 1, but={"b"})
    assert (tickets.get("c"), queries.ticket_counts(tx)) == (None, {"closed": 2, "open": 1})


def test_a_proposal_from_the_queue_to_its_end(tx):
    proposals, fix = tx.proposals, fix_of(incident_of("a"))
    proposal = proposals.add(fix)
    with pytest.raises(RefusedError, match="already has"):
        proposals.add(fix)
    proposals.put_journal(proposal, Journal(reason="why"))
    proposals.put_observed(proposal, Observed(waited_s=1))
    found = proposals.get(proposal.id[:4])
    assert (found.journal.reason, found.observed.waited_s, found.fix) == ("why", 1, fix)
    assert (proposals.files(), proposals.incidents()) == ({found.id: ["a.py"]}, {found.id: "a"})

    ended = proposals.set_state(found, "rejected", "no")
    with pytest.raises(RefusedError, match="cannot become"):
        proposals.set_state(found, "applying", "")
    tx.trail.add("rejected", proposal=ended.id)
    assert proposals.ever("rejected") == proposals.ended(tx.now + 1) == [ended]
    assert (proposals.ended(tx.now), queries.proposal_counts(tx)) == ([], {"rejected": 1})
    proposals.forget(ended)
    with pytest.raises(UsageError, match="no proposal"):
        proposals.get(ended.id)


def test_the_last_healthy_versions_are_kept(tx):
    versions = tx.versions
    for text in "12345":
        versions.add("a.py", sha256(text), text)
    assert [versions.text("a.py", sha256(text)) for text in "23"] == [None, "3"]
    versions.condemn("a.py", sha256("5"))
    versions.add("a.py", sha256("5"), "5")
    assert (versions.latest(), versions.last_healthy("a.py", "")) == ({"a.py": sha256("5")}, "4")
    versions.prune(tx.now + 1, 1000)
    assert versions.last_healthy("a.py", "4") is None


def test_an_allowance_counts_until_it_is_settled_and_renewed(tx):
    spending, spent = tx.spending, Usage(calls=1, tokens=7, usd=0.25, sandbox_s=0.5)
    id = spending.reserve("a", Usage(calls=3, tokens=10**9, failed_calls=2))
    assert [(it.under_way, it.usage.failed_calls) for it in spending.of("a")] == [(True, 2)]
    spending.settle(id, spent)
    pruning.prune_spending(tx, tx.now + 1)
    assert (spending.renew("a"), spending.renew("b")) == (True, False)
    assert (spending.of("a"), spending.today()) == ([], spent)
    pruning.prune_spending(tx, tx.now + 1)
    assert spending.of_today() == []


def test_occurrences_are_counted_apart_across_a_cut(tx):
    occurrences, now = tx.occurrences, tx.now
    for id in "aab":
        occurrences.add(id, 2)
    occurrences.cut()
    occurrences.add("a", 1)
    occurrences.reassign("b", "a", now)
    assert [occurrences.between(0, now), occurrences.between(now, now + 1)] == [{"a": 6}, {"a": 1}]
    assert pruning.first_count(tx) == now - now % HOUR
    occurrences.prune(now + DAY)
    assert pruning.first_count(tx) is None


def test_the_trail_is_followed_by_any_id(tx):
    trail = tx.trail
    tx.tickets.put(Ticket(incident=incident_of("a", correlation_id="req-1"), budget="a"))
    trail.add("incident", incident="a", facts={"count": 1})
    for event in ("probation", "healed"):
        trail.add(event, incident="a", proposal="p")
    trail.add("paused")
    entries = trail.after(0)
    assert (entries[0].facts, entries[-1].id) == ({"count": 1}, trail.last_id())
    assert trail.of_incident("a") == queries.latest(tx, 9, "req") == entries[:3]
    assert (trail.of_proposal("p"), queries.latest(tx, 2)) == (entries[1:3], entries[2:])
    assert trail.between(0, tx.now, "paused") == entries[3:]
    assert queries.swaps(tx) == [("a.py", True)]
    trail.add("incident", incident="a")
    assert queries.swaps(tx) == [("a.py", False)]
