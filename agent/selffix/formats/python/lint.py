"""Faults that ruff can see without running anything. Style is no fault."""

import ast
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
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
    for report in reports:
        row, column = report["location"]["row"], report["location"]["column"] - 1
        line = lines[row - 1]
        severity = _severity(tree, (row, len(line[:column].encode())))
        if severity == "error" and report["code"] in _LATENT:
            severity = "fault"
        named = re.search(r"`(\w+)`", report["message"])
        yield Problem(
            line=row,
            column=column,
            code=report["code"],
            message=report["message"],
            name=named[1] if named else None,
            severity="warning" if _silenced(line, report["code"]) else severity,
        )


def _silenced(line: str, code: str) -> bool:
    """The author may know better: some hosts put names into a skill's globals."""
    return bool(re.search(rf"#\s*noqa(?!:)|#\s*noqa:.*\b{code}\b", line, re.IGNORECASE))


def _severity(tree: ast.Module, place: tuple[int, int]) -> Severity:
    """Whether the code at a line and byte offset runs on every import, later, or never."""
    lazy = any(
        isinstance(node, ast.ImportFrom)
        and node.module == "__future__"
        and any(alias.name == "annotations" for alias in node.names)
        for node in tree.body
    )
    severity: Severity = "error"
    for node in _around(tree, place):
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        if annotation and _covers(annotation, place):
            quotes = (part for part in ast.walk(annotation) if isinstance(part, ast.Constant))
            if lazy or any(_covers(quote, place) for quote in quotes):
                return "warning"
        if any(_covers(part, place) for part in _deferred_parts(node)):
            severity = "fault"
    return severity


def _around(tree: ast.Module, place: tuple[int, int]) -> Iterator[ast.AST]:
    """As `ast.walk`, but not into the statements that lie elsewhere."""
    waiting: list[ast.AST] = [tree]
    while waiting:
        yield (node := waiting.pop())
        inner = ast.iter_child_nodes(node)
        waiting += (it for it in inner if not isinstance(it, ast.stmt) or _covers(it, place))


def _deferred_parts(node: ast.AST) -> list[ast.stmt] | list[ast.expr]:
    if isinstance(node, nodes.Function | ast.ExceptHandler | ast.match_case):
        return node.body
    if isinstance(node, ast.If):
        return node.body + node.orelse
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    return [node.body] if isinstance(node, ast.Lambda) else []


def _covers(node: ast.stmt | ast.expr, place: tuple[int, int]) -> bool:
    start = (nodes.first_line(node), 0) if isinstance(node, nodes.Block) else None
    end = (node.end_lineno or 0, node.end_col_offset or 0)
    return (start or (node.lineno, node.col_offset)) <= place < end
