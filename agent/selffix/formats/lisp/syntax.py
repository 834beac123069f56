"""Why the host could not read a file, told at the line where a person would mend it."""

import re
from collections.abc import Iterator
from itertools import islice

from selffix.formats.lisp import org
from selffix.formats.lisp.fixers import fix_for
from selffix.formats.lisp.layout import Piece, pieces
from selffix.formats.lisp.markers import MISSING, without_prose
from selffix.formats.lisp.reader import read_all
from selffix.formats.outline import Problem
from selffix.lines import left_of, line_at

_FENCE = re.compile(r"(?im)^\ufeff?[ \t]*(?:```|~~~)[ \t]*(?:common-?)?lisp\b")
_FENCE_IN_CODE = re.compile(r"(?m)^[ \t]*```")
_MOST_TOLD = 25


def syntax_problems(file: str, text: str, strict: bool) -> list[Problem]:
    blocks = org.blocks(file, text, strict)
    if not blocks and (fence := _FENCE.search(text)):
        message = "the host reads no Markdown fence; use `#+begin_src lisp` and `#+end_src`"
        return [Problem(line=line_at(text, fence.start()), code="fence", message=message)]
    problems = (problem for block in blocks for problem in block_problems(block))
    return list(islice(problems, _MOST_TOLD))


def block_problems(block: org.Block) -> Iterator[Problem]:
    code = without_prose(block)
    if block.unclosed and (read_all(block.code[len(code) :]) != [] or "#+end_src" in code.lower()):
        yield Problem(line=block.line_at(len(code)), code="end-marker", message=MISSING)
    for piece in pieces(code):
        if problem := _cause(piece, block):
            yield problem


def _cause(piece: Piece, block: org.Block) -> Problem | None:
    """The reader stops where it is lost, which can be far from the slip; a fix knows better."""
    if not (error := piece.error):
        return None
    offset, code, message = error.offset, error.code, error.message
    if error.code == "prefix" and (fence := _FENCE_IN_CODE.search(block.code)):
        offset, code, message = fence.start(), "fence", "a Markdown fence is not Lisp; remove it"
    elif fix := fix_for(piece, block.code):
        offset, code, message = fix[0].start, fix[0].code, fix[0].cause
    column = len(left_of(block.code, offset))
    return Problem(line=block.line_at(offset), column=column, code=code, message=message)
