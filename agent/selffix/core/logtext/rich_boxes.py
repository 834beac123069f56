"""Read the tracebacks that rich draws in boxes. Locals, which may hold secrets, are left out."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from selffix.core.logtext.stacks import DEEPEST_GROUP, Stack
from selffix.core.logtext.tracebacks import CAUSE, CONTEXT, Frame
from selffix.core.logtext.wrapping import NOTE, cells, joined, unwrapped
from selffix.core.regexes import regex

CORNERS, SIDES = "╭┌+", "│|"
TRACEBACK, MEMBER = "Traceback", "Sub-exception"

_TOP = regex(rf"[{CORNERS}][─-]++(?: (?P<title>{TRACEBACK}|{MEMBER}) .*[─-])?[╮┐+]")
_BOTTOM = regex(r"[╰└+][─-]++[╯┘+]")
_LOCALS = regex(rf"[{CORNERS}][─-]++ locals [─-]++[╮┐+]$")
_HEADING_ROW = regex(rf" ?(?![{CORNERS}{SIDES}╰└❱>?]|\.\.\. \d)\S")
# A row that is exactly full may have lost the space after it. A file that is gone is not named.
_HEADING = regex(
    r" ?(?:in ?(?P<alone>[\w<>]++):(?P<at>\d{1,9})"
    r"|(?P<path>.{1,1000}?):(?P<line>\d{1,9}) ?in ?(?P<name><[^>]++>|\w++))"
)
_ONLY_IN_TRACEBACKS = regex(r"│ (?:❱ |│ \w+ += |\S+:\d+ in \S+ +│$)")
_FAILING = regex(r"[❱>?] ++\d++ ")
_CODE_GOES_ON = regex(r" {3,}+(?!\d++(?: |$))\S")
_SYNTAX_PLACE = regex(r" *(?P<path>.+):(?P<line>\d{1,9})")
_ESCAPED = regex(r"(?<!\\)\\u(25[0-7b][0-9a-f]|2771)")
_PADDING = 4
_CODE_WIDTH = 88
"""rich crops code at this width, however wide the box is."""
_SLACK = 2
"""Spaces that a line which was cropped may end in."""


class _Box(NamedTuple):
    title: str
    width: int
    """Of the rows, which are without the sides and their padding."""
    rows: list[str]


def with_box_characters(line: str) -> str:
    """Undo the escapes of a stream that could not encode the characters that rich draws with."""
    return _ESCAPED.sub(lambda escape: chr(int(escape[1], 16)), line)


def title_of(row: str) -> str | None:
    """Return the title of the box whose top this row is: "" if it has none, and None if no top."""
    top = _TOP.fullmatch(row.rstrip())
    return top and (top["title"] or "")


def lost_top(row: str) -> str | None:
    """Return a top for the box, if this row is in a traceback whose start the log has lost."""
    if not _ONLY_IN_TRACEBACKS.match(row):
        return None
    return f"╭─ {TRACEBACK} ".ljust(cells(row) - 1, "─") + "╮"


def is_bottom(row: str) -> bool:
    """Whether the row closes a box."""
    return bool(_BOTTOM.fullmatch(row.rstrip()))


def stacks_in(rows: Sequence[str], width: int, depth: int = 0) -> list[Stack]:
    """Return the exceptions in rows that begin with a traceback, and were wrapped at `width`."""
    stacks = [Stack()]
    for part in _parts(rows):
        if not isinstance(part, _Box):
            for line in unwrapped(part, width):
                if line in (CAUSE, CONTEXT):
                    stacks.append(Stack(link=line))
                else:
                    stacks[-1].lines.append(line.removeprefix(NOTE))
        elif part.title == MEMBER:
            if depth < DEEPEST_GROUP:
                stacks[-1].members.append(_in_order(stacks_in(part.rows, part.width, depth + 1)))
        elif frames := _frames(part) if part.title else _syntax_error(part):
            if any(stacks[-1].lines):
                stacks.append(Stack())
            stacks[-1].frames += frames
    return stacks


def _parts(rows: Sequence[str]) -> Iterator[_Box | list[str]]:
    """The boxes, and the runs of rows between them."""
    box: _Box | None = None
    text: list[str] = []
    for row in rows:
        if box and is_bottom(row):
            yield box
            box = None
        elif box:
            box.rows.append(row.rstrip()[2:-1].rstrip())
        elif (title := title_of(row)) is not None:
            yield text
            box, text = _Box(title, len(row.rstrip()) - _PADDING, []), []
        elif not row.startswith("│"):  # The top of its box was cut out of a long record.
            text.append(row)
    yield box or text


def _in_order(chain: list[Stack]) -> list[Stack]:
    """rich prints a member's chain backwards, and words its links wrongly."""
    chain[-1].link = None
    for later, _ in pairwise(chain):
        later.link = CAUSE if later.frames and _raises_from(later.frames[-1]) else CONTEXT
    return chain[::-1]


def _raises_from(frame: Frame) -> bool:
    """A `raise` whose end is out of sight most likely has a `from`."""
    code = frame.source or ""
    return "raise " in code and (frame.is_cropped or code.endswith("(") or " from " in code)


def _frames(box: _Box) -> list[Frame]:
    frames: list[Frame] = []
    for is_heading, rows in groupby(box.rows, lambda row: bool(_HEADING_ROW.match(row))):
        if is_heading:
            frames += _headings(joined([*rows], box.width))
        elif frames:
            frames[-1] = _with_code(frames[-1], [*rows], box.width)
    return frames


def _headings(text: str) -> Iterator[Frame]:
    """Frames that have no code follow each other without a gap."""
    end = 0
    while found := _HEADING.match(text, end):
        path, line = found["path"] or "<unknown>", int(found["line"] or found["at"])
        yield Frame(path, line, found["name"] or found["alone"], None, not path.startswith("<"))
        end = found.end()


def _with_code(frame: Frame, rows: list[str], width: int) -> Frame:
    """In a wide box, the locals are to the right of the code."""
    for row in rows:
        if (beside := _LOCALS.search(row)) and beside.start():
            width = cells(row[: beside.start()]) - 1
    for row, below in pairwise([*rows, ""]):
        if number := _FAILING.match(row):
            code = _first_cells(row, width)[number.end() :].rstrip()
            room = min(width - number.end(), _CODE_WIDTH) - cells(code)
            goes_on = _CODE_GOES_ON.match(_first_cells(below, width))
            source = code.lstrip("│ \ufeff") or None
            return frame._replace(source=source, is_cropped=room <= _SLACK or bool(goes_on))
    return frame


def _first_cells(row: str, count: int) -> str:
    row = row[:count]
    while (excess := cells(row) - count) > 0:
        row = row[: -((excess + 1) // 2)]
    return row


def _syntax_error(box: _Box) -> list[Frame]:
    """The box has the place, the line of code, and a row that points into it."""
    rows = box.rows[:-2]
    if not (place := _SYNTAX_PLACE.fullmatch(joined(rows, box.width))):
        return []
    code = box.rows[-2]
    is_cropped = box.width - cells(code) <= _SLACK
    source = code.strip().removesuffix("…") or None
    return [Frame(place["path"], int(place["line"]), None, source, is_cropped)]
