"""What reading the logs leaves behind, and single named values."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from sqlalchemy import bindparam, select

from selffix.records.incidents import Call
from selffix.records.signals import Cursor
from selffix.store import schema
from selffix.store.damage import Unreadable, parsing, passing_over_damage, sound
from selffix.store.rows import Rows

T = TypeVar("T")
CALLS_PER_FILE = 30
_VALUE = select(schema.values.c.value).where(schema.values.c.name == bindparam("name"))


class Values(Rows):
    def get(self, name: str) -> Any:
        return self.parsed(name, lambda value: value)

    def parsed(self, name: str, parse: Callable[[Any], T]) -> T:
        """`parse` is given the value, or None. If it fails, the row is damaged."""
        value = self.db.scalar(_VALUE, {"name": name})
        with parsing(self.db, schema.values, name):
            if isinstance(value, Unreadable):
                raise ValueError("not JSON")
            return parse(value)

    def put(self, name: str, value: object) -> None:
        self._put(schema.values, name, value=value)

    def named(self, prefix: str) -> list[str]:
        """The rest of each name that starts so."""
        name = schema.values.c.name
        names = self.db.scalars(select(name).where(name.startswith(prefix, autoescape=True)))
        return [each.removeprefix(prefix) for each in names]

    def forget(self, name: str) -> None:
        self.db.execute(schema.values.delete().where(schema.values.c.name == name))


class Cursors(Rows):
    def all(self) -> list[Cursor]:
        rows = self.db.execute(select(schema.cursors))
        with passing_over_damage(None):  # Without its cursor, a log would be read from its end.
            return sound(self.db, schema.cursors, rows, lambda row: Cursor(**row.body))

    def put(self, cursors: Iterable[Cursor]) -> None:
        for cursor in cursors:
            self._put(schema.cursors, cursor.log, body=cursor.model_dump(mode="json"))


class Calls(Rows):
    """The latest good calls of each file, one for each distinct input."""

    def to(self, files: Iterable[str]) -> list[Call]:
        rows = self.db.execute(select(schema.calls).where(schema.calls.c.file.in_(list(files))))
        by_file = sound(self.db, schema.calls, rows, lambda row: [Call(**it) for it in row.body])
        return [call for calls in by_file for call in calls]

    def add(self, calls: Iterable[Call]) -> None:
        by_file = defaultdict(list)
        for call in calls:
            by_file[call.file].append(call)
        for file, new in by_file.items():
            distinct = {_input(call): call for call in (*self.to([file]), *new)}
            kept = list(distinct.values())[-CALLS_PER_FILE:]
            self._put(schema.calls, file, body=[call.model_dump(mode="json") for call in kept])

    def files(self) -> list[str]:
        return list(self.db.scalars(select(schema.calls.c.file)))

    def forget(self, file: str) -> None:
        self.db.execute(schema.calls.delete().where(schema.calls.c.file == file))


def _input(call: Call) -> str:
    return json.dumps([call.function, call.args, call.kwargs], sort_keys=True)
