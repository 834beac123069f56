"""Follow a key that a captured reply now has one level further down."""

import ast
import re
from collections.abc import Iterator

from selffix.core.captured_values import moves_of
from selffix.core.records.drafts import Case, Draft
from selffix.core.regexes import regex
from selffix.skills.format import mended
from selffix.skills.python import nodes
from selffix.skills.python.edits import Edit, apply, span
from selffix.skills.python.source import tree_of

_NO_ANSWER = regex(r"(?i)err|fail|fault|meta|debug|request|unit|old|prev|last|next")


def mend_moved_key(case: Case) -> Iterator[Draft]:
    """Yield a draft that reads a reply of either shape, if the key is in just one new place."""
    incident, text = case.incident, case.original
    tree, key = tree_of(text), incident.message.strip("'")
    moves = [it for it in moves_of(incident) if isinstance(it.inner, dict) and key in it.inner]
    if not (tree and incident.line):
        return
    if len({name for _, name, _ in moves}) != 1 or _NO_ANSWER.search(moves[0][1]):
        return
    outer, name, inner = moves[0]
    around = (it for it in ast.walk(tree) if isinstance(it, ast.FunctionDef | ast.AsyncFunctionDef))
    holders = [it for it in around if it.lineno <= incident.line <= nodes.last_line(it)]
    lookups = [it for function in holders[-1:] for it in _lookups(function)]
    failed = {ast.dump(it) for it, its in lookups if (its, it.lineno) == (key, incident.line)}
    edits = [
        _edit(text, reply, name)
        for reply, its in lookups
        if {ast.dump(reply)} == failed and its in inner and its not in outer
    ]
    if edits:
        words = f"The captured value has {key!r} within {name!r}. The fix reads it in either place."
        yield mended(case, apply(text, edits), words)


def _lookups(function: ast.AST) -> Iterator[tuple[ast.expr, str]]:
    """Each value that can be named twice without harm, with a key that is looked up in it."""
    for node in ast.walk(function):
        match node:
            case ast.Subscript(reply, ast.Constant(str(key)), ast.Load()) | ast.Call(
                ast.Attribute(reply, "get"), [ast.Constant(str(key)), *_]
            ) if not any(isinstance(it, ast.Call | ast.Await) for it in ast.walk(reply)):
                yield reply, key


def _edit(text: str, reply: ast.expr, name: str) -> Edit:
    start, end = span(text, reply)
    quote = next((it for it in text[end : end + 8] if it in "'\""), '"')
    spelt = f"{quote}{name}{quote}" if re.fullmatch(r"[\w -]+", name) else repr(name)
    return Edit(end, end, f".get({spelt}, {text[start:end]})")
