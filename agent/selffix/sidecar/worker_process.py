"""The process that repairs for a sidecar in no fleet. `sidecar.worker` is the other end.

The two exchange lines of JSON. This reads the settings, then cases, and writes messages.
"""

import gc
import logging
import os
import select
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from selffix.core.errors import SelffixError
from selffix.core.records.base import Record
from selffix.core.records.drafts import Case, Outcome, UsageEvent
from selffix.core.settings import Settings

if TYPE_CHECKING:
    from selffix.repair.sandboxes.base import Sandbox

_NO_CASE = b"null\n"


class Message(Record):
    """One line to the sidecar: a log text, the most that may be spent so far, or the outcome."""

    level: int = logging.INFO
    text: str = ""
    at_worst: tuple[UsageEvent, ...] = ()
    outcome: Outcome | None = None


class _Repairer:
    def __init__(self) -> None:
        self._channel = os.fdopen(os.dup(1), "wb", buffering=0)
        os.dup2(2, 1)  # Whatever a library prints must not land in the conversation.
        self._settings = Settings.model_validate_json(sys.stdin.buffer.readline())
        self._sandbox: Future[Sandbox] | None = None

    def serve(self) -> None:
        for line in sys.stdin.buffer:
            try:
                outcome = self._answer(line)
            except SelffixError as error:
                outcome = Outcome.unavailable(error)
            self._send(Message(outcome=outcome))

    def _answer(self, line: bytes) -> Outcome:
        """The sandbox starts while the rest is imported: a failure is waiting for both."""
        if not self._sandbox or self._sandbox.exception():
            self._sandbox = self._open(hurried=line != _NO_CASE)
        from selffix.repair.ladder import repair

        sandbox = self._sandbox.result()
        if line == _NO_CASE:
            return Outcome(result="no-fix", reason=f"sandbox: {sandbox.name}")
        return repair(
            Case.model_validate_json(line),
            self._settings,
            sandbox,
            lambda text: self._send(Message(text=text)),
            lambda events: self._send(Message(at_worst=events)),
        )

    def _open(self, *, hurried: bool) -> "Future[Sandbox]":
        from selffix.repair.sandboxes.choose import open_sandbox
        from selffix.repair.sandboxes.pool import with_pool

        def warn(text: str) -> None:
            self._send(Message(level=logging.WARNING, text=text))

        thread = ThreadPoolExecutor(1)
        return thread.submit(lambda: with_pool(open_sandbox(self._settings, warn), hurried=hurried))

    def _send(self, message: Message) -> None:
        self._channel.write(message.model_dump_json().encode() + b"\n")


def _end_with_the_sidecar() -> None:
    """Or a sidecar that was killed would leave a repair running, and spending, for nobody."""
    conversation = select.poll()
    conversation.register(sys.stdin, select.POLLHUP)
    conversation.poll()
    os._exit(0)


if __name__ == "__main__":
    # Both spare a failure that waits for the imports: the one walks them, and the other lets them
    # keep the GIL from the thread that starts the sandbox.
    gc.set_threshold(50_000)
    sys.setswitchinterval(0.0002)
    threading.Thread(target=_end_with_the_sidecar, daemon=True).start()
    with suppress(BrokenPipeError):
        _Repairer().serve()
