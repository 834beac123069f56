"""Carry out plan.json, and print the job's result record. No skill code runs in this process.

The plan holds the skills' `files`, the `probe` module, a `request` for it, `step_s`, `total_s`, the
`writable` folders and `runs`. A run has `changes` to the files, a `seed` and `steps`, and may have
its own `probe` and a lower `step_s` and `total_s`. The record's `runs` hold one answer for each of
those steps. The probes' own files are in runners.json.

The plan is there once standard input ends, or has a newline. After a newline another plan may
follow, if the first has left no process behind. Its files are removed.
"""

from __future__ import annotations

import json
import os
import select
import selectors
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import Any, Dict, Tuple

Json = Dict[str, Any]
Kind = Tuple[str, int]

OUTPUT_BYTES = 500
ANSWER_BYTES = 256 * 1024
LIKELY = {("selffix_runners.python_probe", 1), ("selffix_runners.python_probe", 2)}
"""The fork servers that most plans need. They are started while no plan has come, and are kept."""


class ForkServer:
    """The process that forks probes. It has imported the runners before any skill is unpacked."""

    def __init__(self, module: str, seed: int, folder: Path) -> None:
        own = {"HOME": f"{folder}/home", "TMPDIR": f"{folder}/tmp", "PYTHONHASHSEED": str(seed)}
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-B", "-m", module],
                cwd=folder,
                env={**os.environ, **own},
                stdin=theirs.fileno(),
                stdout=sys.stderr,
            )
        self.pid = self._process.pid

    def hear(self) -> int:
        """Return its next number: 0 when it is ready, then each probe's id and exit status."""
        return int(self.channel.recv(32) or sys.exit("the process that starts probes has ended"))

    @property
    def alive(self) -> bool:
        """Whether its process still runs."""
        return self._process.poll() is None

    def close(self) -> None:
        """End its process."""
        self._process.kill()
        self._process.wait()
        self.channel.close()


class Probe:
    """A probe's process, from which answers are read one at a time."""

    def __init__(self, parent: ForkServer) -> None:
        self.output = b""
        self._unread = b""
        self._parent = parent
        self._status: int | None = None
        (self._answers, stdout), (self._printed, stderr) = os.pipe(), os.pipe()
        socket.send_fds(parent.channel, [b"fork"], [stdout, stderr])
        os.close(stdout)
        os.close(stderr)
        self._pid = parent.hear()
        self._pipes = selectors.DefaultSelector()
        for source in (self._answers, self._printed, parent.channel.fileno()):
            self._pipes.register(source, selectors.EVENT_READ)

    def answer(self, seconds: float) -> Json:
        """Return the next answer. Raises TimeoutError, or ChildProcessError when none can come."""
        deadline = time.monotonic() + seconds
        while b"\n" not in self._unread and len(self._unread) < ANSWER_BYTES:
            if time.monotonic() > deadline:
                raise TimeoutError
            # A process that the skill started can hold the pipes open after the probe is gone.
            status = self._status
            wait_s = deadline - time.monotonic() if status is None else 0
            if not self._read(wait_s) and status is not None:
                raise ChildProcessError(_ending(status))
        line, _, self._unread = self._unread.partition(b"\n")
        with suppress(ValueError):
            if isinstance(answer := json.loads(line), dict):
                return answer
        raise ChildProcessError("it wrote to a file descriptor that is not its own")

    def _read(self, wait_s: float) -> bool:
        ready = self._pipes.select(wait_s)
        for key, _ in ready:
            if key.fd == self._parent.channel.fileno():
                self._status = self._parent.hear()
            elif not (chunk := os.read(key.fd, ANSWER_BYTES)):
                self._pipes.unregister(key.fd)
            elif key.fd == self._answers:
                self._unread += chunk
            else:
                self.output = (self.output + chunk)[-OUTPUT_BYTES:]
        return bool(ready)

    def close(self) -> None:
        """Kill the probe and all that it started."""
        with suppress(ProcessLookupError):
            os.killpg(self._pid, signal.SIGKILL)
        if self._status is None:
            self._parent.hear()
        self._pipes.close()
        os.close(self._answers)
        os.close(self._printed)


def _ending(status: int) -> str:
    if status == -signal.SIGKILL:
        return "the process was killed, most likely because it ran out of memory"
    if status < 0:
        return f"the process was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"the process exited with status {status}"


def carry_out(plan: Json, run: Json, parent: ForkServer, folder: Path, end: float) -> list[Json]:
    """Return an answer to each step of a run. If one ends its probe, a new probe takes the rest."""
    steps, now = run["steps"], time.monotonic()
    step_s = min(plan["step_s"], round(run.get("step_s") or plan["step_s"], 2))
    # A run may use half of the time that is left, so that none can starve the next.
    deadline = min((now + end) / 2, now + (run.get("total_s") or plan["total_s"]))
    # The probe has imported the runners, but a process that a skill spawns does so again.
    files = {**plan["runners"], **plan["files"], **run["changes"]}
    answers: list[Json] = []
    while len(answers) < len(steps) and time.monotonic() < deadline:
        waiting = steps[len(answers) :]
        request = {**plan["request"], "seed": run["seed"], "steps": waiting}
        before = _written(plan, folder)
        _unpack({**files, "request.json": json.dumps(request)}, folder)
        with closing(Probe(parent)) as probe:
            answers += _listen(probe, len(waiting), step_s, deadline)
        for path in _written(plan, folder) - before:
            _remove(path)
    return answers + [{"outcome": "not-run"}] * (len(steps) - len(answers))


def _listen(probe: Probe, count: int, step_s: float, deadline: float) -> list[Json]:
    answers = []
    for _ in range(count):
        start = time.monotonic()
        seconds = min(step_s, deadline - start)
        try:
            answer = probe.answer(seconds)
            answers.append({**answer, "slow": time.monotonic() - start > step_s / 2})
        except TimeoutError:
            hung = {"outcome": "timeout", "message": f"it did not finish in {step_s:g} s"}
            return [*answers, hung] if seconds == step_s else answers
        except ChildProcessError as error:
            output = probe.output.decode(errors="replace")
            return [*answers, {"outcome": "exited", "message": str(error), "output": output}]
    return answers


def _unpack(files: dict[str, str], folder: Path) -> None:
    for name in ("home", "tmp"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def _written(plan: Json, folder: Path) -> set[Path]:
    # Only in a sandbox, whose first process starts this one, is all of /tmp the job's to clear.
    shared = map(Path, plan["writable"] if os.getppid() == 1 else ())
    return {path for place in (folder.parent, *shared) for path in place.iterdir()}


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink()
        return
    path.chmod(0o700)
    for inner in path.iterdir():
        _remove(inner)
    path.rmdir()


def _started(kinds: set[Kind], runners: dict[str, str], folder: Path) -> dict[Kind, ForkServer]:
    """Start these fork servers side by side, and wait until all are ready."""
    if not kinds:
        return {}
    _unpack(runners, folder)
    servers = {kind: ForkServer(*kind, folder) for kind in kinds}
    for server in servers.values():
        server.hear()
    _remove(folder)
    return servers


def _runs(plan: Json, servers: dict[Kind, ForkServer], folder: Path) -> list[list[Json]]:
    end = time.monotonic() + plan["total_s"]

    def kind_of(run: Json) -> Kind:
        return run["probe"] or plan["probe"], run["seed"]

    needed = set(map(kind_of, plan["runs"]))
    for kind in servers.keys() - needed:
        servers.pop(kind).close()
    runs: list[list[Json]] = []
    for kind, alike in groupby(plan["runs"], kind_of):
        wanted = needed & LIKELY if kind in LIKELY else {kind}
        running = {it for it, server in servers.items() if server.alive}
        servers.update(_started(wanted - running, plan["runners"], folder))
        runs += [carry_out(plan, run, servers[kind], folder, end) for run in alike]
        if kind not in LIKELY:
            servers.pop(kind).close()
    return runs


def _cleared(left: set[Path], servers: dict[Kind, ForkServer]) -> bool:
    """Remove the files that a plan has left, and return whether nothing else remains of it."""
    running = {int(path.name) for path in Path("/proc").glob("[0-9]*")}
    if running - {1, os.getpid(), *(server.pid for server in servers.values())}:
        return False
    tables = (path.read_bytes() for path in Path("/proc/sysvipc").glob("*"))
    if any(table.count(b"\n") > 1 for table in tables) or any(Path("/dev/mqueue").glob("*")):
        return False  # Shared memory and message queues outlive their processes.
    try:
        for path in left:
            _remove(path)
    except OSError:
        return False
    return True


def main() -> None:
    """Wait for each plan, carry out its runs, and print the record."""
    runners = json.loads(Path("runners.json").read_bytes())
    # Every run has the same path, so that a result which holds it is the same on both sides.
    folder = Path.cwd() / "run"
    servers = {} if select.select([0], [], [], 0)[0] else _started(LIKELY, runners, folder)
    while True:
        more = os.read(0, 1)
        plan = {**json.loads(Path("plan.json").read_bytes()), "runners": runners}
        mounted = {path for path in _written(plan, folder) if path.parent != folder.parent}
        print(json.dumps({"runs": _runs(plan, servers, folder)}), flush=True)
        if not (more and _cleared(_written(plan, folder) - mounted, servers)):
            break
        os.write(1, b"\0")
    for server in servers.values():
        server.close()


if __name__ == "__main__":
    main()
