"""Tell where reading can go on, after a stretch of log in which no record is wanted."""

from collections import deque
from collections.abc import Iterator

from selffix.core.logtext.headers import Header, Headers
from selffix.detect.logs.envelopes import Envelopes, Line
from selffix.detect.logs.lines import decoded
from selffix.detect.logs.pending_record import MAX_PROSE_LINES, is_prose

INTERLEAVED = 10
"""So many records of other containers or processes may come between two lines of one record."""


def record_starts(
    data: bytes, gap: tuple[int, int], headers: Headers, prose_starts: bool
) -> Iterator[int]:
    """Yield the positions in a gap where a record surely starts, latest first.

    They run from the line after the gap back to its second line. With `prose_starts`, a line with
    no header starts one too, once no record can take any more.
    """
    first, start = gap
    bare: deque[int] = deque()
    sources: set[str] = set()
    passed = 0
    while start > first:
        line = _line_at(data, start)
        sources |= {line.source} if line else set()
        header = headers.match(line.text) if line and not line.fields else None
        if line and (line.fields or header):
            bare.clear()
            passed += 1
            is_doubtful = (
                header and start == gap[1] and _may_be_pasted(header, data, start, headers)
            )
            if passed > _margin(sources) and not is_doubtful:
                yield start
        elif line and prose_starts and is_prose(line.text.rstrip()):
            bare.append(start)
            if len(bare) > MAX_PROSE_LINES + 1:
                yield bare.popleft()
        start = data.rfind(b"\n", 0, start - 1) + 1


def _may_be_pasted(wanted: Header, data: bytes, start: int, headers: Headers) -> bool:
    """Whether a line may belong to a chat message before it: an error, or one with no stamp."""
    if wanted.time:
        return wanted.level in ("ERROR", "CRITICAL")
    line = _line_at(data, data.rfind(b"\n", 0, start - 1) + 1)
    before = headers.match(line.text) if line else None
    return not before or bool(before.time)


def _margin(sources: set[str]) -> int:
    """Where lines have a source, one record more shows whether there are several."""
    return INTERLEAVED if len(sources) > 1 else int(any(sources))


def _line_at(data: bytes, start: int) -> Line | None:
    """None unless it is whole, and is one line of the program's."""
    end = data.find(b"\n", start)
    lines = Envelopes().unwrap(decoded(data[start:end]), start) if end >= 0 else []
    return lines[0] if len(lines) == 1 else None
