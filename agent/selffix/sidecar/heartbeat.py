"""The heartbeat of `selffix watch`: detect, draft, check, review, swap, watch.

    detect   `SkillScanner` and `Listener` turn broken files and logged failures into incidents.
    draft    The worst incident goes to a worker, here or in the fleet, which drafts a fix
    check    and runs it through the gate and the sandbox. What passes is queued as a proposal.
    review   A person decides, from another process or the server; or `--auto` does.
    swap     Whoever approves swaps the file and reloads the host: for `--auto`, `Supervisor`.
    watch    `Listener` notes what the new code does, and `Supervisor` keeps it or rolls it back.

`Sidecar._plan` lists the loops that do this. They pass work to one another only through the store.
"""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from selffix.core.records.tickets import TrailEntry
from selffix.sidecar.alarm import Alarm
from selffix.sidecar.clock import ClockWatch
from selffix.sidecar.error_tracker import ErrorTracker
from selffix.sidecar.escalate import Escalator
from selffix.sidecar.listener import Listener
from selffix.sidecar.local import LocalRepairs, Submit
from selffix.sidecar.loops import Loop, Loops
from selffix.sidecar.memory import MemoryTrim
from selffix.sidecar.scanner import SkillScanner
from selffix.sidecar.skills_folder import SkillsFolder
from selffix.sidecar.supervisor import Supervisor
from selffix.sidecar.triage import Triage
from selffix.sidecar.upkeep import Upkeep
from selffix.store.workspace import Workspace

if TYPE_CHECKING:
    from selffix.sidecar.fleet.node import Node

log = logging.getLogger("selffix")
_SHORTEST_BEAT_S = 0.05
_EVENTS_S = 0.06
"""How often events are fetched if they cannot be waited for, or are all of other files."""
_UPKEEP_S = 600


class Sidecar:
    """Runs the loops of `selffix watch`. `announce` is called with each new trail entry."""

    def __init__(
        self,
        workspace: Workspace,
        announce: Callable[[TrailEntry], None],
        *,
        from_start: bool = False,
        submit: Submit | None = None,
        threads: bool = True,
    ) -> None:
        """With its own `submit` and no `threads`, a caller can take the beats one by one."""
        self._workspace = workspace
        self._announce = announce
        self._alarm = Alarm()
        self._stopping = False
        self._beat_took_s = 0.0
        self._memory = MemoryTrim()
        self.errors = errors = ErrorTracker()
        self._skills = skills = SkillsFolder(workspace.settings, workspace.clock.monotonic)
        self.listener = Listener(workspace, errors, skills, from_start=from_start)
        self._repairer = self._choose_repairer(submit)
        self._supervisor = Supervisor(workspace, errors, skills, self._repairer.auto)
        self._loops = Loops(workspace, errors, self._plan(), threads=threads)
        with workspace.store.read() as tx:
            self._announced = tx.trail.last_id()

    def _choose_repairer(self, submit: Submit | None) -> "LocalRepairs | Node":
        if not self._workspace.settings.database:
            return LocalRepairs(self._workspace, self._skills, submit, self._alarm.ring)
        from selffix.sidecar.fleet.node import Node

        return Node(self._workspace, self.errors)

    def _plan(self) -> list[Loop]:
        workspace, settings = self._workspace, self._workspace.settings
        beat_s, commands_s = settings.watch.beat_s, settings.longest_commands_s
        return [
            Loop("clock", ClockWatch(workspace).step),
            # Detect. Listening also gathers the evidence for the fixes on probation.
            Loop("scan", SkillScanner(workspace, self._skills).step, beat_s),
            Loop("listen", self._listen),
            Loop("triage", Triage(workspace).step, beat_s),
            # Draft and check.
            self._repairer.repairs,
            # Review by policy, swap, and watch. Escalate what no fix has mended.
            Loop("guard", self._supervise, thread="files", longest_s=commands_s),
            Loop(
                "escalate", Escalator(workspace).step, beat_s, thread="files", longest_s=commands_s
            ),
            # Keep the store small, and people informed.
            Loop("upkeep", Upkeep(workspace).step, _UPKEEP_S, thread="upkeep"),
            self._repairer.notifications,
            Loop("announce", self._announce_entries),
        ]

    def run(self) -> None:
        """Beat until `stop`. A swap that is under way is finished first."""
        self._workspace.remember_settings()
        settings = self._workspace.settings
        with closing(self):
            self._skills.use_events()
            self.listener.use_events()
            self.beat()
            log.info("watching %s", ", ".join([str(settings.skills), *settings.log]))
            self._repairer.start()
            while not self._stopping:
                self._rest()
                self.beat()

    def beat(self, *, every_loop: bool = False) -> None:
        """Run each loop that is due, or every loop, once."""
        began = self._workspace.clock.monotonic()
        self._loops.beat(every_loop=every_loop)
        self._beat_took_s = self._workspace.clock.monotonic() - began

    def stop(self) -> None:
        """Ask `run` to return. A signal handler may call it."""
        self._stopping = True
        self._alarm.ring()

    def close(self) -> None:
        """Wait for the loops that are running, and release the worker and the logs."""
        with ExitStack() as last_first:
            for part in (self._alarm, self._skills, self.listener, self._repairer, self._loops):
                last_first.callback(part.close)

    def _listen(self) -> None:
        self.listener.step()
        self._announce_entries()  # Now, as it takes a while to begin a repair in a large folder.

    def _supervise(self) -> None:
        self._supervisor.step()
        if self._new_entries():
            self._alarm.ring()

    def _announce_entries(self) -> None:
        for entry in self._new_entries():
            self._announced = entry.id
            self._announce(entry)

    def _new_entries(self) -> list[TrailEntry]:
        with self._workspace.store.read() as tx:
            return tx.trail.after(self._announced)

    def _rest(self) -> None:
        if self.listener.more:  # A backlog is read at once; a record that may grow is polled.
            time.sleep(max(_SHORTEST_BEAT_S - self._beat_took_s, 0))
            return
        self._memory.step()
        until = time.monotonic() + self._workspace.settings.watch.beat_s
        time.sleep(_SHORTEST_BEAT_S)
        has_waited = False
        while not self.listener.has_news() and (left_s := until - time.monotonic()) > 0:
            # A pause follows each event that was no news, as a neighbour of the log may be busy.
            events = None if has_waited else self.listener.descriptor
            has_waited = events is not None
            if self._alarm.wait(left_s if has_waited else min(left_s, _EVENTS_S), events):
                break
