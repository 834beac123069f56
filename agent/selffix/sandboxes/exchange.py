"""Our side of the conversation with sandbox/bootstrap.py, which every sandbox starts."""

import contextlib
import json
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Literal

from pydantic import JsonValue, TypeAdapter

from selffix.sandboxes.base import Job, JobResult
from selffix.settings.limits import Limits

MB = 1024 * 1024
JOB_FOLDER = "/job"
WRITABLE = (JOB_FOLDER, "/tmp", "/dev/shm")
ENVIRONMENT = {"HOME": "/tmp", "USER": "sandbox", "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}
GRACE_S = 30
"""The bootstrap keeps the deadline. We wait this much longer, in case it cannot."""

_READY = b"ready\n"
_RECORD = TypeAdapter(dict[str, JsonValue])


def bootstrap_arguments() -> list[str]:
    return ["-I", "-S", "-c", files("selffix.runners").joinpath("bootstrap.py").read_text("utf-8")]


def order(job: Job, limits: Limits, uid: int | None = None, **rlimits: int) -> bytes:
    fields = {
        "files": job.files,
        "script": job.script,
        "time_s": limits.time_s,
        "memory_bytes": limits.memory_mb * MB,
        "output_bytes": limits.output_kb * 1024,
        "uid": uid,
        "rlimits": {"RLIMIT_CORE": 0, **rlimits},
    }
    return json.dumps(fields).encode() + b"\n"


@dataclass
class Reply:
    data: bytearray = field(default_factory=bytearray)
    cut_short: Literal["timeout", "output"] | None = None

    @property
    def started(self) -> bool:
        return _READY in self.data

    @property
    def complaint(self) -> str:
        """The last thing said by a sandbox that did not start."""
        return last_line(self.data.decode(errors="replace"))

    def result(self) -> JobResult | None:
        """None when the bootstrap was stopped before it could report."""
        if self.cut_short:
            return JobResult(ended=self.cut_short)
        try:
            report = json.loads(self.data.partition(_READY)[2])
            return _result(report["ended"], report["stdout"], report["stderr"])
        except (ValueError, LookupError, TypeError):
            return None


def exchange(
    channel: socket.socket, message: bytes, receive: Callable[[], bytes], limits: Limits
) -> Reply:
    """Send an order, then `receive` from the channel until the sandbox closes it."""
    reply = Reply()
    deadline = time.monotonic() + limits.time_s + GRACE_S
    # JSON may spend six bytes on one.
    most = 12 * limits.output_kb * 1024 + 4096
    try:
        channel.settimeout(GRACE_S)
        # A sandbox that did not start has hung up, and has left the reason for us to read.
        with contextlib.suppress(ConnectionError):
            channel.sendall(message)
        while len(reply.data) <= most:
            channel.settimeout(max(deadline - time.monotonic(), 1e-3))
            if not (chunk := receive()):
                return reply
            reply.data += chunk
        reply.cut_short = "output"
    except TimeoutError:
        reply.cut_short = "timeout"
    except ConnectionError:
        pass
    return reply


def last_line(text: str) -> str:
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
