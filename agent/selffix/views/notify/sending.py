"""Send notifications from short-lived processes, so that apprise cannot hang or bloat ours."""

import fcntl
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from selffix.core.errors import UsageError
from selffix.core.records.base import Record
from selffix.core.settings.sidecar import Notify


class Notification(Record):
    """A title and a body, ready to send."""

    title: str
    body: str


def label(notify: Notify, url: str) -> str:
    """Return a name for a URL that gives none of its secrets away."""
    scheme = re.match(r"(\w{1,20})://", url)
    return f"URL {notify.urls.index(url) + 1}" + (f" ({scheme[1]})" if scheme else "")


def check_urls(notify: Notify) -> None:
    """Refuse what apprise cannot make a target of. Nothing is sent."""
    # Loading every plugin takes a while on a busy machine, and that is no fault of a URL.
    problems = _wait_for(notify.urls, None, timeout_s=120)
    wrong = [
        f"{label(notify, url)}: {problem}"
        for url, problem in zip(notify.urls, problems, strict=True)
        if problem
    ]
    if wrong:
        cure = "write it as apprise documents that service"
        raise UsageError("bad-setting", f"setting notify.urls: {'; '.join(wrong)}; {cure}")


def send_now(notify: Notify, message: Notification) -> list[str | None]:
    """Send to every target at once, and return what went wrong with each."""
    with ThreadPoolExecutor() as threads:
        sent = threads.map(lambda url: _wait_for([url], message, notify.timeout_s), notify.urls)
        return [problem for (problem,) in sent]


class BackgroundSender:
    """Sends to one URL from a process that nobody waits for.

    The process holds a lock on its receipt until it ends, so a sidecar that starts meanwhile learns
    how it went, and need not send the message again.
    """

    def __init__(self, url: str, receipt: Path, timeout_s: int) -> None:
        self._url, self._receipt, self._timeout_s = url, receipt, timeout_s
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, message: Notification) -> None:
        """Start sending."""
        self._receipt.parent.mkdir(mode=0o700, exist_ok=True)
        self._receipt.touch(mode=0o600)
        with self._receipt.open("wb") as receipt:
            fcntl.flock(receipt, fcntl.LOCK_EX)
            self._process = _start([self._url], message, self._timeout_s, receipt)

    def busy(self) -> bool:
        """Whether a process is still sending, be it this sidecar's or an earlier one's."""
        if self._process:
            return self._process.poll() is None
        if not self._receipt.exists():
            return False
        with self._receipt.open("rb") as receipt:
            try:
                fcntl.flock(receipt, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def problem(self) -> str | None:
        """Return what went wrong with the last sending, or None if it arrived."""
        answer = self._receipt.read_bytes() if self._receipt.exists() else b""
        return _problems(answer, 1, self._timeout_s)[0]


def _wait_for(
    urls: Sequence[str], message: Notification | None, timeout_s: int
) -> list[str | None]:
    answer, _ = _start(urls, message, timeout_s, subprocess.PIPE).communicate()
    return _problems(answer, len(urls), timeout_s)


def _start(
    urls: Sequence[str], message: Notification | None, timeout_s: int, answer: IO[bytes] | int
) -> subprocess.Popen[bytes]:
    """The URLs go by a nameless file, as anyone may read a process's arguments."""
    order = {"urls": urls, "message": message and message.model_dump(), "timeout_s": timeout_s}
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(json.dumps(order).encode())
        file.seek(0)
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "selffix.views.notify.apprise_process"],
            stdin=file,
            stdout=answer,
            stderr=subprocess.DEVNULL,  # A traceback may quote a URL.
            start_new_session=True,
        )


def _problems(answer: bytes, count: int, timeout_s: int) -> list[str | None]:
    try:
        return list(json.loads(answer))
    except ValueError:
        return [f"no answer within {timeout_s} s, or the sender was stopped"] * count
