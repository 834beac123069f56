"""Run a skill's own pytest files, and tell how each test ended."""

from __future__ import annotations

import json
import os
import random
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from .probing import Json, clipped, serve

# The supervisor takes no answer much longer than this.
MAX_CHARS = 50_000
_OPTIONS = "-q --tb=line --continue-on-collection-errors -p no:cacheprovider -o addopts="


class Outcomes:
    """A pytest plugin that notes how each test ended, whatever the exit status."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._faults: dict[str, str] = {}

    def pytest_runtest_setup(self) -> None:
        random.seed(self._seed)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._faults[report.nodeid] = _reason(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if not report.passed:
            self._faults[report.nodeid] = self._faults.get(report.nodeid) or _reason(report)
        elif report.when == "call":
            self._faults.setdefault(report.nodeid, "")

    def bounded(self) -> dict[str, str]:
        """Return a limited number of outcomes, failures first so that only passes are left out."""
        kept, room = {}, MAX_CHARS
        for name, fault in sorted(self._faults.items(), key=lambda item: not item[1]):
            room -= len(json.dumps([name, fault]))
            if room > 0:
                kept[clipped(name, 300)] = fault
        return kept


def _reason(report: Any) -> str:
    if report.skipped:
        return "it is skipped"
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = crash.message.splitlines() if crash else str(report.longrepr).splitlines()[-1:]
    return clipped("".join(lines[:1]).removeprefix("E ").strip(), 200) or "it fails"


def answer(request: Json, step: Json) -> Json:
    """Run the tests of a step, whose `file` is the skill's file and `args` are its test files."""
    try:
        import pytest
    except ImportError:
        return {"outcome": "unavailable", "lacks": {"kind": "package", "name": "pytest"}}
    root = Path(request["root"]).resolve()
    os.chdir(root)
    sys.path[:0] = [str((root / step["file"]).parent), str(root)]
    tests = [str(root / file) for file in step["args"]]
    outcomes = Outcomes(request["seed"])
    status = pytest.main([*_OPTIONS.split(), f"--rootdir={root}", *tests], [outcomes])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        return {"outcome": "exited", "message": f"pytest ended with status {int(status)}"}
    return {"outcome": "ok", "tests": outcomes.bounded()}


if __name__ == "__main__":
    # Once for all the runs.
    with suppress(ImportError):
        import pytest  # noqa: F401
    serve(lambda request: lambda step: answer(request, step))
