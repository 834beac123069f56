"""The results of diagnosis: an `Event` for each log record, and failures as an `Incident`."""

import json
from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import Field, JsonValue

from selffix.core.records.base import Record, sha256
from selffix.core.records.captures import Capture
from selffix.core.regexes import regex

Kind = Literal[
    "syntax",
    "load",
    "runtime",
    "timeout",
    "rejection",
    "bad-output",
    "degrading",
    "silent",
    "environment",
    "systemic",
    "warning",
]
Severity = Literal["critical", "high", "medium", "low"]
Persistence = Literal["transient", "persistent", "structural"]
Channel = Literal["text", "calls", "captures", "secondhand"]

TRENDS: tuple[Kind, ...] = ("degrading", "silent")
"""Kinds that are measured over time, and not read from one record."""

SCRIPT = "__main__"
"""The function of a call that is a run of a script."""

MOST_REPORT_CHARS = 4000

SCAN = "scan"
"""Stands in a tally for the log, where a scan of the files found the failure."""

_ERROR_WORDS = regex(r"(?i)\W*(?:\w*error|failed|failure|invalid|refused)\s*[:!]")
_SORTED = json.JSONEncoder(sort_keys=True)
_TAXONOMY: dict[Kind, tuple[Severity, Persistence]] = {
    "syntax": ("critical", "structural"),
    "load": ("critical", "structural"),
    "systemic": ("critical", "transient"),
    "runtime": ("high", "persistent"),
    "silent": ("high", "transient"),
    "timeout": ("medium", "persistent"),
    "bad-output": ("medium", "persistent"),
    "environment": ("medium", "transient"),
    "degrading": ("low", "transient"),
    "rejection": ("low", "transient"),
    "warning": ("low", "persistent"),
}


def is_error_result(result: JsonValue) -> bool:
    """Whether a returned value has one of the usual ways to say that the call failed."""
    if isinstance(result, str):
        return bool(_ERROR_WORDS.match(result))
    if isinstance(result, dict):  # A `match` on its keys would take four times as long.
        get = result.get
        return (
            get("ok") is False
            or get("success") is False
            or get("isError") is True
            or get("is_error") is True
            or get("status") in ("error", "failed", "failure", "fail")
            or (bool(error := get("error")) and isinstance(error, bool | str | dict))
        )
    match result:
        case [dict() | str() as body, int(status)]:
            return 400 <= status < 600 and (isinstance(body, dict) or is_error_result(body))
    return False


def _unset(value: object) -> bool:
    """Such a field is left out of a call's JSON, as few of the many calls have it."""
    return not value


class InputFile(Record):
    """A file that a script's command line names, with a copy if one was allowed."""

    name: str
    """As it was typed."""
    state: Literal["copied", "withheld", "unseen", "output"]
    """`unseen`: it was not found, and so may be input that has gone or output that was to come."""
    text: str = ""
    encoding: Literal["utf-8", "latin-1", "base64"] = "utf-8"
    why: str = ""
    """Why there is no copy, to follow "as"."""
    private: str = Field("", exclude_if=_unset)
    """Why no model or bundle gets the copy, to follow "as"."""


class Call(Record):
    """One logged invocation of a skill."""

    file: str
    """The skill file that the host called, which need not be the one to blame."""
    function: str | None
    """None for loading. A method is `Class.method`."""
    args: tuple[JsonValue, ...] = ()
    kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    result: JsonValue = None
    error: str | None = None
    """Traceback text. A call without one is a good call."""
    capture: Capture | None = Field(None, exclude_if=_unset)
    """Its values, in place of `args` and `kwargs`, if the host's own process took them down."""
    folder: str = Field("", exclude_if=_unset)
    """For a script: its working folder, if the log tells it."""
    stdin: str | None = Field(None, exclude_if=_unset)
    """For a script: the file that it was given by `<`."""
    files: tuple[InputFile, ...] = Field((), exclude_if=_unset)
    """For a script: the files that it names. They are added when a snapshot is taken."""

    @property
    def key(self) -> str:
        """Equal for calls that give the same function the same input."""
        captured = [sha256(self.capture.model_dump_json())] if self.capture else []
        read = [self.stdin] if self.stdin else []
        return _SORTED.encode([self.file, self.function, self.args, self.kwargs, *captured, *read])

    @property
    def has_values(self) -> bool:
        """It was captured with the variables of its frames."""
        return bool(self.capture and self.capture.frames)

    @property
    def digest(self) -> str:
        return sha256(self.key)[:16]

    @property
    def returned_error(self) -> bool:
        return is_error_result(self.result)


class Objection(Record):
    """What a program has against a command line."""

    to: Literal["file", "word", "omission", "form"]
    """A file of the skill that is not there, a word that the program does not know, something that
    is left out, or the whole, if the program does not say what is wrong.
    """
    words: tuple[str, ...] = ()
    """The path, the unknown words, or the options that are missed."""
    said: str


class Stale(Record):
    """A command in a skill's instructions that failed because of what they say."""

    file: str
    line: int
    command: str
    """As documented, on one line."""
    program: str
    """Its script, as a path from the skill's folder, or the name of its program."""
    subcommand: str | None = None
    objection: Objection
    output: str
    ran: Call
    """The agent's run of it. The `args` begin with the program."""
    worked: Call | None = None
    """A later run that did the same job in another way."""


class Followed(Record):
    """A command in a skill's instructions that an agent ran with success."""

    file: str
    command: str
    words: tuple[str, ...]
    """Those of its options and values that the run gave."""


class EntryPoint(Record):
    """The function through which the host enters a skill, or without one the whole file."""

    file: str
    function: str | None = None
    """Without its class, as a traceback spells it."""


class Report(Record):
    """A person's word that a skill gives a wrong answer. The words are the incident's evidence."""

    by: str
    test: str | None = None
    """Their own test, which the skill fails."""


class Tally(Record):
    """How often one channel of one log reported a failure, so that none is counted twice."""

    channel: Channel
    log: str
    count: int = 1
    span: tuple[int, int] | None = None
    """The positions of the first and last record."""
    first_seen: datetime | None = None


class Missing(NamedTuple):
    """A package or an environment variable that the host lacks."""

    kind: Literal["package", "variable"]
    name: str

    @property
    def cause(self) -> str:
        """The key under which an incident stores it, and which enters the fingerprint."""
        return f"{self.kind} {self.name}"

    @classmethod
    def from_cause(cls, cause: str) -> "Missing | None":
        """Read such a key. None for any other cause."""
        match cause.split(" ", 1):
            case ["package" | "variable" as kind, name]:
                return cls(kind, name)
        return None


def _first_hit(incident: dict[str, Any]) -> tuple[str, ...]:
    entries, file = incident.get("entries"), incident.get("file")
    return (entries[0].file,) if entries else (file,) if file else ()


class Incident(Record):
    """One fault: every failure that has the same fingerprint, with its place and evidence."""

    id: str
    """The fingerprint: the same for the same fault in any log, on any machine."""
    skill: str | None
    file: str | None
    kind: Kind
    summary: str
    count: int
    repairable: bool
    advice: str | None = None
    """What a person can do, when it is not repairable."""
    repairable_at: int | None = None
    """The count that makes it repairable, for a failure that is no fault unless it recurs."""
    error_type: str | None = None
    message: str = ""
    function: str | None = None
    """The innermost function of `file` that was running."""
    line: int | None = None
    source_line: str | None = None
    """The text of that line, as the log showed it."""
    entries: tuple[EntryPoint, ...] = ()
    evidence: tuple[str, ...] = ()
    """A few of the log records, bounded in size."""
    inputs: tuple[Call, ...] = ()
    """A few distinct calls that failed this way."""
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    while_loading: bool = False
    """It happened as the host loaded the skill, whatever its kind."""
    tallies: tuple[Tally, ...] = ()
    correlation_id: str | None = None
    """The host's id for the first failure that had one. None is never made up."""
    affected: tuple[str, ...] = Field(default_factory=_first_hit)
    """The skill files whose calls or loading failed, which need not include `file`."""
    succeeded: tuple[str, ...] = ()
    """Those of `affected` that have worked since it last happened."""
    cause: str | None = None
    """The key of what is wrong in the environment: a word such as `dns`, or a `Missing.cause`."""
    members: dict[str, int] = Field(default_factory=dict)
    """For a systemic incident: the count of each incident that it stands for."""
    parts: tuple[str, ...] = ()
    """The ids of the failures that began with it, on the same data, in its skill's other files."""
    stale: Stale | None = None
    """The documented command, if the fault is in the instructions."""
    gutted: bool = False
    """An edit left a note or a stub in the file's place, so the only fix is to go back."""
    report: Report | None = None
    """Set if a person opened it. No log shows such a fault, or that it is over."""

    @property
    def logged_inputs(self) -> list[Call]:
        """The failing calls whose arguments are plain JSON."""
        return [call for call in self.inputs if not call.capture]

    @property
    def captures(self) -> list[Capture]:
        return [call.capture for call in self.inputs if call.capture]

    @property
    def severity(self) -> Severity:
        return _TAXONOMY[self.kind][0] if self.affected or self.kind == "silent" else "low"

    @property
    def persistence(self) -> Persistence:
        if self.stops_loading:
            return "structural"
        if self.kind in ("rejection", "environment") and self.repairable:
            return "persistent"
        return _TAXONOMY[self.kind][1]

    @property
    def stops_loading(self) -> bool:
        return self.while_loading or self.kind in ("syntax", "load")

    @property
    def is_disputable(self) -> bool:
        """It is laid to the input or the environment, but rose through a known line of a skill.

        Or the host only warns of it.
        """
        if self.kind == "warning":
            return bool(self.file)
        placed = bool(self.file and self.line and self.error_type)
        return placed and self.kind in ("rejection", "environment")

    def disputed(self) -> "Incident":
        """Return it as repairable from now on, because a person says that it is a fault."""
        return self.but(repairable=True, repairable_at=1, advice=None)

    @property
    def missing(self) -> Missing | None:
        """The package or variable that the environment lacks, if that is the cause."""
        return Missing.from_cause(self.cause or "")

    @property
    def lacks_setup(self) -> bool:
        """A package or variable is missing, which only the code that asks for it will notice."""
        return self.missing is not None

    @property
    def never_seen(self) -> bool:
        """It stands in for a failure in a proposal that a person made without one."""
        return self.count == 0

    @property
    def only_scanned(self) -> bool:
        """A scan of the files found it, and no host has logged it."""
        return {tally.log for tally in self.tallies} == {SCAN}

    @property
    def is_hearsay(self) -> bool:
        """It is known only from a line's wording, or from a report that gave no traceback."""
        return bool(self.tallies) and all(it.channel == "secondhand" for it in self.tallies)


def condition(id: str, kind: Kind, words: str, advice: str, seen: datetime | None) -> Incident:
    """Make an incident for a state, such as a silent log, which no draft can mend."""
    return Incident(
        id=id,
        skill=None,
        file=None,
        kind=kind,
        summary=words,
        message=words,
        count=1,
        repairable=False,
        advice=advice,
        first_seen=seen,
        last_seen=seen,
    )


class Event(Record):
    """What one log record means: a skill failed, succeeded or was loaded, or the host started."""

    kind: Literal["failure", "success", "loaded", "started", "followed"]
    """`loaded`: the host has read the entry's file anew. `started`: it has read all of them."""
    entry: EntryPoint | None = None
    """For a failure: what the host called or loaded, which need not be the file to blame."""
    incident: Incident | None = None
    """For a failure: an incident of this occurrence alone."""
    call: Call | None = None
    log: str = ""
    position: int = 0
    time: datetime | None = None
    duration_ms: float | None = None
    """How long the call took, where a call record says so."""
    run: Call | None = None
    """For a run of a script: its command line, where the log holds it."""
    followed: Followed | None = None
    sha256: str | None = None
    """For a capture: the hash of the text that ran, of the blamed file or else of the entry's."""
    is_mild: bool = False
    """For a capture: the skill caught the error, and told of it without calling it one."""

    @property
    def input(self) -> Call | None:
        """The call's function and arguments, or the script's command line, if they were logged."""
        return self.call or self.run


class Diagnosis(Record):
    """The incidents and the good calls that a series of events adds up to."""

    incidents: list[Incident]
    calls: list[Call]
    """Distinct good calls, the latest few for each file."""
    suspended: dict[str, str] = Field(default_factory=dict)
    """Why drafting must wait, by incident id."""
