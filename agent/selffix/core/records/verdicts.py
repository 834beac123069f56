"""The input of verification (`Snapshot`) and its result (`Verdict`)."""

import re
from typing import Any, Literal, get_args

from pydantic import Field, JsonValue, model_validator

from selffix.core.records.base import Record
from selffix.core.records.incidents import Call, Incident, Report

Proof = Literal["parsed", "loads", "reproduced"]
Ruling = Literal["pass", "caution", "reject"]
Status = Literal["held", "broken", "not checked"]
Whose = Literal["host", "person", "model", "skill", "selffix"]
"""`skill`: the values that its instructions give. `selffix`: plain ones that it made up."""
UNPROVEN = "unproven"
"""The rule of the finding that a draft has unless its fault was shown before and gone after."""


def at_least(proof: Proof | None, needed: Proof) -> bool:
    """Whether `proof` is as strong as `needed`, or stronger."""
    order = get_args(Proof)
    return proof is not None and order.index(proof) >= order.index(needed)


class Options(Record):
    """The names of the options that the host gives one instance of a skill. Never their values."""

    owner: str
    """What the host's configuration calls the instance."""
    holder: str
    """What the skill's code calls the options, such as `args` in `self.args`."""
    names: tuple[str, ...]
    class_name: str | None = None


DataLimit = Literal["file-size", "bulk", "large-folder", "folder", "not-text"]


class Snapshot(Record):
    """A skill file and all that is needed to judge a draft of it, away from the live folder."""

    file: str
    """The file that is blamed. A draft may change others beside it, or in its place."""
    files: dict[str, str]
    """Path to text: the file, the rest of its skill, what it imports and what imports it."""
    dependents: tuple[str, ...] = ()
    incident: Incident | None = None
    calls: tuple[Call, ...] = ()
    """Recorded good calls, to the file or to its dependents."""
    options: tuple[Options, ...] = ()
    """Of each instance, with one that failed first. Empty where they cannot be read."""
    referrers: tuple[str, ...] = ()
    """For a skill whose name is not its folder's: other files that call it by that name."""
    namesakes: tuple[str, ...] = ()
    """For the same: other skills that have its folder's name, or a folder of that name."""
    read_only: dict[str, str] = Field(default_factory=dict)
    """Why a file is here only to be read, such as that not all of its users are."""
    further_calls: tuple[Call, ...] = ()
    """Good calls to the other files. They count once a draft changes what they use."""
    left_out: dict[str, DataLimit] = Field(default_factory=dict)
    """The files and folders of data that the code names and that are not here, with the limit."""
    linked_out: tuple[str, ...] = ()
    """The files that a link takes out of the skills folder. No model reads them."""

    @model_validator(mode="before")
    @classmethod
    def _from_the_first_release(cls, fields: Any) -> Any:
        """A job that release 0.1.0 queued has a field that is gone."""
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if name != "invented_inputs"}

    @property
    def original(self) -> str:
        return self.files[self.file]

    @property
    def too_large(self) -> dict[str, DataLimit]:
        """The large among what is `left_out`."""
        return {name: it for name, it in self.left_out.items() if it not in ("folder", "not-text")}

    @property
    def report(self) -> Report | None:
        return self.incident.report if self.incident else None

    @property
    def reporters_test(self) -> "Reproduction | None":
        """The test that came with the report, if the incident is one."""
        text = self.report.test if self.report else None
        return Reproduction(text=text, by="person") if text else None


class Finding(Record):
    """An objection to a draft, by a rule of the gate or by a check."""

    rule: str
    message: str
    severity: Literal["caution", "reject"]
    line: int | None = None
    """In the draft."""
    file: str | None = None
    """The file that it is about, unless it is about the draft as a whole."""
    for_people: str = ""
    """The end of the message, if that is advice which only a person can follow."""


class Check(Record):
    """The result of one check on a draft, such as `load` or `reproduce`."""

    name: str
    result: Literal["passed", "failed", "inconclusive", "skipped"]
    detail: str = ""


class Invariant(Record):
    """A property that a fix must keep, such as its interface, and whether it was seen to."""

    name: str
    status: Status
    detail: str


class Example(Record):
    """One input, and what the original and the draft do with it."""

    input: str
    before: str
    after: str


class Reproduction(Record):
    """A test that shows a failure, and may hold ordinary cases too."""

    text: str
    """A pytest module or a script, in the language of the skill."""
    by: Literal["person", "model", "host"]
    """`host`: selffix wrote it, and it only makes again the calls that the host made."""


class CaseRun(Record):
    """One case of a reproduction, and how it ended on the original and on the draft."""

    name: str
    role: Literal["reproduces", "ordinary", "other"]
    """`reproduces`: the original fails it as logged. `ordinary`: the original passes it."""
    before: str
    after: str
    captured: bool = False
    """It is a call that the host made, on the values that were captured."""
    passed_before: bool = False
    """The case itself ended well, which it may though the skill failed and caught that."""
    passed_after: bool = False


class AnsweredCall(Record):
    """A call that a test made of the skill, and its result, as the sandbox spells them."""

    file: str
    function: str
    given: str
    """Every parameter's value, in order, with the defaults and a method's object."""
    result: str

    def matches(self, call: Call) -> bool:
        """Whether a recorded call gave this function this input, and got this result."""
        if (call.file, (call.function or "").rpartition(".")[2]) != (self.file, self.function):
            return False
        given = (
            re.sub(r"^<.*?>(?:, |$)", "", self.given)
            if "." in (call.function or "")
            else self.given
        )
        start = "".join(f"{_spelt(it)}, " for it in call.args)
        rest = f", {given}, "[len(start) :]
        named = all(f", {_spelt(it)}, " in rest for it in call.kwargs.values())
        return f"{given}, ".startswith(start) and named and _spelt(call.result) == self.result


def _spelt(value: JsonValue) -> str:
    match value:
        case float():
            return f"{value:.14g}"
        case list():
            return f"[{', '.join(map(_spelt, value))}]"
        case dict():
            pairs = sorted(f"{key!r}: {_spelt(it)}" for key, it in value.items())
            return f"{{{', '.join(pairs)}}}"
    return repr(value)


class Verdict(Record):
    """The ruling on a draft, how far it was proven, and the findings and checks behind that."""

    verdict: Ruling
    proof: Proof | None
    """None when the draft does not even parse."""
    findings: tuple[Finding, ...] = ()
    checks: tuple[Check, ...] = ()
    kept_behaviour: bool = False
    """Recorded good calls or the skill's own tests ran against the draft, and passed."""
    invariants: tuple[Invariant, ...] = ()
    failing_input: Example | None = None
    """Where the original failed in the sandbox as it did in the log."""
    failing_call: Call | None = None
    """The same, whole, if it was a call. One that a model wrote is kept nowhere else."""
    counterexample: Example | None = None
    """Where the original gave a value that the draft does not, though nobody recorded it."""
    file: str | None = None
    """The first file that the draft would replace."""
    fault_shown: bool = False
    """The original was shown to have the fault, so that some draft could be proven."""
    statically_proven: bool = False
    """A static check finds the fault in the original, and not in the draft."""
    test: Reproduction | None = None
    """The test that came with the draft."""
    cases: tuple[CaseRun, ...] = ()
    lines_not_run: dict[str, tuple[int, ...]] = Field(default_factory=dict)
    """By file, the changed lines of the draft that no run executed."""
    values_from: tuple[Whose, ...] = ()
    """Whose values a documented command ran on."""
    meets_report: bool = False
    """The draft passes a test of a reported wrong answer. A model's test leaves it unproven."""
    corrected: tuple[AnsweredCall, ...] = ()
    """The calls of the reporter's own test to which the draft gives another result."""

    @model_validator(mode="before")
    @classmethod
    def _passes_only_if_proven(cls, fields: Any) -> Any:
        """Release 0.1.0 stored `pass` for any draft that nothing spoke against."""
        if not isinstance(fields, dict) or fields.get("verdict") != "pass":
            return fields
        if fields.get("proof") == "reproduced" or fields.get("statically_proven"):
            return fields
        message = (
            "The fault was not shown in the original and gone in the draft."
            " `selffix check` on the draft, with call records of the failure, would prove it."
        )
        finding = Finding(rule=UNPROVEN, message=message, severity="caution")
        return fields | {"verdict": "caution", "findings": (finding,)}

    @property
    def unproven(self) -> Finding | None:
        return next((finding for finding in self.findings if finding.rule == UNPROVEN), None)

    @property
    def lacks_proof(self) -> bool:
        """It is unproven, and a model's test could still change that."""
        return bool(self.unproven) and not self.meets_report

    @property
    def is_flawless(self) -> bool:
        """No drafter could earn a better verdict."""
        return not self.lacks_proof and all(it.rule == UNPROVEN for it in self.findings)
