"""What the store knows about an incident beyond the incident itself."""

from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from selffix.records.base import Record
from selffix.records.changes import Change
from selffix.records.drafts import Refusal
from selffix.records.incidents import Incident

TicketState = Literal["open", "drafting", "proposed", "stuck", "closed"]
EscalationStep = Literal["restart", "quarantine", "person"]
SELFFIX, AUTO = "selffix", "auto"
"""The actors that are no person. `AUTO` approves a swap that nobody asked for."""


def fingerprint_of(incident_id: str) -> str:
    """A fleet has a ticket for each version of the failing skill, as FINGERPRINT@VERSION."""
    return incident_id.partition("@")[0]


class Ticket(Record):
    incident: Incident
    state: TicketState = "open"
    """`open` waits for a repair; `stuck` waits for a person."""
    note: str = ""
    budget: str
    """The incident whose allowance this one spends: its own, or the one whose fix led to it."""
    failed_sha256: str | None = None
    """The file's hash when the failure was last seen."""
    tried: str | None = None
    """What the last repair had to work with. Another is pointless until that changes."""
    refused: tuple[Refusal, ...] = ()
    hint: str = ""
    setbacks: int = 0
    """Repairs in a row that could not finish."""
    retry_at: float = 0
    seen_at: float = 0
    """When it last happened, by the store's clock."""
    change: Change | None = None
    """Another's change that was on probation when it began."""
    escalated: tuple[EscalationStep, ...] = ()
    """The steps that are behind it. None is taken twice."""
    escalates_after: float | None = None
    """A failure later than this shows that the last repair or step did not help."""


class TrailEntry(Record):
    """One line of the audit trail."""

    id: int
    time: datetime
    event: str
    detail: str
    actor: str
    incident: str | None
    proposal: str | None
    file: str | None
    correlation_id: str | None
    facts: dict[str, JsonValue]
    """Figures and names, for programs."""
