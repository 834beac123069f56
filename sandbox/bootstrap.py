"""Process 1 of every sandbox: unpack a job, run its script within the limits, say how it ended.

It reads one JSON line and prints "ready", one JSON line and the caller's `farewell`. Standard input
stays open for as long as the caller lives. When this process exits the kernel kills the rest of the
sandbox, so a job outlives neither its caller nor its deadline.

In a `spare` the script starts early, "waiting" is printed, and a second line brings the rest of the
files. Only then is "ready" printed, the script's standard input closed and the clock started.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import resource
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

TICK_S = 0.02


def confine(uid: int | None, rlimits: dict[str, int]) -> None:
    """Become the user `uid`, if one is given, and lower the resource limits."""
    if uid is not None:
        os.setgroups([])
        os.setgid(uid)
        os.setuid(uid)
    for name, wanted in rlimits.items():
        kind = getattr(resource, name)
        hard = resource.getrlimit(kind)[1]
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(kind, (limit, limit))


def unpack(files: dict[str, str]) -> None:
    """Write the job's files below the current folder."""
    for name, text in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def yield_to_supervisor() -> None:
    """Make the job the last to get the processor and the first to be killed for memory."""
    os.nice(5)
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def limit_memory(limit: int) -> None:
    """Kill the largest process when all of them pass the limit, as a cgroup would."""
    sizes = {}
    for pid in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{pid}/status").read_bytes()
            sizes[pid] = sum(map(int, re.findall(rb"\nRss(?:Anon|Shmem):\s*(\d+)", status))) * 1024
    sizes.pop(os.getpid(), None)
    if sum(sizes.values()) > limit:
        with contextlib.suppress(ProcessLookupError):
            os.kill(max(sizes, key=sizes.__getitem__), signal.SIGKILL)


def supervise(
    job: subprocess.Popen[bytes], output: dict[int, bytearray], order: dict[str, Any]
) -> str:
    """Gather the job's output until it ends or breaks a limit, and return how it ended."""
    deadline = time.monotonic() + order["time_s"]
    pipes = list(output)
    while time.monotonic() < deadline:
        if not pipes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(TICK_S)
        # Do not wait for the pipes to close: a process left in the background holds them open.
        exited = job.poll() is not None
        readable = select.select([0, *pipes], [], [], TICK_S if pipes and not exited else 0)[0]
        if 0 in readable:
            sys.exit("the caller has gone")
        if exited and not readable:
            return {0: "finished", -signal.SIGKILL: "memory"}.get(job.returncode, "crashed")
        for pipe in readable:
            chunk = os.read(pipe, 1 << 16)
            output[pipe] += chunk
            if not chunk:
                pipes.remove(pipe)
        if sum(map(len, output.values())) > order["output_bytes"]:
            return "output"
        limit_memory(order["memory_bytes"])
    return "timeout"


def complete(job: subprocess.Popen[bytes]) -> None:
    """Take the rest of a spare's files. A failure comes before "ready", so the caller can retry."""
    print("waiting", flush=True)
    rest = sys.stdin.buffer.readline()
    if not rest or job.poll() is not None:
        sys.exit("the spare is of no more use")
    unpack(json.loads(rest))
    print("ready", flush=True)


def run(order: dict[str, Any]) -> dict[str, str]:
    """Run the job, and return how it ended and what it printed."""
    try:
        unpack(order["files"])
    except OSError as error:
        return {"ended": "crashed", "stdout": "", "stderr": f"cannot unpack the job: {error}"}
    (stdout, to_stdout), (stderr, to_stderr), (stdin, to_stdin) = os.pipe(), os.pipe(), os.pipe()
    if not order["spare"]:
        os.close(to_stdin)
    job = subprocess.Popen(
        [sys.executable, "--", order["script"]],
        stdin=stdin,
        stdout=to_stdout,
        stderr=to_stderr,
        preexec_fn=yield_to_supervisor,
    )
    os.close(to_stdout)
    os.close(to_stderr)
    if order["spare"]:
        complete(job)
        os.close(to_stdin)
    output = {stdout: bytearray(), stderr: bytearray()}
    ended = supervise(job, output, order)
    out, err = (data[: order["output_bytes"]].decode(errors="replace") for data in output.values())
    return {"ended": ended, "stdout": out, "stderr": err}


def main() -> None:
    """Read the order from standard input, run it and print the result."""
    # With no handler, no signal from inside the sandbox reaches process 1.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    order = json.loads(sys.stdin.buffer.readline())
    confine(order["uid"], order["rlimits"])
    if not order["spare"]:
        print("ready", flush=True)
    print(json.dumps(run(order)), order["farewell"], sep="\n", flush=True)


if __name__ == "__main__":
    main()
