"""What `selffix watch` costs while nothing happens, before a repair and after one.

A real `watch` has default settings and bubblewrap, except that the process that repairs leaves
after a second instead of a minute. Once the sidecar has no child left, its resident memory and its
processor time over 30 seconds are read from /proc. A MB is 2**20 bytes, and shared libraries count
in full. A review is signing in and reading the queue and a proposal. The baseline is the memory of
an interpreter that has only imported litellm.
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import httpx

from speeds import Row
from speeds._mending import IMPORT_LITELLM, Host, has_children

_WINDOW_S = 30


def measure(scratch: Path) -> Iterator[Row]:
    script = f"{IMPORT_LITELLM}; print(open('/proc/self/status').read())"
    litellm_mb = _resident_mb(subprocess.check_output([sys.executable, "-c", script], text=True))
    baseline, target = f"`import litellm`: {litellm_mb:.0f} MB", "under 90 MB and 1% of a core"
    for flags in ([], ["--listen", "0"]):
        settings = 'sandbox = "bubblewrap"\n[watch]\nworker_idle_s = 1'
        host = Host(scratch / str(len(flags)), 1, settings)
        with host.watched(*flags) as pid:
            for when in _stages(host, listening=bool(flags)):
                mb, share = _idle(host, pid)
                work = f"Idle `{' '.join(['watch', *flags[:1]])}`, {when}"
                met = mb < 90 and share < 0.01
                yield Row(work, f"{mb:.1f} MB, {share:.2%}", baseline, target, met)


def _stages(host: Host, *, listening: bool) -> Iterator[str]:
    yield "at first"
    host.seconds_to_fix("NameError")
    yield "after a repair"
    if listening:
        _review(host.said())
        yield "after a review"


def _review(said: str) -> None:
    link = httpx.URL(re.findall(r"http://\S+token=\S+", said)[0])
    proposal = re.findall(r'"proposal": "(\w+)"', said)[0]
    with httpx.Client(trust_env=False, follow_redirects=True) as browser:
        browser.get(link).raise_for_status()
        browser.get(link.join(f"/proposals/{proposal}")).raise_for_status()


def _idle(host: Host, pid: int) -> tuple[float, float]:
    host.until(lambda: not has_children(pid), every_s=0.2)
    before = _processor_s(pid)
    time.sleep(_WINDOW_S)
    share = (_processor_s(pid) - before) / _WINDOW_S
    return _resident_mb(Path(f"/proc/{pid}/status").read_text()), share


def _resident_mb(status: str) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


def _processor_s(pid: int) -> float:
    """Its own and its ended children's, in user and in kernel mode."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
