"""The heartbeat: sense and diagnose, draft and verify, then swap and judge probations."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from selffix.records.drafts import Outcome
from selffix.records.tickets import TrailEntry
from selffix.sense import Waker
from selffix.watch.dispatch import Dispatcher
from selffix.watch.guard import Guard
from selffix.watch.listener import Listener
from selffix.watch.scanner import Scanner
from selffix.watch.trouble import Trouble
from selffix.watch.worker import Worker
from selffix.workspace import Workspace

log = logging.getLogger("selffix")
_SHORTEST_BEAT_S = 0.05


class Sidecar:
    def __init__(
        self, workspace: Workspace, announce: Callable[[TrailEntry], None], *, from_start: bool
    ) -> None:
        self._workspace = workspace
        self._announce = announce
        self._wake = threading.Event()
        self._stopping = False
        self._trouble = Trouble()
        self._listener = Listener(workspace, self._trouble, from_start=from_start)
        self._scanner = Scanner(workspace)
        self._worker = Worker(workspace.settings, done=self._wake.set)
        self._dispatcher = Dispatcher(workspace, self._worker.submit)
        self._guard = Guard(workspace, self._trouble)
        # Reloads and post-checks take their time, and must not hold up the reading of logs.
        self._guard_thread = ThreadPoolExecutor(1)
        self._guarding: Future[None] | None = None
        with workspace.store.read() as ledger:
            self._announced = ledger.trail.last_id()

    def run(self) -> None:
        """Beat until `stop`. A swap that is under way is finished first."""
        self._workspace.remember_settings()
        settings = self._workspace.settings
        waker = Waker(settings.log, [], self._wake)
        with (
            closing(self._listener),
            closing(self._dispatcher),
            closing(self._worker),
            self._guard_thread,
            waker,
        ):
            self._beat()
            log.info("watching %s", ", ".join([str(settings.skills), *settings.log]))
            self._worker.submit(None).add_done_callback(_report_sandbox)
            while not self._stopping:
                self._rest()
                self._beat()

    def stop(self) -> None:
        self._stopping = True
        # From a thread: a signal handler may have interrupted the holder of the event's lock.
        threading.Thread(target=self._wake.set).start()

    def _beat(self) -> None:
        with self._trouble.survived("scanning the skills"):
            self._scanner.step_if_due()
        with self._trouble.survived("reading the logs"):
            self._listener.step()
        with self._trouble.survived("dispatching repairs"):
            self._dispatcher.step()
            self._worker.rest_if_idle()
        if self._guarding is None or self._guarding.done():
            self._guarding = self._guard_thread.submit(self._guard_step)
        with self._trouble.survived("reading the trail"):
            for entry in self._news():
                self._announced = entry.id
                self._announce(entry)

    def _guard_step(self) -> None:
        self._guard.step()
        with self._trouble.survived("reading the trail"):
            if self._news():
                self._wake.set()

    def _news(self) -> list[TrailEntry]:
        with self._workspace.store.read() as ledger:
            return ledger.trail.after(self._announced)

    def _rest(self) -> None:
        time.sleep(_SHORTEST_BEAT_S)
        if not self._listener.more:
            self._wake.wait(self._workspace.settings.watch.beat_s - _SHORTEST_BEAT_S)
        self._wake.clear()


def _report_sandbox(tried: Future[Outcome]) -> None:
    if not tried.cancelled() and (outcome := tried.result()).error_code != "worker-died":
        log.log(logging.WARNING if outcome.error_code else logging.INFO, outcome.reason)
