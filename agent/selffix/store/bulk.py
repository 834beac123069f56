"""Questions that pruning asks of several tables at once."""

from sqlalchemy import Text, cast, func, select

from selffix.store import schema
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
