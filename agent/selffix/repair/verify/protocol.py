"""The probe protocol: what a probe can be asked, and what it answers."""

import json
from typing import Literal, NamedTuple, Self

from pydantic import Field, JsonValue

from selffix.core.records.base import Record
from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import Example
from selffix.core.wording import shortened


class ProbeStep(Record):
    """One thing for a probe to do in the sandbox: parse, lint, load, call or test a file."""

    action: Literal["parse", "lint", "load", "call", "test"]
    file: str
    function: str | None = None
    args: tuple[JsonValue, ...] = ()
    kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    recorded: str | None = None
    """What the host saw this call return, as JSON text."""
    trace: bool = False
    """A failure is to come with the text that a host would log for it."""
    watch: str | None = None
    """For a tracer: the file whose lines it is to note."""

    @classmethod
    def calling(cls, call: Call, *, trace: bool = False) -> Self:
        """Return the step that replays a recorded call."""
        given = call.model_dump(include={"file", "function", "args", "kwargs"})
        recorded = None if call.error else json.dumps(call.result)
        return cls(action="call", recorded=recorded, trace=trace, **given)

    @property
    def call(self) -> Call | None:
        if self.action != "call":
            return None
        return Call(file=self.file, function=self.function, args=self.args, kwargs=self.kwargs)

    def __str__(self) -> str:
        if self.action != "call":
            return self.file
        shown = [json.dumps(value, ensure_ascii=False) for value in self.args]
        shown += [f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in self.kwargs.items()]
        return f"{self.function}({shortened(', '.join(shown))})"


class Lack(Record):
    """Something that the code asked for and the sandbox does not have."""

    kind: Literal["package", "version", "variable", "file", "network", "host"]
    name: str = ""


class Lint(Record):
    """A problem that the sandbox's linter or compiler reports."""

    line: int
    message: str
    name: str = ""
    """The name that is not defined, if that is the problem."""
    certain: bool = False
    """A compiler says that the code fails when it gets there."""
    new: bool = False
    """It is about a name that the original does not have."""
    unmended: bool = False
    """It is about the name that the log says is missing."""


class Trace(Record):
    """The lines of the watched file that a step ran, finished, left by and raised on."""

    ran: frozenset[int] = frozenset()
    finished: frozenset[int] = frozenset()
    """Those that ran to their end at least once."""
    left: frozenset[int] = frozenset()
    """Those on which a function or the script ended without an error."""
    raised: dict[int, str] = Field(default_factory=dict)
    """The type of an error that came from a line, even if it was caught. Empty if unknown."""
    stopped_at: int | None = None
    """Where a failure came from, in a language whose errors do not say."""


class Answer(Record):
    """A probe's report on one step: the value that it gave, or how it failed."""

    outcome: Literal["ok", "raised", "memory", "unavailable", "timeout", "exited", "not-run"]
    """`unavailable`: the probe cannot try this step. The last three come from the supervisor."""
    message: str = ""
    result: str | None = None
    """What a call returned, as `comparable` text."""
    as_recorded: bool = False
    is_json: bool = True
    """False when the result had to be converted, so that a host may have recorded it otherwise."""
    problems: tuple[Lint, ...] = ()
    registered: tuple[str, ...] | None = None
    """The skills that loading registered. None where a file does not register itself."""
    stood_in: tuple[str, ...] = ()
    """What only the host has, and was stood in for while loading."""
    conclusive: bool = False
    """Loading here did all that the host's loader does, with nothing stood in for."""
    unreadable: bool = False
    """The failure is that the text could not be read as code."""
    error_type: str | None = None
    traceback: str = ""
    file: str | None = None
    """With `line` and `source_line`, the innermost place in a skill that was running."""
    line: int | None = None
    source_line: str = ""
    deliberate: bool = False
    """The skill raised this error itself, with a message."""
    lacks: Lack | None = None
    slow: bool = False
    """The step took more than half of the time that it had."""
    output: str = ""
    """The last that was printed before the process exited."""
    tests: dict[str, str] = Field(default_factory=dict)
    """Why each test, or file of tests, did not pass. Empty for one that did."""
    lines: Trace = Trace()
    seconds: float = 0
    peak_mb: int = 0
    """The most memory that the probe's own process has held so far."""

    @property
    def ok(self) -> bool:
        return self.outcome == "ok"

    @property
    def out_of_memory(self) -> bool:
        killed = self.outcome == "exited" and "out of memory" in self.message
        return killed or self.outcome == "memory"

    @property
    def told(self) -> str:
        """What the code did, to follow "the draft"."""
        if not self.ok:
            return f"fails: {self}"
        return "loads" if self.result is None else f"returns {self.result}"

    def fails_like(self, other: "Answer") -> bool:
        """Whether both failed, with the same error and message."""
        mine = (self.outcome, self.error_type, self.message)
        return not self.ok and mine == (other.outcome, other.error_type, other.message)

    def __str__(self) -> str:
        if self.outcome == "not-run":
            return "the job ran out of time (setting limits.time_s)"
        error = ": ".join(filter(None, (self.error_type, self.message)))
        what = "it ran out of memory" if self.outcome == "memory" else error
        place = f" at {self.file} line {self.line} (`{self.source_line}`)" if self.file else ""
        printed = f" after printing {self.output.strip()!r}" if self.output.strip() else ""
        return what + place + printed


class Trial(NamedTuple):
    """One step, and how each side answered it."""

    step: ProbeStep
    original: Answer
    draft: Answer

    @property
    def example(self) -> Example:
        return Example(input=str(self.step), before=self.original.told, after=self.draft.told)
