"""Corrections for slips of one word or sign, and for Python 2 syntax."""

import keyword
from collections.abc import Iterator
from itertools import pairwise

from selffix.skills.python.edits import Edit
from selffix.skills.python.fixers.corrections import Correction
from selffix.skills.python.fixers.spelling import is_slip
from selffix.skills.python.fixers.statements import CLOSER_OF, CLOSERS, HEADERS, Statement, Token

PRINT_STATEMENT = "a Python 2 `print`"
_CONDITIONS = {"if", "elif", "while", "assert"}
_COMPARISONS = {"=": "==", "=>": ">=", "=<": "<=", "<>": "!="}
_ELSE_IF = {"elseif", "elsif"}
_BODIES = {"return", "raise", "pass", "break", "continue"}


def grammar_corrections(statement: Statement, names: set[str]) -> Iterator[Correction]:
    """Yield the ways to mend a statement. `names` are those that the rest of the file uses."""
    tokens = statement.tokens
    yield from _colons(tokens)
    yield from _comparisons(tokens, names)
    yield from _keywords(tokens, names)
    yield from _prints(tokens)
    yield from except_corrections(tokens)
    yield from _commas(tokens)


def _colons(tokens: list[Token]) -> Iterator[Correction]:
    slip, last = "a missing colon", tokens[-1]
    if tokens[0].text in {*HEADERS, "match", "case"}:
        yield Correction(slip, [last.becomes(":") if last.text == ";" else last.followed_by(":")])
        for token, following in pairwise(tokens):
            if following.text in _BODIES:
                yield Correction(slip, [token.followed_by(":")])


def _comparisons(tokens: list[Token], names: set[str]) -> Iterator[Correction]:
    for index, token in enumerate(tokens):
        new = _COMPARISONS.get(token.text)
        if not new or not any(earlier.text in _CONDITIONS for earlier in tokens[:index]):
            continue
        # `while line = read():` may be meant to assign.
        left = tokens[index - 1]
        alone = token.text == "=" and left.is_name and tokens[index - 2].text in ("if", "while")
        call = any(later.text == "(" for later in tokens[index:])
        known = left.text in names or any(other.text == "for" for other in tokens)
        clear = not alone or (known and not call)
        yield Correction(f"`{token.text}` for `{new}`", [token.becomes(new)], offered=clear)


def _keywords(tokens: list[Token], names: set[str]) -> Iterator[Correction]:
    if [token.text for token in tokens[:2]] == ["else", "if"]:
        yield Correction("`else if` for `elif`", [Edit(tokens[0].start, tokens[1].end, "elif")])
    for token in tokens:
        if token.is_name and token.text not in names:
            for word in keyword.kwlist:
                if _is_keyword_slip(token.text, word):
                    yield Correction(f"`{token.text}` for `{word}`", [token.becomes(word)])


def _is_keyword_slip(typed: str, word: str) -> bool:
    if typed in _ELSE_IF:
        return word == "elif"
    return typed.lower() == word or is_slip(typed, word)


def _prints(tokens: list[Token]) -> Iterator[Correction]:
    for token, following in pairwise(tokens):
        # A final comma has no exact equivalent.
        if token.text == "print" and following.indent is None and tokens[-1].text != ",":
            edits = [Edit(token.end, following.start, "("), tokens[-1].followed_by(")")]
            yield Correction(PRINT_STATEMENT, edits)


def except_corrections(tokens: list[Token]) -> Iterator[Correction]:
    """Yield the ways to mend `except A, b:`."""
    colon = next((n for n, token in enumerate(tokens) if token.text == ":"), 0)
    match tokens[:colon]:
        case [Token(text="except"), first, *_, Token(text=",") as comma, name]:
            if name.text.islower():
                yield Correction("a Python 2 `except`", [Edit(comma.start, name.start, " as ")])
            elif name.text.endswith(("Error", "Exception")):
                edits = [Edit(first.start, first.start, "("), name.followed_by(")")]
                yield Correction("exceptions without brackets", edits)


def _commas(tokens: list[Token]) -> Iterator[Correction]:
    listing: list[bool] = []
    ends, gaps = [], []
    for index, (token, following) in enumerate(pairwise(tokens)):
        if token.text in CLOSER_OF:
            # In brackets that only group, what is missing may as well be an operator.
            listing.append(token.text != "(" or (index > 0 and _ends_value(tokens[index - 1])))
        elif listing and token.text in CLOSERS:
            listing.pop()
        elif listing and token.text == ",":
            listing[-1] = True
        if following.indent is not None and listing[-1:] == [True] and _ends_value(token):
            ends.append(token.followed_by(","))
            if following.kind in ("word", "string") or following.text in CLOSER_OF:
                gaps.append(ends[-1])
    yield from (Correction("a missing comma", [end]) for end in ends)
    yield Correction("missing commas", gaps)


def _ends_value(token: Token) -> bool:
    reserved = keyword.iskeyword(token.text) and token.text.islower()
    return token.text in CLOSERS or (token.kind in ("word", "string") and not reserved)
