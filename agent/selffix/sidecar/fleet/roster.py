"""Who is in the fleet, and who is absent, by the database's clock.

A spell in which nobody checked in counts against nobody: the database was out of reach, or its
clock jumped.
"""

from typing import Literal

from sqlalchemy import select

from selffix.core.records.base import Record
from selffix.store import postgres, schema
from selffix.store.damage import sound
from selffix.store.transaction import Ledger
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
    """The latest of anyone's."""

    time: float
    period_s: float


def members(ledger: Ledger) -> dict[str, Member]:
    """As one of them sees it, whose own silence shows that the others had cause for theirs."""
    return _with_more_time(ledger, _silence_s(ledger, ledger.now))


def listed(ledger: Ledger) -> list[Member]:
    """As an onlooker sees it: all may have died, and only a server that was down excuses them."""
    silence_s = _silence_s(ledger, postgres.started(ledger.db))
    return list(_with_more_time(ledger, silence_s).values())


def present(ledger: Ledger, role: str) -> list[Member]:
    return [it for it in listed(ledger) if it.role == role and it.absent_at > ledger.now]


def check_in(ledger: Ledger, member: Member, period_s: float) -> None:
    """`period_s` is how often this member does."""
    end_silence(ledger, period_s)
    _put(ledger, member)


def end_silence(ledger: Ledger, period_s: float) -> None:
    if _silence_s(ledger, ledger.now):
        for other in members(ledger).values():
            _put(ledger, other)
    ledger.values.put(Name.LAST_CHECK_IN, CheckIn(time=ledger.now, period_s=period_s).model_dump())


def forget(ledger: Ledger, name: str) -> None:
    ledger.values.forget(Name.MEMBER + name)


def _silence_s(ledger: Ledger, until: float) -> float:
    """How long all were silent, if for longer than is usual. Below 0 if the clock was set back."""
    if (last := ledger.values.parsed(Name.LAST_CHECK_IN, CheckIn)) is None:
        return 0
    if ledger.now < last.time:
        return ledger.now - last.time
    silence_s = min(until, ledger.now) - last.time
    return silence_s if silence_s > 2 * last.period_s else 0


def _with_more_time(ledger: Ledger, more_s: float) -> dict[str, Member]:
    table = schema.values
    query = select(table).where(table.c.name.startswith(Name.MEMBER.value)).order_by(table.c.name)
    found = sound(ledger.db, table, ledger.db.execute(query), lambda row: Member(**row.value))
    return {it.name: it.but(absent_at=it.absent_at + more_s) for it in found}


def _put(ledger: Ledger, member: Member) -> None:
    ledger.values.put(Name.MEMBER + member.name, member.model_dump(mode="json"))
