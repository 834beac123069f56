"""The facts of a Python file's error handling: what it catches, refuses, checks and logs."""

import ast
from collections.abc import Iterator

from selffix.core.regexes import regex
from selffix.skills.outline import Fact
from selffix.skills.python import nodes
from selffix.skills.python.capabilities import NameResolver
from selffix.skills.python.nodes import last_name
from selffix.skills.vocabulary import REFUSING, names_a_check

_EVERYTHING = {"Exception", "BaseException"}
_MANY_TYPES = 4
_ALARMS = {"warn", "warning", "error", "exception", "critical", "fatal", "print_exc"}
_LEVELS = {*_ALARMS, "debug", "info", "log"}
_MUFFLERS = regex(
    r"logging\.disable|warnings\.(?:simplefilter|filterwarnings)|contextlib\.redirect_stderr"
    r"|sys\.excepthook|(?i:.*log\w*)\.(?:setLevel|addFilter|removeHandler|disabled|propagate)"
)


def error_handling_facts(node: ast.AST, names: NameResolver) -> Iterator[Fact]:
    """Yield the facts of one node, not of those within it."""
    match node:
        case ast.Try() | ast.TryStar():
            yield from _handlers(node, names)
        case ast.With(items=items) | ast.AsyncWith(items=items):
            for call in (item.context_expr for item in items):
                if isinstance(call, ast.Call) and names.of(call.func).endswith("suppress"):
                    yield from _caught(_types(call.args, names), node.lineno, node.body, True)
        case ast.If(test=test) | ast.IfExp(test=test) | ast.Assert(test=test):
            yield from _guard(node, test)
        case ast.comprehension(ifs=tests):
            yield from (fact for test in tests for fact in _checks(test))
        case ast.Call():
            yield from _call(node)
        case ast.Attribute(value=owner) if _MUFFLERS.fullmatch(
            dotted := names.of(node) or f"{last_name(getattr(owner, 'func', owner))}.{node.attr}"
        ):
            yield Fact("silence", node.lineno, dotted)
    if isinstance(node, ast.stmt) and _refuses(node):
        yield Fact("refusal", node.lineno, nodes.digest(node), mild=isinstance(node, ast.Return))


def _handlers(node: ast.Try | ast.TryStar, names: NameResolver) -> Iterator[Fact]:
    for handler in node.handlers:
        if not _fails(handler.body[-1]):
            given = getattr(handler.type, "elts", [handler.type] if handler.type else [])
            types = _types(given, names) or ["BaseException"]
            mute = len(types) >= _MANY_TYPES or not _answers(handler, len(node.body) > 1)
            for fact in _caught(types, handler.lineno, node.body, mute):
                yield fact._replace(mild=_tells(handler))
    for last in node.finalbody:
        if isinstance(last, ast.Return | ast.Continue | ast.Break):
            yield Fact("catch-all", last.lineno, detail="leaving from `finally`")


def _types(given: list[ast.expr], names: NameResolver) -> list[str]:
    return [names.of(node).rpartition(".")[2] or last_name(node) for node in given]


def _caught(types: list[str], line: int, body: list[ast.stmt], mute: bool) -> Iterator[Fact]:
    if not body:
        return
    span = Fact("silence", line, first_line=body[0].lineno, last_line=nodes.last_line(body[-1]))
    if blanket := _EVERYTHING.intersection(types):
        yield span._replace(kind="catch-all", detail=f"catching `{min(blanket)}`")
    elif mute:
        yield from (span._replace(name=name) for name in types)


def _answers(handler: ast.ExceptHandler, wide: bool) -> bool:
    """An empty value may stand in for one step's result, but not for that of many."""
    for step in handler.body:
        value = getattr(step, "value", None)
        if isinstance(step, ast.Pass | ast.Continue | ast.Break) or nodes.is_docstring(step):
            continue
        if isinstance(step, ast.Expr):
            if isinstance(value, ast.Await) or (isinstance(value, ast.Call) and not _level(value)):
                return True
        elif not isinstance(step, ast.Return | ast.Assign) or not _is_nothing(value, wide):
            return True
    return False


def _is_nothing(value: ast.AST | None, wide: bool) -> bool:
    match value:
        case None | ast.Constant(value=None):
            return True
        case ast.Constant(value="" | 0) | ast.List(elts=[]) | ast.Dict(keys=[]):
            return wide
    return False


def _tells(handler: ast.ExceptHandler) -> bool:
    return any(
        isinstance(node, ast.Raise) or (isinstance(node, ast.Call) and _level(node))
        for node in ast.walk(handler)
    )


def _fails(step: ast.stmt) -> bool:
    match step:
        case ast.Expr(value=ast.Call(func=callee, args=[status])):
            return last_name(callee) in ("exit", "abort") and getattr(status, "value", 1) != 0
    return isinstance(step, ast.Raise)


def _refuses(step: ast.stmt) -> bool:
    if isinstance(step, ast.Return):
        texts = (node.value for node in ast.walk(step) if isinstance(node, ast.Constant))
        return any(isinstance(text, str) and REFUSING.search(text) for text in texts)
    if isinstance(step, ast.Raise):
        return last_name(getattr(step.exc, "func", step.exc)) != "NotImplementedError"
    return isinstance(step, ast.Assert) or _fails(step)


def _guard(node: ast.AST, test: ast.expr) -> Iterator[Fact]:
    checks = list(_checks(test))
    yield from checks
    steps = [*node.body, *node.orelse] if isinstance(node, ast.If) else []
    if isinstance(node, ast.Assert) or any(map(_refuses, steps)):
        yield from (Fact("bound", test.lineno, bound) for bound in _bounds(test))
    elif checks and steps and isinstance(last := steps[-1], ast.Return | ast.Continue):
        yield Fact("refusal", last.lineno, nodes.digest(last), mild=True)


def _checks(test: ast.expr) -> Iterator[Fact]:
    """A call is counted where it is met, in a test or not."""
    callees = {node.func for node in ast.walk(test) if isinstance(node, ast.Call)}
    for node in ast.walk(test):
        name = str(node.value) if isinstance(node, ast.Constant) else last_name(node)
        if node not in callees and names_a_check(name):
            yield Fact("check", test.lineno, name)


def _bounds(test: ast.expr) -> Iterator[str]:
    """Each is named by the first whole number above it, so that `<= 0` is the same as `< 1`."""
    for node in ast.walk(test):
        if not isinstance(node, ast.Compare):
            continue
        sides = [node.left, *node.comparators]
        for left, operator, right in zip(sides, node.ops, sides[1:], strict=False):
            if isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
                up = isinstance(operator, ast.LtE | ast.Gt)
                yield from _bound(right, up)
                yield from _bound(left, not up)


def _bound(side: ast.expr, up: bool) -> Iterator[str]:
    if isinstance(side, ast.Name) and side.id.isupper():
        yield f"{side.id}+{up:d}"
    elif isinstance(side, ast.Constant) and isinstance(side.value, int | float):
        yield f"{side.value + up}".removesuffix(".0")


def _call(call: ast.Call) -> Iterator[Fact]:
    level, name = _level(call), last_name(call.func)
    if level and level != "print":
        yield Fact("log", call.lineno, nodes.digest(*call.args))
    if level in _ALARMS:
        yield Fact("alarm", call.lineno, nodes.digest(*call.args))
    if name == "raise_for_status" or (names_a_check(name) and not name.endswith("Error")):
        yield Fact("check", call.lineno, name)


def _level(call: ast.Call) -> str:
    """The level at which a call logs, if it does."""
    name = last_name(call.func)
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    if name == "print":
        return "error" if last_name(given.get("file")) == "stderr" else name
    if name == "log" and last_name(getattr(call.func, "value", None)) in ("math", "np", "numpy"):
        return ""
    if name == "log" and isinstance(level := given.get("level"), ast.Constant):
        return str(level.value).lower()
    return name if name in _LEVELS else ""
