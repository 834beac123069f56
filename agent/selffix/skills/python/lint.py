"""Faults that ruff can see without running anything. Style is no fault."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import accumulate
from typing import Any

from selffix.core.records.incidents import Incident
from selffix.skills.outline import Problem, Severity
from selffix.skills.python import nodes, ruff
from selffix.skills.python.source import lines_of, tree_of
from selffix.skills.python.unseen_names import UnseenNames
from selffix.skills.python.version import NEWEST, Version

UNDEFINED_NAME = "F821"
_UNDEFINED_EXPORT = "F822"
_LAZY_ANNOTATIONS = (3, 14)
# Each of these raises when its line is reached.
_RAISING = {
    *(UNDEFINED_NAME, "F823", "F633", "F901", "B016", "PLE1300", "PLE1307"),
    *("F501", "F502", "F503", "F505", "F506", "F507", "F508", "F509", "F521", "F524", "F525"),
}
# These fail later, when something uses what the line has set up.
_LATENT = {_UNDEFINED_EXPORT, "B030", "PLE0100", "PLE0101", "PLE1205", "PLE1206"}
_RULES = _RAISING | _LATENT

Place = tuple[int, int]
"""A line, and an offset in its bytes."""
_NAME_ERRORS = ("NameError", "UnboundLocalError")
# By the start of a linter's code, what Python says when it gets to such a line.
_RAISED_AS = {
    "F50": "format",
    "F52": "format|Replacement index",
    "PLE130": "format",
    "B016": "must derive from BaseException",
    "F901": "must derive from BaseException",
}


def lint(texts: Mapping[str, str], version: Version | None) -> dict[str, list[Problem]]:
    """Return each file's faults under that version of Python. One that does not parse has none."""
    reports = ruff.reports_on(texts, _RULES, min(version or NEWEST, NEWEST))
    lazy = version is not None and version >= _LAZY_ANNOTATIONS
    return {
        file: list(_problems(texts[file], [it for it in found if it["code"] in _RULES], lazy))
        for file, found in reports.items()
    }


def _problems(text: str, reports: list[Any], lazy: bool) -> Iterator[Problem]:
    if not reports or not (tree := tree_of(text)):
        return
    lines = lines_of(text)
    # One line can hold thousands of faults.
    offsets = cache(lambda row: [0, *accumulate(len(it.encode()) for it in lines[row - 1])])
    silenced = cache(lambda row, code: _silenced(lines[row - 1], code))
    starts = [(it["location"]["row"], it["location"]["column"] - 1) for it in reports]
    places = sorted((row, offsets(row)[column]) for row, column in starts)
    severities = _severities(tree, places, lazy)
    unseen = UnseenNames(tree)
    for report, (row, column) in zip(reports, starts, strict=True):
        severity = severities[row, offsets(row)[column]]
        if severity == "error" and report["code"] in _LATENT:
            severity = "fault"
        named = re.search(r"`(\w+)`", report["message"])
        name = named[1] if named else ""
        exists = report["code"] in (UNDEFINED_NAME, _UNDEFINED_EXPORT) and unseen.may_be(
            name, row, exported=report["code"] == _UNDEFINED_EXPORT
        )
        yield Problem(
            line=row,
            column=column,
            code=report["code"],
            message=report["message"],
            name=name or None,
            severity="warning" if exists or silenced(row, report["code"]) else severity,
        )


def _silenced(line: str, code: str) -> bool:
    """The author may know better: some hosts put names into a skill's globals."""
    return bool(re.search(rf"#\s*noqa(?!:)|#\s*noqa:.*\b{code}\b", line, re.IGNORECASE))


def _severities(tree: ast.Module, places: list[Place], lazy: bool) -> dict[Place, Severity]:
    """Whether the code at each of the sorted places runs on every import, later, or never."""
    found: list[Severity] = ["error"] * len(places)

    def mark(parts: Iterable[ast.stmt | ast.expr], severity: Severity) -> None:
        for first, last in (_covered(part, places) for part in parts):
            found[first:last] = [severity] * (last - first)

    all_nodes = list(ast.walk(tree))
    mark((part for node in all_nodes for part in _deferred_parts(node)), "fault")
    mark(_unevaluated(tree, all_nodes, lazy), "warning")
    return dict(zip(places, found, strict=True))


def _unevaluated(tree: ast.Module, all_nodes: list[ast.AST], lazy: bool) -> Iterator[ast.expr]:
    lazy = lazy or any(
        isinstance(node, ast.ImportFrom)
        and node.module == "__future__"
        and any(alias.name == "annotations" for alias in node.names)
        for node in tree.body
    )
    for node in all_nodes:
        if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            quotes = (part for part in ast.walk(annotation) if isinstance(part, ast.Constant))
            yield from [annotation] if lazy else quotes
        if nodes.is_type_alias(node):
            yield vars(node)["value"]
        for parameter in getattr(node, "type_params", ()):
            yield from (it for it in ast.iter_child_nodes(parameter) if isinstance(it, ast.expr))


def _deferred_parts(node: ast.AST) -> list[ast.stmt] | list[ast.expr]:
    if isinstance(node, nodes.Function | ast.ExceptHandler | ast.match_case):
        return node.body
    if isinstance(node, ast.If):
        return node.body + node.orelse
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    return [node.body] if isinstance(node, ast.Lambda) else []


def _covered(node: ast.stmt | ast.expr, places: list[Place]) -> tuple[int, int]:
    start = (nodes.first_line(node), 0) if isinstance(node, nodes.FunctionOrClass) else None
    end = (node.end_lineno or 0, node.end_col_offset or 0)
    return bisect_left(places, start or (node.lineno, node.col_offset)), bisect_left(places, end)


def raises(problem: Problem, incident: Incident) -> bool:
    """Whether the line with this problem would raise the incident's error."""
    if incident.error_type in _NAME_ERRORS:
        return f"'{problem.name}'" in incident.message
    said = (words for code, words in _RAISED_AS.items() if problem.code.startswith(code))
    return any(re.search(words, incident.message) for words in said)
