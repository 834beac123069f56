"""Run repairs in a second process, which exits when idle: litellm alone weighs 245 MB."""

import logging
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from selffix.core.masking.credentials import own_secrets
from selffix.core.masking.files import secrets_on_disk
from selffix.core.records.drafts import Case, Outcome, SandboxRun, UsageEvent
from selffix.core.settings import Settings
from selffix.sidecar import worker_process

log = logging.getLogger("selffix")
_START = (
    "from selffix.core.garbage import collect_late; collect_late();"
    f"from {worker_process.__name__} import main; main()"
)


class Worker:
    """The sidecar's handle on `worker_process`, which it starts when there is a case."""

    def __init__(self, settings: Settings, done: Callable[[], None]) -> None:
        self._settings = settings
        self._done = done
        self._thread = ThreadPoolExecutor(1)
        self._process: subprocess.Popen[bytes] | None = None
        self._last: Future[Outcome] | None = None
        self._used_at = 0.0
        self._sandbox: str | None = None
        self._at_worst: tuple[UsageEvent, ...] = ()
        self.doing = ""
        """The last word of the repair that is under way."""

    def submit(self, case: Case | None) -> Future[Outcome]:
        """Start a repair. With no case, only try the sandbox."""
        self._last = self._thread.submit(self._ask, case)
        self._last.add_done_callback(lambda _: self._done())
        return self._last

    def rest_if_idle(self) -> None:
        """End the process if it has had no work for `watch.worker_idle_s`."""
        idle = time.monotonic() - self._used_at > self._settings.watch.worker_idle_s
        if idle and self._last and self._last.done():
            self._end()

    def interrupt(self) -> None:
        """Kill the process. Its repair is charged the most that it can have spent."""
        if process := self._process:
            process.kill()

    def close(self) -> None:
        """Kill the process, and with it any repair that is under way."""
        self._thread.shutdown(wait=False, cancel_futures=True)
        while self._last and not self._last.cancelled() and not self._last.done():
            self.interrupt()
            time.sleep(0.02)
        self._end()

    def _ask(self, case: Case | None) -> Outcome:
        self._at_worst = ()
        try:
            with suppress(OSError):
                return self._converse(case)
            self._end()
            reason = "the process that repairs ended unexpectedly"
            return Outcome(
                result="unavailable",
                reason=reason,
                error_code="worker-died",
                deeds=self._at_worst,
            )
        finally:
            self.doing = ""
            self._used_at = time.monotonic()

    def _converse(self, case: Case | None) -> Outcome:
        lines = [case.model_dump_json() if case else "null"]
        if self._process is None or self._process.poll() is not None:
            self._end()
            argv, pipe = [sys.executable, "-P", "-c", _START], subprocess.PIPE
            # In a group of its own, so that Ctrl-C reaches only the sidecar.
            self._process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, process_group=0)
            lines.insert(0, self._opening().model_dump_json())
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write("".join(f"{line}\n" for line in lines).encode())
        self._process.stdin.flush()
        for line in self._process.stdout:
            message = worker_process.Message.model_validate_json(line)
            if message.outcome:
                if _lost_its_sandbox(message.outcome):
                    self._sandbox = None
                    self._end()  # The next tries its sandbox before it pays for a draft.
                return message.outcome
            self._sandbox = message.sandbox or self._sandbox
            self._at_worst = message.at_worst or self._at_worst
            if message.text:
                log.log(message.level, message.text)
                self.doing = message.text if message.level == logging.INFO else self.doing
        raise BrokenPipeError

    def _opening(self) -> worker_process.Opening:
        settings = _with_own_secrets(self._settings)
        return worker_process.Opening(settings=settings, sandbox=self._sandbox)

    def _end(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


def _with_own_secrets(settings: Settings) -> Settings:
    """That process reads the secrets files itself, but knows no value that has left them."""
    discovered = (*own_secrets(settings), *secrets_on_disk(settings))
    return settings.but(secrets=settings.secrets.but(discovered=discovered))


def _lost_its_sandbox(outcome: Outcome) -> bool:
    runs = (usage for usage in outcome.deeds if isinstance(usage, SandboxRun))
    return any(run.result == "unavailable" for run in runs)
