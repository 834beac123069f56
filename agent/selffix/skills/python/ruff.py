"""Run ruff on texts, for one version of Python."""

import json
import re
import subprocess
import tempfile
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruff import find_ruff_bin

from selffix.core.errors import UnavailableError
from selffix.skills.python.source import lines_of
from selffix.skills.python.version import Version

INVALID_SYNTAX = "invalid-syntax"
"""Reported whatever rules are asked for."""
_TIMEOUT_SECONDS = 120


def reports_on(
    texts: Mapping[str, str], rules: Collection[str], version: Version
) -> dict[str, list[Any]]:
    """For each file, ruff's reports as it gives them in JSON."""
    files = list(texts)
    reports: dict[str, list[Any]] = {file: [] for file in files}
    run = _run_remembered if len(texts) == 1 else _run
    # ruff knows the names that only a package has, such as `__path__`.
    given = tuple((Path(file).name == "__init__.py", text) for file, text in texts.items())
    for report in run(given, _command(rules, version)) if texts else ():
        reports[files[int(re.findall(r"\d+", report["filename"])[-1])]].append(report)
    return reports


def _run(texts: tuple[tuple[bool, str], ...], command: tuple[str, ...]) -> Any:
    try:
        with tempfile.TemporaryDirectory(prefix="selffix-lint-") as folder:
            for number, (is_package, text) in enumerate(texts):
                ending = "/__init__.py" if is_package else ".py"
                path = Path(folder, f"skill{number}{ending}")
                path.parent.mkdir(exist_ok=True)
                path.write_bytes("".join(lines_of(text)).encode(errors="replace"))
            done = subprocess.run(
                command, cwd=folder, env={}, capture_output=True, timeout=_TIMEOUT_SECONDS
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UnavailableError("ruff-failed", f"cannot run ruff: {error}") from error
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[:300]
        raise UnavailableError("ruff-failed", f"ruff exited with {done.returncode}: {said}")
    return json.loads(done.stdout)


_run_remembered = lru_cache(maxsize=4)(_run)
"""A repair asks about its original and its draft again and again."""


def _command(rules: Collection[str], version: Version) -> tuple[str, ...]:
    return (
        *(find_ruff_bin(), "check", "--isolated", "--no-cache", "--no-respect-gitignore"),
        *("--ignore-noqa", "--exit-zero", "--output-format=json"),
        f"--target-version=py3{version[1]}",
        f"--select={','.join(sorted(rules))}",
    )
