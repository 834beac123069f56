"""A fix of several files goes to a node whole, or not at all."""

import pytest

from selffix.core.records.drafts import Candidate, Draft, Outcome
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.repair.verify import verify
from selffix.sidecar.fleet.jobs import FinishedAttempt
from tests.support import several
from tests.support.several import BROKEN, MOVED

OWN = {"invoice.py": BROKEN["invoice.py"].replace("due", "owed")}


def failing(fleet, name, texts=BROKEN):
    node = fleet.node(name)
    several.write(node, texts)
    several.fail(node)
    node.beat()
    return node


def offered(fleet, *nodes):
    """Stand in for a model's draft, which is checked and filed as any other."""
    attempt = fleet.jobs.attempt(fleet.asked.popitem()[0]).repair
    draft = Draft(file="", content="", source="model").with_changes(MOVED)
    verdict = verify(attempt.case, draft, open_sandbox(fleet.settings, print), fleet.settings)
    outcome = Outcome(result="offered", offer=Candidate(draft=draft, verdict=verdict))
    fleet.jobs.file(FinishedAttempt(repair=attempt, outcome=outcome))
    return fleet.propose(*nodes)


def test_it_is_rolled_out_and_recalled_as_a_whole(fleet):
    a, b = failing(fleet, "a"), failing(fleet, "b")
    id = offered(fleet, a, b)
    fleet.reviewer.json("approve", id)
    fleet.beat(a, b)
    assert (several.read(a), several.read(b)) == (MOVED, BROKEN)
    fleet.serve_probation(a, b)
    assert several.read(b) == MOVED

    b.write("cart.py", "# mine\n")
    fleet.reviewer.json("rollback", id)
    fleet.beat(a, b)
    assert (several.read(a), several.read(b)) == (BROKEN, MOVED | {"cart.py": "# mine\n"})


@pytest.mark.parametrize("other", [OWN, {"quote.py": BROKEN["cart.py"]}])
def test_a_node_with_other_callers_takes_none_of_it_and_says_why(fleet, other):
    a, b = failing(fleet, "a"), failing(fleet, "b", BROKEN | other)
    fleet.reviewer.json("approve", offered(fleet, a, b))
    fleet.beat(a, b)
    fleet.serve_probation(a, b)
    assert several.read(a) == MOVED
    assert {file: b.read(file) for file in BROKEN | other} == BROKEN | other
    with b.beats.workspace.store.read() as tx:
        [ticket] = tx.tickets.unsolved()
    assert ticket.note.endswith(f"was not checked with this node's {next(iter(other))}")


def test_a_worker_checks_an_edit_of_a_later_file(fleet):
    id = offered(fleet, failing(fleet, "a"))
    invoice = {"invoice.py": MOVED["invoice.py"].replace('"."', '","')}
    assert fleet.jobs.recheck(id, "me", MOVED["money.py"], invoice).fix.changes == MOVED | invoice
