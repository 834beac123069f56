import threading

import pytest

from selffix.sidecar.fleet.worker import WorkerHeartbeat
from tests.support.site import MENDED, TYPO, until

WEEK_S = 7 * 86_400


@pytest.fixture
def shift(fleet):
    def of(name):
        settings = fleet.settings.but(fleet=fleet.settings.fleet.but(absent_s=400))
        made = WorkerHeartbeat(settings, fleet.store, name, fleet.jobs)
        made.check_in()
        return made

    return of


def absent(fleet):
    members = fleet.reviewer.json("status")["fleet"]
    return [it["name"] for it in members if it["state"] == "absent"]


def on_trial(fleet):
    canary, other = fleet.failing("canary", "other", probation={"duration_s": 10 * WEEK_S})
    id = fleet.approve(canary, other)
    fleet.beat(canary, other)
    return id, canary, other


@pytest.mark.parametrize("leap_s", [WEEK_S, -WEEK_S])
def test_an_outage_or_a_jump_of_the_servers_clock_counts_against_nobody(fleet, shift, leap_s):
    id, canary, other = on_trial(fleet)
    shift("worker")
    fleet.server_ahead_s += leap_s
    fleet.outlast(1, other)
    assert fleet.proposal(id).note == "on trial on the canary canary"
    assert (canary.text, other.text, absent(fleet)) == (MENDED, TYPO, [])
    assert "needs-a-person" not in fleet.events()

    fleet.outlast(4, other)
    assert absent(fleet) == ["canary", "worker"]


def test_a_reviewers_machine_is_well_without_a_sidecar_of_its_own(fleet, shift):
    def seen():
        status = fleet.reviewer.json("status")
        return [it["code"] for it in status["health"]["reasons"]], status["sidecar"]["state"]

    shift("worker")
    assert seen() == ([], "elsewhere")
    assert "this machine is no node" in fleet.reviewer.run("status").out
    fleet.reviewer.skills.mkdir()
    assert seen() == (["never-started"], "never-started")  # It has a log too.
    fleet.reviewer.configure(log=[])
    assert seen() == ([], "elsewhere")


def test_a_reviewers_machine_says_that_its_report_is_not_the_fleets(fleet):
    assert "run it on a node" not in fleet.reviewer.run("report").err
    fleet.reviewer.configure(log=[])
    assert "run it on a node" in fleet.reviewer.run("report").err


def test_status_calls_all_absent_when_all_are_silent_but_not_for_a_server_that_was_down(
    fleet, shift, postgres
):
    fleet.server_ahead_s = -WEEK_S
    fleet.node("a")
    shift("worker")
    postgres.stop()
    postgres.start()
    fleet.server_ahead_s = 0
    assert absent(fleet) == []
    fleet.server_ahead_s = 1000
    assert absent(fleet) == ["a", "worker"]


def test_a_worker_takes_over_only_from_one_that_is_silent_while_it_is_heard(fleet, shift):
    first, _ = shift("first"), shift("second")
    fleet.server_ahead_s += WEEK_S
    assert first.alive() == {"first", "second"}
    for _ in range(5):
        first.check_in()
        fleet.server_ahead_s += first.period_s
    assert first.alive() == {"first"}


@pytest.mark.parametrize("jump_s", [WEEK_S, -WEEK_S])
def test_what_a_nodes_clock_says_is_nothing_to_the_fleet(fleet, jump_s):
    id, canary, other = on_trial(fleet)
    fleet.clock.jumped_s = jump_s
    fleet.outlast(1, other)
    assert (canary.text, other.text, absent(fleet)) == (MENDED, TYPO, [])
    assert fleet.proposal(id).note == "on trial on the canary canary"


def test_a_canary_that_waits_for_a_slow_reload_is_not_absent(fleet):
    slow = "touch asked; for _ in $(seq 900); do test -e reloaded && break; sleep 0.1; done"
    canary, other = fleet.failing("canary", "other", reload={"command": slow})
    fleet.approve(canary, other)
    node = canary.beats.sidecar._repairer
    swap = threading.Thread(target=node.repairs.step)
    swap.start()
    try:
        until((canary.folder / "asked").exists)
        for _ in range(4):
            fleet.outlast(1, other)
            node.notifications.step()
        assert absent(fleet) == []
    finally:
        (canary.folder / "reloaded").touch()
        swap.join()


def test_the_only_members_name_is_free_some_beats_after_it_has_died(fleet):
    fleet.node("a")
    fleet.clock.skipped_s += WEEK_S
    heir = fleet.node("a")
    assert "another node is named a" in heir.troubles
    fleet.outlast(5, heir)
    assert "another node" not in heir.troubles
