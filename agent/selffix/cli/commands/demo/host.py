"""A throwaway copy of the example host, with real selffix commands running beside it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib import resources
from pathlib import Path
from typing import TypeVar

from selffix.core.errors import UnavailableError, UsageError
from selffix.core.wording import Json
from selffix.store.transaction import Store, Transaction

T = TypeVar("T")

_SELFFIX = (sys.executable, "-m", "selffix")
_HOST = ("run", "--skills", "skills", "--record", "captures.jsonl", "--", sys.executable, "host.py")
_TIMEOUT_S = 600  # The first use of Docker may build an image.
_SETTINGS = """\
skills = "skills"
state = "state"
log = ["host.log", "captures.jsonl"]

[watch]
beat_s = 0.25
settle_s = 0

[probation]
duration_s = 2
"""


class DemoHost:
    """Runs the example host and selffix's commands in one folder, and waits on what they do."""

    def __init__(self, folder: Path, cleanup: ExitStack, relay: Callable[[str], None]) -> None:
        self.folder = folder
        self._cleanup = cleanup
        self._store = Store(folder / "state")
        cleanup.callback(self._store.close)
        self._relay = relay
        self._relayed = 0
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith("SELFFIX_")
        } | {"no_proxy": "127.0.0.1"}

    def start_host(self) -> None:
        """Start the example host."""
        self._start("host", [*_SELFFIX, *_HOST])

    def start_watch(self, flags: Sequence[str]) -> None:
        """Start `selffix watch` with these flags."""
        self._start("watch", [*_SELFFIX, "watch", "--from-start", *flags])

    def answers(self) -> list[str]:
        """Return what the host has answered so far, or the error in its place."""
        return self._lines("host.out")

    def tx(self) -> AbstractContextManager[Transaction]:
        """Open the store for reading. To poll with a command would keep a core busy."""
        return self._store.read()

    def ask(self, *command: str) -> Json:
        """Run a selffix command and return what it prints with `--json`."""
        finished = self._run([*command, "--json"], subprocess.PIPE)
        answer: Json = json.loads(finished.stdout or "{}")
        if finished.returncode:
            cause = answer.get("error", {}).get("message", f"exit {finished.returncode}")
            raise UnavailableError("demo-failed", f"selffix {command[0]} failed: {cause}")
        return answer

    def display(self, *command: str, to: int) -> None:
        """Run a selffix command that prints, as it would for a person, to a file descriptor."""
        self._run(command, to)

    def wait_for(self, what: str, look: Callable[[], T | None]) -> T:
        """Look until there is something to see, passing on what `watch` says meanwhile."""
        deadline = time.monotonic() + _TIMEOUT_S
        while not (seen := look()):
            self._notice_exits()
            self._relay_news()
            if time.monotonic() > deadline:
                raise UnavailableError("demo-failed", f"waited {_TIMEOUT_S} s in vain for {what}")
            time.sleep(0.1)
        self._relay_news()
        return seen

    def _run(self, command: Sequence[str], stdout: int) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            [*_SELFFIX, *command],
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
        )

    def _start(self, name: str, command: Sequence[str]) -> None:
        with (self.folder / f"{name}.out").open("wb") as output:
            self._processes[name] = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._cleanup.callback(_stop, self._processes[name])

    def _relay_news(self) -> None:
        for line in self._lines("watch.out")[self._relayed :]:
            self._relay(line)
            self._relayed += 1

    def _notice_exits(self) -> None:
        for name, process in self._processes.items():
            if (code := process.poll()) is not None:
                last_words = (self._lines(f"{name}.out") or [f"exit {code}"])[-1]
                kind = UsageError if code == UsageError.exit_code else UnavailableError
                raise kind("demo-failed", f"the demo's {name} stopped: {last_words}")

    def _lines(self, name: str) -> list[str]:
        """Whole lines only: the file is being written."""
        path = self.folder / name
        return path.read_text("utf-8", "replace").split("\n")[:-1] if path.exists() else []


@contextmanager
def demo_host(relay: Callable[[str], None]) -> Iterator[DemoHost]:
    """Copy the example to a temporary folder. On the way out, stop and remove everything."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="selffix-demo-")))
        example = Path(str(resources.files("selffix.examples"))) / "weather"
        # Contents only, since an installed package may be read-only.
        for source in example.rglob("*.py"):
            copy = folder / source.relative_to(example)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(source, copy)
        (folder / "selffix.toml").write_text(_SETTINGS)
        yield DemoHost(folder, cleanup, relay)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(timeout=15)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
