"""What `selffix watch` costs while nothing happens: beside many files, and after a repair.

A real `watch` has default settings and bubblewrap, except that the process that repairs leaves
after a second instead of a minute. Once the sidecar has no child left, its resident memory and its
processor time, with that of its threads and children, are read from /proc. A MB is 2**20 bytes, and
shared libraries count in full. Several sidecars are measured side by side.

Many files: 2,000 Python skills with their logs in one folder, or 2,000 SKILL.md skills, each with a
script, with Claude Code's transcripts under `**`. The baseline has 10 skills and one log. The 120 s
hold a whole sweep and every loop but `upkeep`, whose hourly round is timed apart and added. Then,
with repairs paused, the oldest log gets a failure, a new log in a new folder another, and the
oldest skill is broken. Last, one log gets ten records a second. "No events" runs in a user
namespace without inotify, and so with no sandbox.

After a repair: 30 s each. Before it the host logs 1 MB. A review is signing in and reading the
queue and a proposal. The fleet has one node, one worker and the tests' Postgres. The baseline is
the memory of an interpreter that has only imported litellm.
"""

import importlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx

from selffix.core.settings import Settings
from selffix.core.wording import HOUR_S
from selffix.sidecar.upkeep import Upkeep
from selffix.store.workspace import Workspace
from speeds import Row
from speeds._crowds import AgentCrowd, Crowd
from speeds._logs import LAYOUTS, MB, chatter
from speeds._mending import IMPORT_LITELLM, SELFFIX, Host, has_children

_WINDOW_S = 30
_SWEEP_WINDOW_S = 120
_READING_S = 15
_TARGET = "under 90 MB and 1% of a core"
_SETTINGS = 'sandbox = "bubblewrap"\n[watch]\nworker_idle_s = 1'

States = Iterator[tuple[str, Host, int]]


def measure(scratch: Path) -> Iterator[Row]:
    yield from _beside_many_files(scratch)
    yield from _after_repairs(scratch)


def _beside_many_files(scratch: Path) -> Iterator[Row]:
    crowds = [Crowd(scratch / "few", 10, 1, _SETTINGS)]
    for kind, logs in [(Crowd, 1000), (Crowd, 10_000), (AgentCrowd, 1000), (AgentCrowd, 10_000)]:
        crowds.append(kind(scratch / f"{kind.__name__}{logs}", 2000, logs, _SETTINGS))
    unboxed = _SETTINGS.replace("bubblewrap", "none")
    crowds.append(AgentCrowd(scratch / "blind", 2000, 10_000, unboxed, events=False))
    with ExitStack() as running, ThreadPoolExecutor(len(crowds)) as threads:
        pids, starts = [], []
        for crowd in crowds:
            began = time.monotonic()
            pids.append(running.enter_context(crowd.watched(ready="watching")))
            starts.append(f"{time.monotonic() - began:.1f} s")
        idle = [*threads.map(_at_rest, crowds, pids)]
        delays = [*threads.map(Crowd.seconds_to_notice, crowds)]
        busy = [f"{it:.1%}" for it in threads.map(_while_written, crowds, pids)]
    idle = [(mb, share + _upkeep_share(it)) for (mb, share), it in zip(idle, crowds, strict=True)]
    costs = [f"{mb:.1f} MB, {share:.2%}" for mb, share in idle]
    for crowd, (mb, share), cost in zip(crowds[1:], idle[1:], costs[1:], strict=True):
        yield Row(f"Idle `watch`, {crowd}", cost, costs[0], _TARGET, mb < 90 and share < 0.01)
    for work, figures in [
        ("To notice an old log, a new log, an edit", [_in_seconds(it) for it in delays]),
        ("Ten records a second", busy),
        ("First start", starts),
    ]:
        for crowd, figure in zip(crowds[1:], figures[1:], strict=True):
            yield Row(f"{work}; {crowd}", figure, figures[0])


def _in_seconds(delays: list[float]) -> str:
    return ", ".join(f"{it:.1f} s" for it in delays)


def _at_rest(crowd: Crowd, pid: int) -> tuple[float, float]:
    """Once it has tried its sandbox, and has had its first look at each log."""
    crowd.until(lambda: "sandbox" in crowd.said())
    crowd.until(lambda: _share(pid, lambda: time.sleep(2)) < 0.03)
    return _idle(crowd, pid, _SWEEP_WINDOW_S)


def _while_written(crowd: Crowd, pid: int) -> float:
    crowd.until(lambda: not has_children(pid) and _share(pid, lambda: time.sleep(6)) < 0.03)
    return _share(pid, lambda: crowd.write_steadily(records=150, every_s=0.1))


def _upkeep_share(crowd: Crowd) -> float:
    settings = Settings(skills=crowd.folder / "skills", state=crowd.folder / "state")
    workspace = Workspace.claim(settings)
    with closing(workspace.store):
        began = time.process_time()
        Upkeep(workspace).step()
        return (time.process_time() - began) / HOUR_S


def _after_repairs(scratch: Path) -> Iterator[Row]:
    script = f"{IMPORT_LITELLM}; print(open('/proc/self/status').read())"
    litellm_mb = _resident_mb(subprocess.check_output([sys.executable, "-c", script], text=True))
    baseline = f"`import litellm`: {litellm_mb:.0f} MB"

    def rows(states: Callable[[Path], States]) -> Iterator[Row]:
        for state, host, pid in states(scratch / states.__name__):
            mb, share = _idle(host, pid, _WINDOW_S)
            met = mb < 90 and share < 0.01
            yield Row(f"Idle {state}", f"{mb:.1f} MB, {share:.2%}", baseline, _TARGET, met)

    kinds = (_alone, _listening, _in_a_fleet, _listening_in_a_fleet)
    with ThreadPoolExecutor(len(kinds)) as threads:
        for found in threads.map(lambda states: [*rows(states)], kinds):
            yield from found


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


def _idle(host: Host, pid: int, window_s: float) -> tuple[float, float]:
    host.until(lambda: not has_children(pid), every_s=0.2)
    share = _share(pid, lambda: time.sleep(window_s))
    return _resident_mb(Path(f"/proc/{pid}/status").read_text()), share


def _share(pid: int, meanwhile: Callable[[], None]) -> float:
    before, began = _processor_s(pid), time.monotonic()
    meanwhile()
    return (_processor_s(pid) - before) / (time.monotonic() - began)


def _resident_mb(status: str) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


def _processor_s(pid: int) -> float:
    """Its own and its ended children's, in user and in kernel mode."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
