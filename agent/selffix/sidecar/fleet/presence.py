"""Check a node in with the fleet: its health, its faults, and the events that need a person."""

import math
import secrets
import socket
import threading

from selffix.core.errors import UsageError
from selffix.core.masking.masker import Masker
from selffix.core.records.tickets import Ticket, TrailEntry, fingerprint_of
from selffix.sidecar.fleet import faults, roster
from selffix.sidecar.fleet.roster import Member
from selffix.store.transaction import Store, Transaction
from selffix.store.values import Name
from selffix.store.workspace import Workspace
from selffix.views.health import Health, assess

_FORWARDED = ("needs-a-person", "restart", "restart-failed", "quarantined", "released", "drift")


class Presence:
    """Writes this node's entry in the roster, often enough that it is not taken for absent."""

    def __init__(self, workspace: Workspace, store: Store) -> None:
        self._workspace, self._shared = workspace, store
        self._identity = _identity(workspace)
        settings = workspace.settings
        self.name = settings.fleet.node or self._identity
        self._wait_s = settings.fleet.absent_s / 4
        self._period_s = max(self._wait_s, settings.watch.beat_s)
        self._writing = threading.Lock()
        self._joined: float | None = None
        self._faults: set[str] = set()
        self._due = self._overdue = -math.inf

    @property
    def due(self) -> bool:
        """Whether it is time to check in again."""
        return self._workspace.clock.monotonic() >= self._due

    def check_in(self) -> set[str]:
        """Check in if it is due or the faults changed. Returns the fault ids last told."""
        with self._writing:
            unsolved = faults.unsolved(self._workspace)
            if self.due or unsolved.keys() != self._faults:
                self._write_entry(unsolved)
                self._due = self._workspace.clock.monotonic() + self._wait_s
            return self._faults

    def check_in_if_overdue(self) -> None:
        """Check in from another thread, so that a slow reload makes no canary absent."""
        if self._joined and self._workspace.clock.monotonic() >= self._overdue:
            with self._writing:
                self._write_entry(faults.unsolved(self._workspace))

    def leave(self) -> None:
        """Mark this node absent at once."""
        with self._shared.write() as tx:
            if member := self._as_known(tx):
                roster.check_in(tx, member.but(absent_at=tx.now), self._period_s)

    def _write_entry(self, unsolved: dict[str, Ticket]) -> None:
        self._overdue = self._workspace.clock.monotonic() + 1.5 * self._period_s
        with self._shared.read() as tx:
            known = self._as_known(tx)
        with self._workspace.store.read() as tx:
            last = tx.trail.last_id()
            entries = tx.trail.after(known.forwarded) if known else []
        health = assess(self._workspace)
        ids = {fingerprint_of(id): id for id in unsolved}
        if not known:  # Apart from a refusal of the name, or a dead namesake would never be absent.
            with self._shared.write() as tx:
                roster.end_silence(tx, self._period_s)
        with self._shared.write() as tx:
            self._make_room(tx)
            self._joined = self._joined or tx.now
            member = self._as_member(tx.now, health, unsolved).but(forwarded=last)
            roster.check_in(tx, member, self._period_s)
            for entry in entries:
                self._forward(tx, entry, ids.get(entry.incident or ""))
            faults.tally(tx)
        self._faults = set(unsolved)

    def _as_known(self, tx: Transaction) -> Member | None:
        member = roster.members(tx).get(self.name)
        return member if member and member.identity == self._identity else None

    def _as_member(self, now: float, health: Health, unsolved: dict[str, Ticket]) -> Member:
        settings = self._workspace.settings
        return Member(
            name=self.name,
            role="node",
            seen=now,
            absent_at=now + settings.fleet.absent_s + settings.watch.beat_s,
            health=health.state,
            detail=self._mask("; ".join(reason.detail for reason in health.reasons)),
            identity=self._identity,
            notifies_since=self._joined if settings.notify.urls else None,
            faults={id: ticket.incident.count for id, ticket in unsolved.items()},
        )

    def _make_room(self, tx: Transaction) -> None:
        terms = self._workspace.settings.fleet
        for other in roster.members(tx).values():
            namesake = other.name == self.name and other.identity != self._identity
            if namesake and other.absent_at > tx.now:
                message = f"another node is named {self.name}; give each its own fleet.node"
                raise UsageError("name-taken", message)
            if tx.now - other.absent_at > max(terms.forget_s - terms.absent_s, 0):
                roster.forget(tx, other.name)

    def _forward(self, tx: Transaction, entry: TrailEntry, incident: str | None) -> None:
        """Copy an entry to the fleet's trail, unless a rollout reports it itself."""
        if entry.event in _FORWARDED and (entry.event == "drift" or not entry.proposal):
            tx.trail.add(
                entry.event,
                f"on {self.name}: {self._mask(entry.detail)}",
                actor=entry.actor,
                incident=incident or entry.incident,
                file=entry.file,
            )

    def _mask(self, text: str) -> str:
        """Mask text that may quote the node's settings, whose secrets stay on the node."""
        return Masker(self._workspace.settings).blank(text)


def _identity(workspace: Workspace) -> str:
    """Return the node's stored identity, as a container's host name does not last."""
    with workspace.store.write() as tx:
        if not (identity := tx.values.parsed(Name.NODE_IDENTITY, str)):
            identity = f"{socket.gethostname()}-{secrets.token_hex(3)}"
            tx.values.put(Name.NODE_IDENTITY, identity)
    return identity
