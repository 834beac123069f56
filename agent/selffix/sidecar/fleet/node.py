"""Run a sidecar as a node of a fleet.

Its loops run off the heartbeat's thread, and never hold a transaction of the node's own store while
they wait for the shared one.
"""

import logging
from contextlib import suppress

from selffix.core.errors import SelffixError, UnavailableError
from selffix.sidecar.error_tracker import ErrorTracker
from selffix.sidecar.fleet import faults, roster, shared
from selffix.sidecar.fleet.copies import Copies
from selffix.sidecar.fleet.job_queues import JobQueues
from selffix.sidecar.fleet.presence import Presence
from selffix.sidecar.loops import Loop
from selffix.sidecar.notifier import Notifier
from selffix.store.values import Name
from selffix.store.workspace import Workspace
from selffix.views.notify.sending import check_urls

log = logging.getLogger("selffix")
_DATABASE_S = 120
"""How long a database that has stopped answering may hold up a round."""


class Node:
    """The repair and notification loops of a sidecar in a fleet. Compare `LocalRepairs`."""

    def __init__(self, workspace: Workspace, errors: ErrorTracker) -> None:
        settings = workspace.settings
        if settings.notify.urls:
            check_urls(settings.notify)
        self._workspace, self._errors = workspace, errors
        self._shared = shared.SharedStore(settings)
        self._queues = JobQueues(settings)
        self._presence = Presence(workspace, self._shared)
        self._copies = Copies(workspace, self._shared, self._presence.name, errors)
        self._faults = faults.Faults(workspace, self._shared, self._queues.ask_for_repair)
        self._trail_ends: tuple[int, int] | None = None
        self._notifier: Notifier | None = None
        self.auto = None  # `Copies` applies the policy, so that a canary goes first.
        beat_s, longest_s = settings.watch.beat_s, settings.longest_commands_s + _DATABASE_S
        self.repairs = Loop("fleet", self._step, beat_s, thread="fleet", longest_s=longest_s)
        self.notifications = Loop(
            "notify", self._check_in_and_notify, beat_s, thread="notify", longest_s=_DATABASE_S
        )

    def start(self) -> None:
        """Log the node's name."""
        log.info("this is the fleet's node %s", self._presence.name)

    def close(self) -> None:
        """Tell the fleet that this node is leaving, and disconnect."""
        with suppress(UnavailableError):
            self._presence.leave()
        self._queues.close()
        self._shared.close()

    def _step(self) -> None:
        """Sync if needed. Every change is in a trail, so a quiet round only reads their ends."""
        with self._workspace.store.read() as tx:
            ours, waiting = tx.trail.last_id(), tx.tickets.all("open", "drafting")
        with self._shared.read() as tx:
            trail_ends = ours, tx.trail.last_id()
        changed = trail_ends != self._trail_ends or bool(self._errors.of(self.repairs.name))
        if changed or waiting or self._presence.due:
            self._sync(changed=changed)
            self._trail_ends = trail_ends

    def _sync(self, *, changed: bool) -> None:
        told = self._presence.check_in()
        if changed:
            self._mirror_pause()
        if changed or self._copies.wait_on_others():
            self._copies.step()
        for id, ticket in faults.unsolved(self._workspace).items():
            if id in told:  # Or another node's tally would close it at once.
                with self._errors.catching(f"asking the fleet about {ticket.incident.id}"):
                    self._faults.follow(id, ticket)

    def _mirror_pause(self) -> None:
        """Copy the fleet's pause to the node's own store, which escalation goes by."""
        with self._shared.read() as tx:
            paused = tx.paused
        with self._workspace.store.write() as tx:
            if tx.paused != paused:
                tx.values.put(Name.PAUSED, paused)

    def _check_in_and_notify(self) -> None:
        with suppress(SelffixError):  # The fleet's loop meets it too, and reports it.
            self._presence.check_in_if_overdue()
        self._notify()

    def _notify(self) -> None:
        """Send the fleet's notifications, if this is the longest-running node that can."""
        if not self._workspace.settings.notify.urls:
            return
        with self._shared.read() as tx:
            nodes = roster.present(tx, "node")
        able = sorted((node.notifies_since, node.name) for node in nodes if node.notifies_since)
        if not able or able[0][1] != self._presence.name:
            self._notifier = None
            return
        fleet = Workspace(self._workspace.settings, self._shared, self._workspace.clock)
        self._notifier = self._notifier or Notifier(fleet)
        self._notifier.step()
