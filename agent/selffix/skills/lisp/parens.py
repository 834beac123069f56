"""Guesses at the parentheses that a broken form lacks or has too many of."""

import re
from collections.abc import Iterator

from selffix.core.regexes import regex
from selffix.skills.lisp.edits import Correction, Edit
from selffix.skills.lisp.org import column_at
from selffix.skills.lisp.reader import MOST_NESTING, STRING, TOKEN

_TOKEN = regex(rf";[^\n]*|#\|.*?\|#|#\\.|{STRING}|{TOKEN}|\S", re.S)
_BY_INDENTATION, _AT_A_LINE_END, _IN_MID_LINE = 1, 2, 3
"""The penalty of each kind of place."""
# Trying every place takes time that grows with the square of a form's size.
_MOST_TOKENS = 400

Token = re.Match[str]


def balanced(correction: Correction) -> Iterator[Correction]:
    """Yield each way to balance the parentheses, likeliest first; `correction` if they do."""
    text = correction.text
    tokens = [it for it in _TOKEN.finditer(text) if not it[0].startswith((";", "#|"))]
    lacking = sum((token[0] == "(") - (token[0] == ")") for token in tokens)
    if not lacking:
        yield correction
        return
    if abs(lacking) > MOST_NESTING:
        return
    lines = _lines(tokens, text)
    # Last first, so that each edit's offsets still hold.
    changes = [(line, count) for line, count in _by_indentation(lines, text) if count][::-1]
    edits = [_edit(line, count, text) for line, count in changes]
    if edits and sum(abs(count) for _, count in changes) == abs(lacking):
        yield correction.then(_BY_INDENTATION, *filter(None, edits))
    if abs(lacking) > 2 or len(tokens) > _MOST_TOKENS:
        return
    for line in reversed(lines):
        if edit := _edit(line, lacking, text):
            yield correction.then(_AT_A_LINE_END, edit)
    for line in lines if abs(lacking) == 1 else ():
        for count in range(1, len(line)):
            if line[count][0] != ")" and (edit := _edit(line[:count], lacking, text)):
                yield correction.then(_IN_MID_LINE, edit)


def _lines(tokens: list[Token], text: str) -> list[list[Token]]:
    """A `)` that starts a line counts with the line before."""
    lines: list[list[Token]] = []
    for token in tokens:
        if not lines or (token[0] != ")" and "\n" in text[lines[-1][-1].end() : token.start()]):
            lines.append([])
        lines[-1].append(token)
    return lines


def _trail(line: list[Token]) -> int:
    return next((n for n, token in enumerate(reversed(line)) if token[0] != ")"), len(line))


def _by_indentation(lines: list[list[Token]], text: str) -> Iterator[tuple[list[Token], int]]:
    """How many `)` each line should gain, if a list ends where the text returns to its column."""
    opened: list[int] = []
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        trail = _trail(line)
        for token in line[: len(line) - trail]:
            if token[0] == "(":
                opened.append(column_at(text, token.start()))
            elif token[0] == ")" and opened:
                opened.pop()
        indent = column_at(text, following[0].start()) if following else 0
        before = len(opened)
        while opened and opened[-1] >= indent:
            opened.pop()
        yield line, before - len(opened) - trail


def _edit(line: list[Token], count: int, text: str) -> Edit | None:
    end = line[-1].end()
    if count > 0:
        cause = "a `)` is missing here" if count == 1 else f"{count} `)` are missing here"
        return Edit(end, end, ")" * count, "paren", cause) if line[-1][0] != "(" else None
    if _trail(line) < -count:
        return None
    start = line[count].start()
    start = len(text[:start].rstrip()) if re.search(r"\)\s*\n[ \t]*\Z", text[:start]) else start
    cause = "there is a `)` too many here" if count == -1 else f"{-count} `)` too many are here"
    return Edit(start, end, "", "paren", cause)
