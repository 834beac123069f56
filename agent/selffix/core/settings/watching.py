from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from signal import Signals
from typing import Self

from pydantic import NonNegativeFloat, PositiveFloat, field_validator, model_validator

from selffix.core.settings.base import Section, Strings


class Watch(Section):
    beat_s: PositiveFloat = 5
    """The heartbeat. A write to a log wakes it early."""
    settle_s: NonNegativeFloat = 30
    """Drafting waits until the file has been left alone this long."""
    retry_s: PositiveFloat = 60
    """The first wait after the model or sandbox was down. It doubles, up to an hour."""
    worker_idle_s: PositiveFloat = 60
    """The process that repairs exits after this long without work."""
    host_writes: Strings = ("*.log", "*.jsonl", "*.db*", "*.sqlite*", "*.pid", "*cache*", "*state*")
    """Data files in a skill that change as it runs, and so do not make a proposal stale."""


def loopback_address(address: str) -> tuple[str, int]:
    """The host evaluates whatever it is sent, so no request may leave this machine."""
    name, _, port = address.rpartition(":")
    host = "127.0.0.1" if name == "localhost" else name.strip("[]")
    with suppress(ValueError):
        if ip_address(host).is_loopback and 0 < int(port) < 1 << 16:
            return host, int(port)
    raise ValueError(f"{address!r} is not a loopback address and port, such as 127.0.0.1:9105")


class Reload(Section):
    command: str | None = None
    """A shell command that makes the host load the file. Its success starts probation."""
    signal: str | None = None
    """Or a signal, such as "SIGHUP", for the process in `pid_file`."""
    pid_file: Path | None = None
    socket: str | None = None
    """Or the Lisp host's loopback listener, such as "127.0.0.1:9105". The log confirms a load."""
    host_path: str | None = None
    """The file to load over the socket, as the host sees it. {file} and {stem} are filled in."""
    before: str | None = None
    """A shell command, such as a tangle step, that runs first. If it fails, nothing is reloaded."""
    timeout_s: PositiveFloat = 60

    @field_validator("socket")
    @classmethod
    def _on_loopback(cls, address: str | None) -> str | None:
        if address is not None:
            loopback_address(address)
        return address

    @field_validator("signal")
    @classmethod
    def _known_signal(cls, name: str | None) -> str | None:
        if name is None:
            return None
        full = "SIG" + name.upper().removeprefix("SIG")
        if full not in Signals.__members__:
            raise ValueError(f"{name!r} is not a signal")
        return full

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = [way for way in ("command", "signal", "socket") if getattr(self, way)]
        if len(ways) > 1:
            raise ValueError(f"give {ways[0]} or {ways[1]}, not both")
        if self.host_path and not self.socket:
            raise ValueError("host_path needs socket")
        if self.signal and not self.pid_file:
            raise ValueError("signal needs pid_file")
        return self


class Probation(Section):
    duration_s: PositiveFloat = 300
    """Counted only while `watch` runs."""
    reload_wait_s: PositiveFloat = 86_400
    """A fix that the host is not seen to load within this time ends `unverified`."""
    checks: Strings = ()
    """Shell commands run before and after a swap. One that newly fails rolls it back."""
    check_timeout_s: PositiveFloat = 30
    check_grace_s: NonNegativeFloat = 10
    """After a reload, a failing check is tried again for this long while the host comes up."""
