"""Where a Python file reads its options, and what it falls back on when one is missing."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from selffix.core.regexes import regex
from selffix.skills.outline import Fact
from selffix.skills.python.nodes import last_name

_HOLDER = regex(r"(?i)(?:\w*_)?(?:config|configuration|conf|cfg|settings|options|opts|environ)")
_GETTERS = {"get", "pop", "setdefault", "getint", "getfloat", "getboolean"}
_LOOKUP_ERRORS = {"KeyError", "LookupError", "AttributeError", "TypeError", "Exception"}


class _Read(NamedTuple):
    holder: str
    """The name of the object that holds the options, such as `args` or `environ`."""
    option: str
    optional: bool = True
    default: ast.expr | None = None


def option_facts(all_nodes: list[ast.AST]) -> Iterator[Fact]:
    """Yield a fact for each option that is read, and for each default that is made up."""
    options = _Options(all_nodes)
    for node in all_nodes:
        if not isinstance(node, ast.expr | ast.stmt):
            continue
        if read := options.read(node):
            yield Fact("option", node.lineno, read.option, read.holder, mild=read.optional)
        for option, value in options.defaults(node):
            if options.is_made_up(value):
                unused_if_set = read is not None
                yield Fact("default", node.lineno, option, ast.unparse(value), mild=unused_if_set)


class _Options:
    """It follows a variable or attribute that is assigned the options, or one of them."""

    def __init__(self, all_nodes: list[ast.AST]) -> None:
        self._holders: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        assigned = [pair for node in all_nodes for pair in _assignments(node)]
        for target, value in assigned:
            if isinstance(value, ast.Constant) and isinstance(value.value, str):
                self._texts[last_name(target)] = value.value
            elif last_name(target) and (holder := self._holder(value)):
                self._holders[ast.unparse(target)] = holder
        for target, value in assigned:
            if last_name(target) and (read := self.read(value)):
                self._values[ast.unparse(target)] = read.option

    def read(self, node: ast.AST) -> _Read | None:
        match node:
            case ast.Subscript(value=owner, slice=key, ctx=ast.Load()):
                return self._read(owner, key, optional=False)
            case ast.Compare(left=key, ops=[ast.In() | ast.NotIn()], comparators=[owner]):
                return self._read(owner, key)
            case ast.Call(func=ast.Name(id="getattr" | "hasattr"), args=[owner, key, *rest]):
                return self._read(owner, key, rest[0] if rest else None)
            case ast.Call(func=callee, args=[key, *rest]):
                named = [it.value for it in node.keywords if it.arg in ("default", "fallback")]
                default = next(iter([*named, *rest]), None)
                if last_name(callee) == "getenv":
                    return self._read(ast.Name("environ"), key, default)
                if isinstance(callee, ast.Attribute) and callee.attr in _GETTERS:
                    return self._read(callee.value, key, default)
        return None

    def _read(
        self, owner: ast.expr, key: ast.expr, default: ast.expr | None = None, optional: bool = True
    ) -> _Read | None:
        holder = self._holder(owner)
        if not holder and (section := self.read(owner)):
            holder = section.option
        if not holder:
            return None
        if isinstance(key, ast.Constant):
            return (
                _Read(holder, key.value, optional, default) if isinstance(key.value, str) else None
            )
        if known := self._texts.get(last_name(key)):
            return _Read(holder, known, optional, default)
        # Which option is meant is not known, so it cannot be said to be required.
        return _Read(holder, ast.unparse(key), default=default)

    def _holder(self, node: ast.expr) -> str | None:
        match node:
            case ast.BoolOp(values=[first, *_]):
                return self._holder(first)
            case ast.Attribute(value=ast.Name(id="self"), attr="args"):
                return "args"
            case ast.Attribute(value=owner, attr="data") if last_name(owner).endswith("entry"):
                return "data"  # Home Assistant's configuration entry.
            case ast.Name() | ast.Attribute():
                name = last_name(node)
                alias = self._holders.get(ast.unparse(node)) if self._holders else None
                return alias or (name if _HOLDER.fullmatch(name) else None)
        return None

    def defaults(self, node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
        """Yield each option, or holder of options, with a value that `node` gives in its place."""
        if (read := self.read(node)) and read.default:
            yield read.option, read.default
        yield from self._in_expression(node)
        yield from self._in_statement(node)

    def _in_expression(self, node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
        match node:
            case ast.BoolOp(op=ast.Or(), values=[first, *_, last]) if option := self._named(first):
                if not isinstance(last, ast.Compare | ast.UnaryOp):
                    yield option, last
            case ast.IfExp():
                for used, other in ((node.body, node.orelse), (node.orelse, node.body)):
                    if (found := self._used(used)) and self._if_missing(node.test):
                        yield found, other
            case ast.Dict(keys=[*_, None], values=[first, *_, last]) if holder := self._holder(
                last
            ):
                yield holder, first
            case ast.BinOp(op=ast.BitOr()) if holder := self._holder(node.right):
                yield holder, node.left

    def _in_statement(self, node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
        match node:
            case ast.If() if missing := self._if_missing(node.test):
                tested, in_body = missing
                yield from ((tested, it) for it in _given(node.body if in_body else node.orelse))
            case ast.Try(body=[step]) if option := self._used(step):
                for handler in node.handlers:
                    if _LOOKUP_ERRORS & set(map(last_name, ast.walk(handler.type or handler))):
                        yield from ((option, value) for value in _given(handler.body))

    def _named(self, node: ast.expr) -> str | None:
        """The option or the holder whose value this is."""
        if read := self.read(node):
            return read.option
        return self._holder(node) or (
            self._values.get(ast.unparse(node)) if last_name(node) else None
        )

    def _used(self, code: ast.AST) -> str | None:
        names = (self._named(it) for it in ast.walk(code) if isinstance(it, ast.expr))
        return next(filter(None, names), None)

    def _if_missing(self, test: ast.expr) -> tuple[str, bool] | None:
        """The option whose presence is tested, and the test's value when it is missing."""
        match test:
            case ast.UnaryOp(op=ast.Not()):
                inner = self._if_missing(test.operand)
                return inner and (inner[0], not inner[1])
            case ast.BoolOp():
                return next(filter(None, map(self._if_missing, test.values)), None)
            case ast.Compare(ops=[operator], comparators=[ast.Constant(value=None)]):
                option, value = self._named(test.left), isinstance(operator, ast.Is | ast.Eq)
            case ast.Compare(ops=[operator]):
                option, value = self._named(test), isinstance(operator, ast.NotIn)
            case _:
                option, value = self._named(test), False
        return (option, value) if option else None

    def is_made_up(self, value: ast.expr) -> bool:
        """Neither another option nor the mere sign that there is none."""
        match value:
            case ast.Constant(value=None) | ast.Dict(keys=[]):
                return False
        return not self._used(value)


def _assignments(node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    match node:
        case ast.Assign(targets=[target], value=value) | ast.AnnAssign(
            target, _, ast.expr() as value
        ):
            return [(target, value)]
    return []


def _given(steps: list[ast.stmt]) -> list[ast.expr]:
    return [value for step in steps for _, value in _assignments(step)]
