"""A pool of sandboxes that are started before their jobs come."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial

from selffix.core.errors import UnavailableError
from selffix.repair.sandboxes.base import Job, JobResult, Sandbox
from selffix.repair.sandboxes.exchange import base_job
from selffix.repair.sandboxes.sharing import Shared, Startable, Warm

COUNT = 2
"""A repair takes one to look for the fault, and one for each draft."""
_PAUSE_S = 1
"""The pool is filled once it has had no job for this long, as filling it slows the jobs."""


class WarmPool(Sandbox):
    """A `Sandbox` that keeps a few others waiting, with `base_job` already running in them."""

    def __init__(self, sandbox: Startable, base_job: Job) -> None:
        self.name, self.runs_code = sandbox.name, sandbox.runs_code
        self._sandbox, self._base_job = sandbox, base_job
        self._threads = ThreadPoolExecutor(COUNT)
        self._waiting = deque[Future[Warm]]()
        self._fill(1)
        self._first = self._waiting[0]
        self._fill_after_a_pause()

    def works(self) -> bool:
        """Wait for the first sandbox, and return whether the base job began in it."""
        try:
            return self._first.result().began
        except UnavailableError:
            return False

    def run(self, job: Job) -> JobResult:
        """A job on its own is most often followed by a draft's, so a second sandbox is started."""
        with self.shared() as sandbox:
            self._fill(COUNT)
            return sandbox.run(job)

    @contextmanager
    def shared(self) -> Iterator[Sandbox]:
        self._stop_filling()
        try:
            with closing(Shared(self._sandbox, self._base_job, self._take)) as shared:
                yield shared
        finally:
            self._fill_after_a_pause()

    def close(self) -> None:
        """Remove the sandboxes that are waiting."""
        self._stop_filling()
        while self._waiting:
            self._threads.submit(_remove, self._waiting.popleft())
        self._threads.shutdown()

    def _take(self) -> Warm:
        self._fill(1)
        taken = self._waiting.popleft()
        return taken.result()._replace(remove=partial(self._threads.submit, _remove, taken))

    def _fill(self, count: int) -> None:
        while len(self._waiting) < count:
            self._waiting.append(self._threads.submit(self._sandbox.warm, self._base_job))

    def _fill_after_a_pause(self) -> None:
        self._filler = threading.Timer(_PAUSE_S, self._fill, [COUNT])
        self._filler.daemon = True
        self._filler.start()

    def _stop_filling(self) -> None:
        self._filler.cancel()
        self._filler.join()


def _remove(warm: Future[Warm]) -> None:
    with suppress(UnavailableError):
        warm.result().remove()


def with_pool(sandbox: Sandbox) -> Sandbox:
    """Wrap a sandbox in a pool if it can be, for a process that runs one job at a time."""
    return WarmPool(sandbox, base_job()) if isinstance(sandbox, Startable) else sandbox
