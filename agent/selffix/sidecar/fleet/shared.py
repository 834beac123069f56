"""The fleet's shared Postgres store, the ids of its faults, and its budget."""

import json
import threading
from contextlib import AbstractContextManager
from importlib.util import find_spec

from selffix.core.errors import UsageError
from selffix.core.records.base import sha256
from selffix.core.records.drafts import Outcome
from selffix.core.records.proposals import OPEN, Proposal
from selffix.core.settings import Settings
from selffix.sidecar.attempts import Attempt
from selffix.store.postgres import driver_url
from selffix.store.transaction import Store, Transaction
from selffix.store.values import Name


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


def publish_caps(tx: Transaction, settings: Settings) -> None:
    """Store a worker's budget and limits for the rest of the fleet to read."""
    unsaid = {"budget": {"fallback_api_base"}}  # It may hold a password.
    caps = settings.model_dump(mode="json", include={"budget", "limits"}, exclude=unsaid)
    tx.values.put(Name.CAPS, caps)


def with_caps(tx: Transaction, settings: Settings) -> Settings:
    """Return the settings with the workers' budget and limits in place of this machine's."""
    theirs = tx.values.parsed(Name.CAPS, Settings) or settings
    return settings.but(budget=theirs.budget, limits=theirs.limits)


def rival(tx: Transaction, attempt: Attempt, outcome: Outcome | None = None) -> Proposal | None:
    """Return an open proposal for the same version of any of the skills: a fleet allows one."""
    draft = outcome.offer.draft if outcome and outcome.offer else None
    hashes, skills = attempt.bound.hashes, attempt.bound.skills(attempt.case, draft)
    for proposal in tx.proposals.all(*OPEN):
        fix = proposal.fix
        for skill in set(fix.skill_files).intersection(skills):
            ours = hashes.get(skill, {})
            whole = skill != fix.skill_file or ours.keys() == fix.hashes.keys()
            if whole and ours.items() <= fix.all_hashes.items():
                return proposal
    return None
