"""Make the copy of one function that reports each statement that it runs, and its result."""

from __future__ import annotations

import ast
import builtins
from types import CodeType

from selffix.capture import nodes as tree
from selffix.capture.instrument import guard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from selffix.capture.frames import Source

FUTURE_FLAGS = 0x1FE0000
_HAND_ON = "given to the hook"
_compile: Any = builtins.compile


def watching(source: Source, code: CodeType) -> CodeType | None:
    """Compile the function again, on its own lines. None if that might not give the same."""
    first = code.co_firstlineno
    name, last, _ = source.functions[first]
    text = b"".join(source.lines[first - 1 : last])
    if text[:1].isspace():
        text, first = b"if 1:\n" + text, first - 1
    flags = code.co_flags & FUTURE_FLAGS
    text = b"\n" * (first - 1) + text
    module: Any = _compile(text, source.path, "exec", flags | ast.PyCF_ONLY_AST, True)
    *inner, (_, node) = reversed(list(tree.functions_of(module)))
    if "__selffix__" not in code.co_names or tree.sees_locals(tree.own_nodes(node.body)):
        return None
    for _, it in inner:
        guard(it)
    _watch(node)
    module.body = [node]
    for owner in reversed(name.split(".")[:-1]):
        holder = _compile(f"class {owner}: 0", "", "exec", ast.PyCF_ONLY_AST, True).body[0]
        holder.body, module.body = module.body, [tree.at(node, holder)]
    waiting = [_compile(module, source.path, "exec", flags, True)]
    while (made := waiting.pop()).co_name != code.co_name or not made.co_flags & 1:
        waiting += [constant for constant in made.co_consts if type(constant) is CodeType]
    # A decorator may have set a flag, as `types.coroutine` does.
    return made.replace(co_flags=code.co_flags) if made.co_freevars == code.co_freevars else None


def _watch(node: Any) -> None:
    guard(node, lambda value, name: _told(value, "keeps", name))
    guarded = node.body[-1]
    for block in (guarded.body, *tree.blocks_of(tree.own_nodes(guarded.body))):
        block[:] = [it for statement in block for it in _marked(statement)]
    guarded.body.append(tree.report("returns", guarded))
    guarded.finalbody = [tree.report("ends", guarded)]
    same = ast.parse("lambda value, *_: value", mode="eval").body
    for it in ast.walk(same):
        tree.at(guarded, it)
    ways = (tree.hook("hand_on", guarded), same)
    hooked, unhooked = ([tree.assignment(_HAND_ON, it, guarded)] for it in ways)
    node.body[-1:-1] = [tree.if_hooked(guarded, hooked, unhooked), tree.report("begins", guarded)]


def _marked(statement: Any) -> list[Any]:
    """The statement after a report of its line, with a report of each value that it hands on."""
    if hasattr(statement, "is_added") or isinstance(statement, (ast.Global, ast.Nonlocal)):
        return [statement]
    value, line = getattr(statement, "value", None), statement.lineno
    reports = [tree.report("at", statement, line)]
    for node in tree.own_nodes([value]) if value else ():
        _mark_fallbacks(node, line)
    call = value.value if isinstance(value, ast.Await) else value
    if isinstance(statement, ast.Expr) and isinstance(call, ast.Call):
        call.args = [_seen(it, line) for it in call.args]
        for keyword in call.keywords:
            keyword.value = _seen(keyword.value, line)
    elif isinstance(value, ast.Yield) and value.value:
        value.value = _seen(value.value, line)
    elif isinstance(statement, ast.Return) and value:
        statement.value = _told(_seen(value, line), "returns", line)
    elif isinstance(statement, ast.Return):
        reports.append(tree.report("returns", statement))
    elif value and isinstance(statement, (ast.Assign, ast.AnnAssign, ast.AugAssign)):
        statement.value = _seen(value, line)
    return [*reports, statement]


def _mark_fallbacks(node: Any, line: int) -> None:
    """The constants that an expression falls back on, as in `a.get(b, 0)` and `a or UNKNOWN`."""

    def marked(spare: Any) -> Any:
        names = filter(None, (getattr(it, "attr", getattr(it, "id", "")) for it in ast.walk(spare)))
        is_constant = all(it.isupper() or it in ("self", "float") for it in names)
        is_plain = is_constant and not isinstance(spare, ast.Starred)
        return _told(spare, "falls back", line) if is_plain else spare

    is_lookup = type(node) is ast.Call and tree.callee_of(node) in ("get", "getattr", "pop", "next")
    if is_lookup and len(node.args) > 1 + (tree.callee_of(node) == "getattr"):
        node.args[-1] = marked(node.args[-1])
    elif isinstance(node, ast.BoolOp):
        node.values[-1] = marked(node.values[-1])
    elif isinstance(node, ast.IfExp):
        node.body, node.orelse = marked(node.body), marked(node.orelse)


def _seen(value: Any, line: int) -> Any:
    """The parts of a text or a dict are reported each, as a gap in one may not show."""
    if isinstance(value, (ast.Constant, ast.Starred)):
        return value
    if isinstance(value, ast.JoinedStr):
        for part in (it for it in value.values if isinstance(it, ast.FormattedValue)):
            part.value = _seen(part.value, line)
        return value
    if isinstance(value, ast.Dict) and value.values:
        value.values = [_seen(it, line) for it in value.values]
        return value
    return _told(value, "sees", line)


def _told(value: Any, event: str, place: int | str) -> Any:
    constants = (tree.at(value, ast.Constant(it)) for it in (event, place))
    return tree.at(value, ast.Call(tree.name(_HAND_ON, value), [value, *constants], []))
