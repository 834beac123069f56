"""The heartbeat: sense and diagnose, draft and verify, then swap and judge probations."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing

from selffix.records.drafts import Case, Outcome
from selffix.records.tickets import TrailEntry
from selffix.sense import Waker
from selffix.watch.dispatch import Dispatcher
from selffix.watch.escalate import Escalator
from selffix.watch.guard import Guard
from selffix.watch.listener import Listener
from selffix.watch.loops import Loop, Loops
from selffix.watch.notifier import Notifier
from selffix.watch.scanner import Scanner
from selffix.watch.triage import Triage
from selffix.watch.trouble import Trouble
from selffix.watch.upkeep import Upkeep
from selffix.watch.worker import Worker
from selffix.workspace import Workspace

log = logging.getLogger("selffix")
_SHORTEST_BEAT_S = 0.05
_UPKEEP_S = 600


class Sidecar:
    def __init__(
        self,
        workspace: Workspace,
        announce: Callable[[TrailEntry], None],
        *,
        from_start: bool = False,
        submit: Callable[[Case], Future[Outcome]] | None = None,
        threads: bool = True,
    ) -> None:
        """With its own `submit` and no `threads`, a caller can take the beats one by one."""
        self._workspace = workspace
        self._announce = announce
        self._wake = threading.Event()
        self._stopping = False
        self.trouble = trouble = Trouble()
        self.listener = Listener(workspace, trouble, from_start=from_start)
        self._worker = Worker(workspace.settings, done=self._wake.set)
        self._dispatcher = Dispatcher(workspace, submit or self._worker.submit)
        self._guard = Guard(workspace, trouble)
        self._loops = Loops(workspace, trouble, self._plan(), threads=threads)
        with workspace.store.read() as ledger:
            self._announced = ledger.trail.last_id()

    def _plan(self) -> list[Loop]:
        workspace, settings = self._workspace, self._workspace.settings
        beat_s, terms = settings.watch.beat_s, settings.probation
        commands_s = 2 * (settings.reload.timeout_s + len(terms.checks) * terms.check_timeout_s)
        return [
            Loop("scan", Scanner(workspace).step, beat_s),
            Loop("listen", self.listener.step),
            Loop("triage", Triage(workspace).step, beat_s),
            Loop("dispatch", self._dispatch),
            Loop("guard", self._guard_step, lane="files", longest_s=commands_s),
            Loop("escalate", Escalator(workspace).step, beat_s, "files", commands_s),
            Loop("upkeep", Upkeep(workspace).step, _UPKEEP_S, "upkeep"),
            Loop("notify", Notifier(workspace).step, lane="notify"),
            Loop("announce", self._tell_news),
        ]

    def run(self) -> None:
        """Beat until `stop`. A swap that is under way is finished first."""
        self._workspace.remember_settings()
        settings = self._workspace.settings
        with closing(self), Waker(settings.log, [], self._wake):
            self.beat()
            log.info("watching %s", ", ".join([str(settings.skills), *settings.log]))
            self._worker.submit(None).add_done_callback(_report_sandbox)
            while not self._stopping:
                self._rest()
                self.beat()

    def beat(self, *, every_loop: bool = False) -> None:
        self._loops.beat(every_loop=every_loop)

    def stop(self) -> None:
        self._stopping = True
        # From a thread: a signal handler may have interrupted the holder of the event's lock.
        threading.Thread(target=self._wake.set).start()

    def close(self) -> None:
        with ExitStack() as last_first:
            for part in (self.listener, self._dispatcher, self._worker, self._loops):
                last_first.callback(part.close)

    def _dispatch(self) -> None:
        self._dispatcher.step()
        self._worker.rest_if_idle()

    def _guard_step(self) -> None:
        self._guard.step()
        if self._news():
            self._wake.set()

    def _tell_news(self) -> None:
        for entry in self._news():
            self._announced = entry.id
            self._announce(entry)

    def _news(self) -> list[TrailEntry]:
        with self._workspace.store.read() as ledger:
            return ledger.trail.after(self._announced)

    def _rest(self) -> None:
        time.sleep(_SHORTEST_BEAT_S)
        if not self.listener.more:
            self._wake.wait(self._workspace.settings.watch.beat_s - _SHORTEST_BEAT_S)
        self._wake.clear()


def _report_sandbox(tried: Future[Outcome]) -> None:
    if not tried.cancelled() and (outcome := tried.result()).error_code != "worker-died":
        log.log(logging.WARNING if outcome.error_code else logging.INFO, outcome.reason)
