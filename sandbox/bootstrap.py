"""Process 1 of every sandbox: unpack a job, run its script within the limits, say how it ended.

It reads one JSON line and prints "ready", one JSON line and the caller's `farewell`. Standard input
stays open for as long as the caller lives. When this process exits the kernel kills the rest of the
sandbox, so a job outlives neither its caller nor its deadline.

In a `spare` the script starts early, "waiting" is printed, and a second line brings the rest of the
files. Only then is "ready" printed, a newline sent to the script and the clock started. A script
that prints a NUL after its record, and does not exit, gets another job in the same way.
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
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TICK_S = 0.02
GOES_ON = b"\0"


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
    pipes, (stdout, _) = list(output), output.values()
    while time.monotonic() < deadline:
        if not pipes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(TICK_S)
        # Do not wait for the pipes to close: a process left in the background holds them open.
        done = job.poll() is not None or (order["spare"] and stdout.endswith(GOES_ON))
        readable = select.select([0, *pipes], [], [], TICK_S if pipes and not done else 0)[0]
        if 0 in readable:
            sys.exit("the caller has gone")
        if done and not readable:
            return {0: "finished", -signal.SIGKILL: "memory"}.get(job.returncode or 0, "crashed")
        for pipe in readable:
            chunk = os.read(pipe, 1 << 16)
            output[pipe] += chunk
            if not chunk:
                pipes.remove(pipe)
        if sum(map(len, output.values())) > order["output_bytes"]:
            return "output"
        limit_memory(order["memory_bytes"])
    return "timeout"


def complete(job: subprocess.Popen[bytes], to_stdin: int) -> None:
    """Take the rest of a spare's files. A failure comes before "ready", so the caller can retry."""
    rest = sys.stdin.buffer.readline()
    if not rest or job.poll() is not None:
        sys.exit("the spare is of no more use")
    unpack(json.loads(rest))
    os.write(to_stdin, b"\n")
    print("ready", flush=True)


def run(order: dict[str, Any]) -> Iterator[dict[str, object]]:
    """Run the script, and yield for each of its jobs how it ended and what it printed."""
    try:
        unpack(order["files"])
    except OSError as error:
        yield {"ended": "crashed", "stdout": "", "stderr": f"cannot unpack the job: {error}"}
        return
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
        print("waiting", flush=True)
    goes_on = True
    while goes_on:
        if order["spare"]:
            complete(job, to_stdin)
        output = {stdout: bytearray(), stderr: bytearray()}
        ended = supervise(job, output, order)
        goes_on = ended == "finished" and job.returncode is None and order["spare"]
        output[stdout] = output[stdout].removesuffix(GOES_ON)
        out, err = (it[: order["output_bytes"]].decode(errors="replace") for it in output.values())
        yield {"ended": ended, "stdout": out, "stderr": err, "goes_on": goes_on}


def main() -> None:
    """Read the order from standard input, run it and print the result."""
    # With no handler, no signal from inside the sandbox reaches process 1.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    order = json.loads(sys.stdin.buffer.readline())
    confine(order["uid"], order["rlimits"])
    if not order["spare"]:
        print("ready", flush=True)
    for report in run(order):
        print(json.dumps(report), order["farewell"], sep="\n", flush=True)


if __name__ == "__main__":
    main()
