"""One sandbox check in a spare container, against a cold `docker run` of the same job.

The job is the one that checks the fix of a NameError in a small Python skill: parse, lint, load and
five recorded calls, for the original and for the draft, then the calls again under another seed.
It runs in the default image. The baseline is the `docker run --rm` command, with the same image,
limits, isolation and bootstrap. Each is timed from handing over the job until its answers are read
and the call has returned. They take turns nine times, with a pause in which the used spare is
replaced, and the medians are compared. The work of starting a spare is not saved, only done early.
"""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from socket import socketpair
from statistics import median

from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.sandboxes import exchange
from selffix.repair.sandboxes.base import Job, JobResult, Sandbox
from selffix.repair.sandboxes.docker import Docker, open_docker
from selffix.repair.sandboxes.exchange import base_job
from selffix.repair.sandboxes.pool import WarmPool
from selffix.repair.verify.experiment import run_experiment
from speeds import Row
from speeds._mending import GOOD_CALLS, MISSPELT, SOUND

_TIMES = 9
_PAUSE_S = 3


class _DockerRun(Sandbox):
    name = "docker run"
    runs_code = True

    def __init__(self, like: Docker) -> None:
        self._limits = limits = like.limits
        writable = f"exec,size={limits.disk_mb}m,uid=65534,gid=65534"
        self._command = [
            *("docker", "run", "--rm", "--interactive", "--log-driver=none", "--network=none"),
            *("--read-only", "--user=65534:65534", "--cap-drop=ALL"),
            *("--security-opt=no-new-privileges", f"--pids-limit={limits.processes}"),
            *(f"--memory={limits.memory_mb}m", f"--memory-swap={limits.memory_mb}m"),
            *(f"--tmpfs={folder}:{writable}" for folder in exchange.WRITABLE),
            *(f"--env={name}={value}" for name, value in exchange.ENVIRONMENT.items()),
            *(f"--workdir={exchange.JOB_FOLDER}", "--entrypoint=python3", like.image),
            *exchange.bootstrap_arguments(),
        ]

    def run(self, job: Job) -> JobResult:
        ours, theirs = socketpair()
        with ours, subprocess.Popen(self._command, stdin=theirs.fileno(), stdout=theirs.fileno()):
            theirs.close()
            reply = exchange.Connection(ours, lambda: ours.recv(1 << 16), self._limits).run(job)
        return reply.result() or JobResult(ended="crashed", stderr=reply.complaint)


def measure(scratch: Path) -> Iterator[Row]:
    settings = Settings(skills=scratch)
    docker = open_docker(settings, print)
    with closing(WarmPool(docker, base_job())) as spares:
        ways: list[Sandbox] = [spares, _DockerRun(docker)]
        turns = [[_check_ms(way, settings) for way in ways] for _ in range(_TIMES)]
    warm, cold = map(median, zip(*turns, strict=True))
    measured, baseline = f"{warm:.0f} ms ({warm / cold:.2f}x)", f"`docker run`: {cold:.0f} ms"
    yield Row("A sandbox check under Docker", measured, baseline, "at most 0.33x", warm <= cold / 3)


def _check_ms(sandbox: Sandbox, settings: Settings) -> float:
    calls = [Call(file="half.py", function="handle", args=(number,)) for number in GOOD_CALLS]
    snapshot = Snapshot(file="half.py", files={"half.py": MISSPELT}, calls=tuple(calls))
    time.sleep(_PAUSE_S)
    start = time.perf_counter()
    experiment = run_experiment(snapshot, {snapshot.file: SOUND}, sandbox, settings)
    took_ms = 1000 * (time.perf_counter() - start)
    results = [json.loads(call.again.draft.result or "null") for call in experiment.good_calls]
    if results != list(GOOD_CALLS.values()):
        raise RuntimeError(f"the check in {sandbox.name} gave {results}")
    return took_ms
