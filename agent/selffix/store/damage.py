"""Handle rows that can no longer be parsed: skip and report them, or fail with a clear error."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, Table

from selffix.core.errors import UnavailableError

T = TypeVar("T")
OnDamage = Callable[[str, str], None]
_on_damage: ContextVar[OnDamage | None] = ContextVar("on_damage", default=None)


class Unreadable:
    """Stands for the value of a JSON column that holds no JSON."""


@contextmanager
def skipping_damaged_rows(on_damage: OnDamage | None) -> Iterator[None]:
    """Inside, queries skip a damaged row and call `on_damage` with it and the problem.

    With None they raise again.
    """
    token = _on_damage.set(on_damage)
    try:
        yield
    finally:
        _on_damage.reset(token)


@contextmanager
def parsing(db: Connection, table: Table, key: object) -> Iterator[None]:
    """Turn a parsing error inside into an error that names this row as damaged."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        message = (
            f"the store {db.get_execution_options()['store_name']} is damaged: row {key!r} of"
            f" {table.name} cannot be read; mend that row, or restore the store from a backup"
        )
        raise UnavailableError("store", message) from error


def parse_rows(
    db: Connection, table: Table, rows: Iterable[Row[Any]], parse: Callable[[Row[Any]], T]
) -> list[T]:
    """Parse each row into its record. A row's first column is its key."""
    records = []
    for row in rows:
        try:
            with parsing(db, table, row[0]):
                records.append(parse(row))
        except UnavailableError as error:
            if (on_damage := _on_damage.get()) is None:
                raise
            on_damage(f"{table.name} {row[0]}", error.message)
    return records
