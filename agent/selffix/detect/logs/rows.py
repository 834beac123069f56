"""Read the rows of a SQLite database as a log's records, with a query from the host's profile."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from selffix.core.errors import UnknownLayoutError
from selffix.core.logtext.jsonlines import Fields, header_of, parse_object
from selffix.core.logtext.times import parse_time
from selffix.core.records.signals import Cursor, RowPosition, Sieve, Signal
from selffix.core.settings.hosts import Database
from selffix.detect.logs.database import consult

T = TypeVar("T")

ROWS_AT_ONCE = 500
_BYTES_AT_ONCE = 16 * 1024 * 1024
_ROW_SIZE = 1024
"""How many positions a row takes up. Like a line, it may hold several things in order."""
_KEYS_KEPT = 16
_MOST_UNFINISHED = 200
_FOLLOWING_PATIENCE_S = 0.2
_PATIENCE_S = 5.0
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_NO_FIELDS = ("row", "key", "json", "unfinished")


class _Batch(NamedTuple):
    signals: list[Signal]
    cursor: Cursor
    more: bool = False
    has_moved: bool = False
    """The host writes records that the query does not see."""


class _Table:
    """The rows of one query, in one state of a database.

    A row's number alone is no place to go on from: SQLite gives a deleted row's number to the next
    one, and a vacuum renumbers them all. So a cursor also has the keys of the last rows read.
    """

    def __init__(self, connection: sqlite3.Connection, layout: Database) -> None:
        self._connection, self._layout = connection, layout
        self._folders: dict[object, object] = {}

    def after(self, cursor: Cursor, sieve: Sieve | None) -> _Batch:
        """Read the next rows, and the earlier ones that have been finished since."""
        last, waited = self._last_read(cursor), (cursor.rows or RowPosition()).unfinished
        keys = json.dumps([*waited])
        again = self._select("*", "key IN (SELECT value FROM json_each(?))", keys) if waited else []
        placed = [(row, waited[row["key"]]) for row in again]
        new, end, more = self._sifted(last, sieve) if sieve and self._is_json else self._next(last)
        placed += [(row, _position(cursor, last, row["row"])) for row in new]
        if end:  # Or else the database may only be in the middle of being replaced.
            position = _position(cursor, last, end + 1)
            cursor = cursor.but(position=position, rows=self._mark(end, placed))
        cursor = cursor.but(rows=cursor.rows or RowPosition())
        return _Batch(self._signals(cursor.log, placed), cursor, more, self._has_moved())

    def before(self, cursor: Cursor) -> list[Signal]:
        """Read again the last rows that a cursor has given out."""
        waited = (cursor.rows or RowPosition()).unfinished
        placed = self._up_to(self._last_read(cursor), cursor)
        return self._signals(cursor.log, [it for it in placed if it[0]["key"] not in waited])

    def end(self, cursor: Cursor) -> Cursor:
        """Return the cursor as it will be when all rows have been read."""
        end = self._last_where("true")
        cursor = cursor.but(position=_position(cursor, self._last_read(cursor), end + 1))
        return cursor.but(rows=self._mark(end, self._up_to(end, cursor)))

    def _next(self, last: int) -> tuple[list[sqlite3.Row], int, bool]:
        """Some rows after `last`, the number up to which they go, and whether there may be more."""
        rows, more = _some(self._select("*", "row > ? ORDER BY row", last))
        return rows, rows[-1]["row"] if rows else last, more

    def _sifted(self, last: int, sieve: Sieve) -> tuple[list[sqlite3.Row], int, bool]:
        """As `_next`. Of the rows that are let go, only the JSON is fetched."""
        sessions: dict[bytes, dict[int, bytes]] = defaultdict(dict)
        columns = "row, CAST(session_id AS BLOB), ifnull(CAST(json AS BLOB), x'')"
        room = _BYTES_AT_ONCE
        for last, session, value in self._select(columns, "row > ? ORDER BY row", last):  # noqa: B020
            sessions[session][last] = text = self._unpacked(value)
            if (room := room - len(text) - _ROW_SIZE) <= 0:
                break
        kept: list[int] = []
        for texts in sessions.values():
            kept += map([*texts].__getitem__, sieve([*texts.values()]))
        wanted = "row IN (SELECT value FROM json_each(?)) ORDER BY row"
        return [*self._select("*", wanted, json.dumps(kept))], last, room <= 0

    @property
    def _is_json(self) -> bool:
        """Whether the query gives each record as JSON, with its session."""
        return {"json", "session_id"} <= {it[0] for it in self._select("*", "false").description}

    def _last_read(self, cursor: Cursor) -> int:
        """Numbers only ever fall. If the last rows read are all gone, their time must do."""
        if not (mark := cursor.rows):
            return 0
        known = "row <= ? AND key IN (SELECT value FROM json_each(?))"
        last = self._last_where(known, mark.row, json.dumps(mark.keys))
        return last or self._last_where("row <= ? AND time < ?", mark.row, mark.since)

    def _mark(self, end: int, placed: Sequence[tuple[sqlite3.Row, int]]) -> RowPosition:
        last = [*self._select("key, time", "row <= ? ORDER BY row DESC LIMIT ?", end, _KEYS_KEPT)]
        unfinished = [(row["key"], position) for row, position in placed if _is_unfinished(row)]
        return RowPosition(
            row=end,
            keys=tuple(row["key"] for row in last),
            since=last[-1]["time"] if last else None,
            unfinished=dict(unfinished[-_MOST_UNFINISHED:]),
        )

    def _up_to(self, last: int, cursor: Cursor) -> list[tuple[sqlite3.Row, int]]:
        rows, _ = _some(self._select("*", "row <= ? ORDER BY row DESC", last))
        return [(row, _position(cursor, last, row["row"])) for row in reversed(rows)]

    def _last_where(self, condition: str, *values: object) -> int:
        row = self._select("row", f"{condition} ORDER BY row DESC LIMIT 1", *values).fetchone()
        return row[0] if row else 0

    def _select(self, columns: str, condition: str, *values: object) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM ({self._layout.query}) WHERE {condition}"
        return self._connection.execute(query, values)

    def _signals(self, log: str, placed: Sequence[tuple[sqlite3.Row, int]]) -> list[Signal]:
        return [self._signal(log, row, at) for row, at in placed if not _is_unfinished(row)]

    def _signal(self, log: str, row: sqlite3.Row, position: int) -> Signal:
        columns = dict(row)
        fields = self._object_in(columns.get("json"))
        for name, value in columns.items():
            if name not in _NO_FIELDS:
                fields[name] = value.decode(errors="replace") if isinstance(value, bytes) else value
        if session := columns.get("session_id"):
            if session not in self._folders:
                self._folders[session] = self._optional(self._layout.folder, session)
            fields["cwd"] = str(self._folders[session] or "")
        header, _ = header_of(fields)
        time = parse_time(row["time"])
        return Signal(header.text, header.level, header.logger, time, fields, log, position)

    def _object_in(self, value: object) -> Fields:
        """Empty for a value that is no JSON object, plain or compressed."""
        if isinstance(value, bytes):
            value = self._unpacked(value).decode(errors="replace")
        return parse_object(str(value).lstrip()) or {}

    def _unpacked(self, value: bytes) -> bytes:
        return self._decompress(value) if value.startswith(_ZSTD_MAGIC) else value

    @cached_property
    def _decompress(self) -> Callable[[bytes], bytes]:
        import zstandard

        zstd = zstandard.ZstdDecompressor()

        def decompress(value: bytes) -> bytes:
            try:
                if 0 <= zstandard.frame_content_size(value) <= _BYTES_AT_ONCE:
                    return zstd.decompress(value)
                return zstd.stream_reader(value).read(_BYTES_AT_ONCE)
            except zstandard.ZstdError:
                return value

        return decompress

    def _has_moved(self) -> bool:
        return bool(self._optional(self._layout.moved))

    def _optional(self, query: str | None, *values: object) -> object:
        """The one value of a query that the records can be read without."""
        with suppress(sqlite3.OperationalError):
            if query and (row := self._connection.execute(query, values).fetchone()):
                return row[0]
        return None


def _position(cursor: Cursor, last_read: int, row: int) -> int:
    return cursor.position + (row - last_read - 1) * _ROW_SIZE


def _some(rows: sqlite3.Cursor) -> tuple[list[sqlite3.Row], bool]:
    """As many rows as are read at once, and whether there may be more."""
    taken, size = [], 0
    for row in rows:
        taken.append(row)
        size += sum(len(value) for value in row if isinstance(value, str | bytes))
        if len(taken) >= ROWS_AT_ONCE or size >= _BYTES_AT_ONCE:
            return taken, True
    return taken, False


def _is_unfinished(row: sqlite3.Row) -> bool:
    return bool(dict(row).get("unfinished"))


def _table(log: str, connection: sqlite3.Connection, layouts: Sequence[Database]) -> _Table | None:
    """None for a database that has never had a table."""
    if not connection.execute("PRAGMA schema_version").fetchone()[0]:
        return None
    lacks = []
    for layout in layouts:
        try:
            connection.execute(f"SELECT row, key, time FROM ({layout.query}) LIMIT 0")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise
            lacks.append(str(error))
        else:
            return _Table(connection, layout)
    nearest = [lack for lack in lacks if not lack.startswith("no such table")] or lacks
    raise UnknownLayoutError(log, "; ".join(nearest) or "this host logs to no SQLite database")


class RowFollower:
    """Does for a database what `Follower` does for a file."""

    def __init__(
        self, cursor: Cursor, layouts: Sequence[Database], sieve: Sieve | None = None
    ) -> None:
        self.cursor = cursor
        self.more = False
        self._layouts, self._sieve = layouts, sieve
        self._signals: list[Signal] = []

    def skip_past(self) -> None:
        """Pass over what has been written so far."""
        self.cursor = self.at_end()

    def at_end(self) -> Cursor:
        """Return the cursor after the last row. Nothing is consumed."""
        return self._ask(lambda table: table.end(self.cursor), _PATIENCE_S) or self.cursor

    def advance(self, patience_s: float = _FOLLOWING_PATIENCE_S) -> None:
        """Read what is new. If this raises, `take` and `cursor` still agree."""
        self.more = False
        if batch := self._ask(lambda table: table.after(self.cursor, self._sieve), patience_s):
            self._signals += batch.signals
            self.cursor, self.more = batch.cursor, batch.more
            if batch.has_moved and not batch.more:
                raise UnknownLayoutError(self.cursor.log, "its latest records are in another table")

    def earlier(self) -> list[Signal]:
        """Return the last records before the cursor."""
        return self._ask(lambda table: table.before(self.cursor), _PATIENCE_S) or []

    def read_all(self) -> Iterator[Signal]:
        """Yield every record after the cursor. No lock is held between two batches."""
        self.more = True
        while self.more:
            self.advance(_PATIENCE_S)
            yield from self.take()

    def take(self) -> list[Signal]:
        """Return the records read since the last call."""
        signals, self._signals = self._signals, []
        return signals

    def warnings(self) -> list[str]:
        """Return nothing: a database has no limits to go past."""
        return []

    def _ask(self, question: Callable[[_Table], T], patience_s: float) -> T | None:
        def ask(connection: sqlite3.Connection) -> T | None:
            table = _table(log, connection, self._layouts)
            return question(table) if table else None

        log = self.cursor.log
        return consult(log, ask, patience_s) if Path(log).exists() else None
