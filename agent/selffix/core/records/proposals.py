"""A `Proposal`, the states that it moves through, and what its swap and probation record."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from selffix.core.records.base import Record, sha256
from selffix.core.records.drafts import Draft, Source, Turn, Usage
from selffix.core.records.incidents import Call, EntryPoint, Incident
from selffix.core.records.verdicts import Verdict
from selffix.core.text import unified_diff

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
    "awaiting-reload": ("probation", "healed", "unverified", "applying", "superseded"),
    "probation": ("healed", "unverified", "applying", "superseded"),
    "healed": ("applying", "superseded"),
    "unverified": ("healed", "applying", "superseded"),
    "rejected": (),
    "stale": (),
    "rolled-back": (),
    "superseded": (),
}


class Edit(Record):
    """One file of a fix: the text that it was drafted from, and its new text."""

    file: str
    original: str
    content: str

    @property
    def base_sha256(self) -> str:
        return sha256(self.original)

    @property
    def diff(self) -> str:
        return unified_diff(self.file, self.original, self.content)


class Fix(Record):
    """A verified draft, bound to the incident and the bytes that it is for. It never changes."""

    incident: Incident
    skill_file: str
    """The file that the host loads for the failing skill; one proposal is open for each."""
    other_skills: tuple[str, ...] = ()
    """The same for the other skills in which it changes a file."""
    file: str
    """With `original` and `content`, the first of its `edits`."""
    original: str
    content: str
    others: tuple[Edit, ...] = ()
    hashes: dict[str, str]
    """Of the files of the failing skill, as they were drafted from."""
    other_hashes: dict[str, str] = Field(default_factory=dict)
    """The same for the files that only the other skills have."""
    user_hashes: dict[str, str] = Field(default_factory=dict)
    """With several edits, of the dependents: a caller that comes later may be left behind."""
    dependents: tuple[str, ...] = ()
    """The files that use one that it changes."""
    source: Source
    agent: str | None = None
    """The coding agent that wrote it, by the name that it gave itself."""
    explanation: str = ""
    verdict: Verdict
    spent: Usage = Usage()
    transcript: tuple[Turn, ...] = ()

    @property
    def edits(self) -> tuple[Edit, ...]:
        """Each file that it changes. They are swapped and rolled back together."""
        return Edit(file=self.file, original=self.original, content=self.content), *self.others

    @property
    def files(self) -> tuple[str, ...]:
        return self.file, *(edit.file for edit in self.others)

    @property
    def blamed(self) -> str:
        """The file that failed, which it need not change."""
        file = self.incident.file
        return file if file and file in self.hashes else self.file

    @property
    def all_hashes(self) -> dict[str, str]:
        return self.hashes | self.other_hashes

    @property
    def originals(self) -> dict[str, str]:
        return {edit.file: edit.original for edit in self.edits}

    @property
    def changes(self) -> dict[str, str]:
        return {edit.file: edit.content for edit in self.edits}

    @property
    def skill_files(self) -> tuple[str, ...]:
        """The skills that can have no other open proposal beside this one."""
        return self.skill_file, *self.other_skills

    @property
    def diff(self) -> str:
        return "".join(edit.diff for edit in self.edits)

    @property
    def draft(self) -> Draft:
        """The draft that it was made from."""
        source = "model" if self.source == "agent" else self.source
        first = Draft(file=self.file, content=self.content, source=source)
        test = self.verdict.test
        own = test if test and test.by != "host" else None  # That one is made anew for each check.
        return first.with_changes(self.changes).but(explanation=self.explanation, test=own)


class Journal(Record):
    """The notes that a swap or rollback stores before it writes, so that it survives a crash."""

    came_from: State = "pending"
    actor: str = ""
    reason: str = ""
    blames_draft: bool = True
    """False for a rollback that says nothing against the draft, which may be offered again."""
    not_ours: tuple[str, ...] = ()
    """Files that others had already changed when it began. To undo it leaves them alone."""
    failing_checks: tuple[str, ...] = ()
    """The post-checks that failed already before the swap."""
    known_incidents: tuple[str, ...] = ()
    swapped_at: dict[str, int] = Field(default_factory=dict)
    """Each log's end at the swap."""
    reloaded_at: dict[str, int] | None = None
    """Each log's end when the reload command succeeded."""
    checked: bool = False
    """The post-checks have passed once since the host took the new code."""
    broke: tuple[str, ...] = ()
    """The incidents that a rollback lays to the fix."""
    confirmed_by: str | None = None
    """The person on whose word it is healed."""


Seen = Literal["loaded", "success", "success-again", "failure", "load-failure"]
"""`success-again` is a success on an input that had failed."""

Replay = Literal["worked", "broken", "turned-away", "mended", "failed", "failed-alike", "unknown"]
"""The result of replaying an input from probation on the original and the fix, in the sandbox.

- `worked`: the original answers it.
- `broken`: the original answers it, and the fix fails.
- `turned-away`: the original answers it, and the fix leaves by a new exit with a constant.
- `mended`: the fix succeeded, where the original has the fault or runs the line that failed.
- `failed`: the original fails on it too.
- `failed-alike`: both fail in the same way, which is not the incident's fault.
"""


class Observation(Record):
    """Log records of one kind about a skill on probation, counted, with the latest's place."""

    kind: Seen
    order: int
    log: str
    position: int
    incident: str | None = None
    summary: str = ""
    count: int = 1
    entry: EntryPoint | None = None
    """What succeeded."""
    failure: Incident | None = None
    time: datetime | None = None
    """For a load that a capture showed. Another log may be read later, and tell of the old code."""
    calls: tuple[Call, ...] = ()
    """The latest few inputs, where the log holds them."""

    @property
    def key(self) -> tuple[object, ...]:
        """Successes that are recorded with their input are counted apart from the log's lines."""
        return self.kind, self.incident, self.entry, bool(self.entry and self.calls)


class Baseline(Record):
    """The original's calls and failures in the time before the swap."""

    calls: int = 0
    failures: int = 0
    worked: tuple[str, ...] = ()
    """The digests of its recorded good calls."""


class NodeProposal(Record):
    """The state of one node's copy of a fleet's proposal."""

    node: str
    state: State = "pending"
    note: str = ""
    canary: bool = False
    trial: Literal["passed", "regressed"] | None = None
    """How its probation ended. A fix that regressed stays where the original did not load."""


class Observed(Record):
    """The evidence that probation has gathered since the swap."""

    sightings: tuple[Observation, ...] = ()
    waited_s: float = 0
    probation_s: float = 0
    blind_s: float = 0
    """Time in which a log was missing or unreadable, which counts toward neither of those."""
    before: Baseline | None = None
    replays: dict[str, Replay] = Field(default_factory=dict)
    """By the digest of a call."""
    parts: tuple[NodeProposal, ...] = ()
    """Only in a fleet's store, where it is all that is observed."""


class Proposal(Record):
    """A fix in the review queue, with its state from `pending` to its end."""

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
