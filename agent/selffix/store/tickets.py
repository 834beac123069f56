"""The tickets table: each incident with the state of its repair."""

from collections.abc import Collection
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, select, true

from selffix.core.records.tickets import Ticket, TicketState
from selffix.store.damage import parse_rows, skipping_damaged_rows
from selffix.store.database import put_row
from selffix.store.rows import Rows
from selffix.store.schema import tickets

_STATE = select(tickets.c.state).where(tickets.c.id == bindparam("id"))


class IllegalMoveError(Exception):
    """A change of an incident's state that `transitions` does not allow: a bug in selffix."""


class Tickets(Rows):
    """Reads and writes tickets, by their incidents' ids. Lists are in order of last change."""

    def get(self, id: str) -> Ticket | None:
        """Return the ticket with exactly this id, if there is one."""
        with skipping_damaged_rows(None):  # None would have it written anew, with a new budget.
            return next(iter(self._where(tickets.c.id == id)), None)

    def starting(self, prefix: str) -> list[Ticket]:
        """List the tickets whose ids start so. An empty prefix names none."""
        return self._where(tickets.c.id.startswith(prefix, autoescape=True)) if prefix else []

    def all(self, *states: TicketState) -> list[Ticket]:
        """List the tickets in these states, or else all."""
        return self._of(_in(states))

    def unsolved(self) -> list[Ticket]:
        """List the tickets that are not closed, which includes those that are dismissed."""
        return self._where(tickets.c.state != "closed")

    def put(self, ticket: Ticket) -> None:
        """Store a ticket whose state is unchanged. Only `transitions` changes that."""
        self.put_moved(ticket, was=ticket.state)

    def put_moved(self, ticket: Ticket, was: TicketState) -> None:
        """Store a ticket whose stored state is `was`. Only `transitions` calls it."""
        id = ticket.incident.id
        if (stored := self.db.scalar(_STATE, {"id": id})) not in (None, was):
            raise IllegalMoveError(f"incident {id} is {stored}, and cannot be stored as {was}")
        body = ticket.model_dump(mode="json", exclude={"state"})
        row = {"state": ticket.state, "body": body, "updated": self.now}
        put_row(self.db, tickets, id, **row)

    def change(self, id: str, **changes: object) -> None:
        """Change fields of the stored ticket, if there is one."""
        if ticket := self.get(id):
            self.put(ticket.but(**changes))

    def forget_positions(self, logs: Collection[str]) -> None:
        """Forget the positions in these logs, so that what is read next is no repeat."""
        for ticket in self.all():
            known = ticket.incident.tallies
            tallies = tuple(it.but(span=None) if it.log in logs else it for it in known)
            if tallies != known:
                self.put(ticket.but(incident=ticket.incident.but(tallies=tallies)))

    def prune(self, before: float, but: Collection[str]) -> None:
        """Delete old closed tickets, but not one whose budget an unsolved incident shares."""
        old = (tickets.c.state == "closed") & (tickets.c.updated < before)
        in_use = {ticket.budget for ticket in self.unsolved()}
        for ticket in self._where(old):
            if ticket.incident.id not in but and ticket.budget not in in_use:
                self.db.execute(tickets.delete().where(tickets.c.id == ticket.incident.id))

    def _where(self, condition: ColumnElement[bool]) -> list[Ticket]:
        return self._of(_query(condition))

    def _of(self, query: Select[Any]) -> list[Ticket]:
        rows = self.db.execute(query)
        return parse_rows(self.db, tickets, rows, lambda row: Ticket(state=row.state, **row.body))


def _query(condition: ColumnElement[bool]) -> Select[Any]:
    return select(tickets).where(condition).order_by(tickets.c.updated)


@cache
def _in(states: tuple[TicketState, ...]) -> Select[Any]:
    return _query(tickets.c.state.in_(states) if states else true())
