"""Why the host could not read a file, told at the line where a person would mend it."""

from collections.abc import Iterable, Iterator
from itertools import islice

from selffix.core.regexes import regex
from selffix.core.text import left_of, line_at
from selffix.skills.endings import LONE_CR
from selffix.skills.lisp import org
from selffix.skills.lisp.fixers import fix_for
from selffix.skills.lisp.markers import MISSING, without_prose
from selffix.skills.lisp.reader import ReadError, read_all
from selffix.skills.lisp.recovery import LARGEST_MENDED, MOST_MENDED, Piece, pieces
from selffix.skills.outline import Problem

_FENCE = regex(r"(?im)^\ufeff?[ \t]*(?:```|~~~)[ \t]*(?:common-?)?lisp\b")
_FENCE_IN_CODE = regex(r"(?m)^[ \t]*```")


def syntax_problems(file: str, text: str, strict: bool) -> list[Problem]:
    """Return why the host could not read the file. With `strict`, asides count too."""
    if org.is_run_together(file, text):
        return [LONE_CR]
    blocks = org.blocks(file, text, strict)
    if not blocks and (fence := _FENCE.search(text)):
        message = "the host reads no Markdown fence; use `#+begin_src lisp` and `#+end_src`"
        return [Problem(line=line_at(text, fence.start()), code="fence", message=message)]
    return block_problems(blocks)


def block_problems(blocks: Iterable[org.SourceBlock]) -> list[Problem]:
    """Return the first few reasons why these blocks do not read."""
    return list(islice(_all_problems(blocks), MOST_MENDED))


def _all_problems(blocks: Iterable[org.SourceBlock]) -> Iterator[Problem]:
    room = LARGEST_MENDED
    for block in blocks:
        code = without_prose(block)
        reads_on = read_all(block.code[len(code) :]) != [] or "#+end_src" in code.lower()
        if block.unclosed and reads_on:
            yield Problem(line=block.line_at(len(code)), code="end-marker", message=MISSING)
        for piece in pieces(code):
            if piece.error:
                room -= piece.end - piece.start
                yield _cause(piece, piece.error, block, guess=room >= 0)


def _cause(piece: Piece, error: ReadError, block: org.SourceBlock, *, guess: bool) -> Problem:
    """The reader stops where it is lost, which can be far from the slip; a fix knows better."""
    offset, code, message = error.offset, error.code, error.message
    if error.code == "prefix" and (fence := _FENCE_IN_CODE.search(block.code)):
        offset, code, message = fence.start(), "fence", "a Markdown fence is not Lisp; remove it"
    elif guess and (fix := fix_for(piece, block.code)):
        offset, code, message = fix[0].start, fix[0].code, fix[0].cause
    column = len(left_of(block.code, offset))
    return Problem(line=block.line_at(offset), column=column, code=code, message=message)
