"""Add to a skill's syntax tree what the capture of a failure needs. No line moves.

Every function gets a handler around its body, which costs nothing until something is raised.
"""

from __future__ import annotations

import ast
import zlib

from selffix.capture import nodes as tree
from selffix.capture.nodes import callee_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    from selffix.capture.nodes import Function

_GIVE_DATA = {"json", "loads", "read", "readline"}
_TAKE_DATA = {"int", "float", "loads", "Decimal", "fromisoformat", "strptime"}
_OF_TEXTS = {"split", "strip", "lower", "upper", "startswith"}
_NUMBA = {"jit", "njit", "jitclass", "vectorize", "guvectorize", "cfunc", "stencil"}
_SIMPLE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Return)
_ALARMS = {"exception", "error", "critical", "fatal"}
_TELLS = {*_ALARMS, "warning", "warn", "info", "log", "print", "write"}


def instrument(module: ast.Module, lines: list[bytes]) -> dict[int, tuple[str, int, int]]:
    """Change the tree. Returns each function's name, last line and checksum, by its first line."""
    functions = {}
    compiled = _given_to_numba(module) if any(b"numba" in it for it in lines) else set()
    for name, node in list(tree.functions_of(module)):
        first = min(it.lineno for it in (node, *node.decorator_list))
        last = node.end_lineno or node.lineno
        functions[first] = name, last, zlib.crc32(b"".join(lines[first - 1 : last]))
        if compiled.isdisjoint(name.split(".")):
            guard(node)
    _note_logging(tree.own_nodes(module.body))
    rest = (n for n, it in enumerate(module.body) if not tree.is_preamble(it, n))
    if body := module.body[(start := next(rest, len(module.body))) :]:
        module.body[start:] = [tree.guarded(body), tree.report("loaded", body[-1])]
    return functions


def _given_to_numba(module: ast.Module) -> set[Any]:
    """The names of the functions that it compiles from their bytecode. It refuses the additions."""
    names = set()
    for it in ast.walk(module):
        if isinstance(it, (*tree.FUNCTIONS, ast.ClassDef)) and _NUMBA & _words(*it.decorator_list):
            names.add(it.name)
        elif isinstance(it, ast.Call) and _NUMBA & _words(it.func):
            names |= _words(*it.args)
    return names


def guard(node: Function, hand_on: Callable[[Any, str], Any] | None = None) -> None:
    """Change one function. `hand_on` may wrap each result of a call that is kept, with its name."""
    start = int(tree.is_preamble(node.body[0], 0))
    if not (body := node.body[start:]):
        return
    nodes, given = tree.own_nodes(body), []
    _note_logging(nodes)
    if not tree.sees_locals(nodes):
        keeper = _Keeper(nodes, hand_on)
        for block in (body, *tree.blocks_of(nodes)):
            block[:] = [it for statement in block for it in keeper.keep_data(statement)]
        stored = {it.id for it in nodes if type(it) is ast.Name and type(it.ctx) is not ast.Load}
        parameters = (it.arg for it in ast.iter_child_nodes(node.args) if isinstance(it, ast.arg))
        given = [
            tree.assignment(f"given {it}", tree.name(it, body[0]), body[0])
            for it in parameters
            if it in stored
        ]
    node.body[start:] = [*given, tree.guarded(body)]


class _Keeper:
    """Holds on to the result of a call that no variable would, since a replay cannot ask again.

    What is not sure to be data may hold a file or a lock, and is let go as its statement ends.
    """

    def __init__(self, nodes: list[Any], hand_on: Callable[[Any, str], Any] | None) -> None:
        self._hand_on, self._brief = hand_on, list[str]()
        self._made_over = {
            it.targets[0].id
            for it in nodes
            if type(it) is ast.Assign and type(it.targets[0]) is ast.Name
            if type(it.value) is ast.Subscript
            if getattr(it.value.value, "id", "") == it.targets[0].id
        }

    def keep_data(self, statement: Any) -> list[Any]:
        if isinstance(statement, tree.SCOPES) or hasattr(statement, "is_added"):
            return [statement]
        self._brief, self._is_simple = [], isinstance(statement, _SIMPLE)
        heads = [it for it in ast.iter_child_nodes(statement) if isinstance(it, ast.expr)]
        for node in (statement, *tree.own_nodes(heads if self._is_simple else heads[-1:])):
            self._keep_within(node)
        if type(statement) is ast.Assign and callee_of(statement.value) in ("pop", "load"):
            is_data = getattr(statement.targets[0], "id", "") in self._made_over
            statement.value = self._kept(statement.value, True) if is_data else statement.value
        none = tree.at(statement, ast.Constant(None))
        return [statement, *(tree.assignment(it, none, statement) for it in self._brief)]

    def _keep_within(self, node: Any) -> None:
        kind = type(node)
        if kind is ast.Subscript and type(node.ctx) is ast.Load:
            node.value = self._kept(node.value, False)
        elif kind is ast.Attribute and node.attr in _OF_TEXTS:
            node.value = self._kept(node.value, True)
        elif kind is ast.Call and node.args and callee_of(node) in _TAKE_DATA:
            node.args[0] = self._kept(node.args[0], True)
        for field in ("value", "iter", "args"):
            child = getattr(node, field, None) if kind not in tree.SCOPES else None
            if type(child) is list and child:
                child[0] = self._of_data(child[0])
            elif isinstance(child, ast.expr) and kind not in (ast.NamedExpr, ast.Await, ast.Expr):
                setattr(node, field, self._of_data(child))

    def _of_data(self, node: Any) -> Any:
        if callee_of(node) in _GIVE_DATA:
            return self._kept(node, True)
        if not isinstance(node, tree.COMPREHENSIONS):
            return node
        loop = node.generators[0]
        inner = tree.own_nodes([loop.iter])
        if not any(callee_of(it) in _GIVE_DATA for it in inner):
            return node
        # No assignment may stand in a comprehension's first iterable, so that is worked out before.
        for it in inner:
            self._keep_within(it)
        name = f"given on line {node.lineno}"
        target = tree.at(node, ast.Name(name, ast.Store()))
        before = tree.at(node, ast.NamedExpr(target, self._of_data(loop.iter)))
        loop.iter = tree.name(name, node)
        both = tree.at(node, ast.Tuple([before, node], ast.Load()))
        return tree.at(node, ast.Subscript(both, tree.at(node, ast.Constant(1)), ast.Load()))

    def _kept(self, value: Any, is_data: bool) -> Any:
        call = value.value if isinstance(value, ast.Await) else value
        is_data = is_data or callee_of(value) in _GIVE_DATA
        if not (isinstance(call, ast.Call) and callee_of(value) and (is_data or self._is_simple)):
            return value
        name = f"{callee_of(value)}() at {value.lineno}:{value.end_col_offset}"
        self._brief += [] if is_data else [name]
        value = self._hand_on(value, name) if self._hand_on else value
        return tree.at(value, ast.NamedExpr(tree.at(value, ast.Name(name, ast.Store())), value))


def _note_logging(nodes: list[Any]) -> None:
    """Whatever a skill logs with, a handler's own text shows that it tells of the error."""
    for handler in (it for it in nodes if type(it) is ast.ExceptHandler):
        own = tree.own_nodes(handler.body)
        told = {handler.name, "format_exc", "exc_info"}
        made = [it for it in own if isinstance(it, (ast.Assign, ast.Return)) and it.value]
        for it in (it for it in made if type(it) is ast.Assign and told & _words(it.value)):
            told |= _words(it.targets[0])
        # A handler that works out another value has mended what it only mentions.
        mends = any(_words(it.value) and not told & _words(it.value) for it in made)
        for block in (handler.body, *tree.blocks_of(own)):
            for number, statement in enumerate(block):
                if (level := _level(statement, told)) == "error" or (level and not mends):
                    block.insert(number, tree.report("logged", statement, level != "error"))
                    break


def _level(statement: Any, told: set[Any]) -> str:
    if type(statement) is not ast.Expr or hasattr(statement, "is_added"):
        return ""
    call = statement.value.value if type(statement.value) is ast.Await else statement.value
    if type(call) is not ast.Call:
        return ""
    callee, words = callee_of(call), _words(*call.args, *call.keywords)
    if callee in ("print_exc", "print_exception"):
        return "error"
    owner = " ".join(_words(call.func)).lower()
    if callee in _ALARMS and ("log" in owner or told & words):
        return "error"
    levels = (getattr(it, "value", None) for it in ast.walk(statement) if type(it) is ast.Constant)
    is_quiet = "DEBUG" in words or "DEBUG" in levels or (callee == "write" and "std" not in owner)
    return "mild" if callee in _TELLS and told & words and not is_quiet else ""


def _words(*nodes: Any) -> set[Any]:
    every = (it for node in nodes for it in ast.walk(node))
    return {getattr(it, "id", None) or getattr(it, "attr", None) for it in every} - {None}
