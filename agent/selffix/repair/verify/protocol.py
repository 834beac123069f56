"""The probe protocol: what a probe can be asked, and what it answers."""

import json
from collections.abc import Collection
from typing import Literal, NamedTuple, Self

from pydantic import Field, JsonValue

from selffix.core.records.base import Record
from selffix.core.records.incidents import SCRIPT, Call, InputFile
from selffix.core.records.verdicts import Example
from selffix.core.wording import shortened
from selffix.skills.registry import owner_of

_OF_A_CALL = {"file", "function", "args", "kwargs", "stdin", "files"}


class ProbeStep(Record):
    """One thing for a probe to do: parse, lint, load, call, follow or test a file."""

    action: Literal["parse", "lint", "load", "call", "follow", "test", "reproduce"]
    file: str
    function: str | None = None
    args: tuple[JsonValue, ...] = ()
    kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    stdin: str | None = None
    files: tuple[InputFile, ...] = ()
    """With `stdin`, as in a `Call`."""
    recorded: str | None = None
    """What the host saw this call return, as JSON text."""
    trace: bool = False
    """A failure is to come with the text that a host would log for it."""
    watch: str | None = None
    """For a tracer: the file whose lines it is to note."""
    order: dict[str, JsonValue] = Field(default_factory=dict)
    """For `reproduce`: the lines to note, and what else differs between the runs of a test."""

    @classmethod
    def calling(cls, call: Call, *, trace: bool = False) -> Self:
        """Return the step that replays a recorded call."""
        given = call.model_dump(include=_OF_A_CALL)
        recorded = None if call.error else json.dumps(call.result)
        return cls(action="call", recorded=recorded, trace=trace, **given)

    @property
    def call(self) -> Call | None:
        if self.action != "call":
            return None
        return Call(**{name: getattr(self, name) for name in _OF_A_CALL})

    def __str__(self) -> str:
        if self.action != "call":
            return self.file
        shown = [json.dumps(value, ensure_ascii=False) for value in self.args]
        shown += [f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in self.kwargs.items()]
        given = shortened(self.spelt(", ".join(shown)))
        return f"{self.function}({given})" + f" < {self.stdin}" * bool(self.stdin)

    def spelt(self, json_text: str) -> str:
        """Write values in the language of the step's file."""
        format = owner_of(self.file)
        return format.spelt(json_text) if format else json_text

    def told(self, answer: "Answer") -> str:
        """Say what the code did in this step, to follow "the draft"."""
        if not answer.ok:
            return f"fails: {answer}"
        return "loads" if answer.result is None else f"returns {self.spelt(answer.result)}"


class Lack(Record):
    """Something that the code asked for and the sandbox does not have."""

    kind: Literal[
        "package",
        "program",
        "version",
        "variable",
        "file",
        "data",
        "network",
        "host",
        "value",
        "live",
    ]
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


class Entry(Record):
    """A call of the skill's code from outside it, in a case of a test."""

    id: str
    file: str
    function: str
    given: str
    test_lines: tuple[int, ...] = ()
    """Of the test's own frames that led to it."""
    pristine: bool = False
    """No changed line had run yet."""

    def __str__(self) -> str:
        name = self.file if self.function == SCRIPT else self.function
        return f"{name}({shortened(self.given)})"


class Effect(Record):
    """What an entry gave back, set on its object, or asked of one of the test's fakes."""

    kind: Literal["result", "state", "call"]
    name: str
    value: str
    entry: str

    def __str__(self) -> str:
        if self.kind == "call":
            return f"calls {self.name}({self.value})"
        verb = "sets {} to {}" if self.kind == "state" else "has {} give {}"
        return verb.format(self.name, self.value)


class Failure(Record):
    """An error at the innermost line of the skill that it passed, whoever caught it."""

    id: str
    entry: str = ""
    error_type: str | None = None
    message: str
    file: str
    line: int
    span: tuple[int, int] | None = None
    """The first and last line of its statement."""
    function: str | None = None
    escaped: bool = False
    """It left the skill's code."""
    caught_in: str | None = None
    handler: int | None = None
    """With `caught_in`, the line of the skill's clause that caught it."""
    by_test: bool = False
    """It was raised by code of the test's that the skill called."""
    deliberate: bool = False
    crash: bool = True
    """False for what only steers the program, such as the cancelling of a task."""
    hung: bool = False
    lacks: Lack | None = None

    def __str__(self) -> str:
        error = ": ".join(filter(None, (None if self.hung else self.error_type, self.message)))
        return f"{error} at {self.file} line {self.line}"


class CallTrace(Record):
    """The watched lines that one call of a function ran, or one run of a script."""

    file: str
    entry: str = ""
    lines: Trace
    paused: bool = False
    """The call had not ended."""


class CaseAnswer(Record):
    """How one case of a test ended, and what the skill did meanwhile."""

    name: str
    outcome: Literal["passed", "failed", "crashed", "skipped"]
    """`failed`: by an assertion of the test's own."""
    message: str = ""
    traceback: str = ""
    output: str = ""
    ended_by: str | None = None
    """The id of the failure that ended it."""
    entries: tuple[Entry, ...] = ()
    effects: tuple[Effect, ...] = ()
    failures: tuple[Failure, ...] = ()
    traces: tuple[CallTrace, ...] = ()


class Answer(Record):
    """A probe's report on one step: the value that it gave, or how it failed."""

    outcome: Literal["ok", "raised", "memory", "unavailable", "timeout", "exited", "not-run"]
    """`unavailable`: the probe cannot try this step. The last three come from the supervisor."""
    message: str = ""
    result: str | None = None
    """What a call returned, as `comparable` text. Of a script that failed, what it had printed."""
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
    absent: str | None = None
    """An input file that the step had to do without, so that its outcome shows nothing."""
    slow: bool = False
    """The step took more than half of the time that it had."""
    output: str = ""
    """The last that was printed before the process exited."""
    tests: dict[str, str] = Field(default_factory=dict)
    """Why each test, or file of tests, did not pass. Empty for one that did."""
    cases: tuple[CaseAnswer, ...] = ()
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

    def named(self, names: Collection[str]) -> tuple[CaseAnswer, ...]:
        """Return the cases that have these names."""
        return tuple(it for it in self.cases if it.name in names)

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
        step, original, draft = self
        return Example(input=str(step), before=step.told(original), after=step.told(draft))
