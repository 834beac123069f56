import errno
from concurrent.futures import ThreadPoolExecutor

from selffix.cli.review_queue import open_queue
from selffix.core.errors import RefusedError
from selffix.core.records.proposals import NodeProposal
from selffix.review.swap.files import Replacement
from selffix.sidecar.fleet import rollout
from tests.support.site import MENDED, TYPO

NEW_ERROR = "TypeError: unsupported operand type(s) for //: 'str' and 'int'"
UNLOADABLE = MENDED.replace("return number // 2", "retrun number // 2")


def test_a_late_joiner_takes_the_fix_unreviewed_and_a_healthy_node_is_left_alone(fleet):
    [a], late = fleet.failing("a"), fleet.node("late")
    id = fleet.approve(a)
    a.beat()
    fleet.serve_probation(a, late)
    assert (fleet.proposal(id).state, a.text, late.text) == ("unverified", MENDED, TYPO)

    late.break_down()
    assert late.text == MENDED and not fleet.asked
    assert [(p["node"], p["canary"]) for p in fleet.reviewer.json("show", id)["rollout"]] == [
        ("a", True),
        ("late", False),
    ]


def test_a_node_cut_off_rolls_back_alone_and_then_takes_the_fleet_with_it(fleet, postgres):
    a, b = fleet.failing("a", "b")
    id = fleet.approve(a, b)
    fleet.beat(a, b)
    assert (a.text, b.text) == (MENDED, TYPO)
    fleet.serve_probation(a, b)
    assert b.text == MENDED

    postgres.stop()
    b.beats.close()
    b.boot(fleet.clock)
    b.fail("half.py", "number // 2", NEW_ERROR)
    b.beat()
    assert (a.text, b.text) == (MENDED, TYPO)
    assert "database" in [reason["code"] for reason in b.json("status")["health"]["reasons"]]

    postgres.start()
    b.beat()
    assert fleet.proposal(id).note.startswith("on b, ")
    assert fleet.parts(id) == {"a": "unverified", "b": "rolled-back"}
    a.beat()
    assert a.text == TYPO and not b.troubles


def test_a_canary_that_vanishes_holds_the_rollout_until_it_is_forgotten(fleet):
    gone, a, b = fleet.failing("gone", "a", "b")
    id = fleet.approve(gone, a, b)
    a.beat()
    fleet.outlast(4, b)
    assert fleet.proposal(id).note == "the rollout is held, as its canary a is absent"
    assert fleet.events().count("needs-a-person") == 1
    assert (gone.text, a.text, b.text) == (TYPO, MENDED, TYPO)

    fleet.outlast(3, b)
    assert b.text == MENDED


def test_a_canary_whose_host_never_loaded_the_fix_releases_only_one_more_node(fleet):
    terms = {"reload_wait_s": 100}
    nodes = fleet.failing("a", "b", "c", reload={}, probation=terms)
    fleet.approve(*nodes)
    fleet.beat(*nodes)
    fleet.serve_probation(*nodes)
    assert [node.text for node in nodes] == [MENDED, MENDED, TYPO]


def test_a_fix_that_regresses_but_loads_stops_the_rollout_and_stays_until_a_person_asks(fleet):
    a, b = fleet.node("a", UNLOADABLE), fleet.node("b", UNLOADABLE)
    id = fleet.approve(a, b)
    a.beat()
    a.fail("half.py", "number // 2", NEW_ERROR)
    a.beat()
    fleet.serve_probation(a, b)
    assert fleet.proposal(id).note.startswith("the rollout is stopped, as on a ")
    assert (a.text, b.text) == (MENDED, UNLOADABLE)

    b.write("half.py", MENDED + "# deployed\n")
    b.beat()
    assert fleet.proposal(id).state == "unverified"  # Nobody waits for it now.
    fleet.reviewer.json("rollback", id)
    a.beat()
    assert a.text == UNLOADABLE


def test_a_person_is_told_of_a_regression_after_the_rollout_has_ended(fleet):
    a = fleet.node("a", UNLOADABLE)
    id = fleet.approve(a)
    a.beat()
    fleet.serve_probation(a)
    late = fleet.node("late", UNLOADABLE)
    late.beat()
    late.fail("half.py", "number // 2", NEW_ERROR)
    late.beat()
    assert fleet.proposal(id).note.startswith("the rollout is stopped, as on late ")
    assert fleet.events().count("needs-a-person") == 1


def test_a_regression_recalls_the_fix_though_its_own_node_cannot_roll_back(fleet, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    a, b = fleet.failing("a", "b")
    id = fleet.approve(a, b)
    a.beat()
    fleet.serve_probation(a, b)
    with monkeypatch.context() as patch:
        patch.setattr(Replacement, "make", full_disk)
        b.fail("half.py", "number // 2", NEW_ERROR)
        b.beats.beat()
    a.beat()
    assert (fleet.proposal(id).state, a.text, b.text) == ("rolled-back", TYPO, MENDED)


def test_a_recall_waits_for_a_node_however_long_it_is_away(fleet):
    [a] = fleet.failing("a")
    id = fleet.approve(a)
    a.beat()
    fleet.reviewer.json("rollback", id)
    fleet.outlast(7, fleet.node("other"))
    fleet.jobs.prune(before=fleet.clock.time() + 1)
    a.beat()
    assert a.text == TYPO


def test_a_fix_can_be_recalled_from_a_canary_that_was_forgotten_in_mid_swap(fleet):
    [a] = fleet.failing("a")
    id = fleet.approve(a)
    with fleet.store.write() as tx:
        rollout.put_node_report(
            tx, tx.proposals.get(id), NodeProposal(node="lost", state="applying")
        )
    a.write("half.py", TYPO + "# mine\n")
    a.beat()
    assert fleet.reviewer.json("rollback", id)["state"] == "rolled-back"


def test_an_edited_or_protected_file_is_skipped(fleet):
    edited, a = fleet.failing("edited", "a")
    [guarded] = fleet.failing("guarded")
    id = fleet.approve(edited, a, guarded)
    edited.write("half.py", TYPO + "# mine\n")
    guarded.beats.close()
    guarded.configure(gate={"protect": ["half.py"]})
    guarded.boot(fleet.clock)
    fleet.beat(edited, a)
    assert fleet.parts(id) == {"a": "probation", "edited": "stale", "guarded": "rejected"}
    assert (edited.text, guarded.text) == (TYPO + "# mine\n", TYPO)


def test_a_pause_holds_the_rollout_and_a_persons_rollback_ends_it(fleet):
    a, b = fleet.failing("a", "b")
    id = fleet.approve(a, b)
    a.beat()
    fleet.reviewer.json("pause")
    fleet.serve_probation(a, b)
    assert (fleet.proposal(id).note, b.text) == ("the rollout is paused", TYPO)
    fleet.reviewer.json("rollback", id)
    fleet.beat(a, b)
    assert fleet.parts(id) == {"a": "rolled-back", "b": "stale"} and a.text == TYPO


def test_auto_starts_a_rollout_and_swaps_only_the_canary(fleet):
    fleet.settings = fleet.settings.but(sandbox="bubblewrap")
    a, b = fleet.failing("a", "b", auto="loads")
    fleet.work()
    fleet.beat(a, b)
    assert (a.text, b.text) == (MENDED, TYPO)


def test_of_two_reviewers_at_once_one_decides(fleet):
    id = fleet.propose(*fleet.failing("a"))
    queue = open_queue(fleet.reviewer.settings)
    with ThreadPoolExecutor() as pool:
        both = (
            pool.submit(queue.approve, id, "one"),
            pool.submit(queue.reject, id, "other", ""),
        )
    assert {type(done.exception()) for done in both} == {type(None), RefusedError}
    assert sum(event in ("applying", "rejected") for event in fleet.events()) == 1
    queue.workspace.store.close()


def test_a_secret_in_a_check_that_fails_stays_on_its_node(fleet):
    check = {"checks": ["grep -q numbr skills/half.py # opensesame"]}
    [a] = fleet.failing("a", probation=check, secrets={"values": ["opensesame"]})
    id = fleet.approve(a)
    a.beat()
    assert "grep -q" in fleet.proposal(id).note and "opensesame" not in fleet.stored()
