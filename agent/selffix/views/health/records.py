"""The records that describe health, and their public JSON."""

from datetime import datetime
from typing import Literal

from selffix.core.records.base import Record
from selffix.core.records.drafts import Usage
from selffix.core.records.proposals import Proposal
from selffix.core.records.tickets import Ticket
from selffix.core.settings import Settings
from selffix.core.wording import Json
from selffix.store.budget import BudgetStatus
from selffix.views.public_json import PublicJson
from selffix.views.queries import with_rollout

State = Literal["ok", "degraded", "down"]
Component = Literal["sidecar", "skills"]
SidecarState = Literal[
    "running", "paused", "stalled", "stopped", "dead", "never-started", "elsewhere"
]
LoopState = Literal["ok", "starting", "failing", "stalled", "stopped"]
SkillState = Literal[
    "quarantined", "failing", "outage", "degrading", "drifted", "probation", "healthy", "unknown"
]
"""The worst first."""


class Reason(Record):
    """Why the state is not `ok`."""

    about: Component
    state: State
    code: str
    detail: str


class LoopHealth(Record):
    """The state of one of the sidecar's loops."""

    name: str
    state: LoopState
    period_s: float
    last_tick: datetime | None
    troubles: tuple[str, ...]


class SidecarHealth(Record):
    """The state of the `watch` process and its loops."""

    state: SidecarState
    pid: int | None = None
    started: datetime | None = None
    stopped: datetime | None = None
    loops: tuple[LoopHealth, ...] = ()


class SkillHealth(Record):
    """One skill's state, its recent calls, and how its fixes have held."""

    name: str
    file: str
    state: SkillState
    detail: str
    since: datetime | None = None
    """When the incident or quarantine that gives it this state began."""
    incident: str | None = None
    proposal: str | None = None
    does_not_load: bool = False
    calls: int
    failures: int
    error_rate: float | None
    p95_ms: float | None
    fixes_applied: int
    fixes_held: int


class MemberHealth(Record):
    """A node or a worker of the fleet."""

    name: str
    role: Literal["node", "worker"]
    state: State | Literal["absent"]
    detail: str
    last_seen: datetime


class StoredHealth(Record):
    """The part of health that is read from the store."""

    paused: bool = False
    skills: tuple[SkillHealth, ...] = ()
    """The worst first."""
    incidents: tuple[Ticket, ...] = ()
    """The unsolved ones that are not dismissed, the greatest impact first."""
    dismissed: tuple[Ticket, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    spent_today: Usage | None = None
    budget: BudgetStatus | None = None
    """None, as is `spent_today`, when the store cannot be read."""


class Health(StoredHealth):
    """The health of the sidecar and the skills at one moment."""

    time: datetime
    window_s: float
    watching: bool
    sidecar: SidecarHealth
    reasons: tuple[Reason, ...]
    fleet: tuple[MemberHealth, ...] = ()

    @property
    def state(self) -> State:
        """The worse of the sidecar's state and the skills'."""
        return self.state_of("sidecar", "skills")

    def state_of(self, *parts: Component) -> State:
        """Return the worst state of these. `sidecar` is selffix itself, whatever skills do."""
        states = {reason.state for reason in self.reasons if reason.about in parts}
        return "down" if "down" in states else "degraded" if states else "ok"


def health_json(health: Health, settings: Settings) -> Json:
    """Return health as public JSON, masked."""
    public = PublicJson(settings)
    # These first: they teach `public` the secrets that the other texts may repeat.
    incidents = [public.ticket(ticket) for ticket in health.incidents]
    dismissed = [public.ticket(ticket) for ticket in health.dismissed]
    proposals = [with_rollout(public, proposal) for proposal in health.proposals]
    shown = health.model_dump(mode="json", exclude={"incidents", "dismissed", "proposals"})
    for item in (*shown["reasons"], *shown["skills"], *shown["fleet"]):
        item["detail"] = item["detail"] and public.mask(item["detail"])
    for loop in shown["sidecar"]["loops"]:
        loop["troubles"] = [public.mask(trouble) for trouble in loop["troubles"]]
    verdict = {
        "state": health.state,
        "sidecar": health.state_of("sidecar"),
        "skills": health.state_of("skills"),
        "reasons": shown.pop("reasons"),
    }
    work = {"incidents": incidents, "dismissed": dismissed, "proposals": proposals}
    return {"health": verdict, **shown, **work}
