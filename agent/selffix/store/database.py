"""The protocol that SQLite and Postgres implement for the store, and the helpers they share."""

import json
from functools import cache
from typing import Any, Protocol

from sqlalchemy import URL, Connection, Engine, Table, Update, bindparam, create_engine, event

from selffix.core.regexes import regex
from selffix.store.damage import Unreadable

_UNSTORABLE = regex("[\0\ud800-\udfff]")


class Database(Protocol):
    """What `Store` needs of a database."""

    name: str
    """For messages, so without a password."""
    engine: Engine
    reading: str
    """The statement that opens a transaction on one snapshot."""
    writing: str
    """The statement that opens a transaction once no other writes."""

    def now(self, db: Connection) -> float:
        """Return the time by a clock that all who use the store share."""

    def note_made(self) -> None:
        """Record that the tables exist, so that from now on their absence is damage."""

    def check(self) -> None:
        """Before each transaction: refuse unless this is still the store that was opened."""

    def explain(self, error: BaseException) -> str:
        """Word the driver's error as a cause and a cure."""


def storable(text: str) -> str:
    """Escape NUL, which Postgres refuses, and lone surrogates, which every database does."""
    return _UNSTORABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def open_engine(url: URL, **options: Any) -> Engine:
    """Create an engine that escapes unstorable text and survives damaged JSON."""
    engine = create_engine(url, json_deserializer=_from_json, **options)
    event.listen(engine, "before_cursor_execute", _storable_parameters, retval=True, named=True)
    return engine


def put_row(db: Connection, table: Table, key: str, **columns: object) -> None:
    """Update the row with this primary key, or insert it."""
    if not db.execute(_update(table), {"key": key, **columns}).rowcount:
        (primary,) = table.primary_key
        db.execute(table.insert().values({primary.name: key, **columns}))


@cache
def _update(table: Table) -> Update:
    """Build an update by primary key. Cached, as building it takes longer than running it."""
    (primary,) = table.primary_key
    return table.update().where(primary == bindparam("key"))


def _storable_parameters(statement: str, parameters: object, **_: object) -> tuple[str, object]:
    return statement, _all_storable(parameters)


def _all_storable(value: object) -> object:
    """JSON is escaped by now, and so comes back exactly."""
    match value:
        case str() if "\0" in value or not value.isascii():
            return storable(value)
        case dict():
            return {name: _all_storable(each) for name, each in value.items()}
        case list() | tuple():
            return type(value)(map(_all_storable, value))
    return value


def _from_json(text: str | bytes) -> Any:
    """To raise would lose the rows after this one."""
    try:
        return json.loads(text)
    except ValueError:
        return Unreadable()
