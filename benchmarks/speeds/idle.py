"""What `selffix watch` costs while nothing happens, before a repair and after one.

A real `watch` has default settings and bubblewrap, except that the process that repairs leaves
after a second instead of a minute. Once the sidecar has no child left, its resident memory and its
processor time over 30 seconds are read from /proc. A MB is 2**20 bytes, and shared libraries count
in full. Before a repair the host logs 1 MB. A review is signing in and reading the queue and a
proposal. The fleet has one node, one worker and the tests' Postgres. The baseline is the memory of
an interpreter that has only imported litellm.
"""

import importlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from speeds import Row
from speeds._logs import LAYOUTS, MB, chatter
from speeds._mending import IMPORT_LITELLM, SELFFIX, Host, has_children

_WINDOW_S = 30
_READING_S = 15
_SETTINGS = 'sandbox = "bubblewrap"\n[watch]\nworker_idle_s = 1'

States = Iterator[tuple[str, Host, int]]


def measure(scratch: Path) -> Iterator[Row]:
    script = f"{IMPORT_LITELLM}; print(open('/proc/self/status').read())"
    litellm_mb = _resident_mb(subprocess.check_output([sys.executable, "-c", script], text=True))
    baseline, target = f"`import litellm`: {litellm_mb:.0f} MB", "under 90 MB and 1% of a core"
    for states in (_alone, _listening, _in_a_fleet, _listening_in_a_fleet):
        for state, host, pid in states(scratch / states.__name__):
            mb, share = _idle(host, pid)
            met = mb < 90 and share < 0.01
            yield Row(f"Idle {state}", f"{mb:.1f} MB, {share:.2%}", baseline, target, met)


def _alone(folder: Path) -> States:
    with (host := Host(folder, 1, _SETTINGS)).watched() as pid:
        yield "`watch`", host, pid
        _work(host)
        yield "`watch`, after a repair", host, pid


def _listening(folder: Path) -> States:
    with (host := Host(folder, 1, _SETTINGS)).watched("--listen", "0") as pid:
        _work(host)
        _review(host.said())
        yield "`watch --listen`, after a repair and a review", host, pid
        _log(host, 20)
        yield "`watch --listen`, after a backlog of 20 MB too", host, pid


def _in_a_fleet(folder: Path) -> States:
    with _node(folder) as (host, pid):
        _work(host)
        yield "node of a fleet, after a repair", host, pid
        _log(host, 20)
        yield "node of a fleet, after a backlog of 20 MB too", host, pid


def _listening_in_a_fleet(folder: Path) -> States:
    with _node(folder, "--listen", "0") as (host, pid):
        _work(host)
        _review(host.said())
        yield "node with `--listen`, after a repair and a review", host, pid


@contextmanager
def _node(folder: Path, *flags: str) -> Iterator[tuple[Host, int]]:
    with _postgres() as url:
        host = Host(folder, 1, f'database = "{url}"\n{_SETTINGS}')
        command = [*SELFFIX, "worker"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as worker:
            try:
                with host.watched(*flags, ready="fleet's node") as pid:
                    yield host, pid
            finally:
                worker.terminate()


@contextmanager
def _postgres() -> Iterator[str]:
    sys.path.append(str(Path(__file__).parents[2]))
    with tempfile.TemporaryDirectory() as folder:
        server = importlib.import_module("tests.support.postgres").Server(Path(folder))
        try:
            yield server.url("template1")
        finally:
            server.stop()


def _work(host: Host) -> None:
    _log(host, 1)
    host.seconds_to_fix("NameError")


def _log(host: Host, megabytes: int) -> None:
    with (host.folder / "host.log").open("ab") as log:
        log.write(chatter(LAYOUTS["text"], megabytes * MB))
    time.sleep(_READING_S)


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
