"""The list of the fleet's nodes and workers, and which are absent by the database's clock.

A time in which nobody checked in counts against nobody: the database was out of reach, or its clock
jumped.
"""

from typing import Literal

from sqlalchemy import select

from selffix.core.records.base import Record
from selffix.store import postgres, schema
from selffix.store.damage import parse_rows
from selffix.store.transaction import Transaction
from selffix.store.values import Name
from selffix.views.health.records import State


class Member(Record):
    """What a node or a worker last said of itself."""

    name: str
    role: Literal["node", "worker"]
    seen: float
    absent_at: float
    health: State = "ok"
    detail: str = ""
    identity: str = ""
    """Of a node's store, which tells two nodes with one name apart."""
    notifies_since: float | None = None
    faults: dict[str, int] = {}  # noqa: RUF012 (pydantic copies it)
    """The shared tickets that are unsolved on a node, with its count of each."""
    forwarded: int = 0
    """The last entry of a node's trail that the fleet has been told of."""


class CheckIn(Record):
    """The latest check-in by any member."""

    time: float
    period_s: float


def members(tx: Transaction) -> dict[str, Member]:
    """Return the members by name, for one of them: a silence that it shared excuses them all."""
    return _with_more_time(tx, _silence_s(tx, tx.now))


def listed(tx: Transaction) -> list[Member]:
    """List the members for an outsider. Only the time that the server was down excuses them."""
    silence_s = _silence_s(tx, postgres.started(tx.db))
    return list(_with_more_time(tx, silence_s).values())


def present(tx: Transaction, role: str) -> list[Member]:
    """List the members in this role that are not absent."""
    return [it for it in listed(tx) if it.role == role and it.absent_at > tx.now]


def check_in(tx: Transaction, member: Member, period_s: float) -> None:
    """Store a member's entry. `period_s` is how often it checks in."""
    end_silence(tx, period_s)
    _put(tx, member)


def end_silence(tx: Transaction, period_s: float) -> None:
    """Record a check-in, and extend every member's deadline if all had been silent."""
    if _silence_s(tx, tx.now):
        for other in members(tx).values():
            _put(tx, other)
    tx.values.put(Name.LAST_CHECK_IN, CheckIn(time=tx.now, period_s=period_s).model_dump())


def forget(tx: Transaction, name: str) -> None:
    """Remove a member."""
    tx.values.forget(Name.MEMBER + name)


def _silence_s(tx: Transaction, until: float) -> float:
    """How long all were silent, if for longer than is usual. Below 0 if the clock was set back."""
    if (last := tx.values.parsed(Name.LAST_CHECK_IN, CheckIn)) is None:
        return 0
    if tx.now < last.time:
        return tx.now - last.time
    silence_s = min(until, tx.now) - last.time
    return silence_s if silence_s > 2 * last.period_s else 0


def _with_more_time(tx: Transaction, more_s: float) -> dict[str, Member]:
    table = schema.values
    query = select(table).where(table.c.name.startswith(Name.MEMBER.value)).order_by(table.c.name)
    found = parse_rows(tx.db, table, tx.db.execute(query), lambda row: Member(**row.value))
    return {it.name: it.but(absent_at=it.absent_at + more_s) for it in found}


def _put(tx: Transaction, member: Member) -> None:
    tx.values.put(Name.MEMBER + member.name, member.model_dump(mode="json"))
