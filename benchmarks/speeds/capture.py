"""What `selffix run` costs a host, beside the same host without it.

The host is the demo's, without the network: it calls a class-based skill that parses a reply of
40 fields. The two take turns, and the least of each is compared, as noise only ever adds. Times
are on the processor, but for the start. The first start, which compiles, is left out.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from speeds import Row

_TURNS, _FAULTS = 21, 20
_RUN = [str(Path(sys.executable).with_name("selffix")), "run", "--skills", "skills"]
_RUN += ["--record", "record.jsonl", "--"]
_METHOD = """
    def handle_{0}(self, body):
        reply = json.loads(body)
        self.last = reply
        return self.describe(reply["readings"]["room {0}"]["degrees"])
"""
_SKILL = """import json

class Rooms:
    def __init__(self):
        self.settings = {"url": "http://127.0.0.1/rooms?key=dummy-4f9a2c71", "unit": "C"}

    def describe(self, degrees):
        return f"{degrees:.1f} {self.settings['unit']}"
""" + "".join(map(_METHOD.format, range(_FAULTS)))
_HOST = """import json, logging, sys, time
sys.path.insert(0, "skills")
import rooms
skill, took = rooms.Rooms(), []
def body(name):
    return json.dumps({"readings": {f"room {n}": {name: 20.5, "id": f"r{n}"} for n in range(20)}})
good, bad = body("degrees"), body("celsius")
if sys.argv[1] == "healthy":
    for _ in range(40):
        start = time.process_time()
        for _ in range(500):
            skill.handle_0(good)
        took.append(time.process_time() - start)
for number in range(20 * (sys.argv[1] == "failing")):
    start = time.process_time()
    try:
        getattr(skill, f"handle_{number}")(bad)
    except KeyError:
        took.append(time.process_time() - start)
print(json.dumps(took))
"""


def measure(scratch: Path) -> Iterator[Row]:
    (scratch / "skills").mkdir()
    (scratch / "skills/rooms.py").write_text(_SKILL)
    (scratch / "host.py").write_text(_HOST)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "skills"], cwd=scratch, check=True)

    plain, captured = (min(took for took, _ in runs) for runs in _turns(scratch, "start"))
    more_ms = (captured - plain) * 1000
    measured, baseline = f"{more_ms:.0f} ms more", f"without: {plain * 1000:.0f} ms"
    yield Row("`run`: a host's start", measured, baseline, "50 ms", more_ms <= 50)

    plain, captured = (min(min(it) for _, it in runs) for runs in _turns(scratch, "healthy"))
    share = captured / plain - 1
    baseline = f"without: {plain / 500 * 1e6:.1f} µs a call"
    yield Row("`run`: a healthy host", f"{share:+.1%}", baseline, "2%", share <= 0.02)

    runs = [took for _, took in _turns(scratch, "failing")[1]]
    first, later = (min(map(pick, runs)) * 1000 for pick in (lambda it: it[0], median))
    measured = f"{later:.1f} ms; a process's first {first:.1f} ms"
    yield Row("`run`: a capture", measured, "", "5 ms", max(first, later) <= 5)


def _turns(folder: Path, work: str) -> list[list[tuple[float, list[float]]]]:
    """For the host without and with capture: each run's seconds, and the times that it printed."""
    runs: list[list[tuple[float, list[float]]]] = [[], []]
    for _ in range(_TURNS):
        for results, prefix in zip(runs, ([], _RUN), strict=True):
            for watched in folder.glob(".record.jsonl.d/watched.*"):
                watched.unlink()
            start = time.perf_counter()
            command = [*prefix, sys.executable, "host.py", work]
            printed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
            results.append((time.perf_counter() - start, json.loads(printed)))
    return [it[1:] for it in runs]
