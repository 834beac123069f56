"""Tell where reading can go on, after a stretch of log in which no record is wanted."""

from collections import deque
from collections.abc import Iterator

from selffix.sense.entry import MAX_PROSE_LINES, is_prose
from selffix.sense.envelopes import Envelopes, Line
from selffix.sense.headers import Headers
from selffix.sense.lines import decoded

INTERLEAVED = 10
"""So many records of other containers or processes may come between two lines of one record."""


def record_starts(
    data: bytes, gap: tuple[int, int], headers: Headers, prose_starts: bool
) -> Iterator[int]:
    """Latest first, from the line after the gap back to its second line.

    With `prose_starts`, a line with no header is one too, once no record can take any more.
    """
    first, start = gap
    bare: deque[int] = deque()
    sources: set[str] = set()
    passed = 0
    while start > first:
        line = _line_at(data, start)
        sources |= {line.source} if line else set()
        if line and (line.fields or headers.match(line.text)):
            bare.clear()
            passed += 1
            # The wanted line itself may have been pasted into the chat message before it.
            if passed > _margin(sources) and (line.fields or start < gap[1]):
                yield start
        elif line and prose_starts and is_prose(line.text.rstrip()):
            bare.append(start)
            if len(bare) > MAX_PROSE_LINES + 1:
                yield bare.popleft()
        start = data.rfind(b"\n", 0, start - 1) + 1


def _margin(sources: set[str]) -> int:
    """Where lines have a source, one record more shows whether there are several."""
    return INTERLEAVED if len(sources) > 1 else int(any(sources))


def _line_at(data: bytes, start: int) -> Line | None:
    """None unless it is whole, and is one line of the program's."""
    end = data.find(b"\n", start)
    lines = Envelopes().unwrap(decoded(data[start:end]), start) if end >= 0 else []
    return lines[0] if len(lines) == 1 else None
