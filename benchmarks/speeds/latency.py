"""From a traceback written to a log, to its incident announced by `watch --json`.

The sidecar has default settings but no sandbox. Sixty faults in sixty skills are written one at a
time, each after a pause of random length, and nothing follows them in the log. The baseline is
`tail -f` on the same writes.
"""

import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

from . import Row
from ._logs import LAYOUTS, failure, skills_in, times
from ._watched import watching

SKILLS = [f"skill_{number}" for number in range(60)]
TARGET_MS = 250


def measure(scratch: Path) -> Iterator[Row]:
    skills_in(scratch, SKILLS)
    dice, clock, ours, tails = random.Random(0), times(), [], []
    with (
        watching(scratch) as sidecar,
        subprocess.Popen(["tail", "-f", sidecar.log], stdout=subprocess.PIPE) as tail,
    ):
        assert tail.stdout
        for number, skill in enumerate(SKILLS):
            time.sleep(dice.uniform(0.2, 0.6))
            record = LAYOUTS["text"](next(clock), "ERROR", failure(number, skill))
            written = time.monotonic()
            sidecar.write(record)
            tail.stdout.read(len(record))
            tails.append(time.monotonic() - written)
            sidecar.await_event("incident")
            ours.append(time.monotonic() - written)
        tail.terminate()
    p95 = _p95_ms(ours)
    measured = f"p95 {p95:.0f} ms, median {1000 * median(ours):.0f} ms"
    baseline, target = f"`tail -f`: p95 {_p95_ms(tails):.0f} ms", f"p95 under {TARGET_MS} ms"
    yield Row("Line written to incident open", measured, baseline, target, p95 < TARGET_MS)


def _p95_ms(seconds: list[float]) -> float:
    return 1000 * quantiles(seconds, n=20)[-1]
