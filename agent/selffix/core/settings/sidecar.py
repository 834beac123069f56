import re
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from signal import Signals
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from selffix.core.settings.base import Section, Strings
from selffix.core.wording import seconds_in

FEWEST_DAYS = 2
"""Budgets and trends look this far back, so nothing younger is ever pruned."""

Event = Literal["proposed", "rolled-back", "budget", "report", "needs-a-person"]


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


class TriageSettings(Section):
    systemic_skills: int = Field(default=2, ge=2)
    """How many skills must suffer from one outside cause at once to make it systemic."""
    window_s: PositiveFloat = 300
    """Failures no further apart than this are "at once"."""
    quiet_s: PositiveFloat = 900
    """Trouble that is no skill's fault is over when it has not shown for this long."""


class TrendSettings(Section):
    min_calls: Annotated[int, Field(ge=5)] = 15
    """The fewest calls in each half of a window."""
    p95_factor: Annotated[float, Field(gt=1)] = 1.5
    """A p95 must grow by this factor, and by `p95_rise_ms`."""
    p95_rise_ms: NonNegativeFloat = 10
    error_rise: Annotated[float, Field(gt=0, le=1)] = 0.05
    """An error rate must grow by this share of all calls, and double."""
    accept_after_s: PositiveFloat = 7 * 86_400
    """A rise that lasts this long becomes the new normal."""
    silence_s: NonNegativeFloat | None = None
    """How long the logs may be silent. Unset, it is learned from the host; 0 turns it off."""


class Escalation(Section):
    restart: str | None = None
    """A shell command that restarts the host. It gets `reload.timeout_s` to finish."""
    restarts_per_hour: NonNegativeInt = 2
    """Over all incidents."""
    restart_grace_s: NonNegativeFloat = 30
    """Failures this soon after a restart do not show that it was in vain."""
    quarantine: bool = False
    """Move a skill that still fails out of the host's sight, until `selffix release`."""
    change_probation_s: PositiveFloat = 86_400
    """A new incident is put down to another's change for this long."""


class HealthSettings(Section):
    window_s: PositiveFloat = 86_400
    """A skill's calls, error rate and p95 are those of this long."""
    stall_s: PositiveFloat = 60
    """A loop has stalled once it has missed three rounds and this much more time has passed."""
    log: Path = Path("selffix.jsonl")
    """selffix's own log. A relative path starts in the state folder."""
    log_bytes: PositiveInt = 5_000_000
    """At this size it is rotated."""


class Keep(Section):
    days: float = Field(90, ge=FEWEST_DAYS, le=36_500)
    """How long closed incidents, counts, old versions and scheduled reports are kept."""
    megabytes: float = Field(200, gt=0, le=1_000_000)
    """Above this they go sooner, the oldest first. The audit trail is not counted."""


class ReportSettings(Section):
    every: str = "7d"
    """How often `watch` writes a report, or "off"."""
    folder: Path | None = None
    """Where it goes, relative to `workdir`. By default, `reports` in the state folder."""

    @field_validator("every")
    @classmethod
    def _is_a_period(cls, every: str) -> str:
        if every != "off" and seconds_in(every) is None:
            raise ValueError(
                f'{every!r} is not a period; write one such as "36h" or "7d", or "off"'
            )
        return every


def _split_at(separator: str) -> BeforeValidator:
    """So that one environment variable can hold a list."""
    return BeforeValidator(
        lambda value: re.split(separator, value.strip()) if isinstance(value, str) else value
    )


class Notify(Section):
    urls: Annotated[tuple[str, ...], _split_at(r"[\s,]+(?=\w+://)")] = Field((), repr=False)
    """Apprise URLs. They are secrets."""
    events: Annotated[tuple[Event, ...], _split_at(r"[\s,]+")] = get_args(Event)
    """The events of the audit trail that are sent."""
    digest_s: float = Field(10, ge=0, le=86_400)
    """How long news waits for more, to go out as one message."""
    repeat_s: float = Field(6 * 3600, ge=0)
    """The same news about an incident is not sent again for this long."""
    timeout_s: int = Field(30, ge=1, le=600)
    """How long one try to send may take."""


def _origin(url: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?/?", url):
        raise ValueError("give a scheme and a host, with no path: https://selffix.example.com")
    return url.rstrip("/").lower()


class Web(Section):
    url: Annotated[str, AfterValidator(_origin)] | None = None
    """Where people reach the page, if not at `listen`: behind a proxy, or outside a container."""
    hosts: Strings = ()
    """More names that the server answers to."""
    tokens_file: Path | None = None
    """A TOML file with one line `name = "token"` for each reviewer."""
    session_s: int = Field(default=14 * 86400, gt=0)
    """How long a browser stays signed in."""


class Fleet(Section):
    # As a counted repeat in the pattern, the length would cost each process 6 MB.
    node: str | None = Field(None, pattern=r"^[\w.-]+$", max_length=64)
    """This sidecar's name in the fleet. By default, its host's name and a few random letters."""
    absent_s: PositiveFloat = 60
    """A node or worker that has been silent for this long is absent."""
    forget_s: PositiveFloat = 86_400
    """A node that has been silent for this long is no longer listed, and holds up no rollout."""
