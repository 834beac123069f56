"""A sidecar's part in a fleet. It runs off the heartbeat's thread, and never holds a transaction
of the node's own store while it waits for the shared one.
"""

import logging
import math
import secrets
import socket
from contextlib import suppress

from selffix.errors import UnavailableError, UsageError
from selffix.fleet import faults, shared
from selffix.fleet.copies import Copies
from selffix.fleet.queues import Queues
from selffix.fleet.shared import Member, SharedStore
from selffix.health import assess
from selffix.notify.sending import check_urls
from selffix.public import Public
from selffix.records.tickets import Ticket, TrailEntry, fingerprint_of
from selffix.store import Ledger
from selffix.watch.loops import Loop
from selffix.watch.notifier import Notifier
from selffix.watch.trouble import Trouble
from selffix.workspace import Workspace

log = logging.getLogger("selffix")
_DATABASE_S = 120
"""How long a database that has stopped answering may hold up a round."""
_FORWARDED = ("needs-a-person", "restart", "restart-failed", "quarantined", "released", "drift")


class Node:
    def __init__(self, workspace: Workspace, trouble: Trouble) -> None:
        settings, clock = workspace.settings, workspace.clock
        if settings.notify.urls:
            check_urls(settings.notify)
        self._workspace, self._trouble = workspace, trouble
        self._shared = SharedStore(settings, clock.time)
        self._queues = Queues(settings)
        self._identity = _identity(workspace)
        self._name = settings.fleet.node or self._identity
        self._copies = Copies(workspace, self._shared, self._name, trouble)
        self._faults = faults.Faults(workspace, self._shared, self._queues.ask_for_repair)
        self._started = clock.time()
        self._heard: tuple[int, int] | None = None
        self._due = -math.inf
        self._notifier: Notifier | None = None
        self.auto = None  # `Copies` applies the policy, so that a canary goes first.
        beat_s, longest_s = settings.watch.beat_s, settings.longest_commands_s + _DATABASE_S
        self.repairs = Loop("fleet", self._step, beat_s, "fleet", longest_s)
        self.news = Loop("notify", self._notify, beat_s, "notify", _DATABASE_S)

    def start(self) -> None:
        log.info("this is the fleet's node %s", self._name)

    def close(self) -> None:
        with suppress(UnavailableError):
            self._leave()
        self._queues.close()
        self._shared.close()

    def _step(self) -> None:
        """Each change on either side is in a trail, so a quiet round only reads where they end."""
        with self._workspace.store.read() as ledger:
            ours, wanting = ledger.trail.last_id(), ledger.tickets.all("open", "drafting")
        with self._shared.read() as ledger:
            heard = ours, ledger.trail.last_id()
        now = self._workspace.clock.monotonic()
        if wanting or heard != self._heard or now >= self._due:
            self._sync()
            self._heard, self._due = heard, now + self._workspace.settings.fleet.absent_s / 4

    def _notify(self) -> None:
        """Of the nodes that can, the one that has run longest speaks for the fleet."""
        if not self._workspace.settings.notify.urls:
            return
        with self._shared.read() as ledger:
            nodes = shared.present(ledger, "node")
        able = sorted((node.notifies_since, node.name) for node in nodes if node.notifies_since)
        if not able or able[0][1] != self._name:
            self._notifier = None
            return
        fleet = Workspace(self._workspace.settings, self._shared, self._workspace.clock)
        self._notifier = self._notifier or Notifier(fleet)
        self._notifier.step()

    def _sync(self) -> None:
        self._check_in(faults.unsolved(self._workspace))
        self._copies.step()
        for id, ticket in faults.unsolved(self._workspace).items():
            with self._trouble.survived(f"asking the fleet about {ticket.incident.id}"):
                self._faults.follow(id, ticket)

    def _check_in(self, unsolved: dict[str, Ticket]) -> None:
        with self._shared.read() as ledger:
            known = shared.members(ledger).get(self._name)
        forwarded = known.forwarded if known and known.identity == self._identity else None
        with self._workspace.store.read() as ledger:
            last = ledger.trail.last_id()
            news = [] if forwarded is None else ledger.trail.after(forwarded)
        member = self._as_member(unsolved).but(forwarded=last)
        ids = {fingerprint_of(id): id for id in unsolved}
        with self._shared.write() as ledger:
            self._make_room(ledger)
            shared.put_member(ledger, member)
            for entry in news:
                self._forward(ledger, entry, ids.get(entry.incident or ""))
            faults.tally(ledger)
            paused = bool(ledger.values.get("paused"))
        self._mirror_pause(paused)

    def _as_member(self, unsolved: dict[str, Ticket]) -> Member:
        settings, health = self._workspace.settings, assess(self._workspace)
        now = self._workspace.clock.time()
        return Member(
            name=self._name,
            role="node",
            seen=now,
            absent_at=now + settings.fleet.absent_s + settings.watch.beat_s,
            health=health.state,
            detail=Public(settings).mask("; ".join(reason.detail for reason in health.reasons)),
            identity=self._identity,
            notifies_since=self._started if settings.notify.urls else None,
            faults={id: ticket.incident.count for id, ticket in unsolved.items()},
        )

    def _make_room(self, ledger: Ledger) -> None:
        for other in shared.members(ledger).values():
            namesake = other.name == self._name and other.identity != self._identity
            if namesake and other.absent_at > ledger.now:
                message = f"another node is named {self._name}; give each its own fleet.node"
                raise UsageError("name-taken", message)
            if other.seen < ledger.now - self._workspace.settings.fleet.forget_s:
                shared.forget_member(ledger, other.name)

    def _forward(self, ledger: Ledger, entry: TrailEntry, incident: str | None) -> None:
        """A rollout tells of its own trouble."""
        if entry.event in _FORWARDED and (entry.event == "drift" or not entry.proposal):
            ledger.trail.add(
                entry.event,
                f"on {self._name}: {entry.detail}",
                actor=entry.actor,
                incident=incident or entry.incident,
                file=entry.file,
            )

    def _mirror_pause(self, paused: bool) -> None:
        """Escalation goes by the node's own store."""
        with self._workspace.store.read() as ledger:
            if bool(ledger.values.get("paused")) == paused:
                return
        with self._workspace.store.write() as ledger:
            ledger.values.put("paused", paused)

    def _leave(self) -> None:
        with self._shared.write() as ledger:
            member = shared.members(ledger).get(self._name)
            if member and member.identity == self._identity:
                shared.put_member(ledger, member.but(absent_at=ledger.now))


def _identity(workspace: Workspace) -> str:
    """It is kept, as a container's host name is not."""
    with workspace.store.write() as ledger:
        if not (identity := ledger.values.get("identity")):
            identity = f"{socket.gethostname()}-{secrets.token_hex(3)}"
            ledger.values.put("identity", identity)
    return str(identity)
