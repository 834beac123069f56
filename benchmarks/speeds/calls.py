"""`selffix diagnose` on call records, beside a loop that gives each line to `json.loads`.

The log is 400,000 records as the recorder writes them, about 100 MB: 20 skills, with arguments and
results of several shapes. One call in a hundred fails, half of those with a value of its own in the
message. Late in the log one skill slows down and another fails more often, and both trends must be
named. The same records are then read as two logs whose times interleave, and again with no
failures but that skill's and with ten times as many. Both commands are timed whole, start-up
included, and the best of three counts.
"""

import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import UTC
from pathlib import Path

from . import Row
from ._logs import MB, SELFFIX, failure, run, skills_in, times

RECORDS = 400_000
TRIES = 3
SKILLS = [f"skill_{number}" for number in range(20)]
SLOWING, FAILING = SKILLS[:2]
WORDS = ["Oslo", "Lima", "green tea", "basil", "São Paulo", "flour", "what is the time?"]
LOADS = """
import json, sys
for name in sys.argv[1:]:
    for line in open(name, encoding="utf-8"):
        json.loads(line)
"""


def measure(scratch: Path) -> Iterator[Row]:
    skills_in(scratch, SKILLS)
    for failing, parts in ((0.01, 1), (0.01, 2), (0.001, 1), (0.1, 1)):
        logs = [scratch / f"calls-{part}.jsonl" for part in range(parts)]
        failures = write(logs, failing)
        ours = min(_diagnose(logs, scratch, failures) for _ in range(TRIES))
        loop = min(run([sys.executable, "-c", LOADS, *logs], scratch).seconds for _ in range(TRIES))
        size = sum(log.stat().st_size for log in logs) / MB
        work = f"`diagnose`, {size:.0f} MB of call records in {parts}, {failing:.1%} failing"
        measured, baseline = f"{ours:.2f} s, {ours / loop:.1f}x", f"`json.loads`: {loop:.2f} s"
        yield Row(work, measured, baseline, "at most 2x", ours <= 2 * loop)


def write(logs: list[Path], failing: float) -> Counter[str]:
    """Return how often each skill failed."""
    dice, failures, lines = random.Random(0), Counter[str](), []
    for number, time in zip(range(RECORDS), times(), strict=False):
        skill, is_late = dice.choice(SKILLS), number > 0.98 * RECORDS
        word, amount = dice.choice(WORDS), dice.randrange(10_000)
        args, kwargs, result = dice.choice(
            [
                ([word], {}, f"Steep the {word} for {amount % 9} minutes."),
                ([amount, 3], {"tip": 0.1}, [amount // 3] * 3),
                ([{"city": word, "days": amount % 7}], {}, {"ok": True, "high": amount / 300}),
            ]
        )
        pace = 5 if is_late and skill == SLOWING else 1
        record = {
            "time": time.replace(tzinfo=UTC).isoformat(),
            **{"skill": skill, "function": "handle", "args": args, "kwargs": kwargs},
            "duration_ms": round(dice.lognormvariate(4, 0.5) * pace, 3),
            "correlation_id": f"{dice.getrandbits(48):012x}",
        }
        if dice.random() < (0.4 if is_late and skill == FAILING else failing):
            record["error"] = failure(dice.choice([0, number]), skill).partition("\n")[2]
            failures[skill] += 1
        else:
            record["result"] = result
        lines.append(f"{json.dumps(record)}\n")
    for part, log in enumerate(logs):
        log.write_text("".join(lines[part :: len(logs)]))
    return failures


def _diagnose(logs: list[Path], folder: Path, failures: Counter[str]) -> float:
    done = run([*SELFFIX, "diagnose", *logs, "--skills", "skills", "--json"], folder)
    incidents = json.loads(done.output)["incidents"]
    counts = {it["skill"]: it["count"] for it in incidents if it["kind"] == "runtime"}
    trends = {it["skill"] for it in incidents if it["kind"] == "degrading"}
    if counts != failures or trends != {SLOWING, FAILING}:
        raise SystemExit(f"diagnose counted {counts}, not {failures}, with trends in {trends}")
    return done.seconds
