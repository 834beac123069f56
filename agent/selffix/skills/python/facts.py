"""The facts of a Python file."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from selffix.skills.outline import Fact
from selffix.skills.python import nodes
from selffix.skills.python.capabilities import NameResolver, capabilities
from selffix.skills.python.error_handling import error_handling_facts
from selffix.skills.python.fixers.renamed import OUTDATED
from selffix.skills.python.options import option_facts
from selffix.skills.python.recovery import recovered_tree
from selffix.skills.vocabulary import hosts_in

_MATCHERS = {"startswith", "endswith", "match", "fullmatch", "search"}
_OPERATORS = (ast.cmpop, ast.operator, ast.boolop)
_LEAVING = (ast.Return, ast.Raise, ast.Continue, ast.Break)


@lru_cache(maxsize=2)  # A file and its draft.
def facts(text: str) -> tuple[Fact, ...]:
    """Return the facts of a Python file, also if it does not parse."""
    return tuple(_facts(text))


def _facts(text: str) -> Iterator[Fact]:
    tree = recovered_tree(text)
    all_nodes = list(ast.walk(tree))
    names, at_top = NameResolver(all_nodes), set(tree.body)
    yield from capabilities(all_nodes, names)
    yield from _literals(all_nodes)
    yield from option_facts(all_nodes)
    for name, definition in nodes.definitions(tree):
        if isinstance(definition, nodes.Function):
            yield from _stub(name, definition)
    for node in all_nodes:
        yield from error_handling_facts(node, names)
        yield from _idle(node)
        if isinstance(node, ast.expr | ast.alias):
            word = node.name if isinstance(node, ast.alias) else nodes.last_name(node)
            if word in OUTDATED:
                yield Fact("outdated", node.lineno, word)
        yield from _setting(node, node in at_top)


def _literals(all_nodes: list[ast.AST]) -> Iterator[Fact]:
    prose = nodes.docstrings(all_nodes)
    constants = {
        it.targets[0].id: it.value
        for it in all_nodes
        if isinstance(it, ast.Assign) and isinstance(it.targets[0], ast.Name)
    }
    for node in all_nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in prose:
            yield Fact("literal", node.lineno, node.value)
            yield from hosts_in(node.value, node.lineno)
        for side in _matched(node):
            value = constants.get(side.id, side) if isinstance(side, ast.Name) else side
            for part in ast.walk(value) if _is_constant(value) else ():
                if isinstance(part, ast.Constant) and not isinstance(part.value, bytes):
                    yield Fact("compared", side.lineno, str(nodes.printable(part.value)))


def _matched(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(left=ast.Call(func=ast.Name(id="len"))):
            return []
        case ast.Compare(ops=[ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()]):
            return [node.left, *node.comparators]
        case ast.MatchValue():
            return [node.value]
        case ast.Call(func=ast.Attribute(attr=method)) if method in _MATCHERS:
            return node.args[:1]
    return []


def _is_constant(value: ast.AST) -> bool:
    makers = ("dict", "frozenset", "list", "set", "tuple")
    return not any(
        isinstance(node, ast.Await | ast.Yield)
        or (isinstance(node, ast.Name) and node.id not in makers)
        for node in ast.walk(value)
    )


def _stub(name: str, function: nodes.Function) -> Iterator[Fact]:
    steps = [it for it in function.body if not (nodes.is_docstring(it) or isinstance(it, ast.Pass))]
    match steps:
        case [] | [ast.Raise(), *_] | [ast.Expr(ast.Constant())] | [ast.Return(value=None), *_]:
            yield Fact("stub", function.lineno, name)
        case [ast.Return(value=ast.expr() as value), *_] if _is_constant(value):
            yield Fact("stub", function.lineno, name)
        case [ast.Return(value=ast.Name(id=given))]:
            if given in (argument.arg for argument in function.args.args):
                yield Fact("stub", function.lineno, name, mild=True)


def _idle(node: ast.AST) -> Iterator[Fact]:
    match node:
        case ast.Expr(value=ast.Constant(value=value)) if value is ...:
            yield Fact("unfinished", node.lineno, "...")
        case ast.Raise(exc=ast.Name(id=name) | ast.Call(func=ast.Name(id=name))):
            if name == "NotImplementedError":
                yield Fact("unfinished", node.lineno, name)
        case ast.If(test=test) | ast.IfExp(test=test) | ast.Assert(test=test):
            sides = test.values if isinstance(test, ast.BoolOp) else [test]
            if any(isinstance(it, ast.Constant) and it.value in (True, False) for it in sides):
                yield Fact("dead", node.lineno)
    if isinstance(body := getattr(node, "body", None), list):
        yield from (Fact("dead", it.lineno) for it in body[:-1] if isinstance(it, _LEAVING))


def _setting(node: ast.AST, at_top: bool) -> Iterator[Fact]:
    """Inside a function, strings are part of the shape: most are keys or messages."""
    if isinstance(node, ast.If | ast.While):
        code: ast.stmt | ast.expr = node.test
    elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return):
        code = node
    else:
        return
    shape = " ".join(_shape(part, at_top) for part in ast.walk(code))
    yield Fact("setting", code.lineno, shape, nodes.digest(code))


def _shape(node: ast.AST, at_top: bool) -> str:
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) and not at_top else "#"
    if isinstance(node, _OPERATORS):
        return "#"
    return str(getattr(node, "id", None) or getattr(node, "attr", type(node).__name__))
