"""The store's state of each incident (`Ticket`), and the entries of the audit trail."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import JsonValue, model_validator

from selffix.core.records.base import Record
from selffix.core.records.changes import Change
from selffix.core.records.drafts import Refusal, Stop, Turn
from selffix.core.records.incidents import Incident
from selffix.core.wording import ROLLING_BACK, clauses

TicketState = Literal["open", "drafting", "proposed", "stuck", "dismissed", "closed"]
WITHOUT_A_FIX: tuple[TicketState, ...] = ("open", "drafting", "stuck")
UNSOLVED: tuple[TicketState, ...] = (*WITHOUT_A_FIX, "proposed")
"""Less those that are dismissed."""
EscalationStep = Literal["restart", "quarantine", "person"]
SELFFIX, AUTO = "selffix", "auto"
"""The actors that are no person. `AUTO` approves a swap that nobody asked for."""


def fingerprint_of(incident_id: str) -> str:
    """Return the fingerprint in an incident's id, which in a fleet is FINGERPRINT@VERSION."""
    return incident_id.partition("@")[0]


class RepairInputs(Record):
    """The file's hash and the model of a repair. The same inputs are not tried twice."""

    sha256: str | None = None
    model: str | None = None
    model_free: bool = False
    """The budget allowed it no model."""
    check_only: bool = False
    """It looked for the failure, and drafted nothing."""


class Dismissal(Record):
    """A person's word that an incident is to be left alone."""

    by: str
    reason: str = ""
    until: float | None = None
    """By the store's clock. None is for good."""
    stuck_because: str = ""
    """The note that it had, if it was waiting for a person."""
    over: bool = False
    """The incident has ended, and has not happened since."""

    def holds(self, now: float) -> bool:
        """Whether its time is not yet over."""
        return self.until is None or now < self.until


class Ticket(Record):
    """An incident in the store, with how far its repair has come and what was tried."""

    incident: Incident
    state: TicketState = "open"
    """`open` waits for a repair; `stuck` waits for a person."""
    note: str = ""
    """Why it is in that state. People are shown `full_note`."""
    suggests_retry: bool = False
    """The note of this stuck ticket tells of `selffix retry` already."""
    dismissal: Dismissal | None = None
    """Set exactly while it is `dismissed`."""
    budget: str
    """The incident whose allowance this one spends: its own, or the one whose fix led to it."""
    failed_sha256: str | None = None
    """The file's hash when the failure was last seen."""
    tried: RepairInputs | None = None
    """The inputs of the last repair. No other repair starts until they change."""
    claimed_by: int | None = None
    """In a fleet's store: the reservation of the worker that is repairing it."""
    refused: tuple[Refusal, ...] = ()
    hint: str = ""
    """A reviewer's words, until a model has read them."""
    stop: Stop | None = None
    """A model's question, or its finding that the skill is not at fault. A hint answers it."""
    transcript: tuple[Turn, ...] = ()
    """Of the last investigation, if it offered no fix."""
    edited: bool = False
    """The file has changed since it last failed, which does not show that it is mended."""
    insisted: bool = False
    """A person asked for a repair, or it failed after an edit. Draft even if it may be mended."""
    reproduced: bool = False
    """A check of ours has shown the failure, so the same check can show that it is gone."""
    passed: tuple[str, ...] = ()
    """The keys of the failing inputs that have succeeded in the host since the edit."""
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

    @model_validator(mode="before")
    @classmethod
    def _from_the_first_release(cls, row: Any) -> Any:
        """Read a row of release 0.1.0, which holds `tried` as two words."""
        if not (isinstance(row, dict) and isinstance(row.get("tried"), str)):
            return row
        match [None if word == "None" else word for word in row["tried"].split(" ", 1)]:
            case ["reservation", id]:
                return row | {"tried": None, "claimed_by": id}
            case ["proposal", _]:
                return row | {"tried": RepairInputs()}
            case [digest, "model-free"]:
                return row | {"tried": RepairInputs(sha256=digest, model_free=True)}
            case [digest, model]:
                return row | {"tried": RepairInputs(sha256=digest, model=model)}
        return row

    @model_validator(mode="before")
    @classmethod
    def _read_an_older_note(cls, row: Any) -> Any:
        """A row without `suggests_retry` holds that fact, and the `blame`, in its note."""
        if not isinstance(row, dict) or "suggests_retry" in row or not row.get("note"):
            return row
        note = str(row["note"])
        if row.get("change") and (blame := cls.model_validate(row | {"note": ""}).blame):
            note = note.replace(f"; {blame}", "").removeprefix(blame).removeprefix("; ")
        return row | {"note": note, "suggests_retry": "`selffix retry" in note}

    def disputes(self, seen: Incident) -> bool:
        """Whether a person has sent for repair what the log alone would not lay to the skill.

        Of an outside fault that holds until the incident closes: the next may be a real outage.
        """
        lasts = self.state != "closed" and self.incident.kind == seen.kind
        if seen.kind == "environment" and not lasts:
            return False
        return self.incident.repairable and seen.is_disputable and not seen.repairable

    def with_hint(self, words: str) -> Self:
        """Add a reviewer's words to those that no model has read yet."""
        if words in self.hint.split("\n"):
            return self
        return self.but(hint=f"{self.hint}\n{words}".strip())

    @property
    def full_note(self) -> str:
        """The note as people see it: while unsolved, with the blamed change and how to undo it."""
        blame = "" if self.state in ("dismissed", "closed") else self.blame
        return clauses(self.note, blame)

    @property
    def recovering(self) -> bool:
        """Each skill that it hit works again, but it stays open as it has come back before."""
        incident = self.incident
        works = bool(incident.affected) and incident.succeeded == incident.affected
        return works and self.state == "stuck" and not incident.repairable

    @property
    def blame(self) -> str:
        """A clause that names the blamed change and how to undo it. Empty if none is blamed."""
        if not (change := self.change):
            return ""
        undo = f", and `selffix revert {self.incident.id}` offers the version before"
        did = "changed" if change.after else "removed"
        return f"it began after {change.description} {did} {change.file}" + undo * change.kept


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

    @model_validator(mode="before")
    @classmethod
    def _read_an_older_rollback(cls, row: Any) -> Any:
        """An `applying` entry without the fact `rollback` tells it by how its detail starts."""
        if isinstance(row, dict) and row.get("event") == "applying" and row.get("facts") == {}:
            return row | {"facts": {"rollback": row["detail"].startswith(ROLLING_BACK)}}
        return row
