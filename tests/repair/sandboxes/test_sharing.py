"""The jobs of one draft share a sandbox, and nothing else does."""

import json
from contextlib import closing

import pytest

from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.sandboxes.bubblewrap import Bubblewrap
from selffix.repair.sandboxes.exchange import Connection, base_job
from selffix.repair.sandboxes.pool import WarmPool
from selffix.repair.verify import verify
from selffix.repair.verify.harness import Harness
from selffix.repair.verify.job import NoRecordError, ProbeRun, run_job
from selffix.repair.verify.protocol import ProbeStep
from tests.repair.sandboxes.jobs import opened

SKILL = """
import ctypes, multiprocessing, os, signal, subprocess, time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
PLACES = ("/tmp", "/dev/shm", "/job")
def identity():
    return [os.readlink("/proc/self/ns/pid"), Path("/proc/1/stat").read_text().split()[21]]
def listing():
    return [sorted(os.listdir(place)) for place in PLACES]
def litter():
    for place in PLACES:
        Path(place, "left").write_text("over")
def linger():
    quiet = subprocess.DEVNULL
    subprocess.Popen(["sleep", "600"], start_new_session=True, stdout=quiet, stderr=quiet)
def share_memory():
    assert ctypes.CDLL(None).shmget(0, 4096, 0o600) >= 0
def spawn():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(abs, -2).result()
def wreck():
    os.kill(os.getppid(), signal.SIGKILL)
def dawdle():
    time.sleep(0.25)
"""


def call(sandbox, function, settings=None):
    snapshot = Snapshot(file="skill.py", files={"skill.py": SKILL})
    step = ProbeStep(action="call", file="skill.py", function=function)
    [[answer]] = run_job(snapshot, [ProbeRun(steps=(step,))], sandbox, settings or Settings())
    assert answer.ok, answer
    return json.loads(answer.result)


@pytest.fixture(params=["alone", "pooled"])
def either(request, sandbox):
    if request.param == "alone":
        yield sandbox
    else:
        with closing(WarmPool(sandbox, base_job())) as pool:
            yield pool


def test_only_jobs_that_are_meant_to_share_a_sandbox_do(either):
    with either.shared() as shared:
        first = call(shared, "identity")
        assert call(shared, "identity") == first
    with either.shared() as shared:
        second = call(shared, "identity")
    seen = [first, second, call(either, "identity"), call(either, "identity")]
    assert len(set(map(tuple, seen))) == 4


def test_a_job_finds_no_file_of_the_one_before(sandbox):
    with sandbox.shared() as shared:
        first, clean = call(shared, "identity"), call(shared, "listing")
        call(Harness(shared, {"lent/pytest.py": ""}, shared.name, runs_code=True), "litter")
        assert call(shared, "listing") == clean
        assert call(shared, "identity") == first


@pytest.mark.parametrize("leaving", ["linger", "share_memory"])
def test_what_cannot_be_cleared_ends_the_sharing(either, leaving, monkeypatch):
    """To send a large job to a container that has ended would take until a timeout."""
    finish, sent_to = Connection.finish, []
    monkeypatch.setattr(Connection, "finish", lambda *it: sent_to.append(it[0]) or finish(*it))
    with either.shared() as shared:
        first = call(shared, "identity")
        call(shared, leaving)
        assert call(shared, "identity") != first
    assert [it is sent_to[0] for it in sent_to] == [True, True, False]


def test_a_skill_can_spawn_a_process(sandbox):
    assert call(sandbox, "spawn") == 2


def test_a_job_that_is_lost_does_not_take_the_next_with_it(either):
    with either.shared() as shared:
        first = call(shared, "identity")
        with pytest.raises(NoRecordError):
            call(shared, "wreck")
        assert call(shared, "identity") != first


def test_each_job_has_the_whole_time_limit():
    with opened(sandbox="bubblewrap", limits={"time_s": 3}).shared() as shared:
        first = call(shared, "identity")
        for _ in range(13):
            call(shared, "dawdle")
        assert call(shared, "identity") == first


def test_each_draft_is_checked_in_one_sandbox_of_its_own(monkeypatch):
    sandbox, start, starts = opened(sandbox="bubblewrap"), Bubblewrap.started, []
    monkeypatch.setattr(Bubblewrap, "started", lambda self: starts.append(self) or start(self))
    calls = (Call(file="half.py", function="handle", args=(4,), result=2),)
    text = "def handle(number):\n    return number {}\n"
    snapshot = Snapshot(file="half.py", files={"half.py": text.format("/ 2")}, calls=calls)
    for count, formula in enumerate(["* 0.5", "/ 2.0"], 1):
        draft = Draft(file="half.py", content=text.format(formula), source="model")
        checks = {it.name: it.result for it in verify(snapshot, draft, sandbox, Settings()).checks}
        assert (checks["good calls"], checks["search"]) == ("passed", "passed")
        assert len(starts) == count
