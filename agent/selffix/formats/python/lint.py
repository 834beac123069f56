"""Faults that ruff can see without running anything. Style is no fault."""

import ast
import json
import re
import subprocess
import sys
import tempfile
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from ruff import find_ruff_bin

from selffix.errors import UnavailableError
from selffix.formats.outline import Problem, Severity
from selffix.formats.python import nodes
from selffix.formats.python.source import lines_of, tree_of

UNDEFINED_NAME = "F821"
_TIMEOUT_SECONDS = 120
# Each of these raises when its line is reached.
_RAISING = {
    *(UNDEFINED_NAME, "F823", "F633", "F901", "B016", "PLE1300", "PLE1307"),
    *("F501", "F502", "F503", "F505", "F506", "F507", "F508", "F509", "F521", "F524", "F525"),
}
# These fail later, when something uses what the line has set up.
_LATENT = {"F822", "B030", "PLE0100", "PLE0101", "PLE1205", "PLE1206"}
_RULES = _RAISING | _LATENT

Place = tuple[int, int]
"""A line, and an offset in its bytes."""


def lint(texts: Mapping[str, str]) -> dict[str, list[Problem]]:
    """A file that does not parse has no problems here."""
    files = list(texts)
    reports: dict[str, list[Any]] = {file: [] for file in files}
    for report in _run_ruff(texts) if texts else ():
        if report["code"] in _RULES:
            reports[files[int(re.findall(r"\d+", report["filename"])[-1])]].append(report)
    return {file: list(_problems(texts[file], found)) for file, found in reports.items()}


def _run_ruff(texts: Mapping[str, str]) -> Any:
    try:
        with tempfile.TemporaryDirectory(prefix="selffix-lint-") as folder:
            for number, (file, text) in enumerate(texts.items()):
                # ruff knows the names that only a package has, such as `__path__`.
                ending = "/__init__.py" if Path(file).name == "__init__.py" else ".py"
                path = Path(folder, f"skill{number}{ending}")
                path.parent.mkdir(exist_ok=True)
                path.write_bytes("".join(lines_of(text)).encode(errors="replace"))
            done = subprocess.run(
                _command(), cwd=folder, env={}, capture_output=True, timeout=_TIMEOUT_SECONDS
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UnavailableError("ruff-failed", f"cannot run ruff: {error}") from error
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[:300]
        raise UnavailableError("ruff-failed", f"ruff exited with {done.returncode}: {said}")
    return json.loads(done.stdout)


def _command() -> list[str]:
    return [
        *(find_ruff_bin(), "check", "--isolated", "--no-cache", "--no-respect-gitignore"),
        *("--ignore-noqa", "--exit-zero", "--output-format=json"),
        f"--target-version=py3{sys.version_info.minor}",
        f"--select={','.join(sorted(_RULES))}",
    ]


def _problems(text: str, reports: list[Any]) -> Iterator[Problem]:
    if not reports or not (tree := tree_of(text)):
        return
    lines = lines_of(text)
    # One line can hold thousands of faults.
    offsets = cache(lambda row: [0, *accumulate(len(it.encode()) for it in lines[row - 1])])
    silenced = cache(lambda row, code: _silenced(lines[row - 1], code))
    starts = [(it["location"]["row"], it["location"]["column"] - 1) for it in reports]
    severities = _severities(tree, sorted((row, offsets(row)[column]) for row, column in starts))
    for report, (row, column) in zip(reports, starts, strict=True):
        severity = severities[row, offsets(row)[column]]
        if severity == "error" and report["code"] in _LATENT:
            severity = "fault"
        named = re.search(r"`(\w+)`", report["message"])
        yield Problem(
            line=row,
            column=column,
            code=report["code"],
            message=report["message"],
            name=named[1] if named else None,
            severity="warning" if silenced(row, report["code"]) else severity,
        )


def _silenced(line: str, code: str) -> bool:
    """The author may know better: some hosts put names into a skill's globals."""
    return bool(re.search(rf"#\s*noqa(?!:)|#\s*noqa:.*\b{code}\b", line, re.IGNORECASE))


def _severities(tree: ast.Module, places: list[Place]) -> dict[Place, Severity]:
    """Whether the code at each of the sorted places runs on every import, later, or never."""
    found: list[Severity] = ["error"] * len(places)

    def mark(parts: Iterable[ast.stmt | ast.expr], severity: Severity) -> None:
        for first, last in (_covered(part, places) for part in parts):
            found[first:last] = [severity] * (last - first)

    everything = list(ast.walk(tree))
    mark((part for node in everything for part in _deferred_parts(node)), "fault")
    mark(_unevaluated(tree, everything), "warning")
    return dict(zip(places, found, strict=True))


def _unevaluated(tree: ast.Module, everything: list[ast.AST]) -> Iterator[ast.expr]:
    lazy = any(
        isinstance(node, ast.ImportFrom)
        and node.module == "__future__"
        and any(alias.name == "annotations" for alias in node.names)
        for node in tree.body
    )
    for node in everything:
        if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            quotes = (part for part in ast.walk(annotation) if isinstance(part, ast.Constant))
            yield from [annotation] if lazy else quotes


def _deferred_parts(node: ast.AST) -> list[ast.stmt] | list[ast.expr]:
    if isinstance(node, nodes.Function | ast.ExceptHandler | ast.match_case):
        return node.body
    if isinstance(node, ast.If):
        return node.body + node.orelse
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    return [node.body] if isinstance(node, ast.Lambda) else []


def _covered(node: ast.stmt | ast.expr, places: list[Place]) -> tuple[int, int]:
    start = (nodes.first_line(node), 0) if isinstance(node, nodes.Block) else None
    end = (node.end_lineno or 0, node.end_col_offset or 0)
    return bisect_left(places, start or (node.lineno, node.col_offset)), bisect_left(places, end)
