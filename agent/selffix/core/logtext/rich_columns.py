"""Read the message column of rich's `RichHandler`, in which even a plain traceback is wrapped."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from selffix.core.logtext.headers import RICH_PATH, RICH_ROW
from selffix.core.logtext.tracebacks import OPENING_START
from selffix.core.logtext.wrapping import cells, joined, unwrapped, wraps
from selffix.core.regexes import regex

_TRACEBACK = regex(r"(?:  \+ Exception Group|Traceback)(?:$| Traceback| \(most)")
_POINTERS = regex(r"[ ~^]*")
_EXCEPTION = regex(r"(?:[\w<>]+\.)*+(?:_?[A-Z]+[a-z]\w*|\w*(?:error|timeout))(?::(?: |$)|$)")
_STRINGS = regex(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|#.*""")
_OPEN_CODE = regex(r"""["']|(?: [-+*/%=<>|&]+|\b(?:from|return|in|is|not|and|or|if|else))$""")


class Column(NamedTuple):
    """Where the message of one record stands, between its time and level and its path."""

    start: int
    width: int | None
    """None if neither a path nor padding marks its end."""
    first: str
    """Its part of the record's first row."""
    path: str

    @classmethod
    def shared_by(cls, first: str, second: str) -> "Column | None":
        """Return the column, if these are the first two rows of a record of RichHandler's."""
        row, path = RICH_ROW.match(first), RICH_PATH.search(first)
        start = row.end() if row else 0
        is_padded = cells(first) == cells(second) and " " in (first[-1:], second[-1:])
        if not (row or (path and is_padded)):
            return None
        message = first[start : path.start()] if path else first[start:]
        width = cells(message) if path or is_padded else None
        column = cls(start, width, message.rstrip(), path[0].strip() if path else "")
        cell = column.cell(second)
        is_rich = width or (row and row["own"]) or OPENING_START in second
        return column if is_rich and cell is not None else None

    def cell(self, row: str) -> str | None:
        """Return the message's part of a later row, or None if the row is not this record's."""
        text = row[self.start :].rstrip()
        if row[: self.start].strip():
            return None
        if self.width and cells(text) > self.width and RICH_PATH.search(text):
            return None
        return text if self.start or row.endswith(" ") else None


def starts_traceback(row: str) -> bool:
    """Whether a row is the first of a plain traceback, or of a group's."""
    return bool(_TRACEBACK.match(row))


def may_name_exception(row: str) -> bool:
    """Whether a row below a frame looks more like the exception than like wrapped code."""
    return bool(_EXCEPTION.match(row))


def lines_in(rows: Sequence[str], width: int) -> Iterator[str]:
    """Yield the lines of a message and its plain tracebacks, as they were before wrapping."""
    at = 0
    while at < len(rows):
        start = next((n for n in range(at, len(rows)) if starts_traceback(rows[n])), len(rows))
        yield from unwrapped(rows[at:start], width)
        lines = _frames(rows, start, width)
        for line in lines:
            text = joined(line, width)
            if not _POINTERS.fullmatch(text.lstrip(" |")) or text.endswith("|"):
                yield text
        at = start + sum(map(len, lines))


def _frames(rows: Sequence[str], start: int, width: int) -> list[list[str]]:
    """The rows of each line from a traceback's opening to its exception, or to a group's end.

    All of these lines but the opening are indented, so a row that is not goes on with the last.
    """
    lines = [[row] for row in rows[start : start + 1]]
    for index in range(start + 1, len(rows)):
        above, row = rows[index - 1], rows[index]
        if row.startswith("  ") or not row:
            lines.append([row])
        elif _POINTERS.fullmatch(row):
            lines[-1].append(row)
        elif not wraps(above, row, width) or _ends_frames(lines, rows[index : index + 4], width):
            break
        else:
            lines[-1].append(row)
    return lines


def _ends_frames(lines: list[list[str]], rows: Sequence[str], width: int) -> bool:
    """Whether the exception begins here, although the row would not have fitted on the last."""
    last = joined(lines[-1][:100], width)
    if len(lines) == 1 or last.lstrip().startswith(("|", "+")):
        return False
    if _POINTERS.fullmatch(last):
        return True
    is_open = _OPEN_CODE.search(_STRINGS.sub("_", last).rstrip())
    is_named = last.endswith(" raise") and ":" not in rows[0]
    return not (is_open or is_named) and may_name_exception(unwrapped(rows, width)[0])
