"""`selffix diagnose` on a long log, beside `grep -cE`.

A log is 400 MB: one megabyte of ordinary lines with one traceback in it, written 400 times. It is
in the page cache. The two commands take turns five times, and the best of each counts. They are
timed whole, start-up included, and write to a pipe: into /dev/null, grep would stop at its first
match. For memory, peak RSS is compared on 400 MB and on 4 GB, both through a pipe.
"""

import os
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

from . import Row
from ._logs import LAYOUTS, MB, chatter, diagnose, run, skills_in

BLOCKS = 400
TRIES = 5
GREP = ("grep", "-cE", "Traceback|ERROR|REJECTED|hallucinated|Syntax error")


def measure(scratch: Path) -> Iterator[Row]:
    skills_in(scratch)
    for name, layout in LAYOUTS.items():
        yield _against_grep(name, chatter(layout, MB), scratch)
    yield _memory(chatter(LAYOUTS["text"], MB), scratch)


def _against_grep(name: str, block: bytes, scratch: Path) -> Row:
    log, work = scratch / "host.log", f"`diagnose`, {BLOCKS} MB, {name}"
    with log.open("wb") as file:
        file.writelines(repeat(block, BLOCKS))
        os.fsync(file)  # Or the kernel writes it out while the commands are timed.
    turns = [(diagnose(log, scratch, BLOCKS), run([*GREP, log], scratch)) for _ in range(TRIES)]
    ours, grep = (min(it.seconds for it in runs) for runs in zip(*turns, strict=True))
    measured = f"{ours:.2f} s, {ours / grep:.1f}x"
    return Row(work, measured, f"`grep -cE`: {grep:.2f} s", "at most 2x", ours <= 2 * grep)


def _memory(block: bytes, scratch: Path) -> Row:
    small, large = (
        diagnose("-", scratch, blocks, repeat(block, blocks)).peak_mb
        for blocks in (BLOCKS, 10 * BLOCKS)
    )
    work, baseline = f"`diagnose`, memory at {10 * BLOCKS:,} MB", f"at {BLOCKS} MB: {small:.0f} MB"
    return Row(work, f"{large:.0f} MB", baseline, "within 10%", large <= 1.1 * small)
