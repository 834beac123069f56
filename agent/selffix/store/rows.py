from dataclasses import dataclass

from sqlalchemy import Connection, Table


@dataclass(frozen=True)
class Rows:
    """The base of each table's queries."""

    db: Connection
    now: float

    def _put(self, table: Table, key: str, **columns: object) -> None:
        (primary,) = table.primary_key
        if not self.db.execute(table.update().where(primary == key).values(columns)).rowcount:
            self.db.execute(table.insert().values({primary.name: key, **columns}))
