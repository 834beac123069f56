"""The audit trail: what happened, when, and who decided. It is only ever added to."""

import math
from datetime import timedelta
from typing import Any

from pydantic import JsonValue
from sqlalchemy import ColumnElement, Select, func, select

from selffix.core.records.tickets import SELFFIX, TrailEntry
from selffix.store.damage import parse_rows, parsing
from selffix.store.rows import Rows
from selffix.store.schema import tickets, trail
from selffix.store.values import Name

_KEPT_JUMPS = 10


class Trail(Rows):
    """Appends to and reads the audit trail. Lists are oldest first."""

    def add(
        self,
        event: str,
        detail: str = "",
        *,
        actor: str = SELFFIX,
        incident: str | None = None,
        proposal: str | None = None,
        file: str | None = None,
        correlation_id: str | None = None,
        facts: dict[str, JsonValue] | None = None,
    ) -> None:
        """Append an entry.

        An entry about an incident takes its file and correlation id from the ticket.

        Give them where there may be no ticket, as in `replay`.
        """
        ticket = self.db.scalar(select(tickets.c.body).where(tickets.c.id == incident))
        with parsing(self.db, tickets, incident):
            known = dict(ticket["incident"]) if ticket else {}
        row = {"time": self.now, "event": event, "detail": detail, "facts": facts or {}}
        about = {"actor": actor, "incident": incident, "proposal": proposal}
        thread = {
            "file": file or known.get("file"),
            "correlation_id": known.get("correlation_id") or correlation_id,
        }
        self.db.execute(trail.insert().values(**row, **about, **thread))

    def add_jump(self, jump_s: float) -> None:
        """Record a jump of the clock, which `lately` then allows for."""
        detail = f"the clock jumped by {jump_s:+.0f} s, and waits and caps moved with it"
        self.add("clock", detail, facts={"seconds": jump_s})
        self._values.put(Name.CLOCK_JUMPS, [(self.last_id(), jump_s), *self._jumps()][:_KEPT_JUMPS])

    def lately(self, window_s: float, *events: str) -> list[TrailEntry]:
        """List these events of the last `window_s`, dated by the clock as it is now."""
        found: list[TrailEntry] = []
        before_id, shift_s = math.inf, 0.0
        for id, jump_s in (*self._jumps(), (0, 0)):
            now, shift = self.now - shift_s, timedelta(seconds=shift_s)
            entries = self.between(now - window_s, now, *events)
            found[:0] = [e.but(time=e.time + shift) for e in entries if id < e.id < before_id]
            before_id, shift_s = id, shift_s + jump_s
        return found

    def last_id(self) -> int:
        """Return the newest entry's id, or 0."""
        return self.db.scalar(select(func.max(trail.c.id))) or 0

    def after(self, id: int) -> list[TrailEntry]:
        """List the entries after this id."""
        return self._where(trail.c.id > id)

    def of_proposal(self, id: str) -> list[TrailEntry]:
        """List a proposal's entries."""
        return self._where(trail.c.proposal == id)

    def of_incident(self, id: str) -> list[TrailEntry]:
        """List an incident's entries."""
        return self._where(trail.c.incident == id)

    def between(self, since: float, until: float, *events: str) -> list[TrailEntry]:
        """List the entries after `since` and up to `until`: of these events, or else all."""
        within = (trail.c.time > since) & (trail.c.time <= until)
        return self._where(within & trail.c.event.in_(events) if events else within)

    def entries(self, query: Select[Any]) -> list[TrailEntry]:
        """Run a query of the trail's table, and parse its rows."""
        rows = self.db.execute(query)
        return parse_rows(
            self.db, trail, rows, lambda row: TrailEntry.model_validate(row._asdict())
        )

    def _jumps(self) -> list[tuple[int, float]]:
        """The entry and the length of each, the latest first."""
        return self._values.parsed(Name.CLOCK_JUMPS, list[tuple[int, float]]) or []

    def _where(self, condition: ColumnElement[bool]) -> list[TrailEntry]:
        return self.entries(select(trail).where(condition).order_by(trail.c.id))
