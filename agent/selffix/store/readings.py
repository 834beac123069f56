"""The tables that reading the logs fills: each log's cursor, and each file's good calls."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import islice

from pydantic import TypeAdapter
from sqlalchemy import bindparam, select

from selffix.core.records.incidents import Call
from selffix.core.records.signals import Cursor
from selffix.store import schema
from selffix.store.damage import parse_rows, skipping_damaged_rows
from selffix.store.database import put_row
from selffix.store.rows import Rows

CALLS_PER_FILE = 30
_CURSORS_AT_ONCE = 200


class Cursors(Rows):
    """How far each log has been read."""

    def all(self) -> list[Cursor]:
        """List every log's cursor."""
        rows = self.db.execute(select(schema.cursors))
        parse = _cursor_json().validate_python
        with skipping_damaged_rows(None):  # Without its cursor, a log would be read from its end.
            return parse_rows(self.db, schema.cursors, rows, lambda row: parse(row.body))

    def put(self, cursors: Iterable[Cursor]) -> None:
        """Store these cursors."""
        table, dump = schema.cursors, _cursor_json().dump_python
        latest = iter({cursor.log: cursor for cursor in cursors}.values())
        while some := [*islice(latest, _CURSORS_AT_ONCE)]:
            delete = table.delete().where(table.c.log == bindparam("key"))
            self.db.execute(delete, [{"key": it.log} for it in some])
            rows = [{"log": it.log, "body": dump(it, mode="json")} for it in some]
            self.db.execute(table.insert(), rows)


@cache
def _cursor_json() -> TypeAdapter[Cursor]:
    return TypeAdapter(Cursor)


class Calls(Rows):
    """The latest good calls of each file, one for each distinct input."""

    def to(self, files: Iterable[str]) -> list[Call]:
        """List the kept calls to these files."""
        rows = self.db.execute(select(schema.calls).where(schema.calls.c.file.in_(list(files))))
        by_file = parse_rows(
            self.db, schema.calls, rows, lambda row: [Call(**it) for it in row.body]
        )
        return [call for calls in by_file for call in calls]

    def add(self, calls: Iterable[Call]) -> None:
        """Store calls, keeping the latest `CALLS_PER_FILE` of each file."""
        by_file = defaultdict(list)
        for call in calls:
            by_file[call.file].append(call)
        for file, new in by_file.items():
            distinct = {call.key: call for call in (*self.to([file]), *new)}
            kept = list(distinct.values())[-CALLS_PER_FILE:]
            body = [call.model_dump(mode="json") for call in kept]
            put_row(self.db, schema.calls, file, body=body)

    def files(self) -> list[str]:
        """List the files that have calls."""
        return list(self.db.scalars(select(schema.calls.c.file)))

    def forget(self, file: str) -> None:
        """Delete a file's calls."""
        self.db.execute(schema.calls.delete().where(schema.calls.c.file == file))
