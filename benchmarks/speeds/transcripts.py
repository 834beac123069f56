"""`selffix diagnose` on each agent's transcripts, beside a bare `json.loads` loop.

The input is 200 MB of JSON, as 4 sessions and as 300: prose, file reads, edits and commands, of
which 1 in 20 runs a script of one of six skills. Two of the skills crash now and then, and each
crash must be counted. For an agent with a SQLite store, the loop also fetches and unpacks the rows.
Both are timed whole, start-up included, in turns and from the page cache; the best of two counts.
"""

import json
import math
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from . import Row
from ._logs import MB, SELFFIX, run
from ._sessions import AGENTS, STORES, skills_in, write

SIZE = 200 * MB
SESSIONS = (4, 300)
TRIES = 2
OVER_LINES = """
import glob, json
for name in glob.glob("logs/*"):
    for line in open(name):
        json.loads(line)
"""
OVER_ROWS = """
import json, sqlite3, sys, zstandard
unpack = zstandard.ZstdDecompressor().decompress
for text, in sqlite3.connect("logs/store.db").execute(sys.argv[1]):
    json.loads(unpack(text) if isinstance(text, bytes) else text)
"""


def measure(scratch: Path) -> Iterator[Row]:
    skills_in(scratch)
    for agent in AGENTS:
        loop = [OVER_ROWS, STORES[agent].texts] if agent in STORES else [OVER_LINES]
        for sessions in SESSIONS:
            crashes = Counter(write(agent, scratch / "logs", sessions, SIZE))
            ours = bare = math.inf
            for _ in range(TRIES):
                ours = min(ours, _diagnose(agent, scratch, crashes))
                bare = min(bare, run([sys.executable, "-c", *loop], scratch).seconds)
            shutil.rmtree(scratch / "logs")
            work = f"`diagnose`, {SIZE // MB} MB of {agent} in {sessions} sessions"
            measured, baseline = f"{ours:.2f} s, {ours / bare:.1f}x", f"`json.loads`: {bare:.2f} s"
            yield Row(work, measured, baseline, "at most 2x", ours <= 2 * bare)


def _diagnose(agent: str, scratch: Path, crashes: Counter[str]) -> float:
    """A wrong answer ends the measurement, however quick it was."""
    options = ["--skills", "skills", "--host", agent, "--json"]
    done = run([*SELFFIX, "diagnose", "logs/*", *options], scratch)
    incidents = json.loads(done.output)["incidents"]
    counts = {it["skill"]: it["count"] for it in incidents if it["kind"] != "degrading"}
    if counts != crashes:
        raise SystemExit(f"diagnose counted {counts} for {agent}, where {dict(crashes)} were due")
    return done.seconds
