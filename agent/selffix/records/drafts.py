"""What `repair` takes and returns."""

from typing import Literal

from selffix.records.base import Record
from selffix.records.incidents import Incident
from selffix.records.verdicts import Subject, Verdict

Source = Literal["memory", "mechanical", "model", "revert", "person"]


class Usage(Record):
    calls: int = 0
    tokens: int = 0


class Draft(Record):
    file: str
    """The file that the draft says it replaces."""
    content: str
    source: Source
    explanation: str = ""


class Refusal(Record):
    """An earlier draft, and why it was not good enough. The next draft hears the reason."""

    content: str | None
    """None when the reply held no draft."""
    reason: str
    by: Literal["selffix", "reviewer", "probation"]


class Case(Subject):
    """Everything `repair` knows."""

    incident: Incident
    allowance: Usage
    """Reserved beforehand; `repair` never spends more."""
    refused: tuple[Refusal, ...] = ()
    hint: str = ""
    """A reviewer's words for the next draft."""
    remembered: tuple[str, ...] = ()
    """Fixes that healed these very bytes before, the latest first."""
    last_healthy: str | None = None
    """The latest earlier version of the file that was not seen to be broken."""
    edited_since: bool = False
    """The file has changed since the failure was last seen."""


class Offer(Record):
    draft: Draft
    verdict: Verdict


class Outcome(Record):
    result: Literal["offered", "gone", "no-fix", "over-budget", "unavailable"]
    """`gone`: the file no longer has the failure. `unavailable`: the model or sandbox is down."""
    reason: str = ""
    """One line for a person, when there is no offer."""
    error_code: str | None = None
    offer: Offer | None = None
    refused: tuple[Refusal, ...] = ()
    """Those of this run only."""
    spent: Usage = Usage()
