"""A host's logs, made up from a seed, and what the measurements of reading them share."""

import json
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from typing import NamedTuple

MB = 1_000_000
SELFFIX = [sys.executable, "-m", "selffix"]
SKILLS = ("weather", "tea_timer", "recipe_scale", "plant_care", "bill_split")

_CHATTER = (
    ("INFO", "request {n} completed in {ms} ms status=ok errors=0 timeout=30"),
    ("INFO", "calling {skill}.handle [{n:012x}]"),
    ("INFO", "skill {skill} ok, took {ms} ms"),
    ("INFO", "{skill} answered in {ms} ms [{n:012x}]"),
    ("INFO", "loaded {ms} rows from the cache"),
    ("INFO", "job {n} completed successfully"),
    ("INFO", '10.0.0.{ms} "GET /api/items/{n} HTTP/1.1" 200'),
    ("DEBUG", "connection {n} is already in the pool, worker {ms} ready"),
    ("DEBUG", "heartbeat queue_depth={ms} rejected=0"),
    ("WARNING", "slow response from upstream, retrying in {ms} ms"),
)
Layout = Callable[[datetime, str, str], str]
LAYOUTS: dict[str, Layout] = {
    "text": lambda at, level, text: f"{at.isoformat(' ', 'milliseconds')} {level} host: {text}\n",
    "JSON": lambda at, level, text: (
        json.dumps({"time": at.isoformat(), "level": level, "message": text}) + "\n"
    ),
    "colour and CRLF": lambda at, level, text: (
        f"\x1b[32m{at:%F %T}\x1b[0m | \x1b[1m{level:8}\x1b[0m | host - {text}\r\n"
    ),
    "key=value": lambda at, level, text: f"ts={at.isoformat()} level={level.lower()} {text}\n",
    "journalctl": lambda at, level, text: "".join(
        f"{at:%b %e %T} box host[7]: {line}\n" for line in f"{level} {text}".split("\n")
    ),
}


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    """By the end of its standard input."""
    output: str


def skills_in(folder: Path, names: Iterable[str] = SKILLS) -> Path:
    (skills := folder / "skills").mkdir()
    for name in names:
        (skills / f"{name}.py").write_text("def handle(key):\n    return {}[key]\n")
    return skills


def failure(number: int, skill: str = SKILLS[0]) -> str:
    return (
        f"skill {skill} failed [{number:012x}]\nTraceback (most recent call last):\n"
        '  File "/srv/host/host.py", line 81, in dispatch\n    result = handler(*call.args)\n'
        f'  File "/srv/host/skills/{skill}.py", line 2, in handle\n    return {{}}[key]\n'
        f"KeyError: 'city-{number}'"
    )


def times() -> Iterator[datetime]:
    return (datetime(2026, 3, 1) + timedelta(milliseconds=7 * tick) for tick in count(1))


def chatter(layout: Layout, size: int) -> bytes:
    """So many bytes of ordinary lines, with one failure in the middle."""
    dice, clock, lines, written = random.Random(0), times(), [], 0
    while written < size:
        level, text = dice.choice(_CHATTER)
        values = {"n": dice.getrandbits(32), "ms": dice.randrange(250)}
        lines.append(layout(next(clock), level, text.format(skill=dice.choice(SKILLS), **values)))
        written += len(lines[-1])
    lines.insert(len(lines) // 2, layout(next(clock), "ERROR", failure(0)))
    return "".join(lines).encode()


def peak_mb(pid: int) -> float:
    """Not `ru_maxrss`, which a child inherits."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def run(command: Sequence[object], folder: Path, stdin: Iterable[bytes] = ()) -> Run:
    """The whole command, by the wall clock."""
    started = time.monotonic()
    arguments, pipe = list(map(str, command)), subprocess.PIPE
    with subprocess.Popen(arguments, cwd=folder, stdin=pipe, stdout=pipe) as process:
        assert process.stdin and process.stdout
        process.stdin.writelines(stdin)
        peak = peak_mb(process.pid)
        process.stdin.close()
        output = process.stdout.read().decode()
    return Run(time.monotonic() - started, peak, output)


def diagnose(log: object, folder: Path, expected: int, stdin: Iterable[bytes] = ()) -> Run:
    """A wrong answer ends the measurement, however quick it was."""
    done = run([*SELFFIX, "diagnose", log, "--skills", "skills", "--json"], folder, stdin)
    counts = [incident["count"] for incident in json.loads(done.output)["incidents"]]
    if counts != [expected]:
        raise SystemExit(f"diagnose counted {counts}, where one incident of {expected} was due")
    return done
