from pathlib import Path
from signal import Signals
from typing import Self

from pydantic import (
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    field_validator,
    model_validator,
)

from selffix.settings.base import Section, Strings


class Watch(Section):
    beat_s: PositiveFloat = 5
    """The heartbeat. A write to a log wakes it early."""
    settle_s: NonNegativeFloat = 30
    """Drafting waits until the file has been left alone this long."""
    retry_s: PositiveFloat = 60
    """The first wait after the model or sandbox was down. It doubles, up to an hour."""
    worker_idle_s: PositiveFloat = 60
    """The process that repairs exits after this long without work."""


class Budget(Section):
    calls_per_incident: NonNegativeInt = 6
    tokens_per_incident: NonNegativeInt = 100_000
    calls_per_day: NonNegativeInt = 50
    """A day is the last 24 hours."""
    tokens_per_day: NonNegativeInt = 500_000


class Reload(Section):
    command: str | None = None
    """A shell command that makes the host load the file. Its success starts probation."""
    signal: str | None = None
    """Or a signal, such as "SIGHUP", for the process in `pid_file`."""
    pid_file: Path | None = None
    timeout_s: PositiveFloat = 60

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
        if self.command and self.signal:
            raise ValueError("give command or signal, not both")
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
