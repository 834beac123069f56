"""Read the last records before a place in a log, for what they tell of the records after it."""

from contextlib import closing
from pathlib import Path

from selffix.core.records.signals import Cursor, Signal
from selffix.core.settings.hosts import Framing
from selffix.detect.logs.database import is_database
from selffix.detect.logs.files import LogFile
from selffix.detect.logs.framer import Framer
from selffix.detect.logs.rows import RowFollower

_BYTES = 1024 * 1024


def records_before(cursor: Cursor, framing: Framing) -> list[Signal]:
    """Return a log's last records before a cursor, and a file's first. Raises OSError."""
    if cursor.rows:
        return RowFollower(cursor, framing.databases).earlier()
    with closing(LogFile.open(Path(cursor.log))) as file:
        offset = next((mark.offset for mark in cursor.marks if file.is_marked(mark)), 0)
        return _before(file, offset, cursor, framing)


def last_records(log: str, framing: Framing) -> list[Signal]:
    """Return a log's last records, and a file's first. Raises OSError."""
    if is_database(log):
        rows = RowFollower(Cursor(log=log), framing.databases)
        rows.skip_past()
        earlier = rows.earlier()
        rows.advance()
        return earlier + rows.take()
    with closing(LogFile.open(Path(log))) as file:
        return _before(file, file.size, Cursor(log=log), framing)


def _before(file: LogFile, offset: int, cursor: Cursor, framing: Framing) -> list[Signal]:
    start = max(offset - _BYTES, 0)
    data = file.read(start, offset - start)
    if start:
        first, whole, _ = file.read(0, min(start, _BYTES)).partition(b"\n")
        data = (first + whole if whole else b"") + data.partition(b"\n")[2]
    framer = Framer(framing, cursor.log, cursor.position - len(data))
    return framer.feed(data) + framer.finish()
