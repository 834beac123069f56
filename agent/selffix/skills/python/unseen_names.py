"""Names that ruff calls undefined, though the code is right to use them."""

import ast
from collections import defaultdict

from selffix.skills.python import nodes

# These helpers of `enum` put an enumeration's members into the module.
_EXPORTERS = ("global_enum", "_convert_")


class UnseenNames:
    """The ways in which a module may define names that a linter cannot see."""

    def __init__(self, tree: ast.Module) -> None:
        parents = nodes.parents_in(tree)
        self._adds_globals = any(_adds_globals(node, parent) for node, parent in parents.items())
        self._has_getattr = any(getattr(node, "name", "") == "__getattr__" for node in tree.body)
        self._in_closures = defaultdict[str, set[int]](set)
        for node in parents:
            if isinstance(node, nodes.Function):
                self._read_function(node)

    def may_be(self, name: str, line: int, *, exported: bool) -> bool:
        """Whether the name may exist at that line."""
        if self._adds_globals or (exported and self._has_getattr):
            return True
        return line in self._in_closures[name]

    def _read_function(self, function: nodes.Function) -> None:
        """ruff reads an inner function last, so after the outer one's `del`."""
        inner = [node for node in function.body if isinstance(node, nodes.Function)]
        lines = {line for it in inner for line in range(it.lineno, nodes.last_line(it) + 1)}
        for node in ast.walk(function) if inner else ():
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del):
                self._in_closures[node.id] |= lines if node.lineno not in lines else set()


def _adds_globals(node: ast.AST, parent: ast.AST) -> bool:
    if not (isinstance(node, ast.Call) and nodes.last_name(node.func) == "globals"):
        return nodes.last_name(node) in _EXPORTERS
    match parent:
        case (
            ast.Subscript(ctx=ast.Store())
            | ast.Attribute(attr="update" | "setdefault")
            | ast.Call(func=ast.Name(id="exec"))
            | ast.Assign()
        ):
            return True
    return False
