"""Parse the syntax of Python 3.12 to 3.14 on an interpreter that may lack it.

Each newer construct is blanked out, so that all else keeps its line and column. The interpreter
parses what is left, and then each construct, parsed apart, is put back into the tree:

| Construct                | Left in the text | In the tree                          |
|--------------------------|------------------|--------------------------------------|
| f-string, t-string       | `f""`            | `JoinedStr`, `TemplateStr`           |
| `def f[T]`, `class C[T]` | no brackets      | a field `type_params`                |
| `type X[T] = ...`        | `X = ...`        | `Assign`, with a field `type_params` |
| `except A, B:`           | `except _:`      | a `Tuple`, as if it had its brackets |
"""

import ast
import keyword
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby

from selffix.core.regexes import regex
from selffix.skills.python.nodes import FunctionOrClass
from selffix.skills.python.strings import (
    OPENING,
    ReplacementField,
    first_sign,
    literal_at,
    outer_signs,
)

_NAME = r"[\w\x80-\xff]+"
_SPACE = r"(?:[ \t\f]|\\\n)"
_GAP = r"(?:\s|\\\n|#.*)*+"
_CONSTRUCT = regex(
    rf"#.*|{OPENING}|(?<![\w\x80-\xff])(?:(?:def|class){_SPACE}+{_NAME}{_SPACE}*(?P<generic>\[)"
    rf"|type{_SPACE}+(?P<alias>{_NAME}){_SPACE}*(?=[\[=]))"
    rf"|^[ \t\f]*+(?P<handler>except\b{_SPACE}*\*?{_SPACE}*)",
    re.ASCII | re.MULTILINE,
)
_PARAMETER = regex(rf"{_GAP}(?P<stars>\*{{0,2}}){_GAP}(?P<name>{_NAME}){_GAP}", re.ASCII)
_LIST_END = regex(rf"(?:,{_GAP})?\]", re.ASCII)
_ESCAPE = regex(r"\\(?:N\{[^}]*\}|x\w{2}|u\w{4}|U\w{8}|[0-7]{1,3}|[\0-\x7f])")
_MOST_UNREADABLE = 50

Place = tuple[int, int]
"""A line, and an offset in its bytes."""


class TemplateStr(ast.JoinedStr):
    """A t-string."""


class TypeParam(ast.AST):
    """A type parameter, such as the `T` of `def f[T]`."""

    _fields = ("name", "stars", "bound", "default_value")


class Blanked:
    """A text with its newer constructs taken out. One that is broken stays where it is."""

    def __init__(self, text: str) -> None:
        # One character for each byte, since that is how a tree counts columns.
        self._source = re.sub(r"\r\n?", "\n", text).encode(errors="replace").decode("latin-1")
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", self._source))]
        self._blanks: list[tuple[int, int, str]] = []
        self._strings: list[tuple[Place, ast.expr | None]] = []
        self._parameters: dict[Place, list[TypeParam]] = {}
        self._exceptions: dict[Place, ast.expr] = {}
        self._take_out()
        self.text = "".join(self._left())
        self.changed = bool(self._blanks)

    @property
    def unbracketed(self) -> list[ast.expr]:
        """What each `except A, B:` names."""
        return list(self._exceptions.values())

    def tree(self) -> ast.Module:
        """Return the whole tree, with the constructs back in. Raises as `ast.parse` does."""
        tree = ast.parse(self.text)
        lost = {*self._parameters, *self._exceptions}
        for node in list(ast.walk(tree)) if self.changed else ():
            _replace_children(node, self._with_string)
            if isinstance(node, ast.ExceptHandler) and node.type:
                lost.discard(place := _start(node.type))
                node.type = self._exceptions.get(place, node.type)
            elif isinstance(node, ast.Assign | FunctionOrClass):
                lost.discard(self._put_parameters(node))
        if lost:
            raise _invalid(min(lost))
        return tree

    def _take_out(self) -> None:
        start = unreadable = 0
        while unreadable < _MOST_UNREADABLE and (found := _CONSTRUCT.search(self._source, start)):
            start = found.end()
            try:
                if found["quote"]:
                    start = self._take_string(found.start())
                elif found["generic"]:
                    start = self._take_generic(found)
                elif found["alias"] and not keyword.iskeyword(found["alias"]):
                    start = self._take_alias(found)
                elif found["handler"]:
                    start = self._take_exceptions(start)
            except (SyntaxError, RecursionError):
                unreadable += 1

    def _take_string(self, start: int) -> int:
        self._strings.append((place := self._place(start), None))
        literal = literal_at(self._source, start)
        with suppress(SyntaxError):
            if literal.is_formatted:
                kind = TemplateStr if "t" in literal.prefix else ast.JoinedStr
                values = self._values(literal.parts, raw="r" in literal.prefix)
                self._strings[-1] = place, kind(values=_merged(values))
                self._blank(start, literal.end, 'f"', '"')
            elif "b" not in literal.prefix:
                [value] = self._values(literal.parts, raw="r" in literal.prefix)
                self._strings[-1] = place, value
        return literal.end

    def _take_generic(self, found: re.Match[str]) -> int:
        parameters, end = self._type_parameters(found.end())
        line_start = self._line_starts[self._place(found.start())[0] - 1]
        before = self._source[line_start : found.start()]  # Indentation, and perhaps `async`.
        self._parameters[self._place(found.start() - len(before.lstrip()))] = parameters
        self._blank(found.start("generic"), end)
        return end

    def _take_alias(self, found: re.Match[str]) -> int:
        generic = self._source[found.end()] == "["
        parameters, end = self._type_parameters(found.end() + 1) if generic else ([], found.end())
        self._parameters[self._place(found.start())] = parameters
        self._blank(found.start(), end, found["alias"])
        return end

    def _take_exceptions(self, start: int) -> int:
        end = first_sign(self._source, start, ":\n")
        if all(sign != "," for sign, _ in outer_signs(self._source[start:end], 0)):
            return start
        self._exceptions[self._place(start)] = self._expression(start, end)
        self._blank(start, end, "_")
        return end

    def _type_parameters(self, start: int) -> tuple[list[TypeParam], int]:
        parameters = []
        while found := _PARAMETER.match(self._source, start):
            start, given = found.end(), dict[str, ast.expr | None](bound=None, default_value=None)
            for field, sign, ends in (("bound", ":", "=,]"), ("default_value", "=", ",]")):
                if self._source.startswith(sign, start):
                    end = first_sign(self._source, start + 1, ends)
                    given[field], start = self._expression(start + 1, end, "[]"), end
            parameters.append(TypeParam())
            vars(parameters[-1]).update(given, name=_decoded(found["name"]), stars=found["stars"])
            if closed := _LIST_END.match(self._source, start):
                return parameters, closed.end()
            if not self._source.startswith(",", start):
                break
            start += 1
        raise _invalid(self._place(start))

    def _values(self, parts: list[slice | ReplacementField], raw: bool) -> Iterator[ast.expr]:
        for part in parts:
            if isinstance(part, slice):
                words = _decoded(self._source[part])
                yield ast.Constant(words if raw else _ESCAPE.sub(_unescaped, words))
                continue
            if part.echo:
                yield ast.Constant(_decoded(self._source[part.echo]))
            spec = part.spec and ast.JoinedStr(_merged(self._values(part.spec, raw)))
            conversion = part.conversion or ("r" if part.echo and not spec else "")
            code = self._expression(part.code.start, part.code.stop)
            yield ast.FormattedValue(code, ord(conversion) if conversion else -1, spec or None)

    def _expression(self, start: int, end: int, brackets: str = "()") -> ast.expr:
        """The code between two offsets, at its true place. Only in `[]` may it have a star."""
        code, (line, column) = _decoded(self._source[start:end]), self._place(start)
        match Blanked(code.join(brackets)).tree().body:
            case [ast.Expr(value=ast.List(elts=[value]))] if brackets == "[]":
                pass
            case [ast.Expr(value=value)] if brackets == "()" and not re.fullmatch(_GAP, code):
                pass
            case _:
                raise _invalid((line, column))
        for node in ast.walk(value):
            for prefix in ("", "end_") if hasattr(node, "lineno") else ():
                if vars(node)[f"{prefix}lineno"] == 1:
                    vars(node)[f"{prefix}col_offset"] += column - 1
                vars(node)[f"{prefix}lineno"] += line - 1
        return value

    def _put_parameters(self, node: ast.stmt) -> Place:
        if (place := _start(node)) in self._parameters:
            fields = tuple(dict.fromkeys((*node._fields, "type_params")))
            vars(node).update(type_params=self._parameters[place], _fields=fields)
        return place

    def _with_string(self, node: ast.AST) -> ast.AST:
        """Literals that stand side by side are one node."""
        if type(node) is not ast.JoinedStr:
            return node
        end = (node.end_lineno or 0, node.end_col_offset or 0)
        first, last = (
            bisect_left(self._strings, place, key=lambda it: it[0]) for place in (_start(node), end)
        )
        pieces = [piece for _, piece in self._strings[first:last]]
        templates = {isinstance(piece, TemplateStr) for piece in pieces}
        if None in pieces or len(templates) != 1:
            raise _invalid(_start(node))
        values = _merged(it for piece in pieces for it in getattr(piece, "values", [piece]))
        whole = TemplateStr(values) if templates.pop() else ast.JoinedStr(values)
        for part in ast.walk(whole):
            if isinstance(part, ast.expr) and not hasattr(part, "lineno"):
                ast.copy_location(part, node)
        return whole

    def _place(self, offset: int) -> Place:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1]

    def _blank(self, start: int, end: int, opening: str = "", closing: str = "") -> None:
        lines = [" " * len(line) for line in self._source[start:end].split("\n")]
        lines[0] = opening + lines[0][len(opening) :]
        lines[-1] = lines[-1][: len(lines[-1]) - len(closing)] + closing
        self._blanks.append((start, end, "\\\n".join(lines)))

    def _left(self) -> Iterator[str]:
        done = 0
        for start, end, blank in self._blanks:
            yield _decoded(self._source[done:start] + blank)
            done = end
        yield _decoded(self._source[done:])


def _merged(values: Iterable[ast.expr]) -> list[ast.expr]:
    """With each run of text as one constant, and no empty one."""
    merged: list[ast.expr] = []
    for is_text, run in groupby(values, lambda value: isinstance(value, ast.Constant)):
        if not is_text:
            merged += run
        elif text := "".join(vars(value)["value"] for value in run):
            merged.append(ast.Constant(text))
    return merged


def _replace_children(node: ast.AST, new: Callable[[ast.AST], ast.AST]) -> None:
    for field, value in ast.iter_fields(node):
        setattr(node, field, list(map(new, value)) if isinstance(value, list) else new(value))


def _unescaped(escape: re.Match[str]) -> str:
    return str(ast.literal_eval(f'"{escape[0]}"'))


def _decoded(source: str) -> str:
    return source.encode("latin-1").decode()


def _start(node: ast.stmt | ast.expr) -> Place:
    return node.lineno, node.col_offset


def _invalid(place: Place) -> SyntaxError:
    return SyntaxError("invalid syntax", ("<skill>", *place, ""))
