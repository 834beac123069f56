"""Handle rows that can no longer be parsed: skip and report them, or fail with a clear error."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, Table

from selffix.core.errors import UnavailableError

T = TypeVar("T")
Witness = Callable[[str, str], None]
_witness: ContextVar[Witness | None] = ContextVar("witness", default=None)


class Unreadable:
    """Stands for the value of a JSON column that holds no JSON."""


@contextmanager
def passing_over_damage(witness: Witness | None) -> Iterator[None]:
    """Inside, queries skip a damaged row and call `witness` with it and the problem.

    With None they raise again.
    """
    token = _witness.set(witness)
    try:
        yield
    finally:
        _witness.reset(token)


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


def sound(
    db: Connection, table: Table, rows: Iterable[Row[Any]], parse: Callable[[Row[Any]], T]
) -> list[T]:
    """Parse each row into its record. A row's first column is its key."""
    records = []
    for row in rows:
        try:
            with parsing(db, table, row[0]):
                records.append(parse(row))
        except UnavailableError as error:
            if (witness := _witness.get()) is None:
                raise
            witness(f"{table.name} {row[0]}", error.message)
    return records
