"""The flow of values and control through a Python file."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from pydantic import JsonValue

from selffix.core.records.incidents import is_error_result
from selffix.core.regexes import regex
from selffix.skills.flow import FlowStep, Guard, fixed_parts
from selffix.skills.python import nodes
from selffix.skills.python.recovery import recovered_tree

_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")
_MUTATORS = {
    *("add", "append", "clear", "discard", "extend", "insert", "pop", "popitem"),
    *("remove", "reverse", "setdefault", "sort", "update"),
}
_COMPLAINTS = {"critical", "error", "exception", "warn", "warning"}
_NO_VALUES = {"self", "cls", *vars(builtins)}
_OUTCOME = regex(r"(?i)\b(?:ok|err|errors?|status(?:_code)?|success|failed|returncode)\b")
_ERROR_STATUSES = range(400, 600)
_FEW = 2


class _Context(NamedTuple):
    scope: str = ""
    prefix: str = ""
    """Of the names of the functions that are defined here."""
    locals: frozenset[str] = frozenset()
    guards: tuple[Guard, ...] = ()
    optional: bool = False
    repeats: bool = False

    def under(self, *guards: Guard, optional: bool = True) -> "_Context":
        return self._replace(guards=(*self.guards, *guards), optional=self.optional or optional)

    def spelt(self, name: str) -> str:
        return f"{self.scope}:{name}" if name in self.locals else name


_Body = tuple[list[ast.stmt], _Context]


@lru_cache(maxsize=8)
def steps(text: str) -> list[FlowStep]:
    """Return the steps of a Python file; none if it is nested too deeply."""
    try:
        return list(_block(recovered_tree(text).body, _Context()))
    except RecursionError:
        return []


def _block(body: list[ast.stmt], at: _Context) -> Iterator[FlowStep]:
    for node, following in zip_longest(body, body[1:]):
        if not nodes.is_docstring(node):
            how = _gives_up(node, following)
            yield from (replace(it, gives_up=how) if how else it for it in _statement(node, at))
            at = at.under(*_passed(node, at), optional=_may_end_well(node))


def _gives_up(node: ast.stmt, following: ast.stmt | None) -> Literal["returning", "logging"] | None:
    if not isinstance(node, ast.Return | ast.Expr):
        return None
    last = isinstance(node, ast.Return) or isinstance(following, ast.Return)
    if last and isinstance(call := node.value, ast.Call):
        levels = (str(_as_data(it.value)) for it in call.keywords if it.arg == "level")
        names = {nodes.last_name(call.func), *map(str.lower, levels)}
        return "logging" if names & _COMPLAINTS else None
    return "returning" if last and is_error_result(_as_data(node.value)) else None


def _as_data(node: ast.expr | None) -> JsonValue:
    """A value as far as it is spelt out. What is computed becomes some text."""
    match node:
        case ast.Constant(value=str() | bool() | None as value):
            return value
        case ast.Dict():
            return {
                str(_as_data(k)): _as_data(v) for k, v in zip(node.keys, node.values, strict=True)
            }
        case ast.JoinedStr(values=[first, *_]) | ast.BinOp(left=first):
            return _as_data(first)
    return "text"


def _statement(node: ast.stmt, at: _Context) -> Iterator[FlowStep]:
    if isinstance(node, nodes.Import):
        for alias in node.names:
            origin = f"{getattr(node, 'module', '')} {alias.name} {alias.asname}"
            reads, writes = {alias.name}, {at.spelt(nodes.bound_name(alias))}
            yield _step(node, at, digest=origin, kind="import", reads=reads, writes=writes)
    elif isinstance(node, nodes.Function):
        yield from _function(node, at)
    else:
        yield _head(node, at)
        for body, within in _bodies(node, at):
            yield from _block(body, within)


def _function(node: nodes.Function, at: _Context) -> Iterator[FlowStep]:
    given = node.args
    parameters = [it for it in ast.walk(given) if isinstance(it, ast.arg)]
    all_nodes = list(ast.walk(node))
    stored = {it.id for it in all_nodes if isinstance(it, ast.Name) and _is_stored(it)}
    shared = {name for it in all_nodes if isinstance(it, ast.Global) for name in it.names}
    scope = at.scope or at.prefix + node.name  # A nested function shares the outer one's names.
    own = at.locals | stored - shared | {it.arg for it in parameters}
    inside = _Context(scope, locals=own - {"self", "cls"}, optional=bool(at.scope))
    heading = f"{type(node).__name__} {node.name} {nodes.digest(*node.decorator_list)}"
    yield _step(node, at, digest=heading, kind="function", writes={at.spelt(node.name)})
    positional = [*given.posonlyargs, *given.args]
    defaults: dict[ast.arg, ast.expr | None]
    defaults = dict(zip(reversed(positional), reversed(given.defaults), strict=False))
    defaults |= zip(given.kwonlyargs, given.kw_defaults, strict=True)
    for it in parameters:
        default = list(filter(None, [defaults.get(it)]))
        digest, writes = f"{it.arg} {nodes.digest(*default)}", {inside.spelt(it.arg), node.name}
        reads = _reads(default, at)
        yield _step(node, inside, digest=digest, kind="parameter", reads=reads, writes=writes)
    yield from _block(node.body, inside)


def _bodies(node: ast.stmt, at: _Context) -> Iterator[_Body]:
    match node:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            yield node.body + node.orelse, at
        case ast.If():
            yield node.body, at.under(_guard(node.test, True, at))
            yield node.orelse, at.under(_guard(node.test, False, at))
        case ast.While():
            within = at.under(_guard(node.test, True, at))
            yield node.body + node.orelse, within._replace(repeats=True)
        case ast.For() | ast.AsyncFor():
            yield node.body + node.orelse, at.under()._replace(repeats=True)
        case ast.Try() | ast.TryStar():
            yield from _bodies_of_try(node, at)
        case ast.Match():
            for case in node.cases:
                guard = Guard(nodes.digest(case.pattern), _reads([node.subject], at), True)
                yield case.body, at.under(guard)
        case ast.ClassDef():
            yield node.body, at._replace(prefix=f"{at.prefix}{node.name}.")
        case ast.With() | ast.AsyncWith():
            yield node.body, at


def _bodies_of_try(node: ast.Try | ast.TryStar, at: _Context) -> Iterator[_Body]:
    caught = [_handler(node, it, None, at) for it in node.handlers]
    yield node.body, at.under(*caught, optional=False)
    for it in node.handlers:
        yield it.body, at.under(_handler(node, it, True, at))
    yield node.orelse, at.under()
    yield node.finalbody, at


def _passed(node: ast.stmt, at: _Context) -> Iterator[Guard]:
    """Yield the conditions that hold after a statement, because its other branch exits."""
    if isinstance(node, ast.If):
        for body, holds in ((node.body, False), (node.orelse, True)):
            if body and _leaves(body[-1]):
                yield _guard(node.test, holds, at)
    elif isinstance(node, ast.Try) and _leaves(node.body[-1]):
        yield from (_handler(node, it, True, at) for it in node.handlers)


def _leaves(node: ast.stmt) -> bool:
    jumps = isinstance(node, ast.Return | ast.Raise | ast.Continue | ast.Break)
    return jumps or (isinstance(node, ast.Expr) and _exit_status(node.value) is not None)


def _may_end_well(node: ast.AST) -> bool:
    if isinstance(node, nodes.FunctionOrClass):
        return False
    return any(isinstance(it, ast.Return) or _exit_status(it) == 0 for it in ast.walk(node))


def _exit_status(node: ast.AST) -> int | None:
    """None for what is no call that ends the program."""
    if not (isinstance(node, ast.Call) and nodes.last_name(node.func) in ("exit", "SystemExit")):
        return None
    match node.args:
        case [ast.Constant(value=status)] if status:
            return 1
        case [ast.JoinedStr()]:
            return 1
    return 0


def _guard(test: ast.expr, holds: bool, at: _Context) -> Guard:
    return Guard(nodes.digest(test), _reads([test], at), holds, _is_unusual(test, holds))


def _handler(
    node: ast.Try | ast.TryStar, handler: ast.ExceptHandler, holds: bool | None, at: _Context
) -> Guard:
    caught = nodes.digest(*filter(None, [handler.type]))
    return Guard(f"except {caught}", _reads(node.body, at), holds, unusual=bool(holds))


def _is_unusual(test: ast.expr, holds: bool) -> bool:
    match test:
        case ast.UnaryOp(op=ast.Not()):
            return _is_unusual(test.operand, not holds)
        case ast.BoolOp():
            either = isinstance(test.op, ast.Or) == holds
            return (all if either else any)(_is_unusual(it, holds) for it in test.values)
        case ast.Constant():
            return False
        case ast.Compare(ops=[operator], comparators=[other]):
            return _OUTCOME.search(ast.unparse(test)) is not None or _compares_unusually(
                operator, other, holds
            )
    return not holds or _OUTCOME.search(ast.unparse(test)) is not None


def _compares_unusually(operator: ast.cmpop, other: ast.expr, holds: bool) -> bool:
    match operator, other:
        case ast.Is() | ast.Eq(), _:
            return holds
        case ast.NotEq(), ast.Constant(value=int(length)) if length:
            return holds
        case (ast.In(), ast.Tuple() | ast.List() | ast.Set()) | (ast.NotIn(), _):
            return holds
        case ast.Lt() | ast.LtE(), ast.Constant(value=int(least) | float(least)):
            return holds and least <= _FEW
        case ast.Gt() | ast.GtE(), ast.Constant(value=int(least) | float(least)):
            return not holds and least <= _FEW
        case ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), _:
            return True  # A bound, as of an index.
    return not holds


def _head(node: ast.stmt, at: _Context) -> FlowStep:
    values = (value for name, value in ast.iter_fields(node) if name not in _BODIES)
    listed = (it for value in values for it in (value if isinstance(value, list) else [value]))
    parts = [it for it in listed if isinstance(it, ast.AST)]
    all_nodes = [it for part in parts for it in ast.walk(part)]
    writes = {name for it in all_nodes for name in _written(it, at)}
    if isinstance(node, ast.ClassDef):
        writes.add(node.name)
    elif isinstance(node, ast.Return) or any(isinstance(it, ast.Yield) for it in all_nodes):
        writes.add(at.scope.rpartition(".")[2])
    chooses = any(isinstance(it, ast.IfExp | ast.BoolOp | ast.Lambda) for it in all_nodes)
    return _step(
        node,
        at.under(optional=chooses),
        digest=f"{type(node).__name__} {nodes.digest(*parts)}",
        kind="raise" if isinstance(node, ast.Raise | ast.Assert) else "other",
        reads=_reads(parts, at),
        writes=writes,
        operands=_operands(all_nodes, at),
        texts=tuple(_texts(all_nodes)),
    )


def _step(
    node: ast.stmt,
    at: _Context,
    reads: Iterable[str] = (),
    writes: Iterable[str] = (),
    **known: Any,
) -> FlowStep:
    first, inner = nodes.first_line(node), next(nodes.inner_statements(node), None)
    last = max(nodes.first_line(inner) - 1, first) if inner else nodes.last_line(node)
    asserted = [_guard(node.test, False, at)] if isinstance(node, ast.Assert) else []
    return FlowStep(
        lines=range(first, last + 1),
        scope=at.scope,
        reads=frozenset(reads),
        writes=frozenset(writes),
        guards=(*at.guards, *asserted),
        optional=at.optional,
        repeats=at.repeats,
        **known,
    )


def _reads(roots: Iterable[ast.AST], at: _Context) -> frozenset[str]:
    found, waiting = set[str](), list(roots)
    while waiting:
        node = waiting.pop()
        name, rest = _named(node, at)
        if name and not _is_stored(node):
            found.add(name)
        waiting += rest
    return frozenset(found)


def _named(node: ast.AST, at: _Context) -> tuple[str | None, list[ast.AST]]:
    """The name that an expression stands for, and the parts that it reads beside that."""
    more: list[Any] = []
    match node:
        case ast.Name():
            return at.spelt(
                node.id
            ) if node.id in at.locals or node.id not in _NO_VALUES else None, []
        case ast.Attribute():
            return node.attr, [node.value]
        case ast.Subscript(value=holder, slice=ast.Constant(value=str(key))) | ast.Compare(
            ast.Constant(value=str(key)), [ast.In() | ast.NotIn()], [holder]
        ):
            pass
        case ast.Call(
            ast.Attribute(value=holder, attr="get" | "setdefault" | "pop"),
            [ast.Constant(value=str(key)), *more],
        ):
            pass
        case _:
            return None, list(ast.iter_child_nodes(node))
    name, rest = _named(holder, at)
    return name and f"{name}[{key}]", [*rest, *more]


def _written(node: ast.AST, at: _Context) -> Iterator[str]:
    target = node if _is_stored(node) else None
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        keyed = _named(node, at)[0] is not None
        target = (node if keyed else node.func.value) if node.func.attr in _MUTATORS else None
    while isinstance(target, ast.Subscript) and not _named(target, at)[0]:
        target = target.value
    if target and (name := _named(target, at)[0]):
        yield name


def _is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)


def _operands(all_nodes: list[ast.AST], at: _Context) -> dict[str, frozenset[str]]:
    found: dict[str, list[ast.AST]] = defaultdict(list)
    for node in all_nodes:
        match node:
            case ast.BinOp(op=ast.Div() | ast.FloorDiv() | ast.Mod()):
                found["ZeroDivisionError"].append(node.right)
            case ast.Subscript(slice=ast.Constant(value=str(key))):
                found[f"KeyError {key}"].append(node)
            case ast.Subscript():
                found["KeyError"].append(node)
                found["IndexError"].append(node)
            case ast.Attribute():
                found[f"AttributeError {node.attr}"].append(node)
            case ast.Name():
                found[f"NameError {node.id}"].append(node)
                found[f"UnboundLocalError {node.id}"].append(node)
    return {error: _reads(parts, at) for error, parts in found.items()}


def _texts(all_nodes: list[ast.AST]) -> Iterator[str]:
    keys = {key for it in all_nodes if isinstance(it, ast.Dict) for key in it.keys}
    keys |= {it.slice for it in all_nodes if isinstance(it, ast.Subscript)}
    for node in all_nodes:
        if isinstance(node, ast.Constant) and node not in keys:
            if isinstance(node.value, str):
                yield from fixed_parts(node.value)
            elif isinstance(node.value, int) and node.value in _ERROR_STATUSES:
                yield f"status: {node.value}"
