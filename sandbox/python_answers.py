"""Find the expressions of a function whose values a capture holds."""

from __future__ import annotations

import ast
import re
from typing import Any, NamedTuple

TAKES = re.compile(r"[\w.]+\.(?:pop|popleft|read|readline|get_nowait)\(.*\)|next\([\w.]+\)")
"""An expression that had taken its value out of an argument before that was captured."""
_KEPT = re.compile(r"(\w*)\(\) at (\d+):(\d+)")


class Raises(NamedTuple):
    """The answer of a call that raised."""

    error: BaseException


Answers = dict[tuple[str, str], tuple[str, Any]]
"""By function and expression, the name and value of what the expression gave."""


def answers_in(function: Any, line: int | None, values: dict[str, Any]) -> Answers:
    """Find which expressions of the original gave these variables, before it failed on `line`."""
    found: Answers = {}
    nodes: list[Any] = list(ast.walk(function))
    for node in nodes:
        if isinstance(node, ast.For) and line and node.lineno < line <= (node.end_lineno or 0):
            # If what it ran over is missing, the turn that failed is still known.
            names = [getattr(it, "id", "") for it in getattr(node.target, "elts", [node.target])]
            if all(it in values for it in names):
                turn = tuple(values[it] for it in names)
                item = turn if hasattr(node.target, "elts") else turn[0]
                found[function.name, ast.unparse(node.iter)] = "", [item]
    for target, value in _last_bindings(nodes, line):
        if target in values and any(map(_asks, ast.walk(value))):
            found[function.name, ast.unparse(value)] = target, values[target]
    for name, held in values.items():
        if kept := _KEPT.fullmatch(name):
            calls = [it for it in nodes if callee_of(it) == kept[1] and it.lineno == int(kept[2])]
            if calls:
                call = min(calls, key=lambda it: abs(it.end_col_offset - int(kept[3])))
                key = function.name, ast.unparse(call)
                variable, its = found.get(key, (name, held))
                found[key] = variable if its is held or _same_text(its, held) else name, held
    return found


def raising_in(function: Any, line: int, callee: str, error: BaseException) -> Answers:
    """Find the call on this line from which the error came."""
    calls = [it for it in ast.walk(function) if isinstance(it, ast.Call)]
    calls = [it for it in calls if it.lineno <= line <= (it.end_lineno or 0)]
    calls = [it for it in calls if callee_of(it) == callee] or calls
    return {(function.name, f"raise {ast.unparse(it)}"): ("", Raises(error)) for it in calls[:1]}


def _same_text(one: object, other: object) -> bool:
    return type(one) in (str, int, float) and type(other) is type(one) and one == other


def _last_bindings(nodes: list[Any], line: int | None) -> list[tuple[str, Any]]:
    """Those before the line, less each whose value a later one makes into something else."""
    named = [(target, value) for target, value in map(_binding, nodes) if target and value]
    done = [it for it in named if line is None or it[1].end_lineno < line]
    remade = [
        (target, value.lineno)
        for target, value in done
        if any(getattr(it, "id", None) == target for it in ast.walk(value))
    ]
    return [it for it in done if not any(it[0] == name and it[1].lineno < n for name, n in remade)]


def _binding(node: Any) -> tuple[str, Any]:
    targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
    value = getattr(node, "value", None) if not isinstance(node, ast.AugAssign) else None
    if isinstance(node, ast.withitem):
        targets, value = [node.optional_vars], node.context_expr
    return getattr(targets[0], "id", ""), value


def _asks(node: ast.AST) -> bool:
    return isinstance(node, (ast.Call, ast.Await, ast.Yield))


def callee_of(node: Any) -> str | None:
    """Return what a call calls, without its owner. None for any other node."""
    call = node.value if isinstance(node, ast.Await) else node
    if not isinstance(call, ast.Call):
        return None
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")
