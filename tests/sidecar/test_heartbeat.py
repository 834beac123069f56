"""`selffix watch` as a process of its own."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from selffix.core.records.drafts import Case, Usage
from selffix.detect.diagnose.failures import failure_in
from selffix.sidecar.worker import Worker
from tests.support.site import DIVIDES, GUARDED, MENDED, NAME_ERROR, TYPO, ZERO, until

PLENTY = Usage(calls=1, tokens=100_000)


def children(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for task in tasks for pid in task.read_text().split()]


def test_it_starts_at_the_end_resumes_after_a_kill_and_stops_cleanly(site):
    site.write("half.py", TYPO)
    site.fail("half.py", "numbr", NAME_ERROR)
    first = site.watch()
    first.kill()
    first.wait()
    site.fail("half.py", "numbr", NAME_ERROR)
    second = site.watch()
    assert until(site.pending)[0]["content"] == MENDED
    assert [incident["count"] for incident in site.incidents()] == [1]
    second.terminate()
    assert second.wait() == 0


def test_a_write_a_finished_repair_and_a_signal_each_end_a_long_rest(site):
    site.configure(watch={"beat_s": 3600})
    site.write("half.py", TYPO)
    process = site.watch()
    until(lambda: "sandbox" in site.watch_output())
    time.sleep(0.5)
    site.fail("half.py", "numbr", NAME_ERROR)
    assert until(site.pending)[0]["content"] == MENDED
    time.sleep(0.5)
    process.terminate()
    assert process.wait(30) == 0


def test_a_second_watch_of_the_folder_is_refused_whatever_its_state(site):
    site.watch()
    assert site.json("status")["watching"]
    result = site.run("watch", "--state", "other", "--json")
    assert (result.code, result.json["error"]["code"]) == (1, "already-watching")


def test_a_dead_engine_and_a_binary_log_are_reported_and_the_incident_is_kept(site, dead_engine):
    site.write("half.py", TYPO)
    site.fail("half.py", "numbr", NAME_ERROR)
    (site.folder / "core.log").write_bytes(bytes(range(256)) * 50)
    site.configure(log=["host.log", "core.log"])
    process = site.watch("--sandbox", "docker", "--from-start")
    until(lambda: any("trying again" in incident["note"] for incident in site.incidents()))
    assert "Docker" in site.incidents()[0]["note"]
    assert "core.log" in site.watch_output() and "Traceback" not in site.watch_output()
    assert process.poll() is None


def test_a_worker_that_is_killed_is_replaced_and_leaves_when_idle(site, model):
    site.use(model)
    site.configure(watch={"retry_s": 0.1, "worker_idle_s": 0.5})
    site.write("share.py", DIVIDES)
    model.hang()
    model.fix(GUARDED)
    process = site.watch()
    site.fail("share.py", "total / people", ZERO)
    until(lambda: model.requests)
    (worker,) = children(process)
    os.kill(worker, signal.SIGKILL)
    assert until(site.pending)[0]["content"] == GUARDED
    assert site.json("status")["spent_today"]["calls"] == 2
    until(lambda: not children(process))


@pytest.fixture
def break_bubblewrap(tmp_path_factory, monkeypatch):
    bwrap = tmp_path_factory.mktemp("bin") / "bwrap"
    bwrap.symlink_to(shutil.which("bwrap"))
    monkeypatch.setenv("PATH", f"{bwrap.parent}:{os.environ['PATH']}")
    return lambda: bwrap.unlink() or bwrap.symlink_to(shutil.which("false"))


def test_no_draft_is_paid_for_when_the_sandbox_broke_while_the_worker_rested(
    site, model, break_bubblewrap
):
    site.use(model)
    site.configure(watch={"worker_idle_s": 0.1})
    site.write("share.py", DIVIDES)
    process = site.watch("--sandbox", "bubblewrap")
    until(lambda: "sandbox: bubblewrap" in site.watch_output() and not children(process))
    break_bubblewrap()
    site.fail("share.py", "total / people", ZERO)
    until(lambda: any("cannot start a sandbox" in it["note"] for it in site.incidents()))
    assert not model.requests


def test_a_case_that_needs_no_sandbox_does_not_vouch_for_it(site, model, break_bubblewrap):
    site.use(model)
    site.configure(sandbox="bubblewrap", watch={"worker_idle_s": 0.001})
    site.write("share.py", DIVIDES)
    fault = failure_in(site.traceback("share.py", "total / people", ZERO), ["share.py"])
    case = Case(file="share.py", files={"share.py": DIVIDES}, incident=fault, allowance=PLENTY)
    with closing(Worker(site.settings, lambda: None)) as worker:
        assert worker.submit(None).result().reason == "sandbox: bubblewrap"
        time.sleep(0.01)
        worker.rest_if_idle()
        break_bubblewrap()
        worker.submit(case.but(incident=fault.but(source_line="return total // crowd")))
        assert worker.submit(case).result().result == "unavailable"
    assert not model.requests


def test_stopping_in_the_middle_of_a_repair_spends_only_the_call_under_way(site, model):
    site.use(model)
    site.write("share.py", DIVIDES)
    model.hang()
    process = site.watch()
    site.fail("share.py", "total / people", ZERO)
    until(lambda: model.requests)
    process.terminate()
    assert (process.wait(), site.json("status")["spent_today"]["calls"]) == (0, 1)


def test_the_code_that_drafts_takes_no_memory_in_the_sidecar():
    code = "import sys, selffix.sidecar.heartbeat, selffix.views.web.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"litellm", "selffix.repair.draft.rungs", "selffix.repair.verify"}.isdisjoint(loaded)
