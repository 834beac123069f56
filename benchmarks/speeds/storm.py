"""A storm of 100,000 tracebacks of one fault, each with other values, written to a log at once.

`watch` runs with default settings but no sandbox, and is timed until its store has counted them
all. The gap between beats is read from its pulse file, which an idle sidecar writes at each beat.
A beat is missed if a gap is half as long again as the heartbeat. The baseline is the same sidecar
after the first 1,000. `diagnose` then reads the same log, beside `grep -c`.
"""

import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from selffix.core.settings.sidecar import Watch

from . import Row
from ._logs import LAYOUTS, diagnose, failure, run, skills_in, times
from ._watched import Watched, watching

STORM, FIRST = 100_000, 1000
DEADLINE_S = 600


def measure(scratch: Path) -> Iterator[Row]:
    skills_in(scratch)
    clock = times()
    records = [LAYOUTS["text"](next(clock), "ERROR", failure(n)) for n in range(STORM)]
    with watching(scratch) as sidecar:
        sidecar.write("".join(records[:FIRST]))
        _beats_until(sidecar, FIRST)
        store, memory, started = sidecar.store_mb(), sidecar.peak_mb(), time.monotonic()
        sidecar.write("".join(records[FIRST:]))
        beats = _beats_until(sidecar, STORM)
        seconds, counts = time.monotonic() - started, sidecar.counts()
        store_after, memory_after = sidecar.store_mb(), sidecar.peak_mb()
    work, before, beat_s = f"Storm of {STORM:,}", f"after {FIRST:,}", Watch().beat_s
    gap = max(later - earlier for earlier, later in pairwise(beats))
    counted = f"{len(counts)} incident of {sum(counts):,}, in {seconds:.0f} s"
    yield Row(f"{work}, count", counted, f"{STORM:,} written", "one, exact", counts == [STORM])
    grown = f"{store_after:.1f} MB", f"{before}: {store:.1f} MB"
    yield Row(f"{work}, store", *grown, "under 5 MB more", store_after < store + 5)
    grown = f"{memory_after:.0f} MB", f"{before}: {memory:.0f} MB"
    yield Row(f"{work}, peak memory", *grown, "under 50 MB more", memory_after < memory + 50)
    beat = f"{gap:.1f} s", f"heartbeat: {beat_s:g} s"
    yield Row(f"{work}, longest gap between beats", *beat, "none missed", gap < 1.5 * beat_s)
    ours = diagnose(sidecar.log, scratch, STORM).seconds
    grep = run(["grep", "-c", "Traceback", sidecar.log], scratch).seconds
    yield Row(f"{work}, `diagnose`", f"{ours:.1f} s", f"`grep -c`: {grep:.2f} s", "exact", True)


def _beats_until(sidecar: Watched, count: int) -> list[float]:
    """When the pulse was written, and then the time at the end."""
    beats, deadline = {sidecar.pulse_time()}, time.monotonic() + DEADLINE_S
    while sum(sidecar.counts()) < count and time.monotonic() < deadline:
        time.sleep(0.2)
        beats.add(sidecar.pulse_time())
    return [*sorted(beats), time.time()]
