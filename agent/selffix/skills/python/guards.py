"""Read the conditions under which a Python draft does without the work that failed.

A run on the failing input alone cannot tell `if user is None: return` from a guard that turns every
input away. The text can, if each new condition asks only whether a value is missing.
"""

import ast
from collections.abc import Collection, Iterator
from itertools import starmap

from selffix.skills.python import nodes
from selffix.skills.python.source import tree_of

_Way = tuple[ast.expr, bool]
"""A condition, and the value for which it leads round the work."""

_LEAVING = (ast.Return, ast.Continue, ast.Break, ast.Raise)
_UNREADABLE = (ast.While, ast.Match, ast.ExceptHandler, ast.Lambda, ast.With, ast.Assert)
_FEW = 3


def asked_about(old: str, new: str, added: Collection[int], work: Collection[int]) -> set[str]:
    """Return the names and keys in the conditions of the `added` lines.

    Returns none if anything but a missing value leads round the old lines, or those of the `work`.
    """
    before, after = tree_of(old), tree_of(new)
    if not (before and after):
        return set()
    known = {nodes.digest(atom) for it in ast.walk(before) for atom in _atoms(_test(it))}
    fresh = [it for it in ast.walk(after) if getattr(it, "lineno", 0) in added]
    tests = {part for it in fresh if (test := _test(it)) for part in ast.walk(test)}
    ways: list[_Way] = []
    guarded = set[ast.AST]()
    for node in (it for it in fresh if it not in tests):
        ways += (found := list(_ways(node, known, added, work)))
        if found and isinstance(node, ast.If):
            branch = node.body if found[0][1] else node.orelse
            guarded.update(part for it in branch for part in ast.walk(it))
    asked = {word for test, _ in ways for word in _words_in(test)}
    unguarded = (it for it in fresh if it not in guarded and getattr(it, "lineno", 0) not in work)
    wide = any(isinstance(it, _UNREADABLE) for it in fresh) or not all(starmap(_is_missing, ways))
    return set() if wide or any(_hits_every_input(it, asked) for it in unguarded) else asked


def _hits_every_input(node: ast.AST, asked: set[str]) -> bool:
    """Whether it leaves, or settles the answer to a guard's question."""
    if isinstance(node, ast.Assign) and not _size(node.value):
        return any(asked & _words_in(it) for it in node.targets)
    return isinstance(node, _LEAVING)


def _ways(
    node: ast.AST, known: set[str], added: Collection[int], work: Collection[int]
) -> Iterator[_Way]:
    match node:
        case ast.If(test=ast.BoolOp(op=op, values=[*firsts, last])) if nodes.digest(last) in known:
            new = (it for it in firsts if nodes.digest(it) not in known)
            yield from ((it, isinstance(op, ast.Or)) for it in new)
        case ast.If(test=test, body=body):
            yield test, all(it.lineno in added and it.lineno not in work for it in body)
        case ast.IfExp(test=test, body=body, orelse=other):
            yield test, _size(body) < _size(other)
        case ast.BoolOp(op=op, values=[*firsts, last]):
            yield from ((it, False) for it in firsts)
            if isinstance(op, ast.And) and not _size(last):
                yield last, True
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            yield from ((test, False) for it in node.generators for test in it.ifs)


def _is_missing(test: ast.expr, truth: bool) -> bool:
    """Whether the test has this value only for what is None, empty, absent or a named state."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            return _is_missing(inner, not truth)
        case ast.BoolOp(op=op, values=values):
            each = (_is_missing(it, truth) for it in values)
            return any(each) if isinstance(op, ast.And) == truth else all(each)
        case ast.Compare(ast.Call(ast.Name(id="len")), [op], [ast.Constant(value=int(bound))]):
            shorter = isinstance(op, ast.Lt | ast.LtE) or (isinstance(op, ast.Eq) and not bound)
            longer = isinstance(op, ast.Gt | ast.GtE)
            return bound <= _FEW and (shorter if truth else longer)
        case ast.Compare(left, [ast.Is() | ast.Eq() | ast.In() as op], [right]):
            return _compares(left, op, right, truth)
        case ast.Compare(left, [ast.IsNot() | ast.NotEq() | ast.NotIn() as op], [right]):
            return _compares(left, op, right, not truth)
    return _is_value(test) and not truth


def _compares(left: ast.expr, op: ast.cmpop, right: ast.expr, equal: bool) -> bool:
    within = isinstance(op, ast.In | ast.NotIn)
    if within and _is_value(right):
        return not equal
    choices = getattr(right, "elts", [right]) if within else [right]
    return equal and _is_value(left) and all(map(_is_blank, choices))


def _is_blank(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and (not node.value or isinstance(node.value, str))


def _is_value(node: ast.expr) -> bool:
    """A variable, or what is looked up in one."""
    match node:
        case ast.Call(ast.Attribute(value=inner, attr="get" | "strip")):
            return _is_value(inner)
        case ast.Attribute(value=inner) | ast.Subscript(value=inner) | ast.NamedExpr(value=inner):
            return _is_value(inner)
    return isinstance(node, ast.Name)


def _test(node: ast.AST) -> ast.expr | None:
    return node.test if isinstance(node, ast.If | ast.IfExp) else None


def _atoms(test: ast.expr | None) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) else list(filter(None, [test]))


def _size(node: ast.expr) -> int:
    return sum(isinstance(it, ast.Name | ast.Attribute | ast.Subscript) for it in ast.walk(node))


def _words_in(node: ast.AST) -> set[str]:
    return {word for it in ast.walk(node) for word in _words(it)}


def _words(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Name(id=word) | ast.Attribute(attr=word):
            yield from {word} - {"self", "len", "get", "strip"}
        case (
            ast.Subscript(slice=ast.Constant(value=str(key)))
            | ast.Call(args=[ast.Constant(value=str(key)), *_])
            | ast.Compare(left=ast.Constant(value=str(key)))
        ):
            yield key
