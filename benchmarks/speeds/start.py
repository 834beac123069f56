"""How long the everyday commands take, from starting the process to its exit.

`selffix queue` has one proposal to show. The commands and the baseline, a bare `import litellm`,
take turns five times, and the medians are compared. That neither command imports litellm or docker
is held by tests/test_imports.py.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from speeds import Row
from speeds._mending import IMPORT_LITELLM, SELFFIX, Host

_TIMES = 5
_COMMANDS = ("--help", "queue")


def measure(scratch: Path) -> Iterator[Row]:
    Host(scratch, 1, 'sandbox = "none"').fail("SyntaxError")
    _seconds([*SELFFIX, "replay", "--enqueue"], scratch)
    commands = [[sys.executable, "-c", IMPORT_LITELLM], *([*SELFFIX, it] for it in _COMMANDS)]
    turns = [[_seconds(command, scratch) for command in commands] for _ in range(_TIMES)]
    litellm, *ours = map(median, zip(*turns, strict=True))
    for name, took in zip(_COMMANDS, ours, strict=True):
        measured = f"{took:.2f} s ({took / litellm:.2f}x)"
        baseline = f"`import litellm`: {litellm:.2f} s"
        yield Row(f"`selffix {name}`", measured, baseline, "under 0.2x", took < litellm / 5)


def _seconds(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - start
