"""The Lisp in an Org file, found line by line as the host's loader finds it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from selffix.core.regexes import regex
from selffix.core.text import BOM, left_of
from selffix.skills.endings import is_cr_ended
from selffix.skills.lisp.reader import STRING

_MARKER = regex(r"(?im)(?:^|(?<=\A\ufeff))[ \t]*(#\+(begin|end)_src[^\r\n]*)\r?\n?")
_DRAWER = regex(r"(?m)^[ \t]*:(?:PROPERTIES|END|ID):[^\r\n]*")
_TEXT = regex(rf"#\\.|{STRING}|;", re.S)
_TANGLE = regex(r'(?i)\s:tangle\s+"?([^\s"]+)')


@dataclass(frozen=True)
class SourceBlock:
    """The code between `#+begin_src lisp` and `#+end_src`, or a whole plain Lisp file."""

    code: str
    """Character for character as in the file, but with spaces for lines that the host drops."""
    first_line: int
    """Of the code. The opening marker is on the line before."""
    start: int
    """The code's offset in the file."""
    opening: str = ""
    """The marker and its arguments; empty for a plain Lisp file."""
    closing: str = ""

    @property
    def unclosed(self) -> bool:
        """Whether its `#+end_src` is missing."""
        return bool(self.opening) and not self.closing

    @property
    def tangle(self) -> str | None:
        """The value of its `:tangle` header, if any."""
        found = _TANGLE.search(self.opening)
        return found[1] if found else None

    @property
    def is_aside(self) -> bool:
        """Whether it is an example or a test, which only older hosts load."""
        return self.tangle == "no" or "/tests" in (self.tangle or "")

    def line_at(self, offset: int) -> int:
        """Return the file's line at an offset in the block's code."""
        return self.first_line + bisect_left(self._line_ends, offset)

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.code)]


def blocks(file: str, text: str, strict: bool = False) -> list[SourceBlock]:
    """Return the blocks that the host loads: asides only if `strict`, or if there are no others."""
    found = all_blocks(file, text)
    return [block for block in found if strict or not block.is_aside] or found


def all_blocks(file: str, text: str) -> list[SourceBlock]:
    """Return every Lisp block of the file. A plain Lisp file is one block."""
    if file.endswith(".org"):
        return list(_marked_blocks(text))
    return [SourceBlock(text.removeprefix(BOM), 1, int(text.startswith(BOM)))]


def is_run_together(file: str, text: str) -> bool:
    """Whether lone CRs run the lines together: to the host a CR ends no marker and no comment."""
    if not is_cr_ended(text):
        return False
    return file.endswith(".org") or any(it[0][0] == ";" for it in _TEXT.finditer(text))


def code_of(file: str, text: str) -> str:
    """Return the code that the host reads, with all other lines blank so that line numbers hold."""
    lines = [""] * (text.count("\n") + 1)
    for block in blocks(file, text):
        code = block.code.replace("\r\n", "\n").split("\n")
        lines[block.first_line - 1 : block.first_line - 1 + len(code)] = code
    return "\n".join(lines)


def column_at(code: str, offset: int) -> int:
    """Return the column of an offset as an editor shows it, with a tab stop every eight."""
    return len(left_of(code, offset).expandtabs())


def starts_line(code: str, offset: int) -> bool:
    """Whether only space comes before the offset on its line."""
    return not left_of(code, offset).strip()


def _marked_blocks(text: str) -> Iterator[SourceBlock]:
    markers = list(_MARKER.finditer(text))
    line, counted = 1, 0
    for marker, after in zip(markers, [*markers[1:], None], strict=False):
        line, counted = line + text.count("\n", counted, marker.start()), marker.start()
        if marker[1].lower().startswith("#+begin_src lisp"):
            code = text[marker.end() : after.start() if after else None]
            yield SourceBlock(
                code=_DRAWER.sub(lambda line: " " * len(line[0]), code),
                first_line=line + 1,
                start=marker.end(),
                opening=marker[1].rstrip(),
                closing=after[1].rstrip() if after and after[2].lower() == "end" else "",
            )
