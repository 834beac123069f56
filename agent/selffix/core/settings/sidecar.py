"""Settings for the running sidecar: its loops, swaps, alerts, reports, web server and fleet."""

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
    """The sidecar's pace."""

    beat_s: PositiveFloat = 5
    """The time between rounds. A write to a log starts one early."""
    settle_s: NonNegativeFloat = 30
    """Drafting waits until the file has been left alone this long."""
    retry_s: PositiveFloat = 60
    """The first wait after the model or sandbox was down. It doubles, up to an hour."""
    worker_idle_s: PositiveFloat = 60
    """The repair process exits after this long without work."""
    host_writes: Strings = ("*.log", "*.jsonl", "*.db*", "*.sqlite*", "*.pid", "*cache*", "*state*")
    """Data files in a skill whose changes make no proposal stale."""


def loopback_address(address: str) -> tuple[str, int]:
    """Split `HOST:PORT`, and raise ValueError unless the host is loopback.

    The Lisp host evaluates whatever it is sent, so no request may leave this machine.
    """
    name, _, port = address.rpartition(":")
    host = "127.0.0.1" if name == "localhost" else name.strip("[]")
    with suppress(ValueError):
        if ip_address(host).is_loopback and 0 < int(port) < 1 << 16:
            return host, int(port)
    raise ValueError(f"{address!r} is not a loopback address and port, such as 127.0.0.1:9105")


class Reload(Section):
    """How the host loads a changed file. Give one of `command`, `signal` and `socket`."""

    command: str | None = None
    """A shell command. Its success starts probation."""
    signal: str | None = None
    """A signal, such as `SIGHUP`."""
    pid_file: Path | None = None
    """Holds the id of the process to signal."""
    socket: str | None = None
    """The Lisp host's loopback listener, such as `127.0.0.1:9105`.

    The log confirms a load.
    """
    host_path: str | None = None
    """The file to load over the socket, as the host sees it. `{file}` and `{stem}` are filled
    in."""
    before: str | None = None
    """A shell command that runs first. If it fails, nothing is reloaded."""
    timeout_s: PositiveFloat = 60
    """How long a reload or restart command may take."""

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
    """The trial of an applied fix."""

    duration_s: PositiveFloat = 300
    """Its length, counted only while `watch` reads the logs."""
    reload_wait_s: PositiveFloat = 86_400
    """A fix not seen to load in this time ends `unverified`."""
    checks: Strings = ()
    """Shell commands run before and after a swap. One that newly fails rolls it back."""
    check_timeout_s: PositiveFloat = 30
    """How long each may take."""
    check_grace_s: NonNegativeFloat = 10
    """A failing check is retried this long, while the host comes up."""


class TriageSettings(Section):
    """Telling an outage from a skill's fault."""

    systemic_skills: int = Field(default=2, ge=2)
    """How many skills must fail at once from one outside cause."""
    window_s: PositiveFloat = 300
    """Failures this close count as at once."""
    quiet_s: PositiveFloat = 900
    """Trouble that is no skill's fault is over after this much quiet."""


class TrendSettings(Section):
    """When a skill is `degrading`, or the host `silent`."""

    min_calls: Annotated[int, Field(ge=5)] = 15
    """The fewest calls in each half of a window."""
    p95_factor: Annotated[float, Field(gt=1)] = 1.5
    """The least factor by which p95 latency must grow."""
    p95_rise_ms: NonNegativeFloat = 10
    """The least rise in p95 latency."""
    error_rise: Annotated[float, Field(gt=0, le=1)] = 0.05
    """An error rate must grow by this share of all calls, and double."""
    accept_after_s: PositiveFloat = 7 * 86_400
    """A rise that lasts this long becomes the new normal."""
    silence_s: NonNegativeFloat | None = None
    """How long the logs may be silent. Learned by default; 0 turns it off."""


class Escalation(Section):
    """What happens when no fix is found."""

    restart: str | None = None
    """A shell command that restarts the host."""
    restarts_per_hour: NonNegativeInt = 2
    """The cap over all incidents."""
    restart_grace_s: NonNegativeFloat = 30
    """Failures this soon after a restart do not count against it, unless a load fails."""
    quarantine: bool = False
    """Move a skill that still fails out of the host's sight, until `release`."""
    change_probation_s: PositiveFloat = 86_400
    """How long new incidents are put down to someone else's change."""


class HealthSettings(Section):
    """What `status` shows, and selffix's own log."""

    window_s: PositiveFloat = 86_400
    """How far back a skill's calls count."""
    stall_s: PositiveFloat = 60
    """A loop has stalled this long after missing three rounds."""
    log: Path = Path("selffix.jsonl")
    """The log's path, relative to the state folder."""
    log_bytes: PositiveInt = 5_000_000
    """At this size it is rotated. Three old files are kept."""


class Keep(Section):
    """Pruning of closed incidents, counts, old versions and reports."""

    days: float = Field(90, ge=FEWEST_DAYS, le=36_500)
    """The age at which they go; at least 2."""
    megabytes: float = Field(200, gt=0, le=1_000_000)
    """In a larger store they go sooner. The audit trail is not counted."""


class ReportSettings(Section):
    """Scheduled reports."""

    every: str = "7d"
    """How often `watch` writes one, or `off`."""
    folder: Path | None = None
    """Where, relative to `workdir`. By default, `reports` in the state folder."""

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
    """Notifications."""

    urls: Annotated[tuple[str, ...], _split_at(r"[\s,]+(?=\w+://)")] = Field((), repr=False)
    """Apprise URLs. They are secrets; in a variable, put spaces between them."""
    events: Annotated[tuple[Event, ...], _split_at(r"[\s,]+")] = get_args(Event)
    """The trail events to send."""
    digest_s: float = Field(10, ge=0, le=86_400)
    """How long news waits for more, to go out together."""
    repeat_s: float = Field(6 * 3600, ge=0)
    """The same news about an incident is not repeated for this long."""
    timeout_s: int = Field(30, ge=1, le=600)
    """How long one try to send may take."""


def _origin(url: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?/?", url):
        raise ValueError("give a scheme and a host, with no path: https://selffix.example.com")
    return url.rstrip("/").lower()


class Web(Section):
    """Access to the page and the [API](api.md)."""

    url: Annotated[str, AfterValidator(_origin)] | None = None
    """Where people reach the page, if not at `listen`. No path.

    Links use it, and with `https` the cookie is `Secure`.
    """
    hosts: Strings = ()
    """More host names that the server answers to."""
    tokens_file: Path | None = None
    """A TOML file with a line `name = "token"` for each reviewer."""
    session_s: int = Field(default=14 * 86400, gt=0)
    """How long a browser stays signed in."""


class Fleet(Section):
    """For sidecars that share a `database`."""

    # As a counted repeat in the pattern, the length would cost each process 6 MB.
    node: str | None = Field(None, pattern=r"^[\w.-]+$", max_length=64)
    """This sidecar's unique name. By default, the machine's with a random suffix."""
    absent_s: PositiveFloat = 60
    """Silence after which a node or worker is absent."""
    forget_s: PositiveFloat = 86_400
    """Silence after which a node is unlisted, and holds up no rollout."""
