"""A pool of sandboxes that are started before their jobs come. Each still serves one job only."""

import threading
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import NamedTuple, Protocol, runtime_checkable

from selffix.core.errors import UnavailableError
from selffix.repair.sandboxes import exchange
from selffix.repair.sandboxes.base import Job, JobResult, Sandbox
from selffix.repair.sandboxes.exchange import base_job

COUNT = 4
"""A logged call takes four jobs in a row: the experiment, two traces and the search."""
_AT_ONCE = 2
"""More would only hold up the sandbox that is needed first."""
_PAUSE_S = 1
"""The pool is filled once no job has come for this long, as filling it slows the jobs."""


@runtime_checkable
class Startable(Sandbox, Protocol):
    """A sandbox that can be started before its job is known."""

    def started(self) -> AbstractContextManager[exchange.Connection]:
        """Start a sandbox for one job, and remove it afterwards."""

    def result(self, output: exchange.SandboxOutput) -> JobResult:
        """Read a job's result from the sandbox's output."""


class _WarmSandbox(NamedTuple):
    connection: exchange.Connection
    began: bool
    removal: ExitStack
    expires: float


class WarmPool:
    """A `Sandbox` that keeps a few others waiting, with `base_job` already running in them."""

    def __init__(self, sandbox: Startable, base_job: Job, first: int = COUNT) -> None:
        """`first`: how many to start at once, for the jobs that are about to come."""
        self.name, self.runs_code = sandbox.name, sandbox.runs_code
        self._sandbox, self._base_job = sandbox, base_job
        self._threads = ThreadPoolExecutor(_AT_ONCE)
        self._waiting = deque[Future[_WarmSandbox]]()
        self._fill(first)
        self._fill_after_a_pause()

    def works(self) -> bool:
        """Wait for the next sandbox, and return whether the base job has begun in it."""
        try:
            return self._waiting[0].result().began
        except UnavailableError:
            return False

    def run(self, job: Job) -> JobResult:
        """Run the job in a waiting sandbox if it extends the base job, and else in a new one."""
        base_job = self._base_job
        if job.script == base_job.script and job.files.items() >= base_job.files.items():
            rest = {name: text for name, text in job.files.items() if name not in base_job.files}
            output = self._in_a_warm_one(rest)
            if output.started:
                return self._sandbox.result(output)
        return self._sandbox.run(job)

    def close(self) -> None:
        """Remove the sandboxes that are waiting."""
        self._stop_filling()
        while self._waiting:
            self._threads.submit(_remove, self._waiting.popleft())
        self._threads.shutdown()

    def _fill(self, count: int) -> None:
        while len(self._waiting) < count:
            self._waiting.append(self._threads.submit(self._start))

    def _fill_after_a_pause(self) -> None:
        self._filler = threading.Timer(_PAUSE_S, self._fill, [COUNT])
        self._filler.daemon = True
        self._filler.start()

    def _stop_filling(self) -> None:
        self._filler.cancel()
        self._filler.join()

    def _start(self) -> _WarmSandbox:
        with ExitStack() as removal:
            expires = time.time() + exchange.WARM_S
            connection = removal.enter_context(self._sandbox.started())
            began = connection.begin(self._base_job)
            return _WarmSandbox(connection, began, removal.pop_all(), expires)

    def _in_a_warm_one(self, files: dict[str, str]) -> exchange.SandboxOutput:
        """The output has not `started` if the sandbox has died, has expired or never came."""
        self._stop_filling()
        taken = self._waiting.popleft()
        try:
            with suppress(UnavailableError, OSError):
                warm = taken.result()
                self._fill(1)
                if warm.began and time.time() < warm.expires:
                    return warm.connection.finish(files)
            return exchange.SandboxOutput()
        finally:
            self._fill(1)
            self._threads.submit(_remove, taken)
            self._fill_after_a_pause()


def _remove(warm: Future[_WarmSandbox]) -> None:
    with suppress(UnavailableError):
        warm.result().removal.close()


def with_pool(sandbox: Sandbox, first: int = COUNT) -> Sandbox:
    """Wrap a sandbox in a pool if it can be, for a process that runs one job at a time."""
    return WarmPool(sandbox, base_job(), first) if isinstance(sandbox, Startable) else sandbox
