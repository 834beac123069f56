"""`selffix diagnose` on a long log, beside `grep -cE` and drain3.

A log is 400 MB: one megabyte of ordinary lines with one traceback in it, written 400 times. It is
in the page cache. Commands are timed whole, start-up included, and the best of three counts.
drain3 mines the first 5 MB, without its start-up, and that time is scaled to the whole; it has a
virtual environment of its own under .cache, since its pins conflict with litellm's. For memory,
peak RSS is compared on 400 MB and on 4 GB, both through a pipe. Call records are all read, so 20 MB
of them give a rate.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

from . import Row
from ._logs import LAYOUTS, MB, chatter, diagnose, failure, run, skills_in

BLOCKS = 400
TRIES = 3
PAIN = "Traceback|ERROR|REJECTED|hallucinated|Syntax error"
CALL_BLOCKS = 20
DRAIN_BLOCKS = 5
DRAIN = """
import sys, time, drain3
from drain3.template_miner_config import TemplateMinerConfig
miner, started = drain3.TemplateMiner(config=TemplateMinerConfig()), time.monotonic()
for line in sys.stdin:
    miner.add_log_message(line.rstrip())
print(time.monotonic() - started)
"""


def measure(scratch: Path) -> Iterator[Row]:
    skills_in(scratch)
    for name, layout in LAYOUTS.items():
        block = chatter(layout, MB)
        yield from _against_others(name, block, scratch)
    yield _memory(chatter(LAYOUTS["text"], MB), scratch)
    yield _call_records(scratch)


def _against_others(name: str, block: bytes, scratch: Path) -> Iterator[Row]:
    log, work = scratch / "host.log", f"`diagnose`, {BLOCKS} MB, {name}"
    with log.open("wb") as file:
        file.writelines(repeat(block, BLOCKS))
    ours = min(diagnose(log, scratch, BLOCKS).seconds for _ in range(TRIES))
    grep = min(run(["grep", "-cE", PAIN, log], scratch).seconds for _ in range(TRIES))
    measured = f"{ours:.2f} s, {ours / grep:.1f}x"
    yield Row(work, measured, f"`grep -cE`: {grep:.2f} s", "at most 5x", ours <= 5 * grep)
    sample = run([_drain_python(), "-c", DRAIN], scratch, repeat(block, DRAIN_BLOCKS))
    drain = float(sample.output) * BLOCKS / DRAIN_BLOCKS
    baseline = f"drain3: {drain:.0f} s, scaled from {DRAIN_BLOCKS} MB"
    yield Row(work, f"{drain / ours:.0f}x faster", baseline, "10x faster", drain >= 10 * ours)


def _memory(block: bytes, scratch: Path) -> Row:
    small, large = (
        diagnose("-", scratch, blocks, repeat(block, blocks)).peak_mb
        for blocks in (BLOCKS, 10 * BLOCKS)
    )
    work, baseline = f"`diagnose`, memory at {10 * BLOCKS:,} MB", f"at {BLOCKS} MB: {small:.0f} MB"
    return Row(work, f"{large:.0f} MB", baseline, "within 10%", large <= 1.1 * small)


def _call_records(scratch: Path) -> Row:
    call = {"time": "2026-03-01T10:00:00Z", "skill": "weather", "function": "handle"}
    good = json.dumps(call | {"args": ["Oslo"], "duration_ms": 3.2, "result": "rain"}) + "\n"
    bad = json.dumps(call | {"args": [""], "error": failure(0).partition("\n")[2]}) + "\n"
    (log := scratch / "calls.jsonl").write_text((good * (MB // len(good)) + bad) * CALL_BLOCKS)
    ours, grep = diagnose(log, scratch, CALL_BLOCKS), run(["grep", "-cE", PAIN, log], scratch)
    rates = [f"{CALL_BLOCKS / it.seconds:,.1f} MB/s" for it in (ours, grep)]
    return Row("`diagnose`, call records", rates[0], f"`grep -cE`: {rates[1]}")


def _drain_python() -> Path:
    venv = Path(__file__).parents[2] / ".cache" / "drain3"
    python = venv / "bin" / "python"
    if not any(venv.glob("lib/*/site-packages/drain3")):
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "drain3==0.9.11"], check=True)
    return python
