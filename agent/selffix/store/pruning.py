"""The queries over several tables that pruning needs."""

from sqlalchemy import Text, cast, func, select

from selffix.store import schema
from selffix.store.transaction import Transaction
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


def bytes_held(tx: Transaction) -> int:
    """Estimate the size of what can be pruned, without the trail and the free pages."""
    sizes = (func.coalesce(func.length(cast(column, Text)), 0) + _ROW_BYTES for column in _BULKY)
    return sum(tx.db.scalar(select(func.sum(size))) or 0 for size in sizes)


def first_count(tx: Transaction) -> float | None:
    """Return when the earliest hour with a count of failures began."""
    start: float | None = tx.db.scalar(select(func.min(schema.occurrences.c.start)))
    return start


def prune_spending(tx: Transaction, before: float) -> None:
    """Delete old charges. One not renewed still counts against its incident, and stays."""
    spending = schema.spending
    tx.db.execute(spending.delete().where(spending.c.renewed & (spending.c.time < before)))


def pruned_before(tx: Transaction) -> float | None:
    """Return the time up to which counts of failures are incomplete."""
    return tx.values.parsed(Name.PRUNED_BEFORE, float)
