"""The input of a repair (`Case`), its result (`Outcome`), and the drafts and costs between."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from selffix.core.errors import SelffixError
from selffix.core.records.base import Record
from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import Reproduction, Snapshot, Verdict

Source = Literal["memory", "mechanical", "model", "revert", "person", "agent"]
"""`agent` marks a fix of the user's coding agent, whose draft was judged as a `model`'s."""
Measure = Literal["calls", "tokens", "usd", "sandbox_s", "failed_calls"]


class Usage(Record):
    """An amount of each thing that a budget caps: either spent, or allowed."""

    calls: int = 0
    tokens: int = 0
    usd: float = 0
    sandbox_s: float = 0
    failed_calls: int = 0
    """Requests that were refused or never arrived, and so were not charged."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{measure: amount + getattr(other, measure) for measure, amount in self})


class ModelCall(Record):
    """One request to a model, and what it cost."""

    model: str
    result: str
    """`answered`, `cut-off`, `too-large`, `too-long`, `interrupted`, or the code of an error."""
    charged: bool = True
    tokens: int = 0
    usd: float | None = None
    """None when the model's price is unknown."""
    usd_reported: bool = False
    """The provider gave `usd`; it is no estimate."""
    seconds: float = 0


class SandboxRun(Record):
    """One job in a sandbox, and how long it took."""

    sandbox: str
    result: str
    """How the job ended, or `unavailable`, or `interrupted`."""
    seconds: float


UsageEvent = ModelCall | SandboxRun


def cost_of(event: UsageEvent) -> Usage:
    """Return what a model call or a sandbox run takes from the budget."""
    if isinstance(event, SandboxRun):
        return Usage(sandbox_s=event.seconds)
    if event.charged:
        return Usage(calls=1, tokens=event.tokens, usd=event.usd or 0)
    return Usage(failed_calls=1)


class Shortfall(Record):
    """The measure in which a repair ran out of budget, and how much its next step needed."""

    measure: Measure
    needed: float


class Draft(Record):
    """New text for one file or more, not yet judged."""

    file: str
    """The file that the draft says it replaces."""
    content: str
    source: Source
    explanation: str = ""
    others: dict[str, str] = Field(default_factory=dict)
    """The new text of each further file that changes with it."""
    test: Reproduction | None = None

    @property
    def changes(self) -> dict[str, str]:
        """The new text of every file that it replaces."""
        return {self.file: self.content} | self.others

    def with_changes(self, changes: Mapping[str, str]) -> Self:
        """Return the draft with these texts, of which there must be one, in place of its own."""
        (file, content), *others = changes.items()
        return self.but(file=file, content=content, others=dict(others))

    def against(self, files: Mapping[str, str]) -> Self:
        """Spell the paths as in `files`, and drop the texts that change nothing, unless all do."""
        named = {str(PurePosixPath(file)): text for file, text in self.changes.items()}
        changed = {file: text for file, text in named.items() if files.get(file) != text}
        return self.with_changes(changed or named)


class Turn(Record):
    """One entry of an investigation's transcript, masked as the model saw or wrote it."""

    by: Literal["selffix", "model"]
    tool: str = ""
    """The tool that the model called, or whose result this is."""
    text: str


class Stop(Record):
    """Why a model ended its investigation without a fix, in its own masked words."""

    reason: Literal["question", "not-its-fault"]
    words: str

    def describe(self) -> str:
        """Put it in a clause, as the model's own."""
        if self.reason == "question":
            return f"the model asks: {self.words}"
        return f"the model finds no fault in the skill: {self.words}"


class Refusal(Record):
    """An earlier draft, and why it was turned down. The model is told the reason."""

    content: str | None
    """None when the reply held no draft."""
    reason: str
    by: Literal["selffix", "reviewer", "probation"]
    code: str = ""
    """For programs: the first rule that rejected the draft, or the code of the reply's error."""
    file: str | None = None
    """The file that `content` is for. None stands for the file under repair."""
    others: dict[str, str] = Field(default_factory=dict)

    def of(self, draft: Draft) -> Self:
        """Return the refusal with this as the draft that it turns down."""
        return self.but(file=draft.file, content=draft.content, others=draft.others)

    def changes(self, under_repair: str) -> dict[str, str]:
        """Return the draft's new text of each file. Empty when there was no draft."""
        if self.content is None:
            return {}
        return {self.file or under_repair: self.content} | self.others


class Case(Snapshot):
    """The whole input of a repair: a snapshot, a spending limit, and what was tried before."""

    incident: Incident
    allowance: Usage
    """Reserved beforehand; `repair` never spends more."""
    capped: tuple[Measure, ...] = ("calls", "tokens")
    """The measures in which the allowance binds."""
    earlier_calls: tuple[ModelCall, ...] = ()
    """Each model's latest call of the last day whose price the provider reported."""
    use_fallback: bool = False
    """Ask the budget's fallback model in place of the main one."""
    refused: tuple[Refusal, ...] = ()
    hint: str = ""
    """A reviewer's words for the next draft."""
    stop: Stop | None = None
    """How a model's last investigation ended, which the hint may answer."""
    test: Reproduction | None = None
    """A reproduction that is at hand. Every draft is checked with it."""
    remembered: tuple[Draft, ...] = ()
    """Fixes that healed these very bytes before, the latest first."""
    last_healthy: str | None = None
    """The latest earlier version of the file that was not seen to be broken."""
    edited_since: bool = False
    """The file has changed since the failure was last seen."""
    insisted: bool = False
    """A person asked for this repair, or the failure came back after an edit."""
    reproduced: bool = False
    """An earlier version of the file was seen to fail in a check, as it did in the host."""
    check_only: bool = False
    """Find out whether the failure is gone, and draft nothing."""

    @model_validator(mode="before")
    @classmethod
    def _read_remembered_texts(cls, case: Any) -> Any:
        """A job that an earlier release queued holds each remembered fix as the file's text."""
        if not (isinstance(case, dict) and case.get("remembered")):
            return case
        drafts = [
            Draft(file=case["file"], content=it, source="memory") if isinstance(it, str) else it
            for it in case["remembered"]
        ]
        return case | {"remembered": drafts}


class Candidate(Record):
    """A draft that was not rejected, with its verdict."""

    draft: Draft
    verdict: Verdict


class Outcome(Record):
    """The result of a repair: its best candidate or why there is none, and what it cost."""

    result: Literal["offered", "gone", "edited", "no-fix", "over-budget", "unavailable"]
    """`gone`: the file was shown not to have the failure. `edited`: it has changed, and that could
    not be shown. `unavailable`: the model or sandbox is down.
    """
    reason: str = ""
    """One line for a person, when there is no candidate."""
    error_code: str | None = None
    offer: Candidate | None = None
    """The best candidate, when the result is `offered`."""
    refused: tuple[Refusal, ...] = ()
    """Those of this run only."""
    deeds: tuple[UsageEvent, ...] = ()
    """Each model call and sandbox run, in order."""
    shortfall: Shortfall | None = None
    reproduced: bool = False
    """The file was shown to have the failure."""
    transcript: tuple[Turn, ...] = ()
    stop: Stop | None = None

    @classmethod
    def unavailable(cls, error: SelffixError) -> Self:
        """Return the outcome of a repair that this error stopped."""
        return cls(result="unavailable", reason=error.message, error_code=error.code)

    @property
    def spent(self) -> Usage:
        return sum(map(cost_of, self.deeds), Usage())
