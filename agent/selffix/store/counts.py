"""How many rows are in each state, without reading the rows."""

from collections import Counter

from sqlalchemy import Table, func, select

from selffix.store.schema import proposals, tickets
from selffix.store.transaction import Ledger


def proposal_counts(ledger: Ledger) -> Counter[str]:
    return _by_state(ledger, proposals)


def ticket_counts(ledger: Ledger) -> Counter[str]:
    return _by_state(ledger, tickets)


def _by_state(ledger: Ledger, table: Table) -> Counter[str]:
    query = select(table.c.state, func.count()).group_by(table.c.state)
    return Counter({row[0]: row[1] for row in ledger.db.execute(query)})
