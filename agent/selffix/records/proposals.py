"""What review takes and returns, and the states that a proposal moves through."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from selffix.records.base import Record
from selffix.records.drafts import Source, Usage
from selffix.records.incidents import Incident
from selffix.records.verdicts import Verdict

State = Literal[
    "pending",
    "rejected",
    "stale",
    "applying",
    "awaiting-reload",
    "probation",
    "healed",
    "unverified",
    "rolled-back",
    "superseded",
]

ON_TRIAL: tuple[State, ...] = ("awaiting-reload", "probation")
OPEN: tuple[State, ...] = ("pending", "applying", *ON_TRIAL)
APPLIED: tuple[State, ...] = (*ON_TRIAL, "healed", "unverified")

MOVES: dict[State, tuple[State, ...]] = {
    "pending": ("rejected", "stale", "applying"),
    # A swap and a rollback both pass through `applying`, and return whence they came if they fail.
    "applying": ("pending", "stale", *APPLIED, "rolled-back", "superseded"),
    "awaiting-reload": ("probation", "unverified", "applying", "superseded"),
    "probation": ("healed", "unverified", "applying", "superseded"),
    "healed": ("applying", "superseded"),
    "unverified": ("applying", "superseded"),
    "rejected": (),
    "stale": (),
    "rolled-back": (),
    "superseded": (),
}


class Fix(Record):
    """The part of a proposal that never changes."""

    incident: Incident
    skill_file: str
    """The file that the host loads; one proposal is open for each."""
    file: str
    original: str
    content: str
    hashes: dict[str, str]
    """Of the file and the rest of its skill, as they were drafted from."""
    dependents: tuple[str, ...] = ()
    source: Source
    explanation: str = ""
    verdict: Verdict
    spent: Usage = Usage()


class Journal(Record):
    """What a swap or rollback writes down before it touches the file."""

    came_from: State = "pending"
    actor: str = ""
    reason: str = ""
    blames_draft: bool = True
    """False for a rollback that says nothing against the draft, which may be offered again."""
    failing_checks: tuple[str, ...] = ()
    """The post-checks that failed already before the swap."""
    known_incidents: tuple[str, ...] = ()
    swapped_at: dict[str, int] = Field(default_factory=dict)
    """Each log's end at the swap."""
    reloaded_at: dict[str, int] | None = None
    """Each log's end when the reload command succeeded."""
    checked: bool = False
    """The post-checks have passed once since the host took the new code."""


Seen = Literal["loaded", "success", "failure", "load-failure"]


class Sighting(Record):
    """A log record about a skill on trial."""

    kind: Seen
    order: int
    log: str
    position: int
    incident: str | None = None
    summary: str = ""


class Part(Record):
    """How one node's copy of a fleet's proposal stands."""

    node: str
    state: State = "pending"
    note: str = ""
    canary: bool = False
    trial: Literal["passed", "regressed"] | None = None
    """How its probation ended. A fix that regressed stays where the original did not load."""


class Observed(Record):
    """What `watch` has seen since the swap."""

    sightings: tuple[Sighting, ...] = ()
    waited_s: float = 0
    probation_s: float = 0
    parts: tuple[Part, ...] = ()
    """Only in a fleet's store, where it is all that is observed."""


class Proposal(Record):
    id: str | None = None
    """None until it is queued."""
    state: State = "pending"
    note: str = ""
    """Why it is in that state."""
    fix: Fix
    journal: Journal = Journal()
    observed: Observed = Observed()
    created: datetime | None = None

    @property
    def queued_id(self) -> str:
        assert self.id is not None
        return self.id
