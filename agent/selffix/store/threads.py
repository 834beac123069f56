"""Following one story through the audit trail."""

from sqlalchemy import ColumnElement, exists, or_, select, true

from selffix.core.errors import UsageError
from selffix.core.records.proposals import ON_TRIAL
from selffix.core.records.tickets import TrailEntry
from selffix.store.schema import trail
from selffix.store.transaction import Ledger


def latest(ledger: Ledger, limit: int, id: str | None = None) -> list[TrailEntry]:
    """Oldest first; of the whole trail, or of every incident that `id` has to do with."""
    query = select(trail).where(_thread(ledger, id) if id else true())
    return ledger.trail.entries(query.order_by(trail.c.id.desc()).limit(limit))[::-1]


def swaps(ledger: Ledger) -> list[tuple[str, bool]]:
    """The file of each fix that was ever applied, and whether the fix held: it healed, and has
    been neither rolled back nor followed by the same incident.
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
    return [(file, bool(it_held)) for _, file, it_held in ledger.db.execute(applied.distinct())]


def _thread(ledger: Ledger, id: str) -> ColumnElement[bool]:
    whole = _completed(ledger, id)
    named = or_(*(trail.c[name] == whole for name in ("correlation_id", "incident", "proposal")))
    return named | trail.c.incident.in_(select(trail.c.incident).where(named).correlate(None))


def _completed(ledger: Ledger, start: str) -> str:
    ids: set[str] = set()
    for column in (trail.c.correlation_id, trail.c.incident, trail.c.proposal):
        query = select(column).where(column.startswith(start, autoescape=True)).distinct()
        ids.update(ledger.db.scalars(query))
    if start in ids:
        return start
    if len(ids) != 1:
        problem = f"{start!r} starts several ids" if ids else f"the trail has no id {start!r}"
        raise UsageError("unknown-id", f"{problem}; `selffix trail` shows the latest")
    return ids.pop()
