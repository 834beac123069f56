"""From a failure in the log to its mechanical fix in the queue.

A real `selffix watch` has default settings and no model. The clock runs from appending the failure
to the log until `watch` prints that the fix is queued. Each failure is in a new skill with a text
of its own, so no fix is remembered. The NameError comes with five good calls and the failing one,
so its fix is replayed and searched for a counterexample. A figure is the median of five. The
files have old dates: one that was just edited first waits for `watch.settle_s`, on purpose.

"Warm" failures come two seconds apart. A "cold" one comes after the process that repairs has left;
only there is `watch.worker_idle_s` lowered, to save waiting a minute each time. The baseline is one
`selffix replay --enqueue` of the same failure, with no sidecar running.
"""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from speeds import Row
from speeds._mending import FAULTS, SELFFIX, Host, has_children

_TIMES = 5
_APART_S = 2


def measure(scratch: Path) -> Iterator[Row]:
    for sandbox in ("bubblewrap", "docker"):
        folder, settings = scratch / sandbox, f'sandbox = "{sandbox}"'
        replay = {fault: _replay(Host(folder / fault, 1, settings), fault) for fault in FAULTS}
        for worker, more in (("warm", ""), ("cold", "[watch]\nworker_idle_s = 0.5")):
            host = Host(folder / worker, _TIMES, f"{settings}\n{more}")
            with host.watched() as pid:
                for fault in FAULTS:
                    took = median(_fix(host, pid, fault, cold=bool(more)) for _ in range(_TIMES))
                    work = f"{fault} to queued fix, {sandbox}, {worker} worker"
                    baseline = f"`replay --enqueue`: {replay[fault]:.2f} s"
                    yield Row(work, f"{took:.2f} s", baseline, "under 1 s", took < 1)


def _fix(host: Host, pid: int, fault: str, *, cold: bool) -> float:
    time.sleep(_APART_S)
    if cold:
        host.until(lambda: not has_children(pid), every_s=0.2)
    return host.seconds_to_fix(fault)


def _replay(host: Host, fault: str) -> float:
    host.fail(fault)
    start = time.perf_counter()
    command = [*SELFFIX, "replay", "--enqueue"]
    ran = subprocess.run(command, cwd=host.folder, capture_output=True, text=True, check=False)
    if ran.returncode:
        raise RuntimeError(f"the replay exited with {ran.returncode}; it said:\n{ran.stderr}")
    return time.perf_counter() - start
