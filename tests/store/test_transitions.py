from pathlib import Path

import pytest

import selffix
from selffix.core.records.incidents import Incident
from selffix.core.records.tickets import RepairInputs, Ticket
from selffix.store.tickets import IllegalMoveError
from selffix.store.transitions import Move, move_ticket
from tests.support.history import TO_TRIAL, History

INCIDENT = Incident(
    id="a", skill="a", file="a.py", kind="runtime", summary="it broke", count=1, repairable=True
)


@pytest.fixture
def history(site):
    return History(site)


def test_every_move_is_stored_and_written_to_the_trail(history):
    with history.write() as tx:
        for how in Move:
            ticket = Ticket(incident=INCIDENT.but(id=how.name), budget="a", state=how.sources[0])
            move_ticket(tx, ticket, how, "why")
            [entry] = tx.trail.of_incident(how.name)
            assert tx.tickets.get(how.name).state == entry.facts["incident_state"] == how.target
            assert (entry.event, entry.detail) == (how.event, "why")


def test_the_table_refuses_any_other_change_of_state(history):
    history.fail("a")
    with history.write() as tx:
        ticket = tx.tickets.get("a")
        with pytest.raises(IllegalMoveError):
            tx.tickets.change("a", state="closed")
        with pytest.raises(IllegalMoveError):
            move_ticket(tx, ticket, Move.REOPEN, "it is not stuck")
        with pytest.raises(IllegalMoveError):
            move_ticket(tx, ticket.but(state="stuck"), Move.REOPEN, "it only claims to be")
        assert tx.tickets.get("a") == ticket


def test_only_the_transitions_store_a_move():
    files = Path(selffix.__file__).parent.rglob("*.py")
    users = {path.name for path in files if "put_moved" in path.read_text()}
    assert users == {"tickets.py", "transitions.py"}


@pytest.mark.parametrize(("before", "state"), [((), "open"), (("healed", "applying"), "closed")])
def test_a_superseded_fix_leaves_its_incident_unsolved_unless_it_had_healed(history, before, state):
    history.fail("a")
    history.propose("a", *TO_TRIAL, *before, "superseded")
    with history.read() as tx:
        assert tx.tickets.get("a").state == state


@pytest.mark.parametrize(
    ("words", "tried", "claimed_by"),
    [
        ("ab12 openai/gpt", RepairInputs(sha256="ab12", model="openai/gpt"), None),
        ("ab12 None", RepairInputs(sha256="ab12"), None),
        ("None None", RepairInputs(), None),
        ("ab12 model-free", RepairInputs(sha256="ab12", model_free=True), None),
        ("proposal 9f", RepairInputs(), None),
        ("reservation 7", None, 7),
    ],
)
def test_what_the_first_release_had_tried_means_the_same(words, tried, claimed_by):
    ticket = Ticket(incident=INCIDENT, budget="a", tried=words)
    assert (ticket.tried, ticket.claimed_by) == (tried, claimed_by)
