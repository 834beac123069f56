"""The tokens and statements of a file that does not parse. `tokenize` stops at the first slip."""

import ast
import keyword
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from selffix.core.regexes import regex
from selffix.skills.python.edits import Edit, apply
from selffix.skills.python.source import lines_of, tree_of
from selffix.skills.python.strings import literal_at

CLOSER_OF = {"(": ")", "[": "]", "{": "}"}
CLOSERS = set(CLOSER_OF.values())
HEADERS = {
    *("if", "elif", "else", "for", "while", "with"),
    *("try", "except", "finally", "def", "class", "async"),
}
_TOKEN = regex(
    r"""(?P<skip>[ \t\f]+|\#[^\r\n]*|\\\r?\n|\A\ufeff)
    |(?P<newline>\r\n?|\n)
    |(?P<string>(?i:[rbuft]{0,2})(?:
        (?P<three>"{3}|'{3})(?:\\.|[^\\])*?(?P=three)
        |(?!"{3}|'{3})(?P<one>["'])(?:\\\r\n|\\.|[^\\\r\n])*?(?P=one)))
    |(?P<curly>[\u201c\u201d][^"\u201c\u201d\r\n]*["\u201c\u201d]
        |[\u2018\u2019][^'\u2018\u2019\r\n]*['\u2018\u2019])
    |(?P<unterminated>["'][^\r\n]*)
    |(?P<word>\d[\w.]*|\w+)
    |(?P<sign>=[<>]|<>|->|\*\*=?|//=?|<<=?|>>=?|[-+*/%&|^@<>=!:]=|.)""",
    re.VERBOSE | re.DOTALL,
)
_FORMATTED = regex(r"""(?i:r?[ft]|[ft]r)["']""")
# What must stand before and after a clause for it to parse alone.
_BEFORE = {"elif": "if 0:0\n", "else": "if 0:0\n", "except": "try:0\n", "finally": "try:0\n"}
_AFTER = {"try": "\nfinally:0", "@": "\ndef _():0"}


class Token(NamedTuple):
    """A token and its offsets. Only the first of a line has an `indent`."""

    kind: str
    text: str
    start: int
    end: int
    indent: str | None
    """What stands before it, if it is the first of a line."""

    def becomes(self, new: str) -> Edit:
        """Return the edit that replaces this token."""
        return Edit(self.start, self.end, new)

    def followed_by(self, new: str) -> Edit:
        """Return the edit that inserts text after this token."""
        return Edit(self.end, self.end, new)

    @property
    def is_name(self) -> bool:
        """Whether it is an identifier and no keyword."""
        return self.text.isidentifier() and not keyword.iskeyword(self.text)


@dataclass(frozen=True)
class Statement:
    """A simple statement, or the header of a compound one."""

    file_text: str
    tokens: list[Token]

    @property
    def start(self) -> int:
        """Its offset in the file."""
        return self.tokens[0].start

    @property
    def line(self) -> int:
        """Its first line, from 1."""
        return len(lines_of(self.file_text[: self.start + 1]))

    @property
    def indent(self) -> str:
        """The space before it."""
        return self.tokens[0].indent or ""

    @property
    def opens_block(self) -> bool:
        """Whether it ends in a colon."""
        return self.tokens[-1].text == ":"

    @cached_property
    def tree(self) -> ast.Module | None:
        """Its tree when parsed alone; None if it is broken."""
        return parse_alone(self.edited([]))

    def edited(self, edits: Iterable[Edit]) -> str:
        """Return its text with these edits, whose offsets are the file's."""
        moved = (Edit(start - self.start, end - self.start, new) for start, end, new in edits)
        return apply(self.file_text[self.start : self.tokens[-1].end], moved)


def tokens_of(text: str) -> list[Token]:
    """Return the tokens of any text, without comments and space."""
    tokens = []
    indent: str | None = ""
    end = 0
    while found := _TOKEN.match(text, end):
        kind, end = _extent(found)
        if kind == "newline":
            indent = ""
        elif kind != "skip":
            tokens.append(Token(kind, text[found.start() : end], found.start(), end, indent))
            indent = None
        elif indent == "" and found[0].isspace():
            indent = found[0].rpartition("\f")[2]
    return tokens


def _extent(found: re.Match[str]) -> tuple[str, int]:
    """The kind of a token, and its end. An f-string may go on past a quote or a line's end."""
    if _FORMATTED.match(found.string, found.start()):
        with suppress(SyntaxError):
            end = literal_at(found.string, found.start()).end
            if end == found.end() or tree_of(found.string[found.start() : end]):
                return "string", end
    return found.lastgroup or "", found.end()


def statements_of(text: str) -> Iterator[Statement]:
    """Yield the statements. Where brackets do not tell the end of one, the indentation does."""
    tokens = tokens_of(text)
    start = 0
    while start < len(tokens):
        end = _end_by_brackets(tokens, start)
        statement = Statement(text, tokens[start:end])
        if not statement.tree:
            by_indent = _end_by_indent(tokens, start)
            cut = any(token.kind == "unterminated" for token in statement.tokens)
            end = by_indent if cut else min(end, by_indent)
            statement = Statement(text, tokens[start:end])
        yield statement
        start = end


def parse_alone(code: str) -> ast.Module | None:
    """Parse one statement or header, supplying the clauses and the body that it needs."""
    first = re.split(r"(?<=.)\b|(?<=@)", code, maxsplit=1)[0]
    if code.endswith(":") and first in ("match", "case"):
        return tree_of(f"{code}\n case _:0" if first == "match" else f"match _:\n {code}0")
    body = " pass" if code.endswith(":") and first in HEADERS else ""
    return tree_of(_BEFORE.get(first, "") + code + body + _AFTER.get(first, ""))


def depth_change(token: Token) -> int:
    """Return 1 for an opening bracket, -1 for a closing one, and otherwise 0."""
    return (token.text in CLOSER_OF) - (token.text in CLOSERS)


def _end_by_brackets(tokens: list[Token], start: int) -> int:
    depth = 0
    for index in range(start, len(tokens)):
        if index > start and depth <= 0 and tokens[index].indent is not None:
            return index
        depth += depth_change(tokens[index])
    return len(tokens)


def _end_by_indent(tokens: list[Token], start: int) -> int:
    first = tokens[start]
    for index in range(start + 1, len(tokens)):
        token = tokens[index]
        if token.indent is None:
            continue
        if first.text in HEADERS and tokens[index - 1].text.rstrip().endswith(":"):
            return index
        if len(token.indent) <= len(first.indent or "") and token.text not in CLOSERS:
            return index
    return len(tokens)
