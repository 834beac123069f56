"""The records of a report. Scripts and /openapi.json depend on their class and field names."""

from datetime import datetime
from typing import Literal

from selffix.core.records.base import Record


class Outcomes(Record):
    """The totals of one window of time."""

    incidents: int
    failures: int | None
    """None when some of the window's counts were pruned."""
    proposals: int
    healed: int
    unverified: int
    rolled_back: int
    rejected: int
    outages: int
    budget_breaches: int
    model_calls: int
    tokens: int
    usd: float


class Broke(Record):
    """An incident that opened or recurred in the window."""

    incident: str
    file: str | None
    kind: str | None
    severity: str | None
    summary: str
    opened: int
    failures: int | None
    state: str


class Healed(Record):
    """A fix that healed in the window, and how long that took."""

    incident: str | None
    proposal: str | None
    file: str | None
    source: str | None
    time: datetime
    to_proposal_s: float | None
    to_healed_s: float | None
    confirmed_by: str | None = None
    """The person on whose word it is healed, if it was not seen to work."""
    rolled_back: bool = False
    """It has been taken out again since."""


class Need(Record):
    """Something that waits for a person."""

    need: Literal["review", "stuck", "quarantine", "drift"]
    id: str | None
    file: str | None
    why: str


Coverage = Literal["covered", "not-covered", "not-repairable", "not-tried"]


class Shape(Record):
    """Failures whose messages are alike but for their values, and whether a fix covered them."""

    shape: str
    example: str
    failures: int
    incidents: int
    files: list[str]
    coverage: Coverage
    rungs: list[str]


class Advice(Record):
    """A skill that keeps breaking, or is no longer used."""

    advice: Literal["unused", "keeps-breaking"]
    file: str
    why: str


class Report(Record):
    """What broke, what healed and what needs a person, in one window of time."""

    headline: str
    since: datetime
    until: datetime
    notes: list[str]
    outcomes: Outcomes
    previous: Outcomes
    broke: list[Broke]
    healed: list[Healed]
    median_to_proposal_s: float | None
    median_to_healed_s: float | None
    needs_a_person: list[Need]
    shapes: list[Shape]
    advice: list[Advice]
