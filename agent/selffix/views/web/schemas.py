"""The schemas of the API's requests and answers. `/openapi.json` publishes their class names."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from selffix.core.records.base import Record
from selffix.core.records.drafts import Source, Stop, Turn, Usage
from selffix.core.records.incidents import Kind, Persistence, Severity
from selffix.core.records.proposals import NodeProposal, State
from selffix.core.records.tickets import TicketState
from selffix.core.records.verdicts import (
    CaseRun,
    Check,
    Example,
    Finding,
    Invariant,
    Proof,
    Ruling,
    Whose,
)
from selffix.store.budget import BudgetStatus
from selffix.views.health.records import MemberHealth, Reason, SidecarHealth, SkillHealth
from selffix.views.health.records import State as HealthState

Words = Annotated[str, Field(max_length=4000, description="The next draft hears it.")]


class _Body(Record):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a body that is built late.


class Why(_Body):
    """The reason for a decision."""

    reason: Words = ""


class Dismiss(_Body):
    """Why an incident is put aside, and for how long."""

    reason: str = Field("", max_length=4000)
    length: str | None = Field(None, alias="for", description="Such as 7d. Without it, for good.")


class Rejection(Dismiss):
    """The reason for a rejection, which the next draft hears."""

    dismiss: bool = Field(False, description="Dismiss its incident too. `for` implies it.")


class Hint(_Body):
    """A hint for the next draft."""

    hint: Words = ""


class Edit(_Body):
    """A reviewer's own version of a proposal."""

    content: str = Field(min_length=1, description="The whole of the proposal's first file.")
    others: dict[str, str] = Field(
        default={}, description="By path, its other files. One that is left out stays as proposed."
    )


class OwnDraft(_Body):
    """A draft to check and queue."""

    draft: str = Field(min_length=1, description="A unified diff; with `file`, the whole file.")
    file: str | None = Field(None, description="The file that it replaces, in the skills folder.")
    test: str | None = Field(None, description="A pytest module or a script.")
    incident: str | None = Field(None, description="The id of the incident that it answers.")


class WrongAnswer(_Body):
    """A report that a skill gives a wrong answer."""

    file: str = Field(description="The skill's file, in the skills folder.")
    says: str = Field(description="What it answers, and what it should.")
    test: str | None = Field(None, description="A pytest module or a script that it fails.")


class Entry(BaseModel):
    """An entry of the audit trail."""

    time: datetime
    event: str
    detail: str
    actor: str
    incident: str | None
    proposal: str | None
    file: str | None
    correlation_id: str | None
    facts: dict[str, JsonValue]


class Change(BaseModel):
    """A change to a skill file that selffix did not make."""

    file: str
    time: datetime
    description: str
    revertible: bool


class Dismissal(BaseModel):
    """Who put an incident aside, and why."""

    by: str
    reason: str
    until: datetime | None = Field(description="Null for good.")


class Frame(BaseModel):
    """One of a skill's functions as it was when it failed, with the text of each variable."""

    file: str
    function: str
    line: int
    code: str
    variables: dict[str, str]


class Incident(BaseModel):
    """A fault, with all of its occurrences."""

    id: str
    state: TicketState
    note: str = Field(description="Why it is in that state, and so why it may have no proposal.")
    edited_since: bool = Field(description="Its file has changed since it last failed.")
    recovering: bool = Field(description="All that it hit works again, and it is being watched.")
    stop: Stop | None = Field(description="A model's question or finding, which a hint answers.")
    skill: str | None
    file: str | None
    line: int | None
    function: str | None
    kind: Kind
    severity: Severity
    persistence: Persistence
    summary: str
    advice: str | None
    repairable: bool
    count: int
    first_seen: datetime | None
    last_seen: datetime | None
    evidence: list[str]
    values: list[Frame] = Field(description="Of a captured failure, the outermost frame first.")
    affected: list[str]
    correlation_id: str | None
    change: Change | None = Field(description="Another's change that it followed.")
    dismissal: Dismissal | None
    reported_by: str | None = Field(description="Who opened it, if no log or scan did.")


class IncidentInFull(Incident):
    """An incident with its timeline."""

    transcript: list[Turn] = Field(description="Of the last investigation, if it gave no fix.")
    timeline: list[Entry]


class Incidents(BaseModel):
    """A list of incidents."""

    incidents: list[Incident]


class Part(NodeProposal):
    """How a proposal stands on one node of a fleet."""


class FileEdit(BaseModel):
    """One file of a proposal."""

    file: str
    base_sha256: str
    content: str


class BareProposal(BaseModel):
    """A checked fix. Its `file`, `base_sha256` and `content` are those of the first of `edits`."""

    id: str
    state: State
    note: str = Field(description="Why it is in that state.")
    confirmed_by: str | None = Field(description="The person on whose word it is healed.")
    incident: str
    skill: str | None
    summary: str
    file: str
    base_sha256: str
    source: Source
    agent: str | None = Field(description="The coding agent that wrote it, as it named itself.")
    explanation: str
    cause: str = Field(description="The explanation, or else what fails, where and on which input.")
    verdict: Ruling
    proof: Proof | None
    findings: list[Finding]
    checks: list[Check]
    invariants: list[Invariant]
    failing_input: Example | None
    counterexample: Example | None
    test: str | None = Field(description="The reproduction's text. It is not masked.")
    test_by: Literal["host", "person", "model"] | None
    values_from: list[Whose] = Field(description="Whose values the skill ran on in the sandbox.")
    cases: list[CaseRun]
    lines_not_run: dict[str, list[int]] = Field(
        description="By file, the changed lines that no run executed."
    )
    spent: Usage
    created: datetime
    content: str = Field(description="The file as it would be. Like `diff`, it is not masked.")
    edits: list[FileEdit]
    diff: str = Field(description="Of all its files.")
    rollout: list[Part] = Field(description="In a fleet, how it stands on each node.")


class Proposal(BareProposal):
    """A proposal, with its incident's present severity, kind and count."""

    severity: Severity
    kind: Kind
    count: int


class ProposalInFull(Proposal):
    """A proposal with its evidence, its incident and its timeline."""

    evidence: list[str]
    values: list[Frame] = Field(description="Of a captured failure, the outermost frame first.")
    incident_now: Incident
    transcript: list[Turn]
    timeline: list[Entry]


class Proposals(BaseModel):
    """A list of proposals."""

    proposals: list[Proposal]


class Alive(BaseModel):
    """The overall state of health."""

    state: HealthState


class Verdict(Alive):
    """The state of health, by component, and the reasons for it."""

    sidecar: HealthState
    skills: HealthState
    reasons: list[Reason]


class Paused(BaseModel):
    """Whether repairs are paused."""

    paused: bool


class Standing(BudgetStatus):
    """How much of each budget is used."""


class Status(Paused):
    """All that `selffix status` shows."""

    health: Verdict
    time: datetime
    window_s: float
    watching: bool
    sidecar: SidecarHealth
    skills: list[SkillHealth]
    incidents: list[Incident]
    dismissed: list[Incident]
    proposals: list[BareProposal]
    spent_today: Usage | None
    budget: Standing | None
    fleet: list[MemberHealth]


class Problem(BaseModel):
    """An error's code and message."""

    code: str = Field(description="A stable name.")
    message: str


class Failure(BaseModel):
    """The body of any error response."""

    error: Problem
