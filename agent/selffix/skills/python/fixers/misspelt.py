"""Respell an attribute, a module or a keyword argument, going by what its owner does have."""

import ast
import sys
from collections import Counter, deque
from datetime import datetime, timedelta
from pathlib import Path

from selffix.core.records.drafts import Case
from selffix.skills.python import nodes
from selffix.skills.python.edits import Edit, apply, span
from selffix.skills.python.fixers import references
from selffix.skills.python.fixers.renamed import Fix, with_module
from selffix.skills.python.fixers.spelling import misspelling, sole_spelling
from selffix.skills.python.fixers.stdlib import members
from selffix.skills.python.recovery import recovered_tree

_COMMON = (str, bytes, int, float, list, dict, set, Counter, deque, datetime, timedelta, Path)
_OF_SOME_TYPE = {name for kind in _COMMON for name in dir(kind)}
# An error names these types without their module.
_HOMES = {
    "ArgumentParser": "argparse",
    "Counter": "collections",
    "Fraction": "fractions",
    "Logger": "logging",
    "PosixPath": "pathlib",
    "Queue": "queue",
    "Random": "random",
    "Thread": "threading",
}
_REAL_NAMES = {"os.path": "posixpath"}


def member(case: Case, tree: ast.Module, owner: str, name: str) -> Fix:
    """Respell a name that the module `owner` lacks."""
    stem = owner.rpartition(".")[2]
    siblings = [
        recovered_tree(text)
        for file, text in case.files.items()
        if f"/{file}".endswith((f"/{stem}.py", f"/{stem}/__init__.py"))
    ]
    known = {found for sibling in siblings for found, _ in nodes.definitions(sibling)}
    if len(siblings) > 1 or not (new := sole_spelling(name, known or members(owner))):
        return None

    def is_owner(module: str | None) -> bool:
        return f".{owner}".endswith(f".{_REAL_NAMES.get(module or '', module)}")

    text = case.original
    edits = [
        references.new_attribute(text, node, new)
        for node in references.attributes(tree, name)
        if is_owner(references.dotted(tree, node.value))
    ]
    for statement, alias in references.imported(tree, name):
        if is_owner(statement.module):
            edits += references.new_alias(text, tree, alias, new)
    return apply(text, edits), misspelling(name, new)


def attribute(case: Case, tree: ast.Module, owner: str, name: str) -> Fix:
    """Respell an attribute, unless anything has one of this name: then the value is wrong."""
    trees = _trees(case)
    classes = [n for one in trees for n in ast.walk(one) if isinstance(n, ast.ClassDef)]
    anywhere = _OF_SOME_TYPE.union(*map(_stored, trees), *map(_own, classes))
    if owner == "NoneType" or name in anywhere:
        return None
    standard = owner if "." in owner else f"{_HOMES.get(owner, 'builtins')}.{owner}"
    new = sole_spelling(name, _inherited(owner, classes) or members(standard))
    if not new:
        return None
    found = references.failing_attributes(case, tree, name)
    edits = (references.new_attribute(case.original, node, new) for node in found)
    return apply(case.original, edits), misspelling(name, new)


def module(case: Case, tree: ast.Module, _owner: str, name: str) -> Fix:
    """Respell a module, if the other has all that the file asks: this may be one not installed."""
    new = sole_spelling(name, {found for found in sys.stdlib_module_names if found[0] != "_"})
    text = new and with_module(case.original, tree, name, new)
    return (text, misspelling(name, new)) if text and new else None


def keyword(case: Case, tree: ast.Module, owner: str, name: str) -> Fix:
    """Respell a keyword argument that the function `owner` does not take."""
    found = [n for one in _trees(case) for known, n in nodes.definitions(one) if known == owner]
    if len(found) != 1 or not isinstance(function := found[0], nodes.Function):
        return None
    places = [place.arg for place in (*function.args.posonlyargs, *function.args.args)]
    new = sole_spelling(name, [p.arg for p in (*function.args.args, *function.args.kwonlyargs)])
    if not new:
        return None
    called = owner.removesuffix(".__init__").rpartition(".")[2]
    edits = []
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] == called:
            by_position = places[: len(call.args) + (places[:1] in (["self"], ["cls"]))]
            starts = [span(case.original, word)[0] for word in call.keywords if word.arg == name]
            if starts and new in by_position:
                return None
            edits += [Edit(start, start + len(name), new) for start in starts]
    return apply(case.original, edits), misspelling(name, new)


def _trees(case: Case) -> list[ast.Module]:
    return [recovered_tree(text) for file, text in case.files.items() if file.endswith(".py")]


def _inherited(name: str, classes: list[ast.ClassDef]) -> set[str]:
    """The attributes of one of the folder's own classes."""
    found = [node for node in classes if node.name == name]
    if len(found) != 1:
        return set()
    others = [node for node in classes if node is not found[0]]
    bases = (ast.unparse(base).rpartition(".")[2] for base in found[0].bases)
    return _own(found[0]).union(*(_inherited(base, others) for base in bases))


def _own(node: ast.ClassDef) -> set[str]:
    return {name for name, _ in nodes.definitions(node)} | _stored(node, "self")


def _stored(tree: ast.AST, owner: str | None = None) -> set[str]:
    """Attributes that are assigned. `+=` does not count, as it needs one that is there."""
    updated = {node.target for node in ast.walk(tree) if isinstance(node, ast.AugAssign)}
    return {
        node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and node not in updated
        and owner in (None, ast.unparse(node.value))
    }
