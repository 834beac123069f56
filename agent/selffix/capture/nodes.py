"""Read a skill's syntax tree, and build the calls of the hook that are added to it."""

from __future__ import annotations

import ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Union

    Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
SCOPES = (*FUNCTIONS, ast.ClassDef, ast.Lambda, *COMPREHENSIONS)
_SEES_LOCALS = {"locals", "vars", "dir", "eval", "exec", "_getframe", "currentframe"}


def functions_of(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    """Yield each function with its qualified name."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            if isinstance(child, FUNCTIONS):
                yield prefix + child.name, child
                yield from functions_of(child, f"{prefix}{child.name}.<locals>.")
            else:
                inner = f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix
                yield from functions_of(child, inner)


def own_nodes(statements: list[Any]) -> list[Any]:
    """Return these nodes, and those below them that run in their frame on every Python."""
    found = list(statements)
    for parent in found:
        for field in () if isinstance(parent, SCOPES) else parent._fields:
            value = getattr(parent, field, None) if field != "annotation" else None
            for child in value if type(value) is list else (value,):
                if isinstance(child, ast.AST) and child._fields:
                    found.append(child)
    return found


def blocks_of(nodes: list[Any]) -> list[list[Any]]:
    """Return the lists of statements that these nodes hold."""
    holders = (it for it in nodes if not isinstance(it, (ast.expr, *SCOPES)))
    blocks = (
        getattr(it, field, None) for it in holders for field in ("body", "orelse", "finalbody")
    )
    return [it for it in blocks if it]


def sees_locals(nodes: list[Any]) -> bool:
    """Whether the code might notice a variable that it does not name."""
    return any(callee_of(it) in _SEES_LOCALS for it in nodes if type(it) is ast.Call)


def callee_of(node: Any) -> str:
    """Return what a call calls, without its owner. Empty for any other node."""
    while isinstance(node, (ast.Await, ast.NamedExpr)):
        node = node.value
    callee = node.func if isinstance(node, ast.Call) else None
    return getattr(callee, "attr", None) or getattr(callee, "id", "")


def is_preamble(statement: ast.stmt, index: int) -> bool:
    """Whether it is a docstring or a `__future__` import, which must stay first."""
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    value = statement.value if isinstance(statement, ast.Expr) and not index else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def guarded(body: list[ast.stmt]) -> Any:
    """Return the statements within a handler that tells the hook of whatever leaves them."""
    place = body[0]
    # A bare `raise` adds no line to the traceback.
    handler = _handler(place, None, report("left", place), added(place, ast.Raise(None, None)))
    return added(place, ast.Try(body, [handler], [], []))


def report(event: str, place: ast.AST, *constants: Any) -> Any:
    """Return a statement that tells the hook of an event. It lets only a signal's error pass."""
    args = [at(place, ast.Constant(it)) for it in constants]
    call = added(place, ast.Expr(at(place, ast.Call(hook(event, place), args, []))))
    handler = _handler(place, hook("Error", place), added(place, ast.Pass()))
    telling = added(place, ast.Try([call], [handler], [], []))
    return if_hooked(place, [telling], [added(place, ast.Pass())])


def if_hooked(place: ast.AST, body: list[ast.stmt], otherwise: list[ast.stmt]) -> Any:
    """Code may be sent to a process that has no hook, or be run without any built-in."""
    probe = added(place, ast.Expr(name("__selffix__", place)))
    return added(place, ast.Try([probe], [_handler(place, None, *otherwise)], body, []))


def hook(member: str, place: ast.AST) -> Any:
    """Return the expression for a member of the hook."""
    return at(place, ast.Attribute(name("__selffix__", place), member, ast.Load()))


def name(id: str, place: ast.AST) -> Any:
    """Return the expression that reads a variable."""
    return at(place, ast.Name(id, ast.Load()))


def assignment(id: str, value: Any, place: ast.AST) -> Any:
    """Return the statement that sets a variable."""
    return added(place, ast.Assign([at(place, ast.Name(id, ast.Store()))], value))


def added(place: ast.AST, statement: Any) -> Any:
    """Return a statement that is marked as none of the skill's own."""
    statement.is_added = True
    return at(place, statement)


def at(place: Any, node: Any) -> Any:
    """Return a new node, with the position of an old one."""
    node.lineno, node.col_offset = place.lineno, place.col_offset
    node.end_lineno, node.end_col_offset = place.end_lineno, place.end_col_offset
    return node


def _handler(place: ast.AST, kind: Any, *body: ast.stmt) -> Any:
    return at(place, ast.ExceptHandler(kind, None, list(body)))
