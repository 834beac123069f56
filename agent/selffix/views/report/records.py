"""A report as scripts get it. Names here are never changed or removed (see docs/commands.md)."""

from datetime import datetime
from typing import Literal

from selffix.core.records.base import Record


class Outcomes(Record):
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
    incident: str
    file: str | None
    kind: str | None
    severity: str | None
    summary: str
    opened: int
    failures: int | None
    state: str


class Healed(Record):
    incident: str | None
    proposal: str | None
    file: str | None
    source: str | None
    time: datetime
    to_proposal_s: float | None
    to_healed_s: float | None


class Need(Record):
    need: Literal["review", "stuck", "quarantine", "drift"]
    id: str | None
    file: str | None
    why: str


Coverage = Literal["covered", "not-covered", "not-repairable", "not-tried"]


class Shape(Record):
    shape: str
    example: str
    failures: int
    incidents: int
    files: list[str]
    coverage: Coverage
    rungs: list[str]


class Advice(Record):
    advice: Literal["unused", "keeps-breaking"]
    file: str
    why: str


class Report(Record):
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
