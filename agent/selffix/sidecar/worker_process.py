"""The process that repairs for a sidecar in no fleet. `sidecar.worker` is the other end.

The two exchange lines of JSON. This reads an `Opening`, then cases, and writes messages.
"""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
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


class _DidNotStartError(Exception):
    """A sandbox that worked for an earlier process does so no longer."""


class _Repairer:
    def __init__(self) -> None:
        self._channel = os.fdopen(os.dup(1), "wb", buffering=0)
        os.dup2(2, 1)  # Whatever a library prints must not land in the conversation.
        self._lines = _lines_from_the_sidecar()
        opening = Opening.model_validate_json(next(self._lines))
        self._settings, self._tried = opening.settings, opening.sandbox
        self._sandbox: Sandbox | None = None

    def serve(self) -> None:
        for line in self._lines:
            try:
                outcome = self._answer(line)
            except SelffixError as error:
                outcome = Outcome.unavailable(error)
            self._send(Message(outcome=outcome))

    def _answer(self, line: bytes) -> Outcome:
        if pool := self._reopen():
            with ExitStack() as unless_it_works, suppress(_DidNotStartError):
                unless_it_works.callback(pool.close)
                outcome = self._repair(line, pool, trusted=pool.works)
                if pool.works():
                    unless_it_works.pop_all()
                    self._sandbox = pool
                    return outcome
        self._sandbox = self._sandbox or self._open()
        return self._repair(line, self._sandbox, trusted=lambda: True)

    def _repair(self, line: bytes, sandbox: Sandbox, trusted: Callable[[], bool]) -> Outcome:
        """The sandbox starts meanwhile, but nothing is spent until it is seen to have started."""
        from selffix.repair.ladder import repair

        def meter(events: tuple[UsageEvent, ...]) -> None:
            if not trusted():
                raise _DidNotStartError
            self._send(Message(at_worst=events))

        if line == _NO_CASE:
            return Outcome(result="no-fix", reason=f"sandbox: {sandbox.name}")
        case = Case.model_validate_json(line)
        return repair(case, self._settings, sandbox, lambda it: self._send(Message(text=it)), meter)

    def _reopen(self) -> WarmPool | None:
        """Once only: a sandbox that did not start must pass its trial again."""
        name, self._tried = self._tried, None
        with suppress(UnavailableError):
            return reopen_pool(name, self._settings, self._warn) if name else None
        return None

    def _open(self) -> Sandbox:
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


def main() -> None:
    """Answer the sidecar until it hangs up."""
    # Or the imports would keep the GIL from the thread that starts the sandbox.
    sys.setswitchinterval(0.0002)
    with suppress(BrokenPipeError):
        _Repairer().serve()
