"""Tell which cases of a test make the original fail as the log did, and why the others do not."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from selffix.core.logtext import tracebacks
from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.core.wording import shortened
from selffix.detect.diagnose.failures import failure_in
from selffix.repair.verify.logged_line import is_in
from selffix.repair.verify.match_failure import lacking, same_words
from selffix.repair.verify.protocol import CaseAnswer, Failure

LOADING = "(loading the test)"
"""The case of a pytest module's own import."""

_CATCH_ALL = regex(r"\s*except(?::|.*\b(?:Base)?Exception\b)|.*\bcatch\b *[({]")
_VALUE = regex(r"'[^']*'|\b\d+\b")
_QUOTED = regex(r"'(\w+)'")
# What a bare expression raises, so that a log without a callee's frame shows that there was none.
_SLIPS = regex(
    r"(?:Attribute|Assertion|Import|Index|Key|Lookup|ModuleNotFound|Name|Overflow|Runtime|Type"
    r"|Range|Reference|UnboundLocal|Value|ZeroDivision)Error|Exception"
)


class Shown(NamedTuple):
    """A case in which the original has the fault."""

    case: CaseAnswer
    failure: Failure | None
    """None for a wrong answer, which only an assertion or the words of the log show."""

    def __str__(self) -> str:
        return str(self.failure or self.case.message or "it says what was logged")


def shown_in(snapshot: Snapshot, cases: Sequence[CaseAnswer], *, trusted: bool) -> dict[str, Shown]:
    """Return, by name, the cases that reproduce the incident.

    Without one, a `trusted` test says by itself what the fault is. So does any test of a report,
    but a crash on a model's values is not the wrong answer that was reported.
    """
    if snapshot.report:
        failing = (it for it in cases if trusted or it.outcome == "failed")
        return {it.name: shown for it in failing if (shown := _fails_in_skill(it))}
    if (incident := snapshot.incident) is None:
        return {it.name: shown for it in cases if trusted and (shown := _fails_in_skill(it))}
    found = [
        Shown(case, failure)
        for case in cases
        for failure in reversed(case.failures)
        if _is_like(snapshot, incident, failure) and not _is_staged(snapshot, incident, failure)
    ]
    # A line may raise as a matter of course for one caller, which catches that.
    unexpected = [it for it in found if it.failure and _is_unexpected(snapshot, it.failure)]
    if not (found or incident.error_type):
        found = [Shown(case, None) for case in cases if says_it(incident, case)]
    return {it.case.name: it for it in unexpected or found}


def _is_unexpected(snapshot: Snapshot, failure: Failure) -> bool:
    if failure.escaped or not (failure.caught_in and failure.handler):
        return failure.escaped
    return bool(
        _CATCH_ALL.match(snapshot.files[failure.caught_in].split("\n")[failure.handler - 1])
    )


def says_it(incident: Incident, case: CaseAnswer) -> bool:
    """Whether the skill answers with the words of a failure that had no exception."""
    logged = incident.message
    return any(same_words(it.value, logged) or same_words(logged, it.value) for it in case.effects)


def _fails_in_skill(case: CaseAnswer) -> Shown | None:
    own = [it for it in case.failures if it.escaped and not (it.by_test or it.lacks)]
    if ended := next((it for it in own if it.id == case.ended_by), None):
        return Shown(case, ended)
    # A host or a child process may hand the error on in another form.
    crash = next((it for it in own if it.crash and not it.deliberate), None)
    called = any(it.function != "<module>" for it in case.entries)
    if (case.outcome == "failed" and called) or (case.outcome == "crashed" and crash):
        return Shown(case, crash)
    return None


def _is_like(snapshot: Snapshot, incident: Incident, failure: Failure) -> bool:
    """The same type of error from the same place. The values in its message may differ."""
    if failure.hung:
        return incident.kind == "timeout" and failure.file == incident.file
    if not (incident.error_type and failure.error_type and failure.span):
        return _is_worded_alike(incident, failure)
    if failure.error_type != incident.error_type.rpartition(".")[2]:
        return False
    if incident.line is None:
        seen = failure_in(_as_traceback(failure), snapshot.files)
        in_file = failure.file == incident.file and _is_worded_alike(incident, failure)
        return in_file or bool(seen and seen.id == incident.id)
    lines = snapshot.files[failure.file].split("\n")
    statement = "\n".join(lines[failure.span[0] - 1 : failure.span[1]])
    if failure.file != incident.file or _names_another(incident, failure, statement):
        return False
    if failure.span[0] <= incident.line <= failure.span[1]:
        return True
    # The file may have been edited since, above the line.
    moved = is_in("\n".join(lines[incident.line - 1 : incident.line]), incident) is False
    return moved and failure.function == incident.function and bool(is_in(statement, incident))


def _is_worded_alike(incident: Incident, failure: Failure) -> bool:
    """For a log without frames, a file that does not parse, and errors that have no frames."""
    if incident.kind == "syntax" and failure.function is None and failure.file == incident.file:
        return bool(failure.error_type) or same_words(failure.message, incident.message)
    named = f"{failure.error_type} {failure.message}"
    if same_words(failure.message, incident.message) or same_words(named, incident.message):
        return True
    if failure.span is None and incident.line is not None:
        return (failure.file, failure.line) == (incident.file, incident.line) and not failure.lacks
    if failure.message and incident.message.endswith(failure.message):
        return failure.file == incident.file
    logged, seen = (_VALUE.sub("0", it) for it in (incident.message, failure.message))
    return failure.file == incident.file and same_words(seen, logged)


def _names_another(incident: Incident, failure: Failure, statement: str) -> bool:
    """A key or attribute that the statement spells out is no value: it tells two faults apart."""
    words = set(re.findall(r"\w+", statement))
    logged, seen = (words.intersection(_QUOTED.findall(it.message)) for it in (incident, failure))
    return bool(logged and seen and logged.isdisjoint(seen))


def _as_traceback(failure: Failure) -> str:
    frame = f'  File "{failure.file}", line {failure.line}, in {failure.function}'
    return f"Traceback (most recent call last):\n{frame}\n{failure.error_type}: {failure.message}"


def _is_staged(snapshot: Snapshot, incident: Incident, failure: Failure) -> bool:
    """A fake may raise only what the real callee did."""
    if not failure.by_test:
        return False
    if failure.span is None:
        return True
    raised = [it for text in incident.evidence for it in tracebacks.parse(text)]
    raised += [it for call in incident.inputs for it in tracebacks.parse(call.error or "")]
    while raised:
        it = raised.pop()
        raised += filter(None, [it.earlier])
        if it.name == incident.error_type and it.frames:
            last = it.frames[-1]
            if (last.line, last.function) != (incident.line, incident.function):
                return False
    logged = snapshot.files[failure.file].split("\n")[failure.span[0] - 1]
    return is_slip(failure) or logged.lstrip().startswith("raise")


def is_slip(failure: Failure) -> bool:
    """Whether a bare expression or statement may raise an error of this type."""
    return bool(_SLIPS.fullmatch(failure.error_type or ""))


def why_not_shown(snapshot: Snapshot, case: CaseAnswer) -> str:
    """Say why a case does not reproduce the failure."""
    incident = None if snapshot.report else snapshot.incident
    staged = (it for it in case.failures if it.by_test)
    if any(incident is None or _is_like(snapshot, incident, it) for it in staged):
        return (
            "the test's own fake raises the error; give the skill the value on which its own"
            " code fails"
        )
    ending = next((it for it in case.failures if it.id == case.ended_by), None)
    if ending and ending.lacks:
        return f"it fails with {ending}, as {lacking(ending.lacks)}"
    if ending and snapshot.report:
        return f"it ends in an error, and not in an assertion about the answer: {ending}"
    if ending:
        return f"it fails in another way than the log shows: {ending}"
    if case.outcome in ("crashed", "failed"):
        return f"it fails in the test's own code, and not in the skill's: {case.message}"
    if case.outcome == "skipped":
        return "it is skipped"
    if not case.entries:
        return "it runs none of the skill's code, which it must import or load by its path"
    return "the original passes it"


def ending_of(case: CaseAnswer | None, failure: Failure | None = None) -> str:
    """Say how a case ended, to follow "the draft". `failure` counts even if it was caught."""
    if case is None:
        return "does not get to it"
    failure = failure or next((it for it in case.failures if it.id == case.ended_by), None)
    if failure or case.outcome in ("failed", "crashed"):
        return f"fails: {failure or case.message}"
    results = [it.value for it in case.effects if it.kind == "result" and it.value != "None"]
    gives = f", giving {shortened(results[-1])}" if results else ""
    return "skips it" if case.outcome == "skipped" else f"passes{gives}"
