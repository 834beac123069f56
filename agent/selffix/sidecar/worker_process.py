"""The process that repairs for a sidecar in no fleet. `sidecar.worker` is the other end.

The two exchange lines of JSON. This reads an `Opening`, then cases, and writes messages.
"""

import gc
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue

from selffix.core.errors import SelffixError, UnavailableError
from selffix.core.records.base import Record
from selffix.core.records.drafts import Case, Outcome, UsageEvent
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.sandboxes.choose import open_sandbox, reopen_pool
from selffix.repair.sandboxes.pool import WarmPool, with_pool

_NO_CASE = b"null\n"


class Opening(Record):
    """The first line from the sidecar."""

    settings: Settings
    sandbox: str | None
    """The one that passed its trial in an earlier process, and has not failed since."""


class Message(Record):
    """One line to the sidecar: a log text, the most that may be spent so far, or the outcome."""

    level: int = logging.INFO
    text: str = ""
    at_worst: tuple[UsageEvent, ...] = ()
    outcome: Outcome | None = None
    sandbox: str | None = None
    """The name of one that has passed its trial."""


class _Repairer:
    def __init__(self) -> None:
        self._channel = os.fdopen(os.dup(1), "wb", buffering=0)
        os.dup2(2, 1)  # Whatever a library prints must not land in the conversation.
        self._lines = _lines_from_the_sidecar()
        self._opening = Opening.model_validate_json(next(self._lines))
        self._settings = self._opening.settings
        self._sandbox: Sandbox | None = None

    def serve(self) -> None:
        for line in self._lines:
            try:
                outcome = self._answer(line)
            except SelffixError as error:
                outcome = Outcome.unavailable(error)
            self._send(Message(outcome=outcome))

    def _answer(self, line: bytes) -> Outcome:
        """The sandboxes start while the rest is imported: a failure is waiting for both."""
        reopened = None if self._sandbox else self._reopen()
        from selffix.repair.ladder import repair

        self._sandbox = sandbox = self._sandbox or self._working(reopened)
        if line == _NO_CASE:
            return Outcome(result="no-fix", reason=f"sandbox: {sandbox.name}")
        return repair(
            Case.model_validate_json(line),
            self._settings,
            sandbox,
            lambda text: self._send(Message(text=text)),
            lambda events: self._send(Message(at_worst=events)),
        )

    def _reopen(self) -> WarmPool | None:
        if name := self._opening.sandbox:
            with suppress(UnavailableError):
                return reopen_pool(name, self._settings, self._warn)
        return None

    def _working(self, reopened: WarmPool | None) -> Sandbox:
        """No draft is paid for until a sandbox has been seen to start."""
        if reopened:
            if reopened.works():
                return reopened
            reopened.close()
        sandbox = open_sandbox(self._settings, self._warn)
        if sandbox.runs_code:
            self._send(Message(sandbox=sandbox.name))
        return with_pool(sandbox)

    def _warn(self, text: str) -> None:
        self._send(Message(level=logging.WARNING, text=text))

    def _send(self, message: Message) -> None:
        self._channel.write(message.model_dump_json().encode() + b"\n")


def _lines_from_the_sidecar() -> Iterator[bytes]:
    """When they end, so does this process, or a repair would go on spending for nobody."""
    lines = SimpleQueue[bytes]()

    def read() -> None:
        # Not `sys.stdin`, whose lock the interpreter takes when it exits.
        for line in os.fdopen(0, "rb", closefd=False):
            lines.put(line)
        os._exit(0)

    threading.Thread(target=read, daemon=True).start()
    return iter(lines.get, b"")


if __name__ == "__main__":
    # Both spare a failure that waits for the imports: the one walks them, and the other lets them
    # keep the GIL from the threads that start the sandboxes.
    gc.set_threshold(50_000)
    sys.setswitchinterval(0.0002)
    with suppress(BrokenPipeError):
        _Repairer().serve()
