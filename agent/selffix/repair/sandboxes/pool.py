"""A pool of sandboxes that are started before their jobs come. Each still serves one job only."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import NamedTuple, Protocol, runtime_checkable

from selffix.core.errors import UnavailableError
from selffix.repair.sandboxes import exchange
from selffix.repair.sandboxes.base import Job, JobResult, Sandbox
from selffix.repair.sandboxes.exchange import base_job

COUNT = 3
"""A usual repair runs up to three jobs back to back: a replay, the experiment and the search."""


@runtime_checkable
class Startable(Sandbox, Protocol):
    """A sandbox that can be started before its job is known."""

    def started(self) -> AbstractContextManager[exchange.Connection]:
        """Start a sandbox for one job, and remove it afterwards."""

    def result(self, output: exchange.SandboxOutput) -> JobResult:
        """Read a job's result from the sandbox's output."""


class _WarmSandbox(NamedTuple):
    connection: exchange.Connection
    removal: ExitStack
    expires: float


class WarmPool:
    """A `Sandbox` that keeps a few others waiting, with `base_job` already running in them."""

    def __init__(self, sandbox: Startable, base_job: Job, *, hurried: bool = False) -> None:
        """`hurried`: a job is about to come, so the last sandbox is started only after it."""
        self.name, self.runs_code = sandbox.name, sandbox.runs_code
        self._sandbox, self._base_job = sandbox, base_job
        self._thread = ThreadPoolExecutor(1)
        first = COUNT - 1 if hurried else COUNT
        self._waiting = deque(self._thread.submit(self._start) for _ in range(first))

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
        while self._waiting:
            self._thread.submit(_remove, self._waiting.popleft())
        self._thread.shutdown()

    def _start(self) -> _WarmSandbox:
        with ExitStack() as removal:
            expires = time.time() + exchange.WARM_S
            connection = removal.enter_context(self._sandbox.started())
            connection.begin(self._base_job)
            return _WarmSandbox(connection, removal.pop_all(), expires)

    def _in_a_warm_one(self, files: dict[str, str]) -> exchange.SandboxOutput:
        """The output has not `started` if the sandbox has died, has expired or never came."""
        taken = self._waiting.popleft()
        try:
            with suppress(UnavailableError, OSError):
                if time.time() < (warm := taken.result()).expires:
                    return warm.connection.finish(files)
            return exchange.SandboxOutput()
        finally:
            self._thread.submit(_remove, taken)
            while len(self._waiting) < COUNT:
                self._waiting.append(self._thread.submit(self._start))


def _remove(warm: Future[_WarmSandbox]) -> None:
    with suppress(UnavailableError):
        warm.result().removal.close()


def with_pool(sandbox: Sandbox, *, hurried: bool = False) -> Sandbox:
    """Wrap a sandbox in a pool if it can be, for a process that runs one job at a time."""
    return (
        WarmPool(sandbox, base_job(), hurried=hurried)
        if isinstance(sandbox, Startable)
        else sandbox
    )
