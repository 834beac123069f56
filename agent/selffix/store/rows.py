from dataclasses import dataclass

from sqlalchemy import Connection

from selffix.store.values import Values


@dataclass(frozen=True)
class Rows:
    """The base of each table's queries."""

    db: Connection
    now: float

    @property
    def _values(self) -> Values:
        return Values(self.db)
