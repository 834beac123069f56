"""Corrections for unpaired brackets and quotes. Every place is tried, so that ambiguity shows."""

import re
from collections.abc import Iterator
from itertools import pairwise

from selffix.skills.python.edits import Edit
from selffix.skills.python.fixers.corrections import Correction
from selffix.skills.python.fixers.statements import CLOSER_OF, CLOSERS, Statement, Token, tokens_of

_CURLY = {'"': "\u201c\u201d", "'": "\u2018\u2019"}


def bracket_corrections(statement: Statement) -> Iterator[Correction]:
    """Yield each way to pair up a statement's brackets."""
    texts = [token.text for token in statement.tokens]
    surplus = {one: texts.count(one) - texts.count(other) for one, other in CLOSER_OF.items()}
    if sum(surplus.values()) == 0:
        yield from _mismatched(statement)
        return
    for opener, count in surplus.items():
        if count == 1:
            yield from _unclosed(statement, opener)
        elif count == -1:
            yield from _unopened(statement, opener)


def quote_corrections(statement: Statement) -> Iterator[Correction]:
    """Yield each way to close a statement's unterminated string."""
    cut = next(token for token in statement.tokens if token.kind == "unterminated")
    text, quote = statement.file_text, cut.text[0]
    start = max(statement.start, text.rfind("\n", 0, cut.start) + 1)
    line = text[start : cut.end]
    other = "'" if quote == '"' else '"'
    unlike = _CURLY[quote] + (other if line.count(other) % 2 else "")
    swaps = [Edit(at, at + 1, quote) for at, sign in enumerate(line, start) if sign in unlike]
    skipped = {edit.end for edit in swaps}
    places = (at for at in range(start, start + len(line) + 1) if at not in skipped)
    for edit in (*swaps, *(Edit(at, at, quote) for at in places)):
        if not _has_touching_strings(statement.edited([edit])):
            yield Correction("an unterminated string", [edit])
    if re.match(r"[\w)\]}]", text[cut.start - 1]):
        yield Correction("a stray quote", [Edit(cut.start, cut.start + 1, " ")], offered=False)


def _has_touching_strings(code: str) -> bool:
    """These parse, but are not what was meant: `'it''s'`, `'yes 'if`."""
    return any(
        one.kind == "string" and two.kind in ("string", "word") and one.end == two.start
        for one, two in pairwise(tokens_of(code))
    )


def _mismatched(statement: Statement) -> Iterator[Correction]:
    """The opening bracket is trusted."""
    expected, edits = [], []
    for token in statement.tokens:
        if token.text in CLOSER_OF:
            expected.append(CLOSER_OF[token.text])
        elif token.text in CLOSERS and expected and token.text != (closer := expected.pop()):
            edits.append(token.becomes(closer))
    yield Correction("a mismatched bracket", edits)


def _unclosed(statement: Statement, opener: str) -> Iterator[Correction]:
    slip, closer, last = f"an unclosed `{opener}`", CLOSER_OF[opener], statement.tokens[-1]
    rest = re.match(r"[^\r\n]*(?=(\r?\n))", statement.file_text[last.end :])
    if last.text == "," and last.indent is None and rest and not rest[0].strip():
        below = rest[1] + statement.indent + closer
        if any(token.indent is not None for token in statement.tokens[1:]):
            yield Correction(slip, [last.followed_by(below)])
    for token in reversed(statement.tokens):
        yield Correction(slip, [token.followed_by(closer)])
    yield from _removals(statement.tokens, opener)


def _unopened(statement: Statement, opener: str) -> Iterator[Correction]:
    yield from _removals(statement.tokens, CLOSER_OF[opener])
    for token in statement.tokens:
        # A lost bracket can run two words into one: `lenitems)`.
        for at in range(token.start, token.end if token.kind == "word" else token.start + 1):
            yield Correction("an unopened bracket", [Edit(at, at, opener)], offered=False)


def _removals(tokens: list[Token], bracket: str) -> Iterator[Correction]:
    for before, token in reversed(list(pairwise(tokens))):
        if token.text == bracket and (bracket in CLOSERS or before.text == bracket):
            yield Correction(f"an extra `{bracket}`", [token.becomes("")])
