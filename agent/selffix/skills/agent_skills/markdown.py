"""Tell the prose of a Markdown text from its code blocks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from selffix.core.regexes import regex

SESSIONS = ("console", "shell-session", "terminal")
SHELLS = ("bash", "sh", "shell", "zsh", "!", *SESSIONS)
"""The languages of the blocks that hold shell commands."""

_FENCE = regex(r"\s*(`{3,}(?!.*`)|~{3,}) *([\w!-]*)")


class CodeBlock(NamedTuple):
    """A fenced block: its language, and the indexes of the lines between its fences."""

    language: str
    """In lower case; empty if the fence names none."""
    inside: range
    """The indexes of its lines, without the fences."""


def blocks(lines: Sequence[str], start: int) -> Iterator[CodeBlock]:
    """Yield the fenced blocks from index `start` on."""
    opening, first = None, 0
    for index in range(start, len(lines)):
        fence = _FENCE.match(lines[index])
        if fence and not opening:
            opening, first = fence, index + 1
        elif fence and opening and lines[index].strip() == fence[1] and opening[1] in fence[1]:
            yield CodeBlock(opening[2].lower(), range(first, index))
            opening = None
    if opening:
        yield CodeBlock(opening[2].lower(), range(first, len(lines)))


def prose_lines(lines: Sequence[str], start: int) -> Iterator[tuple[int, str]]:
    """Yield the lines from index `start` on that are outside fenced blocks, with their indexes."""
    fenced = {n for _, it in blocks(lines, start) for n in range(it.start - 1, it.stop + 1)}
    return ((index, lines[index]) for index in range(start, len(lines)) if index not in fenced)
