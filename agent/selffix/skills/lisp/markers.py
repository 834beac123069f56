"""Find where a block that has lost its `#+end_src` was meant to end."""

import re
from contextlib import suppress

from selffix.core.regexes import regex
from selffix.core.text import BOM, left_of, newline_of
from selffix.skills.lisp.edits import Edit
from selffix.skills.lisp.org import SourceBlock
from selffix.skills.lisp.reader import ReadError, read
from selffix.skills.lisp.recovery import DEFINITION, LARGEST_MENDED

MISSING = "`#+end_src` is missing here, so the host reads the text below as code"
_PROSE = r"[ \t]*(?:#\+\w+[:_]|#\+?\s*end|# |```|[^\s;()#'`\"])"
_LAST_CODE = regex(
    rf"(?im)(?:\)[ \t]*+(?:;.{{0,500}}+)?|^[ \t]*;.*|\|#[ \t]*)\r?\n"
    rf"(?=(?:[ \t\r]*\n)*+(?:{_PROSE}|\Z))"
)
_SURELY_ORG = regex(r"(?im)^(?:\*+ |[ \t]*#\+(?:\w+:|begin_|end)|```)")
_MISTYPED = regex(r"(?i)\s*?^[ \t]*(#\+?[ \t]*end[\w -]*|```)[ \t]*\r?$", re.M)


def without_prose(block: SourceBlock) -> str:
    """Return a block's code, less the prose that a missing end marker lets in."""
    return block.code[: _code_end(block.code)] if block.unclosed else block.code


def end_marker(block: SourceBlock, text: str) -> Edit | None:
    """The edit to the file that puts the marker back; None if more code follows the prose."""
    end = _code_end(block.code)
    if re.search(rf"(?m)^[ \t]*{DEFINITION}", block.code[end:]):
        return None
    first, last, marker = _marker_at(end, block, text)
    return Edit(block.start + first, block.start + last, marker, "end-marker", MISSING)


def _marker_at(end: int, block: SourceBlock, text: str) -> tuple[int, int, str]:
    marker = "#+END_SRC" if block.opening.startswith("#+BEGIN") else "#+end_src"
    newline = newline_of(text)
    indent = left_of(text, text.rfind(block.opening, 0, block.start)).lstrip(BOM)
    if mistyped := _MISTYPED.match(block.code, end):
        return *mistyped.span(1), marker
    if glued := re.search(r"(?i)(?<=\))[ \t]*(?=#\+end_src\s*\Z)", block.code[:end]):
        return *glued.span(), newline + indent
    if not text[: block.start + end].endswith("\n"):
        return end, end, newline + indent + marker
    return end, end, indent + marker + newline


def _code_end(code: str) -> int:
    heading = _SURELY_ORG.search(code)
    glued = re.search(r"(?i)\)[ \t]*#\+end_src.*\n?", code)
    if glued and not (heading and heading.start() < glued.start()):
        return glued.end()
    ends = [found.end() for found in _LAST_CODE.finditer(code)]
    if readable := _first_readable(code, ends):
        return readable
    # The code has a second fault. Prose starts at the margin or after a blank line.
    limit = heading.start() if heading else len(code)
    likely = (end for end in ends if end <= limit and not re.match(r"[ \t]+\S", code[end:]))
    return next(likely, limit)


def _first_readable(code: str, ends: list[int]) -> int | None:
    """The first of `ends` above which all reads. No sound form is read twice."""
    sound = 0
    for end in ends:
        with suppress(ReadError):
            for form in read(code[:end], sound):
                sound = form.end
            return end
        if end - sound > LARGEST_MENDED:
            break
    return None
