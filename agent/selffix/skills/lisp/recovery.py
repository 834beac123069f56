"""Split code into its top-level forms by their layout, going on past those that do not read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from selffix.core.regexes import regex
from selffix.skills.lisp.org import column_at, starts_line
from selffix.skills.lisp.reader import Form, ReadError, read

DEFINITION = r"\((?:[\w.-]+::?)?def[\w-]+[ \t]"
WRAPPERS = regex(
    r"progn|eval-when|locally|let\*?|flet|labels|(?:symbol-)?macrolet|when|unless|if"
    r"|handler-(?:case|bind)|ignore-errors|with.*"
)
"""Operators whose bodies may hold definitions."""
LARGEST_MENDED = 50_000
"""The characters in a file's broken forms, past which nothing is guessed about them."""
MOST_MENDED = 25
_MOST_BROKEN = 100
_GAP = regex(r"(?:\s+|;.*|#\|(?s:.*?)\|#)*+")


@dataclass(frozen=True)
class Piece:
    """A sound form, or the stretch from a broken one to where the next seems to start."""

    start: int
    end: int
    form: Form | None = None
    error: ReadError | None = None


@lru_cache(maxsize=2)  # A block and its draft.
def pieces(code: str) -> tuple[Piece, ...]:
    """Return the sound forms and the broken stretches of the code, in order."""
    found: list[Piece] = []
    broken, error = 0, None
    while piece := _next_piece(code, found[-1].end if found else 0, error):
        error = piece.error or error
        broken += bool(piece.error)
        if broken > _MOST_BROKEN:
            piece = replace(piece, end=len(code))
        while piece.error and found and _is_left_over(piece, code):
            before = found.pop()
            piece = Piece(before.start, piece.end, error=before.error or piece.error)
        found.append(piece)
    return tuple(found)


def _trouble_in(form: Form, code: str) -> ReadError | None:
    """Two faults that cancel out, so that the form reads but has swallowed its neighbours."""
    source = code[form.start : form.end]
    for string in form.walk() if '"' in source else ():
        if string.kind == "string" and _runs_on(string, code):
            message = "this string has no closing quote, and swallows the code that follows"
            return ReadError(string.start, "quote", message)
    if WRAPPERS.fullmatch(form.head) or not re.search(rf"(?i)\n[ \t]*{DEFINITION}", source):
        return None
    margin = column_at(code, form.start)
    for inner in _unquoted(form):
        defines = inner.head.startswith("def") and starts_line(code, inner.start)
        if defines and column_at(code, inner.start) <= margin:
            message = f"this form lacks a `)`, and swallows the `{inner.head}` that follows"
            return ReadError(form.start, "paren", message)
    return None


def _runs_on(string: Form, code: str) -> bool:
    """It holds lines of code, and ends at a quote that was meant to open the next string."""
    text = string.text
    if "\n" not in text or text[-2] not in " \t(":
        return False
    if re.match(r"[^\s();]", code[string.end : string.end + 1]):
        return bool(re.search(r"\n[ \t]*[(:]|\)\r?\n|\n[ \t]+\"\Z", text))
    first = text.partition("\n")[0]
    return first.count(")") > first.count("(") and bool(re.search(r"\)\s*\n\s*\(", text))


def _unquoted(form: Form) -> Iterator[Form]:
    for item in () if form.is_quoted else form.items:
        yield item
        yield from _unquoted(item)


def _next_piece(code: str, at: int, earlier: ReadError | None) -> Piece | None:
    gap = _GAP.match(code, at)
    start = gap.end() if gap else at
    if earlier and start in earlier.inside:  # Or each such form would be read to the block's end.
        return Piece(start, _next_start(code, start), error=earlier)
    try:
        if not (form := next(read(code, at), None)):
            return None
        if not (error := _trouble_in(form, code)):
            return Piece(form.start, form.end, form)
    except ReadError as raised:
        error = raised
    start = min(start, error.offset)
    return Piece(start, _next_start(code, start), error=error)


def _next_start(code: str, start: int) -> int:
    """The next `(` at the margin after a finished line; others are likely inside a string."""
    indent = f"[ \\t]{{0,{_margin(code)}}}"
    finished = r"(?:\)[ \t]*+(?:;.{0,500}+)?\r?\n|\n[ \t]*(?:;.*)?\r?\n|\|#\s*\n)"
    following = re.compile(rf"{finished}(?={indent}(?:\(|#\|))|\n(?={indent}{DEFINITION})")
    found = following.search(code, start)
    return found.end() if found else len(code)


def _margin(code: str) -> int:
    """Org may indent a whole block."""
    first = re.search(r"(?m)^([ \t]*)[^\s;]", code)
    return len(first[1].expandtabs()) if first else 0


def _is_left_over(piece: Piece, code: str) -> bool:
    """It belongs to the form before, which ended sooner than its author meant."""
    begins = code.startswith(("(", "#"), piece.start) and starts_line(code, piece.start)
    return not begins or column_at(code, piece.start) > _margin(code)
