"""Rule out corrections of a broken statement that parse, but that nobody would mean."""

import ast
import builtins
import string
from collections import Counter
from collections.abc import Sequence
from math import inf

from selffix.core.regexes import regex
from selffix.skills.python.fixers.spelling import bound_names
from selffix.skills.python.fixers.statements import Statement
from selffix.skills.python.nodes import last_name

_Arity = tuple[int, float]
_BUILTINS: dict[str, _Arity] = {
    **dict.fromkeys(("abs", "all", "any", "chr", "len", "ord", "repr", "reversed"), (1, 1)),
    **dict.fromkeys(("bool", "float", "list", "set", "sorted", "tuple"), (0, 1)),
    **dict.fromkeys(("divmod", "filter", "hasattr", "isinstance", "issubclass"), (2, 2)),
    **dict.fromkeys(("enumerate", "next", "round", "sum"), (1, 2)),
    **{"int": (0, 2), "range": (1, 3), "getattr": (2, 3), "max": (1, inf), "min": (1, inf)},
}
_METHODS: dict[str, _Arity] = {
    **dict.fromkeys(("append", "extend"), (1, 1)),
    **dict.fromkeys(("items", "keys", "lower", "upper", "values"), (0, 0)),
    **dict.fromkeys(("strip", "lstrip", "rstrip"), (0, 1)),
}
_RETURN_NOTHING = {"append", "extend", "print"}
_RETURN_FUNCTIONS = {"getattr", "type", "partial", "wraps", "get", "attrgetter", "itemgetter"}
_CALLABLE = regex(r"^(f|fn|cb|cls)$|func|call|handler|factory|action|hook")
_LITERALS = (ast.Constant, ast.JoinedStr, ast.List, ast.Tuple, ast.Dict, ast.Set)


class Evidence:
    """What the statements that do parse say about the file's names."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        trees = [statement.tree for statement in statements if statement.tree]
        all_nodes = [node for tree in trees for node in ast.walk(tree)]
        bound = Counter(name for tree in trees for name in bound_names(tree))
        used = {node.id for node in all_nodes if isinstance(node, ast.Name)}
        self.names = {*bound, *used, *dir(builtins), "__file__"}
        self._values = _values(all_nodes)
        self._arities = {name: arity for name, arity in _BUILTINS.items() if name not in bound}
        self._kinds: dict[str, set[type | None]] = {}
        self._read_functions(statements, bound)

    def speaks_against(self, tree: ast.Module) -> bool:
        """Whether a corrected statement is implausible in this file."""
        known = self.names | bound_names(tree)
        return any(_is_odd_shape(node) or self._is_odd(node, known) for node in ast.walk(tree))

    def _read_functions(self, statements: Sequence[Statement], bound: Counter[str]) -> None:
        function, decorated = None, False
        for statement in statements:
            node = statement.tree.body[0] if statement.tree else None
            if not statement.indent:
                plain = isinstance(node, ast.FunctionDef) and not decorated
                function = node if plain else None
                decorated = statement.tokens[0].text == "@"
            if not isinstance(function, ast.FunctionDef) or bound[function.name] > 1:
                continue
            if node is function:
                self._read_signature(function, bound)
            elif any(token.text == "return" for token in statement.tokens):
                kind = self._kind(node.value) if isinstance(node, ast.Return) else None
                self._kinds.setdefault(f"{function.name}()", set()).add(kind)

    def _read_signature(self, function: ast.FunctionDef, bound: Counter[str]) -> None:
        given = function.args
        places = [*given.posonlyargs, *given.args]
        most = inf if given.vararg else len(places)
        self._arities[function.name] = (len(places) - len(given.defaults), most)
        for place, default in zip(reversed(places), reversed(given.defaults), strict=False):
            if bound[place.arg] == 1:
                self._kinds[place.arg] = {self._kind(default)}

    def _kind(self, node: ast.AST | None) -> type | None:
        """`str` for text and `float` for any number, where that is plain to see."""
        match node:
            case ast.Constant(value=str()) | ast.JoinedStr() | ast.Call(func=ast.Name(id="str")):
                return str
            case ast.Call(func=ast.Attribute(value=ast.Constant(str()), attr="format" | "join")):
                return str
            case ast.Constant(value=int() | float()) | ast.Call(func=ast.Name(id="len")):
                return float
            case ast.Name(id=name) | ast.Call(func=ast.Name(id=name)):
                kinds = self._kinds.get(name + "()" * isinstance(node, ast.Call), set())
                return next(iter(kinds)) if len(kinds) == 1 else None
        return None

    def _is_odd(self, node: ast.AST, known: set[str]) -> bool:
        match node:
            case ast.Name(id=name):
                return name not in known
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Div()):
                return {self._kind(node.left), self._kind(node.right)} == {str, float}
            case ast.Call():
                return getattr(node.func, "id", None) in self._values or not self._fits(node)
        return False

    def _fits(self, call: ast.Call) -> bool:
        if any(isinstance(argument, ast.Starred) for argument in call.args):
            return True
        table = self._arities if isinstance(call.func, ast.Name) else _METHODS
        fewest, most = _format_arity(call) or table.get(last_name(call.func), (0, inf))
        return len(call.args) <= most and (len(call.args) >= fewest or bool(call.keywords))


def _is_odd_shape(node: ast.AST) -> bool:
    match node:
        case (
            ast.Expr(value=ast.Tuple() | ast.BinOp() | ast.Compare() | ast.Attribute())
            | ast.If(test=ast.Tuple())
            | ast.Assert(test=ast.Tuple())
            | ast.Assign(value=ast.Tuple(elts=[ast.Dict() | ast.List() | ast.Set() | ast.Call()]))
            | ast.BinOp(op=ast.Div() | ast.Sub(), right=ast.Tuple())
            | ast.Set(elts=[ast.Dict()])
            | ast.Subscript(value=ast.Constant(), slice=ast.Constant(value=str()))
            | ast.Attribute(value=ast.Tuple(elts=[]))
            | ast.Call(func=ast.Name(id="print"), args=[ast.Tuple()])
            | ast.Call(func=ast.Attribute(attr="strip" | "replace"), args=[ast.Tuple()])
            | ast.Call(func=ast.Subscript(slice=ast.Constant()), args=[])
        ):
            return True
        case ast.Attribute(value=ast.Call() as call) | ast.Subscript(value=ast.Call() as call):
            return last_name(call.func) in _RETURN_NOTHING
        case ast.Call(func=ast.Call() as inner):  # `f(g)(x)`, for `f(g(x))`.
            return last_name(inner.func) not in _RETURN_FUNCTIONS
    return isinstance(node, ast.Call) and isinstance(node.func, _LITERALS)


def _values(all_nodes: list[ast.AST]) -> set[str]:
    """Variables that the file never calls, and whose names do not suggest that it might."""
    names = [node for node in all_nodes if isinstance(node, ast.Name)]
    variables = {node.arg for node in all_nodes if isinstance(node, ast.arg)}
    variables |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    called = {last_name(node.func) for node in all_nodes if isinstance(node, ast.Call)}
    return {name for name in variables - called if not _CALLABLE.search(name)}


def _format_arity(call: ast.Call) -> _Arity | None:
    match call.func:
        case ast.Attribute(value=ast.Constant(value=str(template)), attr="format"):
            try:
                parts = list(string.Formatter().parse(template))
            except ValueError:
                return None
            fields = [(name, spec) for _, name, spec, _ in parts if name is not None]
            if all(name == "" and "{" not in (spec or "") for name, spec in fields):
                return len(fields), len(fields)
    return None
