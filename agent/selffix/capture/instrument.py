"""Add to a skill's syntax tree the calls that report to the capture. No line moves.

Every function gets a handler around its body, which costs nothing until something is raised. Only
a function that is being watched reports its statements. Each addition is inert without the hook.
"""

from __future__ import annotations

import ast
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Union

    Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SCOPES = (*_FUNCTIONS, ast.ClassDef, ast.Lambda, ast.GeneratorExp)
_SCOPES_AND_LOOPS = (*_SCOPES, ast.ListComp, ast.SetComp, ast.DictComp)
_SEES_LOCALS = {"locals", "vars", "dir", "eval", "exec", "_getframe", "currentframe"}
_PARSERS = {"int", "float", "loads", "Decimal", "fromisoformat", "strptime"}
_GIVE_DATA = {"json", "loads", "load", "pop", "popleft", "read", "readline"}
_ON_DATA = {"get", "items", "keys", "values", "split", "strip", "lower", "upper", "startswith"}
_RESOURCES = ("open", "connect", "file", "lock", "cursor", "dataset", "store", "dict")
_ALARMS = {"exception", "error", "critical", "fatal", "print_exc", "print_exception"}
_TELLS = {"warning", "warn", "info", "log", "print"}


def instrument(tree: ast.Module, lines: list[bytes]) -> dict[int, tuple[str, int, int]]:
    """Change the tree. Returns each function's name, last line and checksum, by its first line."""
    functions = {}
    for name, node in list(functions_of(tree)):
        first, last = first_line(node), node.end_lineno or node.lineno
        functions[first] = name, last, zlib.crc32(b"".join(lines[first - 1 : last]))
        _guard(node)
    _note_logging(list(_own(tree)))
    start = next((n for n, it in enumerate(tree.body) if not _is_preamble(it, n)), len(tree.body))
    if body := tree.body[start:]:
        tree.body[start:] = [_guarded(body, body[0]), _report("loaded", body[-1])]
    return functions


def instrument_watched(node: Function) -> None:
    """Change one function so that it also reports each statement that it runs, and its result."""
    _guard(node)
    guarded = node.body[-1]
    if isinstance(guarded, ast.Try):
        for parent in [guarded, *_own(guarded)]:
            for field in ("body", "orelse", "finalbody"):
                block = getattr(parent, field, None)
                if isinstance(block, list) and not isinstance(parent, _SCOPES):
                    block[:] = [it for statement in block for it in _marked(statement)]
        guarded.body.append(_report("returns", guarded))
        guarded.finalbody = [_report("ends", guarded)]
        node.body.insert(-1, _report("begins", guarded))


def functions_of(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    """Yield each function with its qualified name."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            if isinstance(child, _FUNCTIONS):
                yield prefix + child.name, child
                yield from functions_of(child, f"{prefix}{child.name}.<locals>.")
            else:
                inner = f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix
                yield from functions_of(child, inner)


def first_line(node: Function) -> int:
    """Return the line that a function's code calls its first."""
    return min(it.lineno for it in (node, *node.decorator_list))


def _guard(node: Function) -> None:
    start = int(_is_preamble(node.body[0], 0))
    if not (body := node.body[start:]):
        return
    nodes = [it for statement in body for it in (statement, *_own(statement))]
    _note_logging(nodes)
    given = []
    if not any(_name(it) in _SEES_LOCALS for it in nodes if isinstance(it, ast.Call)):
        _keep_data(nodes)
        stored = {it.id for it in nodes if type(it) is ast.Name and type(it.ctx) is not ast.Load}
        parameters = (it.arg for it in ast.iter_child_nodes(node.args) if isinstance(it, ast.arg))
        given = [_copy_of(name, body[0]) for name in parameters if name in stored]
    node.body[start:] = [*given, _guarded(body, body[0])]


def _own(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes below this one that run in its frame on every version of Python."""
    waiting = [] if isinstance(node, _SCOPES_AND_LOOPS) else [node]
    while waiting:
        parent = waiting.pop()
        for field in parent._fields:
            value = getattr(parent, field, None) if field != "annotation" else None
            for child in value if type(value) is list else (value,):
                if isinstance(child, ast.AST) and child._fields:
                    yield child
                    if not isinstance(child, _SCOPES_AND_LOOPS):
                        waiting.append(child)


def _keep_data(nodes: list[Any]) -> None:
    """Hold on to a call's result that no variable would, where its use shows it to be data.

    Anything else may be a file or a lock, whose release must not be put off.
    """
    for node in nodes:
        kind = type(node)
        if kind is ast.Subscript or (kind is ast.Attribute and node.attr in _ON_DATA):
            is_data = kind is ast.Subscript or node.attr != "get" or _name(node.value) == "json"
            if is_data and type(node.ctx) is ast.Load:
                node.value = _kept(node.value)
        elif kind is ast.Call and node.args and _name(node) in _PARSERS:
            node.args[0] = _kept(node.args[0])
        elif kind is ast.For and _name(node.iter) == "json":
            node.iter = _kept(node.iter)
        elif kind is ast.Assign and _name(node.value) in _GIVE_DATA:
            node.value = _kept(node.value)


def _kept(value: Any) -> Any:
    if not isinstance(value.value if isinstance(value, ast.Await) else value, ast.Call):
        return value
    if any(it in _name(value).lower() for it in _RESOURCES):
        return value
    name = f"{_name(value)}() at {value.lineno}:{value.end_col_offset}"
    return _at(value, ast.NamedExpr(_at(value, ast.Name(name, ast.Store())), value))


def _copy_of(name: str, place: ast.AST) -> ast.stmt:
    target, value = ast.Name(f"given {name}", ast.Store()), ast.Name(name, ast.Load())
    return _at(place, ast.Assign([_at(place, target)], _at(place, value)))  # type: ignore[no-any-return]


def _note_logging(nodes: list[ast.AST]) -> None:
    """Whatever a skill logs with, a handler's own text shows that it tells of the error."""
    for handler in nodes:
        if isinstance(handler, ast.ExceptHandler):
            told = next((n for n, it in enumerate(handler.body) if _logs(it, handler.name)), None)
            if told is not None:
                handler.body.insert(told, _report("logged", handler.body[told]))


def _logs(statement: ast.stmt, error: str | None) -> bool:
    if not isinstance(statement, ast.Expr) or (name := _name(statement.value)) in _ALARMS:
        return isinstance(statement, ast.Expr)
    words = (getattr(it, "id", None) or _name(it) for it in ast.walk(statement))
    return name in _TELLS and any(it in (error or "format_exc", "format_exc") for it in words)


def _marked(statement: Any) -> list[ast.stmt]:
    """The statement after a report of its line, with a report of each value that it hands on."""
    if getattr(statement, "is_added", False) or isinstance(statement, (ast.Global, ast.Nonlocal)):
        return [statement]
    value, line = getattr(statement, "value", None), statement.lineno
    nodes = [] if isinstance(statement, _SCOPES) or value is None else list(ast.walk(value))
    defaults = tuple(it for node in nodes for it in _defaults(node))
    call = value.value if isinstance(value, ast.Await) else value
    if isinstance(statement, ast.Expr) and isinstance(call, ast.Call):
        call.args = [_seen(it, line, defaults) for it in call.args]
        for keyword in call.keywords:
            keyword.value = _seen(keyword.value, line, defaults)
    elif isinstance(statement, ast.Return):
        result = _seen(value, line, defaults) if value else _at(statement, ast.Constant(None))
        statement.value = _hook("returns", statement, result)
    elif value and isinstance(statement, (ast.Assign, ast.AnnAssign, ast.AugAssign)):
        statement.value = _seen(value, line, defaults)
    return [_report("at", statement, line), statement]


def _defaults(node: ast.AST) -> list[Any]:
    """The constants that an expression falls back on, as in `a.get(b, 0)` and `a or "unknown"`."""
    spare: list[Any] = []
    if isinstance(node, ast.Call) and _name(node) in ("get", "getattr", "pop", "next"):
        spare = node.args[1:][-1:]
    elif isinstance(node, ast.BoolOp):
        spare = node.values[-1:]
    elif isinstance(node, ast.IfExp):
        spare = [node.body, node.orelse]
    signed = (isinstance(it, ast.UnaryOp) and isinstance(it.operand, ast.Constant) for it in spare)
    plain = (it for it, sign in zip(spare, signed) if sign or isinstance(it, ast.Constant))
    return [ast.literal_eval(it) for it in plain if not isinstance(getattr(it, "op", 0), ast.Not)]


def _seen(value: Any, line: int, defaults: tuple[Any, ...]) -> Any:
    """The parts of a text or a collection are reported too, as a gap in one may not show."""
    if isinstance(value, (ast.Constant, ast.Starred)):
        return value
    if isinstance(value, ast.JoinedStr):
        for part in (it for it in value.values if isinstance(it, ast.FormattedValue)):
            part.value = _seen(part.value, line, defaults)
        return value
    if isinstance(value, ast.Dict) and value.values:
        value.values = [_seen(it, line, defaults) for it in value.values]
        return value
    constants: list[Any] = [line, defaults]
    return _hook("saw", value, value, *(_at(value, ast.Constant(it)) for it in constants))


def _guarded(body: list[ast.stmt], place: ast.AST) -> ast.stmt:
    # A bare `raise` adds no line to the traceback.
    handler = _handler(place, _report("left", place), _added(place, ast.Raise(None, None)))
    return _added(place, ast.Try(body, [handler], [], []))


def _report(event: str, place: ast.AST, *constants: int) -> ast.stmt:
    """It lets pass only what a signal raises."""
    call = _hook(event, place, *(_at(place, ast.Constant(it)) for it in constants))
    handler = _handler(place, _added(place, ast.Pass()))
    return _added(place, ast.Try([_added(place, ast.Expr(call))], [handler], [], []))


def _handler(place: ast.AST, *body: ast.stmt) -> ast.ExceptHandler:
    kind = _at(place, ast.Name("Exception", ast.Load()))
    return _at(place, ast.ExceptHandler(kind, None, list(body)))  # type: ignore[no-any-return]


def _hook(event: str, place: ast.AST, *args: ast.expr) -> Any:
    hook = ast.Attribute(_at(place, ast.Name("__selffix__", ast.Load())), event, ast.Load())
    return _at(place, ast.Call(_at(place, hook), list(args), []))


def _added(place: ast.AST, statement: Any) -> ast.stmt:
    statement.is_added = True
    return _at(place, statement)  # type: ignore[no-any-return]


def _at(place: Any, node: Any) -> Any:
    node.lineno, node.col_offset = place.lineno, place.col_offset
    node.end_lineno, node.end_col_offset = place.end_lineno, place.end_col_offset
    return node


def _name(node: Any) -> str:
    """What a call calls, without its owner. Empty for any other node."""
    call = node.value if isinstance(node, (ast.Await, ast.NamedExpr)) else node
    if isinstance(call, ast.Await):
        call = call.value
    callee = call.func if isinstance(call, ast.Call) else None
    return getattr(callee, "attr", None) or getattr(callee, "id", "")


def _is_preamble(statement: ast.stmt, index: int) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    value = statement.value if isinstance(statement, ast.Expr) and not index else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)
