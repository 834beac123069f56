"""A sandbox that is a container."""

import contextlib
import os
import socket
import struct
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from docker import DockerClient
from docker.errors import APIError, DockerException, ImageNotFound
from docker.models.containers import Container
from docker.types import LogConfig

from selffix.core.errors import UnavailableError
from selffix.core.settings import Settings
from selffix.core.settings.repair import Limits
from selffix.repair.sandboxes import exchange
from selffix.repair.sandboxes.base import Job, JobResult
from selffix.repair.sandboxes.images import ensure_default_image
from selffix.repair.sandboxes.sharing import Startable

LABEL = "selffix.expires"
"""On every container: the Unix time after which no caller can still be waiting for it."""
OWNER_LABEL = "selffix.owner"
"""The process that made it."""
_NOBODY = 65534
_FRAME_HEADER = struct.Struct(">4xL")
_TRIAL = Job(files={"trial.py": "print('{}')"}, script="trial.py")


@dataclass
class Docker(Startable):
    """A `Sandbox` that runs jobs in new containers with no network."""

    client: DockerClient
    image: str
    limits: Limits
    name = "docker"
    runs_code = True

    def run(self, job: Job) -> JobResult:
        with self.started() as connection:
            output = connection.run(job)
        return self.result(output)

    @contextlib.contextmanager
    def started(self) -> Iterator[exchange.Connection]:
        """Start a container, and remove it afterwards."""
        with _engine_errors(self.image), self._container() as container:
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            with _starting(self.image):  # Podman prepares the container here, and Docker below.
                attached: Any = container.attach_socket(params=streams)
            # The SDK wraps a plain socket in a read-only file, and hands a TLS one over bare.
            channel = getattr(attached, "_sock", attached)
            # Closed after its socket, the response would complain on standard error from 3.13.
            response = getattr(attached, "_response", attached)
            with contextlib.ExitStack() as opened:
                for part in (channel, attached, response):
                    opened.callback(part.close)
                with _starting(self.image):
                    container.start()
                yield exchange.Connection(channel, lambda: _frame(channel), self.limits)

    def result(self, output: exchange.SandboxOutput) -> JobResult:
        """Read a job's output. Raises UnavailableError if the engine or the image is at fault."""
        if result := output.started and output.result():
            return result
        with _engine_errors(self.image):
            self.client.ping()  # An engine that died is not the job's fault.
        if not output.started:
            raise _unusable(self.image, output.complaint)
        return JobResult(ended="crashed", stderr="the sandbox was killed")

    @contextlib.contextmanager
    def _container(self) -> Iterator[Container]:
        container = self.client.containers.create(self.image, **self._options())
        try:
            yield container
        finally:
            _remove(container)

    @cached_property
    def _is_podman(self) -> bool:
        return any("Podman" in it["Name"] for it in self.client.version().get("Components", ()))

    def _options(self) -> dict[str, Any]:
        limits = self.limits
        # The image's own volumes would be writable, with no limit.
        volumes = self.client.images.get(self.image).attrs["Config"].get("Volumes") or {}
        # Podman knows no `uid`, and Docker ignores `mode` for a folder that is there already.
        access = "mode=1777" if self._is_podman else f"uid={_NOBODY},gid={_NOBODY}"
        writable = f"exec,size={limits.disk_mb}m,{access}"
        expires = int(time.time() + exchange.WARM_S + limits.time_s + 10 * exchange.GRACE_S)
        return {
            "entrypoint": ["python3"],
            "command": exchange.bootstrap_arguments(),
            "working_dir": exchange.JOB_FOLDER,
            "environment": exchange.ENVIRONMENT,
            "use_config_proxy": False,
            "healthcheck": {"test": ["NONE"]},
            "init": False,
            "network_mode": "none",
            "read_only": True,
            "user": f"{_NOBODY}:{_NOBODY}",
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "mem_limit": f"{limits.memory_mb}m",
            "memswap_limit": f"{limits.memory_mb}m",
            "pids_limit": limits.processes,
            "tmpfs": dict.fromkeys(volumes, "ro") | dict.fromkeys(exchange.WRITABLE, writable),
            "log_config": LogConfig(type="none"),
            # Without `detach`, stdin closes when we die; the bootstrap then exits.
            "stdin_open": True,
            "auto_remove": True,
            "labels": {LABEL: str(expires), OWNER_LABEL: this_process()},
        }


def open_docker(settings: Settings, warn: Callable[[str], None], *, trial: bool = True) -> Docker:
    """Connect to the engine, remove leftover containers, and give the image its `trial`."""
    with _engine_errors(settings.image or "the default image"):
        client = DockerClient.from_env(timeout=exchange.GRACE_S)
        _remove_leftovers(client)
        image = settings.image or ensure_default_image(client, warn)
    if trial and (tried := Docker(client, image, Limits()).run(_TRIAL)).ended != "finished":
        raise _unusable(image, exchange.last_line(tried.stderr))
    return Docker(client, image, settings.limits)


def _frame(channel: socket.socket) -> bytes:
    """The next piece of output. The SDK's reader is no use here: it waits with no deadline."""
    header = _read(channel, _FRAME_HEADER.size)
    return header and _read(channel, *_FRAME_HEADER.unpack(header))


def _read(channel: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (chunk := channel.recv(size - len(data))):
            return b""
        data += chunk
    return data


def _remove(container: Container) -> None:
    try:
        container.remove(force=True, v=True)
    except APIError:
        # The engine is removing it already, or has done.
        with contextlib.suppress(APIError):
            container.wait(condition="removed", timeout=exchange.GRACE_S)


def _remove_leftovers(client: DockerClient) -> None:
    """A caller killed between creating a container and starting it leaves one behind."""
    # Sparse, or each would be inspected, which Podman fails to do for one that is going.
    for container in client.containers.list(True, filters={"label": LABEL}, sparse=True):
        labels = container.attrs["Labels"]
        expired = labels[LABEL].isdecimal() and int(labels[LABEL]) < time.time()
        if expired or is_dead(labels.get(OWNER_LABEL, "")):
            _remove(container)


@contextlib.contextmanager
def _starting(image: str) -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise _unusable(image, _reason(error)) from error


@contextlib.contextmanager
def _engine_errors(image: str) -> Iterator[None]:
    try:
        yield
    except ImageNotFound as error:
        message = f"Docker has no image {image}; run `docker pull {image}`, or correct --image"
        raise UnavailableError("no-image", message) from error
    except APIError as error:
        message = f"Docker refused to run {image} ({_reason(error)}); check --image and [limits]"
        raise UnavailableError("no-docker", message) from error
    except (DockerException, OSError) as error:
        address = os.environ.get("DOCKER_HOST") or "its default socket"
        message = (
            f"the Docker engine does not answer at {address} ({_reason(error)});"
            " start it and check that you may use it, or set DOCKER_HOST"
        )
        raise UnavailableError("no-docker", message) from error


def _reason(error: BaseException) -> str:
    if isinstance(error, APIError):
        return exchange.last_line(str(error.explanation))
    while cause := error.__cause__ or error.__context__:
        error = cause
    return exchange.last_line(getattr(error, "strerror", None) or str(error))


def _unusable(image: str, reason: str) -> UnavailableError:
    message = (
        f"the image {image} cannot run a job ({reason});"
        " give --image one in which any user can run python3, version 3.9 or later"
    )
    return UnavailableError("bad-image", message)


def this_process() -> str:
    """Return the name of this process for a container's owner label."""
    return f"{_process_table() or 'unknown'} {os.getpid()}"


def is_dead(name: str) -> bool:
    """Whether the owner so named has ended. False in doubt: an engine may serve many machines."""
    table, _, pid = name.rpartition(" ")
    if table != _process_table() or not pid.isdecimal():
        return False
    try:
        os.kill(int(pid), 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, ProcessLookupError)
    return False


def _process_table() -> str | None:
    """A pid means something only within one boot and one namespace. Only Linux names them."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return None
