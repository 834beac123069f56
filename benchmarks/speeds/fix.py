"""From a failure in the log to its mechanical fix in the queue, and the memory of the idle sidecar.

A real `selffix watch` has default settings and no model. The clock runs from appending the failure
to the log until `watch` prints that the fix is queued. Each failure is in a new skill with a text
of its own, so no fix is remembered, and every fix must be a `pass`. The NameError comes with five
good calls and the failing one, so its fix is replayed, traced and searched for a counterexample:
four sandbox jobs, where the syntax error takes one. The files have old dates: one that was just
edited first waits for `watch.settle_s`, on purpose.

The "first" failure comes as soon as a new `watch` has named its sandbox, and a "warm" one three
seconds after that. These are medians of three. One "after rest" comes when the process that repairs
has left, and is a median of five; only there is `watch.worker_idle_s` lowered, to save waiting a
minute each time. The baseline is one `selffix replay --enqueue` of the same failure.

The memory is read from /proc after all those repairs. It is all that the sidecar keeps: it has no
child then, and none of its containers runs. A MB is 2**20 bytes; shared libraries count in full.
"""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from docker import DockerClient

from selffix.repair.sandboxes.docker import OWNER_LABEL, is_dead
from speeds import Row
from speeds._mending import FAULTS, SELFFIX, Host, has_children

_STARTS, _RESTS = 3, 5
_APART_S = 3


def measure(scratch: Path) -> Iterator[Row]:
    for sandbox in ("bubblewrap", "docker"):
        folder, settings = scratch / sandbox, f'sandbox = "{sandbox}"'
        rested, idle_mb = _after_rest(folder / "rested", sandbox)
        for fault in FAULTS:
            hosts = [Host(folder / f"{fault}{n}", 2, settings) for n in range(_STARTS + 1)]
            baseline = f"`replay --enqueue`: {_replay(hosts.pop(), fault):.2f} s"
            first, warm = zip(*(_after_start(host, fault) for host in hosts), strict=True)
            for when, times in {"first": first, "after rest": rested[fault], "warm": warm}.items():
                work, took = f"{fault} to queued fix, {sandbox}, {when}", median(times)
                yield Row(work, f"{took:.2f} s", baseline, "under 1 s", took < 1)
        work = f"Idle after those repairs, {sandbox}"
        yield Row(work, f"{idle_mb:.1f} MB", "", "under 90 MB", idle_mb < 90)


def _after_start(host: Host, fault: str) -> tuple[float, float]:
    with host.watched():
        first = host.seconds_to_fix(fault)
        time.sleep(_APART_S)
        warm = host.seconds_to_fix(fault)
    _check(host, 2)
    return first, warm


def _after_rest(folder: Path, sandbox: str) -> tuple[dict[str, list[float]], float]:
    host = Host(folder, _RESTS, f'sandbox = "{sandbox}"\n[watch]\nworker_idle_s = 0.1')
    times: dict[str, list[float]] = {fault: [] for fault in FAULTS}
    with host.watched() as pid:
        for fault in [*FAULTS] * _RESTS:
            _await_rest(host, pid, sandbox)
            times[fault].append(host.seconds_to_fix(fault))
        _await_rest(host, pid, sandbox)
        status = Path(f"/proc/{pid}/status").read_text()
    _check(host, len(FAULTS) * _RESTS)
    return times, int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


def _await_rest(host: Host, pid: int, sandbox: str) -> None:
    def rests() -> bool:
        with (host.folder / "host.log").open("a") as log:  # It brings the next beat forward.
            log.write(f"{time.strftime('%Y-%m-%dT%H:%M:%S')} INFO host: all is well\n")
        return not has_children(pid) and not (sandbox == "docker" and _has_containers(pid))

    host.until(rests, every_s=0.2)
    time.sleep(0.5)


def _has_containers(pid: int) -> bool:
    """Whether one runs for this process, or for one that has ended, as its worker has."""
    running = DockerClient.from_env().api.containers(filters={"label": OWNER_LABEL})
    owners = (container["Labels"][OWNER_LABEL] for container in running)
    return any(is_dead(owner) or owner.endswith(f" {pid}") for owner in owners)


def _check(host: Host, count: int) -> None:
    queue = json.loads(_run(host, "queue", "--json"))["proposals"]
    if [(it["source"], it["verdict"]) for it in queue] != [("mechanical", "pass")] * count:
        raise RuntimeError(f"the queue does not hold {count} proven fixes: {queue}")


def _replay(host: Host, fault: str) -> float:
    host.fail(fault)
    start = time.perf_counter()
    _run(host, "replay", "--enqueue")
    return time.perf_counter() - start


def _run(host: Host, *arguments: str) -> str:
    command = [*SELFFIX, *arguments]
    ran = subprocess.run(command, cwd=host.folder, capture_output=True, text=True, check=False)
    if ran.returncode:
        raise RuntimeError(f"{arguments[0]} exited with {ran.returncode}; it said:\n{ran.stderr}")
    return ran.stdout
