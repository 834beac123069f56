"""What a node tells the fleet of itself: that it is there, its health, its faults and its news."""

import math
import secrets
import socket

from selffix.errors import UsageError
from selffix.fleet import faults, shared
from selffix.fleet.shared import Member
from selffix.health import assess
from selffix.masking import Masker
from selffix.records.tickets import Ticket, TrailEntry, fingerprint_of
from selffix.store import Ledger, Store
from selffix.workspace import Workspace

_FORWARDED = ("needs-a-person", "restart", "restart-failed", "quarantined", "released", "drift")


class Presence:
    def __init__(self, workspace: Workspace, store: Store) -> None:
        self._workspace, self._shared = workspace, store
        self._identity = _identity(workspace)
        self.name = workspace.settings.fleet.node or self._identity
        self._started = workspace.clock.time()
        self._faults: set[str] = set()
        self._due = -math.inf

    @property
    def due(self) -> bool:
        return self._workspace.clock.monotonic() >= self._due

    def check_in(self, unsolved: dict[str, Ticket]) -> None:
        """It writes only when it is due, or the node's faults have changed."""
        if self.due or unsolved.keys() != self._faults:
            self._tell(unsolved)
            period_s = self._workspace.settings.fleet.absent_s / 4
            self._faults, self._due = set(unsolved), self._workspace.clock.monotonic() + period_s

    def leave(self) -> None:
        with self._shared.write() as ledger:
            if member := self._as_known(ledger):
                shared.put_member(ledger, member.but(absent_at=ledger.now))

    def _tell(self, unsolved: dict[str, Ticket]) -> None:
        with self._shared.read() as ledger:
            known = self._as_known(ledger)
        with self._workspace.store.read() as ledger:
            last = ledger.trail.last_id()
            news = ledger.trail.after(known.forwarded) if known else []
        member = self._as_member(unsolved).but(forwarded=last)
        ids = {fingerprint_of(id): id for id in unsolved}
        with self._shared.write() as ledger:
            self._make_room(ledger)
            shared.put_member(ledger, member)
            for entry in news:
                self._forward(ledger, entry, ids.get(entry.incident or ""))
            faults.tally(ledger)

    def _as_known(self, ledger: Ledger) -> Member | None:
        member = shared.members(ledger).get(self.name)
        return member if member and member.identity == self._identity else None

    def _as_member(self, unsolved: dict[str, Ticket]) -> Member:
        settings, health = self._workspace.settings, assess(self._workspace)
        now = self._workspace.clock.time()
        return Member(
            name=self.name,
            role="node",
            seen=now,
            absent_at=now + settings.fleet.absent_s + settings.watch.beat_s,
            health=health.state,
            detail=self._blank("; ".join(reason.detail for reason in health.reasons)),
            identity=self._identity,
            notifies_since=self._started if settings.notify.urls else None,
            faults={id: ticket.incident.count for id, ticket in unsolved.items()},
        )

    def _make_room(self, ledger: Ledger) -> None:
        for other in shared.members(ledger).values():
            namesake = other.name == self.name and other.identity != self._identity
            if namesake and other.absent_at > ledger.now:
                message = f"another node is named {self.name}; give each its own fleet.node"
                raise UsageError("name-taken", message)
            if other.seen < ledger.now - self._workspace.settings.fleet.forget_s:
                shared.forget_member(ledger, other.name)

    def _forward(self, ledger: Ledger, entry: TrailEntry, incident: str | None) -> None:
        """A rollout tells of its own trouble."""
        if entry.event in _FORWARDED and (entry.event == "drift" or not entry.proposal):
            ledger.trail.add(
                entry.event,
                f"on {self.name}: {self._blank(entry.detail)}",
                actor=entry.actor,
                incident=incident or entry.incident,
                file=entry.file,
            )

    def _blank(self, text: str) -> str:
        """It may quote the node's settings or commands, whose secrets stay on the node."""
        return Masker(self._workspace.settings).blank(text)


def _identity(workspace: Workspace) -> str:
    """It is kept, as a container's host name is not."""
    with workspace.store.write() as ledger:
        if not (identity := ledger.values.get("identity")):
            identity = f"{socket.gethostname()}-{secrets.token_hex(3)}"
            ledger.values.put("identity", identity)
    return str(identity)
