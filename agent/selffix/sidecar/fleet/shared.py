"""The fleet's shared Postgres store, the ids of its faults, and its budget."""

import json
import threading
from contextlib import AbstractContextManager
from importlib.util import find_spec

from selffix.core.errors import UsageError
from selffix.core.records.base import Record, sha256
from selffix.core.records.proposals import OPEN, Proposal
from selffix.core.settings import Settings
from selffix.sidecar.cases import Attempt
from selffix.store.postgres import driver_url
from selffix.store.transaction import Store, Transaction
from selffix.store.values import Name

OF_THE_HOST = {"host", "hosts", "older_host", "host_python_version"}
"""The settings that a worker takes from the node."""


def require_fleet_extra() -> None:
    """Raise a usage error unless the packages of `selffix[fleet]` are installed."""
    if not (find_spec("dbos") and find_spec("psycopg")):
        message = "a database is set, so install selffix[fleet]: in a clone, pip install '.[fleet]'"
        raise UsageError("no-fleet", message)


def url_of(settings: Settings) -> str:
    """Return the database's URL, or raise a usage error if none is set."""
    if settings.database is None:
        message = "this needs the fleet's database; set SELFFIX_DATABASE, or give --database"
        raise UsageError("no-database", message)
    return settings.database.get_secret_value()


class SharedStore(Store):
    """A store that connects on first use, so a node can start while the database is down."""

    def __init__(self, settings: Settings) -> None:
        require_fleet_extra()
        self._url = url_of(settings)
        driver_url(self._url)  # A wrong one is refused now.
        self._opening = threading.Lock()
        self._store: Store | None = None

    def read(self) -> AbstractContextManager[Transaction]:
        return self._opened().read()

    def write(self) -> AbstractContextManager[Transaction]:
        return self._opened().write()

    def close(self) -> None:
        if self._store:
            self._store.close()

    def _opened(self) -> Store:
        with self._opening:
            self._store = self._store or Store(self._url)
            return self._store


def fault_id(fingerprint: str, hashes: dict[str, str]) -> str:
    """Return the id that is the same on every node that has this fault in these bytes."""
    return f"{fingerprint}@{sha256(json.dumps(hashes, sort_keys=True))[:12]}"


class Consignment(Record):
    """What a node stores for the workers: an attempt, not yet funded, and the host's settings."""

    order: Attempt
    settings: dict[str, object]
    """Those of the node's that a worker must go by for this case."""


def consignment(tx: Transaction, fault: str) -> Consignment | None:
    """Return the stored request for a fault, if there is one."""
    return tx.values.parsed(Name.CONSIGNMENT + fault, Consignment)


def consign(tx: Transaction, fault: str, handed: Consignment) -> None:
    """Store a request for the workers."""
    funding = {"order": {"budget", "reservation"}}  # The worker adds it.
    tx.values.put(Name.CONSIGNMENT + fault, handed.model_dump(mode="json", exclude=funding))


def consigned(tx: Transaction) -> list[str]:
    """List the ids of the faults that have a request."""
    return tx.values.named(Name.CONSIGNMENT)


def forget_consignment(tx: Transaction, fault: str) -> None:
    """Delete a fault's request."""
    tx.values.forget(Name.CONSIGNMENT + fault)


def publish_caps(tx: Transaction, settings: Settings) -> None:
    """Store a worker's budget and limits for the rest of the fleet to read."""
    unsaid = {"budget": {"fallback_api_base"}}  # It may hold a password.
    caps = settings.model_dump(mode="json", include={"budget", "limits"}, exclude=unsaid)
    tx.values.put(Name.CAPS, caps)


def with_caps(tx: Transaction, settings: Settings) -> Settings:
    """Return the settings with the workers' budget and limits in place of this machine's."""
    theirs = tx.values.parsed(Name.CAPS, Settings) or settings
    return settings.but(budget=theirs.budget, limits=theirs.limits)


def rival(tx: Transaction, order: Attempt) -> Proposal | None:
    """Return the open proposal for the same version of the skill. A fleet allows one each."""
    version = order.skill_file, order.hashes
    opened = tx.proposals.all(*OPEN)
    return next((p for p in opened if (p.fix.skill_file, p.fix.hashes) == version), None)
