"""Find the extent and the parts of a string literal, as Python 3.12 and later read it.

Since then a field of an f-string may hold any code, its own quotes and line ends included, so no
regular expression can tell where the literal ends.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from selffix.core.regexes import regex

OPENING = r"""(?P<prefix>(?<![\w\x80-\xff])(?i:r[bft]?|[bft]r?|u))?(?P<quote>"{3}|'{3}|["'])"""
_OPENING = regex(OPENING)
_SIGN = regex(rf"#[^\r\n]*|{OPENING}|[=!<>]=|[][(){{}}:;,=!\n]")
_PLAIN = regex(r"""(?s)\\(?:\r\n|.)|["'\r\n]""")
_FORMATTED = regex(r"""\\N\{[\w -]*\}|\\(?:\r\n|[^{}])|["'\r\n{}]""")
_RAW_FORMATTED = regex(r"""\\(?:\r\n|[^{}])|["'\r\n{}]""")
_GAP = r"(?:[ \t\f\r\n]|#[^\r\n]*)*+"
_FIELD_END = regex(rf"(?P<echo>={_GAP})?(?:!(?P<conversion>[rsa]){_GAP})?(?P<next>[:}}])")
_DEEPEST = 50


class ReplacementField(NamedTuple):
    """An f-string's `{code=!conversion:spec}`."""

    code: slice
    echo: slice | None
    conversion: str | None
    spec: "list[slice | ReplacementField] | None"


class Literal(NamedTuple):
    """A string literal: its prefix, its text and fields, and the offset of its end."""

    prefix: str
    """In lower case."""
    parts: list[slice | ReplacementField]
    end: int

    @property
    def is_formatted(self) -> bool:
        """Whether it is an f-string or a t-string."""
        return "f" in self.prefix or "t" in self.prefix


def literal_at(text: str, start: int, depth: int = 0) -> Literal:
    """Return the string literal at `start`. Raises SyntaxError if no whole one starts there."""
    opening = _OPENING.match(text, start)
    if not opening or depth > _DEEPEST:
        raise SyntaxError("no string that can be read")
    prefix = (opening["prefix"] or "").lower()
    marks = _RAW_FORMATTED if "r" in prefix else _FORMATTED
    reader = _Reader(text, opening["quote"], marks if {"f", "t"} & {*prefix} else _PLAIN, depth)
    return Literal(prefix, *reader.parts(opening.end()))


def outer_signs(text: str, start: int, depth: int = 0) -> Iterator[tuple[str, int]]:
    """Punctuation and line ends outside brackets, strings and comments, with their offsets.

    It ends with the first closing bracket that was not opened.
    """
    brackets = 0
    while brackets >= 0 and (found := _SIGN.search(text, start)):
        start = literal_at(text, found.start(), depth).end if found["quote"] else found.end()
        if found[0] in ("(", "[", "{"):
            brackets += 1
        elif not (found["quote"] or found[0].startswith("#")):
            if not brackets:
                yield found[0], found.start()
            brackets -= found[0] in (")", "]", "}")


def first_sign(text: str, start: int, wanted: str, depth: int = 0) -> int:
    """Return where the first outer sign that is one of the `wanted` characters stands."""
    for sign, offset in outer_signs(text, start, depth):
        if len(sign) == 1 and sign in wanted:
            return offset
    raise SyntaxError(f"one of {wanted!r} is missing")


class _Reader(NamedTuple):
    text: str
    quote: str
    marks: re.Pattern[str]
    depth: int

    def parts(
        self, start: int, in_spec: bool = False
    ) -> tuple[list[slice | ReplacementField], int]:
        """Up to the closing quote, or the `}` that ends a format spec; and where that ends."""
        parts: list[slice | ReplacementField] = []
        searched = start
        while found := self.marks.search(self.text, searched):
            mark, (at, searched) = found[0], found.span()
            closes = self.text.startswith(self.quote, at)
            if mark == "}" if in_spec else closes:
                return [*parts, slice(start, at)], searched if in_spec else at + len(self.quote)
            if mark in "{}" and not in_spec and self.text.startswith(mark, searched):
                parts.append(slice(start, searched))
                start = searched = searched + 1
            elif mark == "{":
                field, searched = self._replace(depth=self.depth + 1)._field(searched)
                parts += [slice(start, at), field]
                start = searched
            elif closes or mark == "}" or (mark in "\r\n" and len(self.quote) == 1):
                break
        raise SyntaxError("a string does not end")

    def _field(self, start: int) -> tuple[ReplacementField, int]:
        code_end = first_sign(self.text, start, "=!:}", self.depth)
        rest = _FIELD_END.match(self.text, code_end)
        if not rest or self.depth > _DEEPEST:
            raise SyntaxError("a field of an f-string does not end")
        spec, end = self.parts(rest.end(), True) if rest["next"] == ":" else (None, rest.end())
        echo = slice(start, rest.end("echo")) if rest["echo"] else None
        return ReplacementField(slice(start, code_end), echo, rest["conversion"], spec), end
