"""Mend a file that does not parse slip by slip, and only if every slip has one correction."""

import re
from collections.abc import Iterator
from itertools import combinations

from selffix.core.records.drafts import Case, Draft
from selffix.core.regexes import regex
from selffix.skills.format import mended
from selffix.skills.python.edits import Edit, apply
from selffix.skills.python.fixers.corrections import Correction, parsing, sole
from selffix.skills.python.fixers.grammar import (
    PRINT_STATEMENT,
    except_corrections,
    grammar_corrections,
)
from selffix.skills.python.fixers.indentation import indentation_correction
from selffix.skills.python.fixers.pairs import bracket_corrections, quote_corrections
from selffix.skills.python.fixers.plausibility import Evidence
from selffix.skills.python.fixers.statements import (
    Statement,
    depth_change,
    statements_of,
    tokens_of,
)
from selffix.skills.python.source import lines_of
from selffix.skills.python.syntax import syntax_problems
from selffix.skills.python.version import Version

_MOST_SLIPS = 25
# Each slip costs a parse of the whole file.
_MOST_REREAD = 1024 * 1024
_MOST_TOKENS = 600
_MOST_SIGNS = 20_000
_MOST_TO_COMBINE = 12
_FENCE = regex(
    r"(?:\A|(?<=\A\ufeff))\s*```\w*[ \t]*\r?\n|^```\s*\Z",
    re.MULTILINE,
)
_CURLY_TRIPLE = regex("[\u201c\u201d]{3}")
_SPACES = {"\u00a0": " ", "\u202f": " ", "\u200b": "", "\ufeff": ""}
# These parse in Python 3, and print nothing.
_SILENT_PRINT = regex(r"\bprint[ \t]*(?:>>|#|\r?$)", re.MULTILINE)


def mend_syntax(case: Case, version: Version | None) -> Iterator[Draft]:
    """Yield a draft that parses, if every slip is clear."""
    text, slips = without_slips(case.original, version)
    if slips:
        yield mended(case, text, f"Mended {'; '.join(slips)}.")


def without_slips(original: str, version: Version | None = None) -> tuple[str, list[str]]:
    """Return the mended text and what was wrong with it; unchanged if any slip is ambiguous."""
    text = original
    slips: list[str] = []
    while problems := syntax_problems(text, version):
        if (len(slips) + 1) * len(text) > _MOST_REREAD:
            return original, []
        correction = _pasted(text) or _mistyped(text, problems[0].line)
        better = apply(text, correction.edits) if correction else text
        if not correction or better == text or len(slips) == _MOST_SLIPS:
            return original, []
        if correction.slip == PRINT_STATEMENT and _SILENT_PRINT.search(text):
            return original, []
        first = min(
            edit.start for edit in correction.edits if text[edit.start : edit.end] != edit.new
        )
        slips.append(f"{correction.slip} on line {len(lines_of(text[:first] + '.'))}")
        text = better
    return (text, slips) if text.strip("\ufeff \r\n") else (original, [])


def _pasted(text: str) -> Correction | None:
    """What a chat window or a word processor leaves in code."""
    if fences := [Edit(*found.span(), "") for found in _FENCE.finditer(text)]:
        return Correction("a Markdown fence", fences)
    tokens = tokens_of(text)
    if spaces := [token.becomes(_SPACES[token.text]) for token in tokens if token.text in _SPACES]:
        return Correction("a non-breaking or invisible space", spaces)
    curly = next((token for token in tokens if token.kind == "curly"), None)
    if not curly:
        return None
    if _CURLY_TRIPLE.match(text, curly.start):
        edits = [Edit(*found.span(), '"""') for found in _CURLY_TRIPLE.finditer(text)]
    else:
        quote = '"' if curly.text[0] in "\u201c\u201d" else "'"
        edits = [curly.becomes(quote + curly.text[1:-1] + quote)]
    return Correction("typographic quotes", edits)


def _mistyped(text: str, blamed_line: int | None) -> Correction | None:
    statements, unread = [], 0
    for statement in statements_of(text):
        statements.append(statement)
        if (unread := unread + (not statement.tree)) > 2 * _MOST_SLIPS:  # One slip can spoil two.
            return None
    number = next((n for n, statement in enumerate(statements) if not statement.tree), None)
    if number is None:
        return _unbracketed(statements, blamed_line) or indentation_correction(statements)
    broken = statements[number]
    if len(broken.tokens) > _MOST_TOKENS or len(broken.edited([])) > _MOST_SIGNS:
        return None
    if number and _may_continue(statements[number - 1], broken):
        return None
    return _statement_correction(broken, Evidence(statements))


def _unbracketed(statements: list[Statement], line: int | None) -> Correction | None:
    """`except A, B:` has a tree, since Python 3.14 reads it. It is a slip if its line is blamed."""
    for statement in statements:
        if statement.tokens[0].text == "except" and statement.line == line:
            return next(except_corrections(statement.tokens), None)
    return None


def _may_continue(before: Statement, broken: Statement) -> bool:
    """A bracket closed too early leaves a statement that parses, and then the rest of it."""
    deeper = len(broken.indent) > len(before.indent) and not before.opens_block
    overclosed = sum(map(depth_change, broken.tokens)) < 0
    return before.tokens[-1].text == "," or (deeper and overclosed)


def _statement_correction(broken: Statement, evidence: Evidence) -> Correction | None:
    if any(token.kind == "unterminated" for token in broken.tokens):
        paired = parsing(broken, quote_corrections(broken))
    else:
        paired = parsing(broken, bracket_corrections(broken))
    if paired:
        return sole([pair for pair in paired if not evidence.speaks_against(pair[1])])
    corrections = list(grammar_corrections(broken, evidence.names))
    return sole(parsing(broken, corrections) or parsing(broken, _two_at_once(corrections)))


def _two_at_once(corrections: list[Correction]) -> Iterator[Correction]:
    if len(corrections) <= _MOST_TO_COMBINE:
        for one, two in combinations(corrections, 2):
            if not {edit.start for edit in one.edits} & {edit.start for edit in two.edits}:
                offered = one.offered and two.offered
                yield Correction(f"{one.slip} and {two.slip}", one.edits + two.edits, offered)
