"""Carry out plan.json, and print the job's result record. No skill code runs in this process.

The plan holds `files`, the `probe` module, a `request` for it, `step_s`, `total_s`, the
`writable` folders and `runs`. A run has `changes` to the files, a `seed` and `steps`, and may have
its own `probe` and a lower `step_s` and `total_s`. The record's `runs` hold one answer for each of
those steps.
"""

from __future__ import annotations

import json
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Dict

Json = Dict[str, Any]

OUTPUT_BYTES = 500
ANSWER_BYTES = 64 * 1024
POLL_S = 0.05


class Probe:
    """A probe's process, from which answers are read one at a time."""

    def __init__(self, module: str, request: Json, folder: Path) -> None:
        self.output = b""
        self._unread = b""
        own = {"HOME": f"{folder}/home", "TMPDIR": f"{folder}/tmp"}
        with tempfile.TemporaryFile(dir=folder.parent) as stdin:
            stdin.write(json.dumps(request).encode())
            stdin.seek(0)
            self._process = subprocess.Popen(
                [sys.executable, "-B", "-m", module],
                cwd=folder,
                env={**os.environ, **own, "PYTHONHASHSEED": str(request["seed"])},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        assert self._process.stdout and self._process.stderr
        self._answers, self._printed = self._process.stdout, self._process.stderr
        self._pipes = selectors.DefaultSelector()
        self._pipes.register(self._answers, selectors.EVENT_READ)
        self._pipes.register(self._printed, selectors.EVENT_READ)

    def answer(self, seconds: float) -> Json:
        """The next answer. Raises TimeoutError, or ChildProcessError when none can come."""
        deadline = time.monotonic() + seconds
        while b"\n" not in self._unread and len(self._unread) < ANSWER_BYTES:
            if time.monotonic() > deadline:
                raise TimeoutError
            # A process that the skill started can hold the pipes open after the probe is gone.
            status = self._process.poll()
            if not self._read() and status is not None:
                raise ChildProcessError(_ending(status))
        line, _, self._unread = self._unread.partition(b"\n")
        with suppress(ValueError):
            if isinstance(answer := json.loads(line), dict):
                return answer
        raise ChildProcessError("it wrote to a file descriptor that is not its own")

    def _read(self) -> bool:
        ready = self._pipes.select(POLL_S)
        for key, _ in ready:
            chunk = os.read(key.fd, ANSWER_BYTES)
            if not chunk:
                self._pipes.unregister(key.fileobj)
            elif key.fileobj is self._answers:
                self._unread += chunk
            else:
                self.output = (self.output + chunk)[-OUTPUT_BYTES:]
        return bool(ready)

    def close(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        for opened in (self._pipes, self._answers, self._printed):
            opened.close()


def _ending(status: int) -> str:
    if status == -signal.SIGKILL:
        return "the process was killed, most likely because it ran out of memory"
    if status < 0:
        return f"the process was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"the process exited with status {status}"


def carry_out(plan: Json, run: Json, folder: Path, deadline: float) -> list[Json]:
    """A step that ends its probe costs only that step: a new probe takes the rest."""
    steps, module = run["steps"], run.get("probe") or plan["probe"]
    step_s = min(plan["step_s"], round(run.get("step_s") or plan["step_s"], 2))
    deadline = min(deadline, time.monotonic() + (run.get("total_s") or plan["total_s"]))
    answers: list[Json] = []
    while len(answers) < len(steps) and time.monotonic() < deadline:
        waiting = steps[len(answers) :]
        request = {**plan["request"], "seed": run["seed"], "steps": waiting}
        before = _written(plan, folder)
        _unpack({**plan["files"], **run["changes"]}, folder)
        with closing(Probe(module, request, folder)) as probe:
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


def main() -> None:
    plan = json.loads(Path("plan.json").read_bytes())
    end = time.monotonic() + plan["total_s"]
    # Every run has the same path, so that a result which holds it is the same on both sides.
    folder = Path.cwd() / "run"
    runs = []
    for run in plan["runs"]:
        # A run may use half of the time that is left, so that none can starve the next.
        deadline = (time.monotonic() + end) / 2
        runs.append(carry_out(plan, run, folder, deadline))
    print(json.dumps({"runs": runs}))


if __name__ == "__main__":
    main()
