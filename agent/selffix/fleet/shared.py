"""The fleet's store, and what it holds that one machine's does not."""

import json
import threading
from contextlib import AbstractContextManager
from typing import Literal

from sqlalchemy import select

from selffix.errors import UsageError
from selffix.health.records import State
from selffix.lifecycle import announce
from selffix.records.base import Record, sha256
from selffix.records.proposals import OPEN, Fix, Proposal
from selffix.repairs import Order
from selffix.settings import Settings
from selffix.store import Clock, Ledger, Store, schema
from selffix.store.postgres import driver_url

OF_THE_HOST = {"host", "hosts", "older_host"}
"""The settings that a worker takes from the node."""
_MEMBER, _CONSIGNMENT, _CAPS = "member ", "consignment ", "caps"


def url_of(settings: Settings) -> str:
    if settings.database is None:
        message = "this needs the fleet's database; set SELFFIX_DATABASE, or give --database"
        raise UsageError("no-database", message)
    return settings.database.get_secret_value()


class SharedStore(Store):
    """It connects on first use, so that a node can start while the database is down."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.clock = clock
        self._url = url_of(settings)
        driver_url(self._url)  # A wrong one is refused now.
        self._opening = threading.Lock()
        self._store: Store | None = None

    def read(self) -> AbstractContextManager[Ledger]:
        return self._opened().read()

    def write(self) -> AbstractContextManager[Ledger]:
        return self._opened().write()

    def close(self) -> None:
        if self._store:
            self._store.close()

    def _opened(self) -> Store:
        with self._opening:
            self._store = self._store or Store(self._url, self.clock)
            return self._store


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


def members(ledger: Ledger) -> dict[str, Member]:
    name, value = schema.values.c.name, schema.values.c.value
    bodies = ledger.db.scalars(select(value).where(name.startswith(_MEMBER)).order_by(name))
    return {body["name"]: Member(**body) for body in bodies}


def present(ledger: Ledger, role: str) -> list[Member]:
    return [m for m in members(ledger).values() if m.role == role and m.absent_at > ledger.now]


def put_member(ledger: Ledger, member: Member) -> None:
    ledger.values.put(_MEMBER + member.name, member.model_dump(mode="json"))


def forget_member(ledger: Ledger, name: str) -> None:
    ledger.values.forget(_MEMBER + name)


def fault_id(fingerprint: str, hashes: dict[str, str]) -> str:
    """The same on every node that has this fault in these bytes."""
    return f"{fingerprint}@{sha256(json.dumps(hashes, sort_keys=True))[:12]}"


class Consignment(Record):
    """What a node hands over for a fault."""

    order: Order
    settings: dict[str, object]
    """Those of the node's that a worker must go by for this case."""


def consignment(ledger: Ledger, fault: str) -> Consignment | None:
    body = ledger.values.get(_CONSIGNMENT + fault)
    return Consignment(**body) if body else None


def consign(ledger: Ledger, fault: str, handed: Consignment) -> None:
    ledger.values.put(_CONSIGNMENT + fault, handed.model_dump(mode="json"))


def consigned(ledger: Ledger) -> list[str]:
    return ledger.values.named(_CONSIGNMENT)


def forget_consignment(ledger: Ledger, fault: str) -> None:
    ledger.values.forget(_CONSIGNMENT + fault)


def publish_caps(ledger: Ledger, settings: Settings) -> None:
    unsaid = {"budget": {"fallback_api_base"}}  # It may hold a password.
    caps = settings.model_dump(mode="json", include={"budget", "limits"}, exclude=unsaid)
    ledger.values.put(_CAPS, caps)


def with_caps(ledger: Ledger, settings: Settings) -> Settings:
    """The budget is the workers', whatever this machine's settings say."""
    if not (caps := ledger.values.get(_CAPS)):
        return settings
    theirs = Settings(**caps)
    return settings.but(budget=theirs.budget, limits=theirs.limits)


def rival(ledger: Ledger, order: Order) -> Proposal | None:
    """In a fleet, one proposal is open for each version of a skill."""
    version = order.skill_file, order.hashes
    opened = ledger.proposals.all(*OPEN)
    return next((p for p in opened if (p.fix.skill_file, p.fix.hashes) == version), None)


def queue_as(ledger: Ledger, id: str, fix: Fix) -> Proposal:
    """A proposal has the same id in the shared store and on every node."""
    row = Proposal(id=id, fix=fix).model_dump(mode="json") | {"created": ledger.now}
    ledger.db.execute(schema.proposals.insert().values(row))
    return announce(ledger, ledger.proposals.get(id))


def put_note(ledger: Ledger, proposal: Proposal, note: str) -> None:
    table = schema.proposals
    ledger.db.execute(table.update().where(table.c.id == proposal.id).values(note=note))
