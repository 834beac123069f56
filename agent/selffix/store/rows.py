"""The base class of the tables in a `Transaction`."""

from dataclasses import dataclass

from sqlalchemy import Connection

from selffix.store.values import Values


@dataclass(frozen=True)
class Rows:
    """A table's queries, bound to one transaction's connection and time."""

    db: Connection
    now: float

    @property
    def _values(self) -> Values:
        return Values(self.db)
