"""Start a sandbox before its job is known, and keep it for the jobs that may share it."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from typing import NamedTuple, Protocol, runtime_checkable

from selffix.core.errors import UnavailableError
from selffix.repair.sandboxes import exchange
from selffix.repair.sandboxes.base import Job, JobResult, Sandbox


class Warm(NamedTuple):
    """A sandbox in which a script waits for the rest of its files, if it `began`."""

    connection: exchange.Connection
    began: bool
    expires: float
    remove: Callable[[], object]


@runtime_checkable
class Startable(Sandbox, Protocol):
    """A sandbox that can be started before its job is known."""

    def started(self) -> AbstractContextManager[exchange.Connection]:
        """Start a sandbox, and remove it afterwards."""

    def result(self, output: exchange.SandboxOutput) -> JobResult:
        """Read a job's result from the sandbox's output."""

    def warm(self, base_job: Job) -> Warm:
        """Start a sandbox, and in it the job whose remaining files come later."""
        with ExitStack() as removal:
            expires = time.time() + exchange.WARM_S
            connection = removal.enter_context(self.started())
            return Warm(connection, connection.begin(base_job), expires, removal.pop_all().close)

    @contextmanager
    def shared(self) -> Iterator[Sandbox]:
        base_job = exchange.base_job()
        with closing(Shared(self, base_job, lambda: self.warm(base_job))) as shared:
            yield shared


class Shared(Sandbox):
    """Runs the jobs that extend `base_job` in one sandbox, for as long as that takes them."""

    def __init__(self, sandbox: Startable, base_job: Job, take: Callable[[], Warm]) -> None:
        self.name, self.runs_code = sandbox.name, sandbox.runs_code
        self._sandbox, self._base_job, self._take = sandbox, base_job, take
        self._warm: Warm | None = None

    def run(self, job: Job) -> JobResult:
        """A job that no warm sandbox takes runs in one of its own, which tells what is wrong."""
        base_job = self._base_job
        if job.script == base_job.script and job.files.items() >= base_job.files.items():
            rest = {name: text for name, text in job.files.items() if name not in base_job.files}
            for _ in range(2 if self._warm else 1):
                if (output := self._finish(rest)).started:
                    result = self._sandbox.result(output)
                    if result.ended != "finished" or not output.goes_on:
                        self.close()
                    return result
                self.close()
        return self._sandbox.run(job)

    def close(self) -> None:
        """Remove the sandbox that is in use."""
        warm, self._warm = self._warm, None
        if warm:
            warm.remove()

    def _finish(self, files: dict[str, str]) -> exchange.SandboxOutput:
        with suppress(UnavailableError, OSError):
            self._warm = warm = self._warm or self._take()
            if warm.began and time.time() < warm.expires:
                return warm.connection.finish(files)
        return exchange.SandboxOutput()
