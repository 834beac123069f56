from dataclasses import dataclass
from functools import cache

from sqlalchemy import Connection, Table, Update, bindparam


@dataclass(frozen=True)
class Rows:
    """The base of each table's queries."""

    db: Connection
    now: float

    def _put(self, table: Table, key: str, **columns: object) -> None:
        if not self.db.execute(_update(table), {"key": key, **columns}).rowcount:
            (primary,) = table.primary_key
            self.db.execute(table.insert().values({primary.name: key, **columns}))


@cache
def _update(table: Table) -> Update:
    """What every beat runs is built once: that takes longer than to run it."""
    (primary,) = table.primary_key
    return table.update().where(primary == bindparam("key"))
