"""Model spending. An allowance counts as spent from when it is reserved until it is settled,
so a crash in between can never lift a cap.
"""

from sqlalchemy import ColumnElement, func, select

from selffix.records.base import Record
from selffix.records.drafts import Usage
from selffix.settings.budget import Budget
from selffix.store.rows import Rows
from selffix.store.schema import spending

DAY_S = 86_400


class Reservation(Record):
    id: int
    allowance: Usage
    short_today: bool
    """The daily cap made it smaller than the incident's would have."""


class Spending(Rows):
    def today(self) -> Usage:
        return self._sum(spending.c.time > self.now - DAY_S)

    def of(self, budget: str) -> Usage:
        return self._sum((spending.c.budget == budget) & ~spending.c.renewed)

    def reserve(self, budget: str, caps: Budget, calls: int) -> Reservation:
        """Up to `calls` calls, with their share of the tokens that the incident has left."""
        left = _left(caps.calls_per_incident, caps.tokens_per_incident, self.of(budget))
        day = _left(caps.calls_per_day, caps.tokens_per_day, self.today())
        calls = min(calls, left.calls)
        wanted = Usage(calls=calls, tokens=left.tokens * calls // max(left.calls, 1))
        allowance = Usage(calls=min(calls, day.calls), tokens=min(wanted.tokens, day.tokens))
        row = {"time": self.now, "budget": budget, "renewed": False, **allowance.model_dump()}
        row |= {"usd": 0, "sandbox_s": 0}
        id = self.db.execute(spending.insert().values(row).returning(spending.c.id)).scalar_one()
        return Reservation(id=id, allowance=allowance, short_today=allowance != wanted)

    def settle(self, reservation: Reservation, spent: Usage) -> None:
        mine = spending.c.id == reservation.id
        if spent == Usage():
            self.db.execute(spending.delete().where(mine))
        else:
            self.db.execute(spending.update().where(mine).values(spent.model_dump()))

    def renew(self, budget: str) -> bool:
        """Start the incident's allowance afresh. What it spent still counts for the day."""
        query = spending.update().where(spending.c.budget == budget).values(renewed=True)
        return bool(self.db.execute(query).rowcount)

    def _sum(self, condition: ColumnElement[bool]) -> Usage:
        totals = select(func.sum(spending.c.calls), func.sum(spending.c.tokens)).where(condition)
        calls, tokens = self.db.execute(totals).one()
        return Usage(calls=calls or 0, tokens=tokens or 0)


def _left(calls: int, tokens: int, spent: Usage) -> Usage:
    return Usage(calls=max(calls - spent.calls, 0), tokens=max(tokens - spent.tokens, 0))
