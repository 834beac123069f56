"""Sandboxes that are started before their jobs come. Each still serves one job only."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import NamedTuple, Protocol, runtime_checkable

from selffix.core.errors import UnavailableError
from selffix.repair.sandboxes import exchange
from selffix.repair.sandboxes.base import Job, JobResult, Sandbox
from selffix.repair.sandboxes.exchange import opening

COUNT = 3
"""A usual repair runs up to three jobs back to back: a replay, the experiment and the search."""


@runtime_checkable
class Startable(Sandbox, Protocol):
    def started(self) -> AbstractContextManager[exchange.Link]: ...

    def result(self, reply: exchange.Reply) -> JobResult: ...


class _Spare(NamedTuple):
    link: exchange.Link
    removal: ExitStack
    expires: float


class Spares:
    """Keeps sandboxes in which `opening`, the part that most jobs share, already runs."""

    def __init__(self, sandbox: Startable, opening: Job, *, hurried: bool = False) -> None:
        """If a job is about to come, the last spare is started after it, and does not slow it."""
        self.name, self.runs_code = sandbox.name, sandbox.runs_code
        self._sandbox, self._opening = sandbox, opening
        self._thread = ThreadPoolExecutor(1)
        first = COUNT - 1 if hurried else COUNT
        self._waiting = deque(self._thread.submit(self._start) for _ in range(first))

    def run(self, job: Job) -> JobResult:
        opening = self._opening
        if job.script == opening.script and job.files.items() >= opening.files.items():
            rest = {name: text for name, text in job.files.items() if name not in opening.files}
            reply = self._in_a_spare(rest)
            if reply.started:
                return self._sandbox.result(reply)
        return self._sandbox.run(job)

    def close(self) -> None:
        while self._waiting:
            self._thread.submit(_remove, self._waiting.popleft())
        self._thread.shutdown()

    def _start(self) -> _Spare:
        with ExitStack() as removal:
            expires = time.time() + exchange.SPARE_S
            link = removal.enter_context(self._sandbox.started())
            link.begin(self._opening)
            return _Spare(link, removal.pop_all(), expires)

    def _in_a_spare(self, files: dict[str, str]) -> exchange.Reply:
        """The reply has not `started` if the spare has died, has expired or never came."""
        taken = self._waiting.popleft()
        try:
            with suppress(UnavailableError, OSError):
                if time.time() < (spare := taken.result()).expires:
                    return spare.link.finish(files)
            return exchange.Reply()
        finally:
            self._thread.submit(_remove, taken)
            while len(self._waiting) < COUNT:
                self._waiting.append(self._thread.submit(self._start))


def _remove(spare: Future[_Spare]) -> None:
    with suppress(UnavailableError):
        spare.result().removal.close()


def with_spares(sandbox: Sandbox, *, hurried: bool = False) -> Sandbox:
    """For a process that stays, and runs one job at a time. The spares go when it does."""
    return (
        Spares(sandbox, opening(), hurried=hurried) if isinstance(sandbox, Startable) else sandbox
    )
