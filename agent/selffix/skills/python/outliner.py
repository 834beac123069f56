"""The outline of a Python file."""

import ast
import re
from functools import lru_cache
from itertools import takewhile

from selffix.core.regexes import regex
from selffix.skills.outline import Decorator, Definition, Outline, Parameter, Signature, Statement
from selffix.skills.python import nodes
from selffix.skills.python.recovery import is_unread, recovered_tree
from selffix.skills.python.source import lines_of

_GENERATED = regex(
    r"@generated\b"
    r"|\bDO NOT (?:EDIT|MODIFY)\b(?! (?i:below|above|the|these|this (?!file)))"
    r"|(?i:\b(?:auto-?)?generated\b[\s\S]{0,200}\bdo not (?:edit|modify)\b)"
    r"|(?im:^[^\w\n]*(?:this (?:file|module) (?:is|was) )?(?:auto-?|automatically )generated"
    r"(?: (?:by|from|file|code)\b|[^\w\n]*$))"
)
# These neither register a definition nor change how it is called.
_TRANSPARENT = {
    *("abstractmethod", "cache", "classmethod", "deprecated", "final", "lru_cache"),
    *("no_type_check", "overload", "override", "staticmethod", "total_ordering", "wraps"),
}
# These change how it is called, and tell no host about it.
_LOCAL = {"asynccontextmanager", "contextmanager", "dataclass", "deleter", "property", "setter"}


@lru_cache(maxsize=2)  # A file and its draft.
def outline(text: str) -> Outline:
    """Return the outline of a Python file, also if it does not parse."""
    tree = recovered_tree(text)
    all_nodes = list(ast.walk(tree))
    imports = (node for node in all_nodes if isinstance(node, nodes.Import))
    return Outline(
        definitions=tuple(_definition(name, node) for name, node in nodes.definitions(tree)),
        generated=bool(_GENERATED.search(_header(text, tree))),
        digest=nodes.digest(tree),
        statements=_statements(all_nodes),
        imported=frozenset(nodes.bound_name(alias) for node in imports for alias in node.names),
        members_used=_members_used(all_nodes),
    )


def binds(text: str, name: str, function: str | None) -> bool:
    """Whether the file sets this name, either at its top level or in the function."""
    word = rf"\b{name}\b"
    assigned = rf"{word}[\w ,]*(?::[^=\n]+)?=(?!=)"
    imported = rf"(?:from \S+ )?import (?:\([^)]*|.*){word}"
    at_top = rf"^\ufeff?(?:{imported}|(?:async def|def|class) {word}|(?:\w+, *)*{assigned})"
    if re.search(at_top, text, re.MULTILINE):
        return True
    lines, short_name = text.splitlines(), (function or "").rpartition(".")[2]
    namesakes = (it for it in outline(text).definitions if it.short_name == short_name)
    inside = "\n".join(line for it in namesakes for line in lines[it.span])
    is_global = re.search(rf"\bglobal .*{word}", inside)
    return not is_global and bool(re.search(rf"{assigned}|{imported}|for {word}", inside))


def _header(text: str, tree: ast.Module) -> str:
    """The comments and docstring above the first code."""
    lines = lines_of(text)
    documented = tree.body and nodes.is_docstring(tree.body[0])
    end = nodes.last_line(tree.body[0]) if documented else 0
    comments = takewhile(lambda line: line.strip()[:1] in ("", "#"), lines[end:])
    return "".join([*lines[:end], *comments])


def _definition(name: str, node: ast.stmt) -> Definition:
    visible = not any(part.startswith("_") and not part.endswith("__") for part in name.split("."))
    first, last = nodes.first_line(node), nodes.last_line(node)
    if not isinstance(node, nodes.FunctionOrClass):
        short = name.rpartition(".")[2]
        public = visible and (short.isupper() or short.startswith("__"))
        return Definition(name=name, kind="value", first_line=first, last_line=last, public=public)
    marks = map(_decorator, node.decorator_list)
    decorators = tuple(mark for mark in marks if mark.name not in _TRANSPARENT)
    entry_point = visible or any(decorator.name not in _LOCAL for decorator in decorators)
    return Definition(
        name=name,
        kind="class" if isinstance(node, ast.ClassDef) else "function",
        first_line=first,
        last_line=last,
        entry_point=entry_point,
        public=entry_point,
        signature=None if isinstance(node, ast.ClassDef) else _signature(node, "." in name),
        asynchronous=isinstance(node, ast.AsyncFunctionDef),
        decorators=decorators,
        always_returns=_always_returns(node.body),
        gives_result=any(map(_returns_value, ast.walk(node))),
    )


def _decorator(node: ast.expr) -> Decorator:
    arguments = [*node.args, *node.keywords] if isinstance(node, ast.Call) else []
    name = nodes.last_name(node.func if isinstance(node, ast.Call) else node)
    name = "property" if name == "cached_property" else name
    return Decorator(name=name, arguments=nodes.digest(*arguments), line=node.lineno)


def _signature(node: nodes.Function, method: bool) -> Signature | None:
    given = node.args
    positional = [argument.arg for argument in (*given.posonlyargs, *given.args)]
    marks = {_decorator(mark).name for mark in node.decorator_list}
    if is_unread(given) or len(set(positional)) < len(positional) or "property" in marks:
        return None
    if method and "staticmethod" not in marks:
        if positional[:1] not in (["self"], ["cls"]):
            return None  # It may have been forgotten, and then no call has ever worked.
        del positional[0]
    by_name = {argument.arg for argument in given.args}
    required = len(positional) - len(given.defaults)
    parameters = [
        Parameter(name=name, position=index, by_name=name in by_name, required=index < required)
        for index, name in enumerate(positional)
    ]
    parameters += [
        Parameter(name=argument.arg, position=None, by_name=True, required=default is None)
        for argument, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)
    ]
    return Signature(
        parameters=tuple(parameters),
        more_positional=bool(given.vararg),
        more_named=bool(given.kwarg),
    )


def _returns_value(node: ast.AST) -> bool:
    match node:
        case ast.Return(value=None | ast.Constant(value=None)):
            return False
    return isinstance(node, ast.Return)


def _always_returns(body: list[ast.stmt]) -> bool:
    return any(map(_leaves, body))


def _leaves(node: ast.stmt) -> bool:
    # A chain of `elif` is too deep to recurse into.
    while isinstance(node, ast.If) and len(node.orelse) == 1:
        if not _always_returns(node.body):
            return False
        node = node.orelse[0]
    match node:
        case ast.If():
            return _always_returns(node.body) and _always_returns(node.orelse)
        case ast.With() | ast.AsyncWith():
            return _always_returns(node.body)
        case ast.Try():
            ways = [node.body + node.orelse, *(handler.body for handler in node.handlers)]
            return all(map(_always_returns, ways)) or _always_returns(node.finalbody)
        case ast.Match():
            return all(_always_returns(case.body) for case in node.cases)
        case ast.While(test=ast.Constant(value=True)):
            return not any(isinstance(inner, ast.Break) for inner in ast.walk(node))
    return isinstance(node, ast.Return | ast.Raise)


def _statements(all_nodes: list[ast.AST]) -> tuple[Statement, ...]:
    steps = [
        node
        for node in all_nodes
        if isinstance(node, ast.stmt)
        and not {"body", "cases"} & set(node._fields)
        and not (nodes.is_docstring(node) or is_unread(node) or isinstance(node, ast.Pass))
    ]
    steps.sort(key=lambda node: node.lineno)
    return tuple(Statement(line=node.lineno, digest=nodes.digest(node)) for node in steps)


def _members_used(all_nodes: list[ast.AST]) -> frozenset[str]:
    used, provided = set[str](), set[str]()
    for node in all_nodes:
        match node:
            case ast.Attribute(ctx=ast.Store()):
                provided.add(node.attr)
            case ast.Attribute():
                used.add(node.attr)
            case ast.ImportFrom():
                used.update(alias.name for alias in node.names)
            case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=str(name))]):
                used.add(name)
    return frozenset(used - provided)
