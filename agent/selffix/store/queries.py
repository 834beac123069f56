"""Questions that pruning asks of several tables at once."""

from collections import Counter

from sqlalchemy import ColumnElement, Table, Text, cast, exists, func, or_, select, true

from selffix.core.errors import UsageError
from selffix.core.records.proposals import ON_TRIAL
from selffix.core.records.tickets import TrailEntry
from selffix.store import schema
from selffix.store.schema import proposals, tickets, trail
from selffix.store.transaction import Ledger
from selffix.store.values import Name

_ROW_BYTES = 100
"""Roughly what a row's keys, figures and indexes take."""
_BULKY = (
    schema.tickets.c.body,
    schema.proposals.c.fix,
    schema.versions.c.text,
    schema.calls.c.body,
    schema.traffic.c.body,
    schema.occurrences.c.incident,
    schema.spending.c.budget,
)


def bytes_held(ledger: Ledger) -> int:
    """Of all that can be pruned. The file's size would count the trail, and space set free."""
    sizes = (func.coalesce(func.length(cast(column, Text)), 0) + _ROW_BYTES for column in _BULKY)
    return sum(ledger.db.scalar(select(func.sum(size))) or 0 for size in sizes)


def first_count(ledger: Ledger) -> float | None:
    """When the earliest hour with a count of failures began."""
    start: float | None = ledger.db.scalar(select(func.min(schema.occurrences.c.start)))
    return start


def prune_spending(ledger: Ledger, before: float) -> None:
    """What was not renewed still counts against its incident, however old."""
    spending = schema.spending
    ledger.db.execute(spending.delete().where(spending.c.renewed & (spending.c.time < before)))


def pruned_before(ledger: Ledger) -> float | None:
    """Counts of failures are incomplete up to this time."""
    return ledger.values.parsed(Name.PRUNED_BEFORE, float)


def proposal_counts(ledger: Ledger) -> Counter[str]:
    return _by_state(ledger, proposals)


def ticket_counts(ledger: Ledger) -> Counter[str]:
    return _by_state(ledger, tickets)


def _by_state(ledger: Ledger, table: Table) -> Counter[str]:
    query = select(table.c.state, func.count()).group_by(table.c.state)
    return Counter({row[0]: row[1] for row in ledger.db.execute(query)})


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
