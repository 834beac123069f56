from selffix.cli.commands.proposals import reviewer
from tests.support.site import MENDED, TYPO


def states(*nodes):
    found = []
    for node in nodes:
        with node.beats.workspace.store.read() as tx:
            found += [ticket.state for ticket in tx.tickets.all()]
    return found


def test_a_dismissal_holds_on_every_node_and_version_until_it_is_retried(fleet):
    a, b = fleet.failing("a", "b")
    [incident] = fleet.reviewer.incidents()
    fleet.reviewer.json("dismiss", incident["id"])
    fleet.work()
    [late] = fleet.failing("late", text=f"{TYPO}# another version\n")
    fleet.beat(a, b)
    assert (states(a, b, late), fleet.asked) == (["dismissed"] * 3, {})
    assert not (fleet.reviewer.incidents() or late.incidents() or fleet.reviewer.pending())

    fleet.reviewer.json("retry", incident["id"])
    fleet.beat(a, b, late)
    fleet.work()
    assert len(fleet.reviewer.pending()) == 2


def test_a_dismissal_that_came_with_a_rejection_ends_in_time(fleet):
    [a] = fleet.failing("a")
    fleet.reviewer.json("reject", fleet.propose(a), "--for", "150s")
    a.beat()
    assert (states(a), fleet.asked) == (["dismissed"], {})
    fleet.outlast(2, a)
    assert states(a) == ["drafting"] and fleet.asked


def test_a_node_dismisses_what_it_has_not_handed_over(fleet):
    [a] = fleet.failing("a", watch={"settle_s": 10_000})
    [incident] = a.incidents()
    a.json("dismiss", incident["id"])
    [b] = fleet.failing("b")
    a.beat()
    assert states(a, b) == ["dismissed"] * 2
    a.json("retry", incident["id"])
    b.beat()
    assert fleet.propose(b)


def test_a_confirmed_fix_is_healed_on_each_node_once_it_has_served_its_probation(fleet):
    a, b = fleet.failing("a", "b")
    id = fleet.approve(a, b)
    assert fleet.reviewer.run("confirm", id, "--json").json["error"]["code"] == "not-applied"
    a.beat()
    assert fleet.reviewer.json("confirm", id)["confirmed_by"] == reviewer()
    fleet.beat(a, b)
    assert fleet.parts(id) == {"a": "probation", "b": "pending"}
    fleet.outlast(3, a, b)
    assert (fleet.parts(id), b.text) == ({"a": "healed", "b": "healed"}, MENDED)


def test_a_wrong_answer_that_is_reported_on_a_node_reaches_the_workers(fleet):
    a = fleet.node("a", text=MENDED)
    a.json("open", "--file", "half.py", "--says", "It rounds above 100.")
    a.beat()
    fleet.work()
    [incident] = fleet.reviewer.incidents()
    assert (incident["reported_by"], incident["state"]) == (reviewer(), "stuck")
