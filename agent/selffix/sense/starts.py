"""Tell where a record must begin, in a stretch of log that holds nothing but plain records."""

from collections import deque
from collections.abc import Iterator

from selffix.sense.entry import MAX_PROSE_LINES, is_prose
from selffix.sense.envelopes import Envelopes, Line
from selffix.sense.headers import Headers
from selffix.sense.lines import decoded


def plain_line(data: bytes, start: int) -> Line | None:
    """The line that starts there, if it is whole, and is one line of no container or process."""
    end = data.find(b"\n", start)
    lines = Envelopes().unwrap(decoded(data[start:end]), start) if end >= 0 else []
    return lines[0] if len(lines) == 1 and not lines[0].source else None


def record_starts(
    data: bytes, gap: tuple[int, int], headers: Headers, prose_starts: bool
) -> Iterator[int]:
    """Latest first, from the line after the gap back to its second line.

    With `prose_starts`, a line with no header is one too, once no record can take any more.
    """
    first, start = gap
    bare: deque[int] = deque()
    while start > first:
        line = plain_line(data, start)
        if line and (line.fields or headers.match(line.text)):
            bare.clear()
            yield start
        elif line and prose_starts and is_prose(line.text.rstrip()):
            bare.append(start)
            if len(bare) > MAX_PROSE_LINES + 1:
                yield bare.popleft()
        start = data.rfind(b"\n", 0, start - 1) + 1
