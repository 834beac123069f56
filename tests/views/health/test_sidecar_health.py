import json
import os
import signal
import subprocess
import time

import pytest

from selffix.core.errors import UnavailableError
from selffix.core.records.pulse import pulse_file
from selffix.sidecar.error_tracker import ErrorTracker
from selffix.sidecar.loops import Loop, Loops
from selffix.store.watch_lock import WatchLock
from selffix.store.workspace import Workspace
from selffix.views.health import assess, health_json
from tests.support.site import Clock


class Rig:
    """One loop, whose work the test chooses."""

    def __init__(self, site):
        self.clock, self.errors = Clock(), ErrorTracker()
        self.workspace = Workspace.claim(site.settings, self.clock)
        loop = Loop("scan", lambda: self.work(), 5)
        self.loops = Loops(self.workspace, self.errors, [loop], threads=False)

    def beat(self, work=lambda: None):
        self.work = work
        self.loops.beat(every_loop=True)

    def states(self):
        health = assess(self.workspace)
        return health.state, health.sidecar.state, health.sidecar.loops[0].state


@pytest.fixture
def rig(site):
    site.configure(secrets={"values": ["hunter2hunter2"]})
    with WatchLock(site.skills):
        yield Rig(site)


def test_a_long_first_scan_is_no_stall_until_it_is_very_long(rig):
    rig.clock.skipped_s += 300
    assert rig.states() == ("ok", "running", "starting")
    rig.clock.skipped_s += 600
    assert rig.states() == ("down", "stalled", "stalled")


def test_a_loop_that_misses_its_rounds_is_stalled_until_it_ticks(rig):
    rig.beat()
    rig.clock.skipped_s += 80
    assert rig.states() == ("down", "stalled", "stalled")
    rig.beat()
    assert rig.states() == ("ok", "running", "ok")


def test_a_stopped_process_is_stalled_at_once(rig, site):
    rig.beat()
    pulse = pulse_file(site.settings.state_dir)
    with subprocess.Popen(["sleep", "60"]) as process:
        try:
            pulse.write_text(json.dumps(json.loads(pulse.read_text()) | {"pid": process.pid}))
            assert rig.states() == ("ok", "running", "ok")
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            assert rig.states() == ("down", "stalled", "stalled")
        finally:
            process.kill()


@pytest.mark.parametrize(("jump_s", "silent_s", "state"), [(9e4, 0, "ok"), (-9e4, 80, "stalled")])
def test_a_new_date_neither_fakes_nor_hides_a_stall(rig, jump_s, silent_s, state):
    rig.beat()
    rig.clock.time = lambda: time.time() + jump_s
    rig.clock.skipped_s += silent_s
    assert rig.states()[2] == state


def test_trouble_belongs_to_its_loop_is_masked_and_ends_when_it_is_no_longer_met(rig):
    def apply():
        with rig.errors.catching("applying 1234"):
            raise UnavailableError("reload", "hunter2hunter2 was refused")

    rig.beat(apply)
    shown = health_json(assess(rig.workspace), rig.workspace.settings)
    assert rig.states() == ("degraded", "running", "failing")
    assert shown["sidecar"]["loops"][0]["troubles"] == ["applying 1234: __MASKED_1__ was refused"]
    assert "hunter2" not in str(shown)
    rig.beat()
    assert (rig.states(), rig.errors.current) == (("ok", "running", "ok"), {})


def test_a_watch_with_another_state_folder_is_not_taken_for_well(site):
    with WatchLock(site.skills):
        health = assess(Workspace.claim(site.settings))
    assert (health.state, [reason.code for reason in health.reasons]) == ("degraded", ["no-pulse"])
