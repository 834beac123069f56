"""Send a job to sandbox/bootstrap.py, which every sandbox starts, and read what comes back."""

import contextlib
import json
import secrets
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydantic import JsonValue, TypeAdapter

from selffix.core.settings.repair import Limits
from selffix.repair.sandboxes.base import Job, JobResult

MB = 1024 * 1024
JOB_FOLDER = "/job"
WRITABLE = (JOB_FOLDER, "/tmp", "/dev/shm")
ENVIRONMENT = {"HOME": "/tmp", "USER": "sandbox", "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}
GRACE_S = 30
"""The bootstrap keeps the deadline. We wait this much longer, in case it cannot."""
WARM_S = 3600
"""How long a sandbox that was started early may wait for its job."""

_WAITING, _READY = b"waiting\n", b"ready\n"
_RECORD = TypeAdapter(dict[str, JsonValue])

PACKAGE = "selffix_runners"
_PYTEST = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "py", "pygments")


def bootstrap_arguments() -> list[str]:
    """Return the arguments that make a Python interpreter run the bootstrap."""
    return ["-I", "-S", "-c", files("selffix.runners").joinpath("bootstrap.py").read_text("utf-8")]


@cache
def pytest_parts() -> list[Path]:
    """Return the folders and files of selffix's own pytest, which is lent to a host without one."""
    origins = (Path(spec.origin or "") for spec in map(find_spec, _PYTEST) if spec)
    return [it.parent if it.name == "__init__.py" else it for it in origins]


@dataclass
class SandboxOutput:
    """The bytes that a sandbox sent back, and whether we stopped reading early."""

    data: bytearray = field(default_factory=bytearray)
    cut_short: Literal["timeout", "output"] | None = None

    @property
    def started(self) -> bool:
        return _READY in self.data

    @property
    def complaint(self) -> str:
        """The last thing said by a sandbox that did not start."""
        return last_line(self.data.decode(errors="replace"))

    @property
    def goes_on(self) -> bool:
        """Whether the sandbox takes another job. The bootstrap says so last in its report."""
        return not self.cut_short and self.data.endswith(b'"goes_on": true}\n')

    def result(self) -> JobResult | None:
        """Parse the job's result. None if the bootstrap was stopped before it reported."""
        if self.cut_short:
            return JobResult(ended=self.cut_short)
        try:
            report = json.loads(self.data.partition(_READY)[2])
            return _result(report["ended"], report["stdout"], report["stderr"])
        except (ValueError, LookupError, TypeError):
            return None


@dataclass
class Connection:
    """The socket to a sandbox that has been started."""

    channel: socket.socket
    receive: Callable[[], bytes]
    limits: Limits
    uid: int | None = None
    rlimits: dict[str, int] = field(default_factory=dict)
    end_marker: str = field(default_factory=secrets.token_hex)
    """Ends the report, so that we need not wait for the sandbox to go. A job cannot guess it."""

    def run(self, job: Job) -> SandboxOutput:
        """Send a whole job, and wait for its output."""
        return self._exchange(self._request(job, warm=False))

    def begin(self, job: Job) -> bool:
        """Start a script that waits, on its standard input, for the files that `finish` brings.

        Returns whether the sandbox has started it.
        """
        said = b""
        with contextlib.suppress(OSError):
            self._send(self._request(job, warm=True))
            while _WAITING not in said and (chunk := self.receive()):
                said = said[-len(_WAITING) :] + chunk
        return _WAITING in said

    def finish(self, files: dict[str, str]) -> SandboxOutput:
        """Send the remaining files of the job that `begin` started, and wait for its output.

        It may be called again if that `goes_on`. The output has not `started` if the sandbox died.
        """
        return self._exchange(files)

    def _request(self, job: Job, *, warm: bool) -> dict[str, object]:
        return {
            "files": job.files,
            "script": job.script,
            "spare": warm,
            "farewell": self.end_marker,
            "time_s": self.limits.time_s,
            "memory_bytes": self.limits.memory_mb * MB,
            "output_bytes": self.limits.output_kb * 1024,
            "uid": self.uid,
            "rlimits": {"RLIMIT_CORE": 0, **self.rlimits},
        }

    def _send(self, message: object) -> None:
        self.channel.settimeout(GRACE_S)
        # A sandbox that did not start has hung up, and has left the reason for us to read.
        with contextlib.suppress(ConnectionError):
            self.channel.sendall(json.dumps(message).encode() + b"\n")

    def _exchange(self, message: object) -> SandboxOutput:
        output, end_marker = SandboxOutput(), f"{self.end_marker}\n".encode()
        deadline = time.monotonic() + self.limits.time_s + GRACE_S
        # JSON may spend six bytes on one.
        most = 12 * self.limits.output_kb * 1024 + 4096
        try:
            self._send(message)
            while len(output.data) <= most:
                self.channel.settimeout(max(deadline - time.monotonic(), 1e-3))
                output.data += (chunk := self.receive())
                if not chunk or output.data.endswith(end_marker):
                    return SandboxOutput(output.data.removesuffix(end_marker))
            output.cut_short = "output"
        except TimeoutError:
            output.cut_short = "timeout"
        except ConnectionError:
            pass
        return output


def last_line(text: str) -> str:
    """Return the last line of a program's output, for an error message."""
    return text.strip().rpartition("\n")[2].strip() or "it gave no reason"


def _result(ended: str, stdout: str, stderr: str) -> JobResult:
    record = None
    if ended == "finished":
        try:
            record = _RECORD.validate_python(json.loads(stdout))
        except (ValueError, RecursionError):
            ended = "crashed"
    elif ended == "crashed" and last_line(stderr) == "MemoryError":
        ended = "memory"
    return JobResult.model_validate({"ended": ended, "record": record, "stderr": stderr})


@cache
def base_job() -> Job:
    """Return the files that all jobs share, so that a sandbox can start on them early."""
    files = resources.files("selffix.runners").iterdir()
    texts = {f.name: f.read_text("utf-8") for f in files if f.is_file()}
    shared = {
        "supervisor.py": texts["supervisor.py"],
        "runners.json": json.dumps({f"{PACKAGE}/{name}": text for name, text in texts.items()}),
    }
    return Job(files=shared, script="supervisor.py")
