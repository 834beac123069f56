"""Sandboxes that are started before their jobs come."""

import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.sandboxes import exchange
from selffix.repair.sandboxes.base import Job, NoSandbox
from selffix.repair.sandboxes.choose import reopen_pool
from selffix.repair.sandboxes.exchange import base_job
from selffix.repair.sandboxes.pool import COUNT, WarmPool, with_pool
from selffix.repair.verify.job import ProbeRun, run_job
from selffix.repair.verify.protocol import ProbeStep
from tests.repair.sandboxes.jobs import job, opened
from tests.support import ROOT
from tests.support.site import until

WAITS = """
    early = not os.path.exists('late')
    Path('/tmp/began').touch()
    sys.stdin.readline()
    exec(Path('late').read_text())
"""


def waiting(mark):
    """A script named for the mark, so that its processes can be found."""
    return Job(files={mark: job(WAITS).files["job.py"]}, script=mark)


def finished(mark, late):
    return waiting(mark).but(files=waiting(mark).files | {"late": late})


def begun(mark):
    """The ids of the scripts that wait for the rest of their files."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            arguments = (process / "cmdline").read_bytes().split(b"\0")
            if mark.encode() in arguments and (process / "root/tmp/began").exists():
                found.add(int(process.name))
    return found


def all_begun(mark):
    until(lambda: len(begun(mark)) == COUNT)
    return begun(mark)


def test_each_spare_serves_one_job_and_is_replaced(sandbox, mark):
    late = "report(early=early, seen=os.path.exists('/tmp/left')); Path('/tmp/left').touch()"
    with closing(WarmPool(sandbox, waiting(mark))) as pool:
        first = all_begun(mark)
        opened(sandbox=sandbox.name)  # This sweeps leftovers away.
        records = [pool.run(finished(mark, late)).record for _ in range(COUNT)]
        assert records == [{"early": True, "seen": False}] * COUNT
        assert not first & all_begun(mark)
    until(lambda: not begun(mark))


def test_a_spare_that_died_does_not_fail_the_job(sandbox, mark):
    with closing(WarmPool(sandbox, waiting(mark))) as pool:
        for pid in all_begun(mark):
            os.kill(pid, signal.SIGKILL)
        until(lambda: not begun(mark))
        assert pool.run(finished(mark, "report(early=early)")).record == {"early": False}
        until(lambda: begun(mark))


def test_a_spare_that_the_engine_removed_does_not_fail_the_job(docker_engine, derive_image, mark):
    image = derive_image(f"LABEL test={mark}")
    with closing(WarmPool(opened(image=image), waiting(mark))) as pool:
        all_begun(mark)
        for container in docker_engine.containers.list(filters={"label": f"test={mark}"}):
            container.kill()
        assert pool.run(finished(mark, "report(early=early)")).record == {"early": False}
    assert docker_engine.api.containers(all=True, filters={"label": f"test={mark}"}) == []


def test_spares_go_when_their_process_is_killed(kind, mark):
    code = f"""
from tests.repair.sandboxes.test_pool import WarmPool, opened, waiting
pool = WarmPool(opened(sandbox={kind!r}), waiting({mark!r}))
input()
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stdin=subprocess.PIPE) as owner:
        try:
            all_begun(mark)
        finally:
            owner.kill()
    until(lambda: not begun(mark))


@pytest.mark.parametrize(
    ("late", "limits", "ended"),
    [
        ("time.sleep(600)", {"time_s": 0.2}, "timeout"),
        ("while True: print('x')", {"output_kb": 8}, "output"),
    ],
)
def test_a_job_in_a_spare_has_the_same_limits(mark, late, limits, ended):
    sandbox = opened(sandbox="bubblewrap", limits=limits)
    with closing(WarmPool(sandbox, waiting(mark))) as pool:
        all_begun(mark)
        assert pool.run(finished(mark, late)).ended == ended


def test_an_old_spare_is_not_used(mark, monkeypatch):
    monkeypatch.setattr(exchange, "WARM_S", -1)
    with closing(WarmPool(opened(sandbox="bubblewrap"), waiting(mark))) as pool:
        all_begun(mark)
        assert pool.run(finished(mark, "report(early=early)")).record == {"early": False}


def test_another_kind_of_job_leaves_the_spares_alone(mark):
    with closing(WarmPool(opened(sandbox="bubblewrap"), waiting(mark))) as pool:
        before = all_begun(mark)
        assert pool.run(job("report(ran=True)")).record == {"ran": True}
        assert begun(mark) == before


def test_probes_that_were_started_early_keep_their_seeds():
    settings = Settings(sandbox="bubblewrap")
    skill = "import os\ndef handle(): return int(os.environ['PYTHONHASHSEED'])"
    snapshot = Snapshot(file="skill.py", files={"skill.py": skill})
    step = ProbeStep(action="call", file="skill.py", function="handle")
    runs = [ProbeRun(steps=(step,), seed=seed) for seed in (2, 3, 1, 2)]
    with closing(WarmPool(opened(sandbox="bubblewrap"), base_job())) as pool:
        until(lambda: len(_probes_below(os.getpid())) == 2 * COUNT)
        answers = run_job(snapshot, runs, pool, settings)
    assert [answer.result for [answer] in answers] == ["2", "3", "1", "2"]


def _probes_below(pid):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if b"\nPPid:\t%d\n" % pid in (process / "status").read_bytes():
                is_probe = b"python_probe" in (process / "cmdline").read_bytes()
                found += [process] if is_probe else _probes_below(int(process.name))
    return found


def test_no_sandbox_has_no_spares():
    none = NoSandbox()
    assert with_pool(none) is none


def test_a_pool_serves_more_jobs_than_it_has_spares_and_then_fills_up(mark):
    with closing(WarmPool(opened(sandbox="bubblewrap"), waiting(mark))) as pool:
        assert pool.works()
        for _ in range(COUNT + 1):
            assert pool.run(finished(mark, "report(script=sys.argv[0])")).record == {"script": mark}
        assert len(all_begun(mark)) == COUNT


def test_a_reopened_pool_tells_whether_its_sandbox_still_works(kind):
    with closing(reopen_pool(kind, Settings(), print)) as pool:
        assert pool.works()


def test_a_reopened_pool_finds_out_that_bubblewrap_has_broken(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho no namespaces; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with closing(reopen_pool("bubblewrap", Settings(), print)) as pool:
        assert not pool.works()


def test_a_reopened_pool_finds_out_that_its_image_has_lost_python(derive_image):
    settings = Settings(image=derive_image("ENV PATH=/nowhere"))
    with closing(reopen_pool("docker", settings, print)) as pool:
        assert not pool.works()
