"""Helpers for Python syntax trees."""

import ast
import hashlib
from collections.abc import Iterable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
FunctionOrClass = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom


def definitions(scope: ast.AST, prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """Functions, classes and values of a module and its classes, also under `if` and `try`."""
    waiting = list(inner_statements(scope))[::-1]  # A chain of `elif` is too deep to recurse into.
    while waiting:
        node = waiting.pop()
        if isinstance(node, FunctionOrClass):
            yield prefix + node.name, node
            if isinstance(node, ast.ClassDef):
                yield from definitions(node, f"{prefix}{node.name}.")
        elif not _is_main_guard(node):
            yield from ((prefix + name, node) for name in _assigned(node))
            waiting += list(inner_statements(node))[::-1]


def inner_statements(node: ast.AST) -> Iterator[ast.stmt]:
    """Yield the statements directly inside a node, those of its handlers and cases included."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from child.body


def first_line(node: ast.stmt) -> int:
    """Return a statement's first line, counting its decorators."""
    decorators = node.decorator_list if isinstance(node, FunctionOrClass) else []
    return min([node.lineno, *(decorator.lineno for decorator in decorators)])


def last_line(node: ast.stmt) -> int:
    """Return a statement's last line."""
    return node.end_lineno or node.lineno


def bound_name(alias: ast.alias) -> str:
    """Return the name that an import binds."""
    return alias.asname or alias.name.partition(".")[0]


def is_docstring(node: ast.AST) -> bool:
    """Whether the node is a statement that is only a string."""
    value = node.value if isinstance(node, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def is_type_alias(node: ast.AST) -> bool:
    """Whether it is `type X = ...`, parsed by the interpreter or by `newer_syntax`."""
    return hasattr(node, "type_params") and not isinstance(node, FunctionOrClass)


def docstrings(all_nodes: Iterable[ast.AST]) -> set[ast.expr]:
    """Return the strings among these nodes that stand alone as statements."""
    return {node.value for node in all_nodes if isinstance(node, ast.Expr) and is_docstring(node)}


def last_name(node: ast.AST | None) -> str:
    """Return the `c` of `a.b.c`; empty for what is neither a name nor an attribute."""
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def parents_in(tree: ast.AST) -> dict[ast.AST, ast.AST]:
    """Map each node of a tree to its parent."""
    return {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}


def digest(*roots: ast.AST) -> str:
    """Return a digest that ignores layout and comments. Unlike `ast.dump`, it takes any depth."""
    nodes = [node for root in roots for node in ast.walk(root)]
    prose = docstrings(nodes)
    shape = [
        (type(node).__name__, [_field(value, node in prose) for _, value in ast.iter_fields(node)])
        for node in nodes
    ]
    return hashlib.sha256(ascii(shape).encode()).hexdigest()[:16]


def _field(value: object, prose: bool) -> object:
    if isinstance(value, list):
        return [_field(item, prose) for item in value]
    if isinstance(value, str) and prose:
        return value.split()
    return "node" if isinstance(value, ast.AST) else printable(value)


def printable(value: object) -> object:
    """Return a constant in a form fit for `repr`, which refuses numbers of thousands of digits."""
    return hex(value) if isinstance(value, int) and value.bit_length() > 2000 else value


def _assigned(node: ast.stmt) -> list[str]:
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return [vars(node)["name"].id] if is_type_alias(node) else []
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    names = (part for target in targets for part in ast.walk(target) if isinstance(part, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _is_main_guard(node: ast.stmt) -> bool:
    match node:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
            return True
    return False
