"""The heartbeat: sense and diagnose, draft and verify, then swap and judge probations."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from selffix.core.records.tickets import TrailEntry
from selffix.detect.logs.watcher import LogWatcher
from selffix.sidecar.clock import Jumps
from selffix.sidecar.escalate import Escalator
from selffix.sidecar.guard import Guard
from selffix.sidecar.listener import Listener
from selffix.sidecar.local import LocalRepairs, Submit
from selffix.sidecar.loops import Loop, Loops, Trouble
from selffix.sidecar.scanner import Scanner
from selffix.sidecar.triage import Triage
from selffix.sidecar.upkeep import Upkeep
from selffix.store.workspace import Workspace

if TYPE_CHECKING:
    from selffix.sidecar.fleet.node import Node

log = logging.getLogger("selffix")
_SHORTEST_BEAT_S = 0.05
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
        self._wake = threading.Event()
        self._stopping = False
        self._beat_took_s = 0.0
        self.trouble = trouble = Trouble()
        self.listener = Listener(workspace, trouble, from_start=from_start)
        self._role = self._choose_role(submit)
        self._guard = Guard(workspace, trouble, self._role.auto)
        self._loops = Loops(workspace, trouble, self._plan(), threads=threads)
        with workspace.store.read() as tx:
            self._announced = tx.trail.last_id()

    def _choose_role(self, submit: Submit | None) -> "LocalRepairs | Node":
        if not self._workspace.settings.database:
            return LocalRepairs(self._workspace, submit, self._wake.set)
        from selffix.sidecar.fleet.node import Node

        return Node(self._workspace, self.trouble)

    def _plan(self) -> list[Loop]:
        workspace, settings = self._workspace, self._workspace.settings
        beat_s, commands_s = settings.watch.beat_s, settings.longest_commands_s
        return [
            Loop("clock", Jumps(workspace).step),
            Loop("scan", Scanner(workspace).step, beat_s),
            Loop("listen", self.listener.step),
            Loop("triage", Triage(workspace).step, beat_s),
            self._role.repairs,
            Loop("guard", self._guard_step, lane="files", longest_s=commands_s),
            Loop("escalate", Escalator(workspace).step, beat_s, "files", commands_s),
            Loop("upkeep", Upkeep(workspace).step, _UPKEEP_S, "upkeep"),
            self._role.news,
            Loop("announce", self._tell_news),
        ]

    def run(self) -> None:
        """Beat until `stop`. A swap that is under way is finished first."""
        self._workspace.remember_settings()
        settings = self._workspace.settings
        with closing(self), LogWatcher(settings.log, self._wake):
            self.beat()
            log.info("watching %s", ", ".join([str(settings.skills), *settings.log]))
            self._role.start()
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
        # From a thread: a signal handler may have interrupted the holder of the event's lock.
        threading.Thread(target=self._wake.set).start()

    def close(self) -> None:
        """Wait for the loops that are running, and release the worker and the logs."""
        with ExitStack() as last_first:
            for part in (self.listener, self._role, self._loops):
                last_first.callback(part.close)

    def _guard_step(self) -> None:
        self._guard.step()
        if self._news():
            self._wake.set()

    def _tell_news(self) -> None:
        for entry in self._news():
            self._announced = entry.id
            self._announce(entry)

    def _news(self) -> list[TrailEntry]:
        with self._workspace.store.read() as tx:
            return tx.trail.after(self._announced)

    def _rest(self) -> None:
        if self.listener.more:  # A backlog is read at once; a record that may grow is polled.
            time.sleep(max(_SHORTEST_BEAT_S - self._beat_took_s, 0))
        else:
            time.sleep(_SHORTEST_BEAT_S)
            self._wake.wait(self._workspace.settings.watch.beat_s - _SHORTEST_BEAT_S)
        self._wake.clear()
