"""Queries over several tables, for `status`, `trail` and reports."""

from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import ColumnElement, Table, exists, func, or_, select, true

from selffix.core.errors import UsageError
from selffix.core.records.proposals import ON_TRIAL
from selffix.core.records.tickets import SELFFIX, TrailEntry
from selffix.store.schema import proposals, tickets, trail
from selffix.store.transaction import Transaction


def proposal_counts(tx: Transaction) -> Counter[str]:
    """Count the proposals in each state."""
    return _by_state(tx, proposals)


def ticket_counts(tx: Transaction) -> Counter[str]:
    """Count the tickets in each state."""
    return _by_state(tx, tickets)


def _by_state(tx: Transaction, table: Table) -> Counter[str]:
    query = select(table.c.state, func.count()).group_by(table.c.state)
    return Counter({row[0]: row[1] for row in tx.db.execute(query)})


def latest(tx: Transaction, limit: int, id: str | None = None) -> list[TrailEntry]:
    """List the last entries, oldest first: of the trail, or of the incidents that `id` concerns."""
    query = select(trail).where(_thread(tx, id) if id else true())
    return tx.trail.entries(query.order_by(trail.c.id.desc()).limit(limit))[::-1]


def last_entries(
    tx: Transaction, of: Literal["incident", "proposal"], *events: str
) -> dict[str, int]:
    """Return the id of each incident's or proposal's last entry: of these events, or else any."""
    query = select(trail.c[of], func.max(trail.c.id)).group_by(trail.c[of])
    rows = tx.db.execute(query.where(trail.c.event.in_(events)) if events else query)
    return {row[0]: row[1] for row in rows}


def first_proposed(tx: Transaction, incidents: Collection[str]) -> dict[str, int]:
    """Return the id of the entry that tells of each incident's first proposal."""
    proposed = (trail.c.event == "proposed") & trail.c.incident.in_(incidents)
    query = select(trail.c.incident, func.min(trail.c.id)).where(proposed)
    return {row[0]: row[1] for row in tx.db.execute(query.group_by(trail.c.incident))}


def opened_at(tx: Transaction, incidents: Collection[str]) -> dict[str, datetime]:
    """Return when each of these incidents was last opened."""
    opened = (trail.c.event == "incident") & trail.c.incident.in_(incidents)
    query = select(trail.c.incident, func.max(trail.c.time)).where(opened)
    rows = tx.db.execute(query.group_by(trail.c.incident))
    return {row[0]: datetime.fromtimestamp(row[1], UTC) for row in rows}


def replacement(tx: Transaction, id: str) -> str | None:
    """Return the proposal that someone queued in this one's place, in the step that ended it."""
    ended = (trail.c.proposal == id) & (trail.c.event == "stale") & (trail.c.actor != SELFFIX)
    after = trail.c.id > select(func.min(trail.c.id)).where(ended).correlate(None).scalar_subquery()
    query = select(trail.c.proposal).where(after & (trail.c.event == "proposed"))
    new: str | None = tx.db.scalar(query.order_by(trail.c.id).limit(1))
    return new


def swaps(tx: Transaction) -> list[tuple[str, bool]]:
    """List the file of each fix that was ever applied, and whether the fix held.

    It held if it healed, and was neither rolled back nor followed by the same incident.
    """
    healed, later = trail.alias(), trail.alias()
    undone = exists().where(
        later.c.incident == healed.c.incident,
        later.c.id > healed.c.id,
        (later.c.event == "incident")
        | ((later.c.event == "rolled-back") & (later.c.proposal == healed.c.proposal)),
    )
    held = select(healed.c.proposal).where(healed.c.event == "healed", ~undone)
    applied = select(trail.c.proposal, trail.c.file, trail.c.proposal.in_(held)).where(
        trail.c.event.in_(ON_TRIAL), trail.c.proposal.is_not(None)
    )
    return [(file, bool(it_held)) for _, file, it_held in tx.db.execute(applied.distinct())]


def _thread(tx: Transaction, id: str) -> ColumnElement[bool]:
    whole = _completed(tx, id)
    named = or_(*(trail.c[name] == whole for name in ("correlation_id", "incident", "proposal")))
    return named | trail.c.incident.in_(select(trail.c.incident).where(named).correlate(None))


def _completed(tx: Transaction, start: str) -> str:
    ids: set[str] = set()
    for column in (trail.c.correlation_id, trail.c.incident, trail.c.proposal):
        query = select(column).where(column.startswith(start, autoescape=True)).distinct()
        ids.update(tx.db.scalars(query))
    if start in ids:
        return start
    if len(ids) != 1:
        problem = f"{start!r} starts several ids" if ids else f"the trail has no id {start!r}"
        raise UsageError("unknown-id", f"{problem}; `selffix trail` shows the latest")
    return ids.pop()
