"""Run selffix commands in forks of one warm process, and kill them part-way.

A step is the moment before a system call that changes a file, before a command is started, or
before a commit that changes the store. Steps are seen from outside, through audit hooks.
"""

import ctypes
import gc
import importlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).parents[2]
SWAPPING = ("/selffix/review/swap/", "/selffix/review/probation/")
_EFFECTS = {
    *("os.rename", "os.remove", "os.chown", "os.chmod", "os.utime"),
    *("ctypes.dlsym", "subprocess.Popen"),
}
_WARM = (
    "cli.app",
    "cli.own_log",
    "cli.commands.control",
    "cli.commands.watch",
    "sidecar.heartbeat",
    "views.public_json",
    "views.queries",
)
_PATIENCE_S = 240  # As in tests.support.site, whose imports would change what the commands do.
_SET_CHILD_SUBREAPER = 36


class Launcher:
    def __init__(self, prefix=()):
        argv, pipe = [*prefix, sys.executable, "-m", __name__], subprocess.PIPE
        self._process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, bufsize=0, cwd=ROOT)
        self._busy = False

    def start(self, folder, argv, *, inside=SWAPPING, step=None, after_s=None, until=None):
        """Kill it at that `step`, `after_s` from its first step, or `until` it prints that text.

        Only steps taken with a file of `inside` on the stack count.
        """
        if self._busy:  # A test failed before its `wait`. Its answer must not pass for this one.
            self.kill()
        self._busy = True
        order = {"folder": str(folder), "argv": argv, "inside": inside, "env": dict(os.environ)}
        self._send(order | {"step": step, "after_s": after_s, "until": until})

    def kill(self):
        self._send(None)
        return self.wait()

    def wait(self):
        ended = SimpleNamespace(**json.loads(self._process.stdout.readline()))
        self._busy = False
        assert not (ended.hung or ended.orphans), vars(ended)
        return ended

    def close(self):
        self._process.communicate()

    def _send(self, order):
        self._process.stdin.write(json.dumps(order).encode() + b"\n")


def _count_steps(order):
    from sqlalchemy import Engine, event

    numbers, fsync = count(1), os.fsync

    def step(name):
        frame = sys._getframe()
        while frame and not any(part in frame.f_code.co_filename for part in order["inside"]):
            frame = frame.f_back
        if frame:
            number = next(numbers)
            os.write(1, f"\nstep {number} {name} {time.monotonic()}\n".encode())
            if number == order["step"]:
                os.kill(os.getpid(), signal.SIGKILL)

    def audit(name, arguments):
        if name in _EFFECTS or (name == "open" and arguments[2] & os.O_EXCL):
            step(name)

    def commit(connection):
        changes = connection.connection.total_changes
        if changes != connection.info.get("changes", 0):
            connection.info["changes"] = changes
            step("commit")

    sys.addaudithook(audit)
    event.listen(Engine, "commit", commit)
    os.fsync = lambda descriptor: step("fsync") or fsync(descriptor)


def _be_the_command(order, output):
    from selffix.cli.app import run

    os.chdir(order["folder"])
    os.environ.update(order["env"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(os.open("launched.out", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    _count_steps(order)
    os._exit(run(order["argv"]))


def _follow(order, output):
    """What it prints, up to its end or the moment to kill it."""
    said, give_up_at, kill_at = "", time.monotonic() + _PATIENCE_S, None
    while not (order["until"] and order["until"] in said):
        wait_s = max((kill_at or give_up_at) - time.monotonic(), 0)
        ready = select.select([output, 0], [], [], wait_s)[0]
        if ready != [output] or not (more := os.read(output, 1 << 16)):
            break
        said += more.decode(errors="replace")
        if order["after_s"] is not None and not kill_at and "\nstep 1 " in said:
            kill_at = time.monotonic() + order["after_s"]
    return said, time.monotonic() >= give_up_at


def _orphans():
    """Whatever a killed command started becomes this process's child."""
    give_up_at = time.monotonic() + _PATIENCE_S
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0] or time.monotonic() < give_up_at:
            time.sleep(0.005)
    pids = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    found = [Path(f"/proc/{pid}/cmdline").read_text() for pid in pids]
    for pid in pids:
        os.kill(int(pid), signal.SIGKILL)
    return found


def _launch(order):
    output, theirs = os.pipe()
    if not (pid := os.fork()):
        _be_the_command(order, theirs)
    os.close(theirs)
    said, hung = _follow(order, output)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    os.close(output)
    steps = [line.split()[2:] for line in said.splitlines() if line.startswith("step ")]
    work_s = float(steps[-1][1]) - float(steps[0][1]) if steps else 0
    ended = {"steps": [name for name, _ in steps], "work_s": work_s, "hung": hung}
    return ended | {"orphans": _orphans(), "said": said[-4000:]}


def _serve():
    for module in _WARM:
        importlib.import_module(f"selffix.{module}")
    importlib.import_module("sqlalchemy.dialects.sqlite")
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)
    gc.freeze()
    for line in os.fdopen(0, "rb", buffering=0):
        if order := json.loads(line):
            print(json.dumps(_launch(order)), flush=True)


if __name__ == "__main__":
    _serve()
