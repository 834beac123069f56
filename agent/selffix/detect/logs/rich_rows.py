"""Follow a record that rich has laid out, and restate it as plain `logging` writes it."""

from collections.abc import Sequence

from selffix.core.logtext import rich_boxes, rich_columns
from selffix.core.logtext.rich_columns import Column
from selffix.core.logtext.stacks import as_traceback
from selffix.core.logtext.tracebacks import OPENING
from selffix.core.logtext.wrapping import NOTE, cells, wraps


class RichRows:
    """The layout of one record: RichHandler's column, a traceback's boxes, or both."""

    def __init__(self, column: Column | None = None) -> None:
        self.column = column
        self.in_box = False
        self._box_width = 0
        self._last = ""

    def claims(self, line: str, has_header: bool) -> str | None:
        """Return the row that a line adds to the record, if the layout shows it to be one."""
        if self.column:
            return self.column.cell(line)
        if self.in_box:
            is_inside = line.startswith(tuple(rich_boxes.SIDES)) or rich_boxes.is_bottom(line)
            return line if is_inside else None
        if rich_boxes.is_bottom(self._last) or self._last.endswith(" ") or resumes(line):
            return line if not has_header or self._last.endswith(" ") else None
        return line if not has_header and wraps(self._last, line, self._box_width) else None

    def see(self, row: str) -> str:
        """Note a row, and return what stands for it in a plain traceback: "" for most of a box."""
        self._last = row
        if self.in_box:
            self.in_box = not rich_boxes.is_bottom(row)
            return ""
        title = rich_boxes.title_of(row)
        if title or (title == "" and self._box_width):
            self.in_box, self._box_width = True, len(row.rstrip())
            return OPENING if title == rich_boxes.TRACEBACK else ""
        if self.column and rich_columns.starts_traceback(row):
            return f"{row.partition('Traceback')[0]} {OPENING}"
        return row.rstrip()

    def restated(self, rows: Sequence[str]) -> list[str]:
        """Return the record's lines, with its traceback as Python prints one."""
        rows = [row.replace("\xa0", " ") for row in rows]  # pasted from a web page
        top = next((n for n, row in enumerate(rows) if rich_boxes.title_of(row)), len(rows))
        words, boxed, width = [*rows[:top]], rows[top:], self._box_width
        if self.column:
            width = self.column.width or max(map(cells, [self.column.first, *rows[1:]]))
            words = _in_column(words, self.column, width) if words else []
        return [*words, *as_traceback(rich_boxes.stacks_in(boxed, width) if boxed else [])]


def opens_box(line: str) -> bool:
    """Whether a line is the top of a traceback's box, or of that of a group's member."""
    return line[:1] in rich_boxes.CORNERS and bool(rich_boxes.title_of(line))


def resumes(line: str) -> bool:
    """Whether a line is one that rich prints only after an exception's message."""
    return line.startswith(NOTE) or rich_boxes.title_of(line) == rich_boxes.MEMBER


def _in_column(rows: list[str], column: Column, width: int) -> list[str]:
    """The first row has lost its header, which may have been partly in the column."""
    text = rows[0].removesuffix(column.path).rstrip()
    header = column.first.removesuffix(text) if column.first.endswith(text) else ""
    first, *rest = [*rich_columns.lines_in([column.first, *rows[1:]], width)] or [""]
    return [first.removeprefix(header).lstrip(), *rest]
