"""The table of what repairs spend.

An allowance counts as spent from when it is reserved until it is settled, so a crash in between can
never lift a cap.
"""

from sqlalchemy import ColumnElement, select

from selffix.core.records.base import Record
from selffix.core.records.drafts import Usage
from selffix.core.wording import DAY_S, HOUR_S
from selffix.store.rows import Rows
from selffix.store.schema import spending
from selffix.store.values import Name

_COLUMNS = {"calls", "tokens", "usd", "sandbox_s"}


class Charge(Record):
    """What one repair spent, or has reserved."""

    time: float
    usage: Usage
    under_way: bool
    """Reserved in the last hour and not yet settled. An older one was forfeited."""


class Spending(Rows):
    """Reserves, settles and sums charges. A `budget` is the id of the incident that pays."""

    def today(self) -> Usage:
        """Sum the charges of the last 24 hours."""
        return sum((charge.usage for charge in self.of_today()), Usage())

    def of_today(self) -> list[Charge]:
        """List the charges of the last 24 hours."""
        return self._where(spending.c.time > self.now - DAY_S)

    def of(self, budget: str) -> list[Charge]:
        """List a budget's charges since it was last renewed."""
        return self._where((spending.c.budget == budget) & ~spending.c.renewed)

    def reserve(self, budget: str, allowance: Usage) -> int:
        """Charge the whole allowance, and return the id to `settle` it with."""
        row = {"time": self.now, "budget": budget, "renewed": False}
        insert = spending.insert().values(row | allowance.model_dump(include=_COLUMNS))
        id: int = self.db.execute(insert.returning(spending.c.id)).scalar_one()
        self._values.put(Name.RESERVATIONS, self._under_way() | {id: allowance.failed_calls})
        return id

    def settle(self, id: int, spent: Usage) -> None:
        """Replace a reservation with what was spent, dated now so none leaves its day early."""
        row = spent.model_dump(include=_COLUMNS) | {"time": self.now}
        self.db.execute(spending.update().where(spending.c.id == id).values(row))
        others = {other: n for other, n in self._under_way().items() if other != id}
        self._values.put(Name.RESERVATIONS, others)

    def renew(self, budget: str) -> bool:
        """Start the incident's allowance afresh. What it spent still counts for the day."""
        query = spending.update().where(spending.c.budget == budget).values(renewed=True)
        return bool(self.db.execute(query).rowcount)

    def shift(self, jump_s: float) -> None:
        """Move every charge by a jump of the clock."""
        self.db.execute(spending.update().values(time=spending.c.time + jump_s))

    def _under_way(self) -> dict[int, int]:
        """Each open reservation's id, with the failed calls that it allows."""
        if not (held := self._values.parsed(Name.RESERVATIONS, dict[int, int])):
            return {}
        recent = (spending.c.time > self.now - HOUR_S) & spending.c.id.in_(list(held))
        return {id: held[id] for id in self.db.scalars(select(spending.c.id).where(recent))}

    def _where(self, condition: ColumnElement[bool]) -> list[Charge]:
        held, charges = self._under_way(), []
        for row in self.db.execute(select(spending).where(condition).order_by(spending.c.time)):
            amounts = {name: getattr(row, name) for name in _COLUMNS}
            usage = Usage(**amounts, failed_calls=held.get(row.id, 0))
            charges.append(Charge(time=row.time, usage=usage, under_way=row.id in held))
        return charges
