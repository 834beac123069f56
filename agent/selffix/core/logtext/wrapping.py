"""Join the rows into which rich wraps a long line: at a space, or within a long word."""

from collections.abc import Sequence
from itertools import pairwise

from selffix.core.logtext.tracebacks import CHAINS
from selffix.core.regexes import regex

NOTE = "[NOTE] "
"""rich puts this before each of an exception's notes."""
_WHOLE_LINE = regex(r"KeyError: '[^']*'")
_WHOLE_WORD = regex(r""",$|^(['"]).*\1$""")


def cells(text: str) -> int:
    """Return how many columns of a terminal the text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def is_full(row: str, width: int) -> bool:
    """Whether the row has no room for another of its last character."""
    row = row.rstrip()
    return 0 <= width - cells(row) < cells(row[-1:])


def wraps(row: str, below: str, width: int) -> bool:
    """Whether `below` may be the rest of the row's line, since its first word did not fit there."""
    row = row.rstrip()
    if not row or not below.strip() or below.startswith(("  ", NOTE, *CHAINS)):
        return False
    if below[0] == " ":
        return is_full(row, width)
    return 0 <= width - cells(row) <= cells(below.split()[0])


def joined(rows: Sequence[str], width: int) -> str:
    """Return the line that was wrapped into these rows."""
    pieces = [row.rstrip() for row in rows]
    for index, (row, below) in enumerate(pairwise([*pieces])):
        pieces[index] += "" if below.startswith(" ") or _is_folded(row, below, width) else " "
    return "".join(pieces)


def _is_folded(row: str, below: str, width: int) -> bool:
    """A folded word begins a row. Before rich 12 it need not, which matters most for a path."""
    if not is_full(row, width) or _WHOLE_WORD.search(row):
        return False
    *before, word = row.split()
    return not before or ("/" in word and cells(word + below.partition(" ")[0]) > width)


def unwrapped(rows: Sequence[str], width: int) -> list[str]:
    """Return the lines that were wrapped into these rows.

    A wrapped row keeps the space at its end, unless padding or the journal has hidden that.
    """
    keeps_spaces = any(row.endswith(" ") for row in rows)
    lines: list[list[str]] = []
    for above, row in pairwise(["", *rows]):
        is_whole = (keeps_spaces and not is_full(above, width)) or _WHOLE_LINE.fullmatch(above)
        if (above.endswith(" ") and row.strip()) or (wraps(above, row, width) and not is_whole):
            lines[-1].append(row)
        else:
            lines.append([row])
    return [joined(line, width) for line in lines]
