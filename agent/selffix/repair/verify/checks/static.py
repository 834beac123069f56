"""Prove a draft without running it: a parser or linter finds the fault only in the original."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from selffix.core.records.incidents import Incident
from selffix.repair.gate.change import DraftChange
from selffix.repair.verify.match_failure import missing_names
from selffix.repair.verify.protocol import Trial
from selffix.repair.verify.results import TrialResult, rejected
from selffix.repair.verify.rewrite import Rewrite
from selffix.repair.verify.static_problems import problems_of
from selffix.skills.outline import Definition, Problem


class Fault(NamedTuple):
    """A problem that a parser, linter or compiler finds in the original."""

    message: str
    line: int | None
    name: str = ""
    """The name that is missing, if that is the fault."""
    remains: bool = False
    """It says so of the draft too."""


def check_statically(
    rewrite: Rewrite, lints: Sequence[Trial], answers_kept: bool
) -> TrialResult | None:
    """Return None if no static check finds the fault. With no incident, any fault will do.

    `lints` are the sandbox's. `answers_kept` says that recorded calls still give their answers.
    """
    if rewrite.change.snapshot.incident:
        return _check_file(rewrite, rewrite, lints, answers_kept)
    results = [it for one in rewrite.each if (it := _check_file(one, rewrite, lints, answers_kept))]
    return min(results, key=lambda result: result.status == "passed", default=None)


def _check_file(
    rewrite: Rewrite, whole: Rewrite, lints: Sequence[Trial], answers_kept: bool
) -> TrialResult | None:
    change = rewrite.change
    lint = next((trial for trial in lints if trial.step.file == change.file), None)
    faults = [*_read(change)] or [*_compiled(change, lint)]
    mended = [fault for fault in faults if not fault.remains]
    if change.snapshot.incident and len(mended) < len(faults):
        left = next(fault for fault in faults if fault.remains)
        return rejected(f"the draft still has the problem: {left.message}")
    if not mended:
        return None
    found = f"a static check finds the fault in the original ({mended[0].message})"
    for fault in mended:
        if doubt := _bypassed(whole, answers_kept) or _avoided(fault, rewrite):
            return TrialResult("inconclusive", f"{found}, but {doubt}")
    return TrialResult("passed", f"{found}, and not in the draft")


def _bypassed(whole: Rewrite, answers_kept: bool) -> str | None:
    """A check is also content when the faulty code is not reached, whichever file sees to that."""
    for it in whole.each:
        if (line := it.new_branch()) and (it.change.old.parses or not answers_kept):
            how = "adds a condition or a way out, which only a run can judge"
            return f"{it.place(line)} {how}"
        if prose := it.change.gained("prose"):
            how = "gives new instructions, which no check can judge"
            return f"{it.place(prose[0].line)} {how}"
        if not answers_kept and (word := it.lost_word()):
            return f"the draft parses only by doing without `{word}`"
    return None


def _avoided(fault: Fault, rewrite: Rewrite) -> str | None:
    """And when the faulty code is gone or does nothing."""
    parses = rewrite.change.old.parses
    if fault.name and fault.line:
        if rewrite.nulls(fault.name) or not rewrite.supplies(fault.name, fault.line):
            return f"the draft drops `{fault.name}` or makes up a value for it"
        return _fails_anew(fault.name, rewrite.successors(fault.line, fault.name), rewrite.change)
    if parses and fault.line and not rewrite.successors(fault.line):
        return f"nothing in the draft does the work of line {fault.line}"
    return None


def _fails_anew(name: str, lines: set[int], change: DraftChange) -> str | None:
    """The name exists in the draft, but the lines that missed it may still be bound to fail."""
    left = problems_of(change.snapshot, change.new.text, change.settings)
    if problem := next((it for it in left if it.line in lines), None):
        return f"line {problem.line} of the draft still fails: {problem.message}"
    if change.format.misuses_import(change.new.text, name, lines):
        return f"what the draft imports as `{name}` cannot be used as line {min(lines)} uses it"
    return None


def _read(change: DraftChange) -> Iterator[Fault]:
    snapshot, incident = change.snapshot, change.snapshot.incident
    if not change.old.parses:
        # A host that ran the file could read it, so a failure at run time is another fault.
        if incident is None or incident.stops_loading:
            yield Fault(change.old.syntax_problems[0].message, change.old.syntax_problems[0].line)
        return
    before = problems_of(
        snapshot.but(files=change.before.files), snapshot.original, change.settings
    )
    before = [it for it in before if incident is None or _is_logged(it, incident, change)]
    after = problems_of(snapshot, change.new.text, change.settings) if before else []
    for problem in before:
        # The same slip may be made in other places, each an incident of its own.
        place = _function_at(change.old.outline.definitions, problem.line)
        remains = any(
            it.message == problem.message
            and _function_at(change.new.outline.definitions, it.line) == place
            for it in after
        )
        yield Fault(problem.message, problem.line, problem.name or "", remains)


def _function_at(definitions: tuple[Definition, ...], line: int | None) -> str | None:
    holding = (
        it.name for it in reversed(definitions) if it.kind == "function" and it.holds(line or 0)
    )
    return next(holding, None)


def _is_logged(problem: Problem, incident: Incident, change: DraftChange) -> bool:
    """Whether this problem is the very fault of the incident."""
    if not incident.error_type:
        named = (problem.name or "").lower() in missing_names(incident)
        unexplained = incident.stops_loading and not missing_names(incident)
        stops_it = unexplained and problem.severity == "error"
        return named or stops_it or problem.message == incident.message
    text = change.old.line(problem.line or 0).strip()
    if problem.line != incident.line and text != (incident.source_line or "").strip():
        return False
    return change.format.raises(problem, incident)


def _compiled(change: DraftChange, lint: Trial | None) -> Iterator[Fault]:
    """What only the sandbox's compiler can tell, such as a Lisp function that is not defined."""
    if lint is None or not (lint.original.ok and lint.draft.ok):
        return
    incident, left = change.snapshot.incident, {it.message for it in lint.draft.problems}
    for problem in lint.original.problems:
        if problem.unmended or (problem.certain and incident is None):
            yield Fault(problem.message, problem.line, problem.name, problem.message in left)
