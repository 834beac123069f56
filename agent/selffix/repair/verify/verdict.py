"""Reach the verdict on a draft: apply the gate, run the checks, and rule on their findings."""

from collections.abc import Mapping, Sequence, Set

from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import UNPROVEN, Check, Finding, Proof, Ruling, Snapshot, Verdict
from selffix.core.settings import Settings
from selffix.repair.gate.change import DraftChange
from selffix.repair.gate.rules import judge
from selffix.repair.input_files import not_copied
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.snapshot import covering
from selffix.repair.verify.checks.by_test import (
    A_TEST_OF_THE_REPORT,
    is_fair,
    meets_report,
)
from selffix.repair.verify.checks.data_files import check_data_files
from selffix.repair.verify.checks.input_files import check_input_files
from selffix.repair.verify.checks.ordinary import NAME as ORDINARY
from selffix.repair.verify.checks.static import check_statically
from selffix.repair.verify.evidence import A_FULLER_TEST, Evidence, gather, not_run
from selffix.repair.verify.experiment import Experiment
from selffix.repair.verify.invariants import invariants
from selffix.repair.verify.reported import Reported
from selffix.repair.verify.results import (
    CheckResult,
    TrialResult,
    skipped,
    summarize,
)
from selffix.repair.verify.rewrite import Rewrite

_CHECKS = (
    *("gate", "parse", "lint", "load", "reproduce"),
    *("good calls", "tests", "search", "resources", "dependents"),
)
_RECORDS = (
    "a capture by `selffix run` or call records that hold the failing input would prove it,"
    " as would a test (--test)"
)
_NO_FAULT = "no log shows a failure of this file, and the draft mends none that a check finds"
_A_RUN = "a run in which the original fails as logged and the draft succeeds would prove it"
_LOG = "a log of the failure, named with --log, would prove it, best with call records or a test"


def verify(snapshot: Snapshot, draft: Draft, sandbox: Sandbox, settings: Settings) -> Verdict:
    """Judge a draft, and say what was shown. Raises UnavailableError if the sandbox is down."""
    draft = draft.against(snapshot.files)
    if not (draft.test and draft.test.by == "person"):
        draft = draft.but(test=snapshot.reporters_test or draft.test)
    snapshot = covering(snapshot, draft.changes)
    gate = _gate(judge(snapshot, draft, settings))
    rewrite = Rewrite(DraftChange(snapshot, draft, settings))
    if gate.passed:
        with sandbox.shared() as shared:
            evidence = gather(rewrite, shared)
    else:
        evidence = not_run(rewrite.change, "the gate rejected the draft")
    return _verdict(rewrite, gate, evidence)


def _gate(findings: tuple[Finding, ...]) -> CheckResult:
    failed = _ruling(findings) == "reject"
    rules = ", ".join(dict.fromkeys(finding.rule for finding in findings))
    detail = f"raised by: {rules}" if findings else "no rule objects"
    check = Check(name="gate", result="failed" if failed else "passed", detail=detail)
    return CheckResult(check, findings)


def _verdict(rewrite: Rewrite, gate: CheckResult, evidence: Evidence) -> Verdict:
    change = rewrite.change
    made = {"gate": gate, **evidence.results}
    every = {name: made.get(name) or skipped(name, evidence.why_skipped) for name in _CHECKS}
    every |= made
    if files := check_input_files(change.snapshot, evidence.experiment):
        every[files.check.name] = files
    if data := check_data_files(change.snapshot, evidence.experiment):
        every[data.check.name] = data
    if (
        evidence.tested
        and evidence.tested.finishes
        and every["resources"].check.result == "skipped"
    ):
        within = f"the test's cases ran within {change.settings.limits.memory_mb} MB"
        every["resources"] = summarize("resources", "resources", [TrialResult("passed", within)])
    following = evidence.following
    static = None if following else _static_result(rewrite, every, evidence.experiment)
    if static:
        every["static check"] = summarize("static check", "still-fails", [static])
    findings = tuple(finding for it in every.values() for finding in it.findings)
    findings = tuple(it.but(file=it.file or change.file) if it.line else it for it in findings)
    statically_proven = bool(static and static.status == "passed")
    if _ruling(findings) != "reject" and not (every["reproduce"].passed or statically_proven):
        findings += (_unproven(change.snapshot, every, static),)
    checks = {name: it.check for name, it in every.items()}
    # Where the sandbox stopped the draft short, it would stop any other.
    replayed = evidence.failing_input and (every["reproduce"].passed or every["reproduce"].cure)
    kept = {checks["good calls"].result, checks["tests"].result}
    tested, example = evidence.tested, evidence.failing_input and evidence.failing_input.example
    example = following.example if following else example
    hosts = tested and any(it.original.name in tested.captured for it in tested.ordinary)
    if tested and (hosts or tested.test.by == "person" or checks[ORDINARY].result == "failed"):
        kept.add(checks[ORDINARY].result)
    # Many a wrong formula fits the cases of a test, so a person must see what else it changes.
    presumes = any(it.presumes for it in every.values())
    reported = Reported.by(tested) if every["reproduce"].passed else None
    return Verdict(
        verdict=_ruling(findings),
        proof=_proof(every),
        findings=findings,
        checks=tuple(checks.values()),
        kept_behaviour="passed" in kept and "failed" not in kept and not presumes,
        invariants=invariants(rewrite, every, evidence.trials, bool(tested and tested.finishes)),
        failing_input=(tested and tested.example) or example,
        failing_call=evidence.failing_input.step.call if evidence.failing_input else None,
        counterexample=evidence.counterexample.example if evidence.counterexample else None,
        file=change.draft.file,
        fault_shown=bool(
            static or replayed or evidence.capture_fails or (tested and is_fair(tested))
        ),
        values_from=following.values_from if following else (),
        statically_proven=statically_proven,
        meets_report=bool(tested and meets_report(tested)),
        corrected=reported.corrected if reported else (),
        test=tested.test if tested else change.draft.test,
        cases=tested.case_runs if tested else (),
        lines_not_run=_lines_not_run(rewrite, every["reproduce"].ran or {}),
    )


def _lines_not_run(rewrite: Rewrite, ran: Mapping[str, Set[int]]) -> dict[str, tuple[int, ...]]:
    traced = (it for it in rewrite.each if it.change.file in ran)
    missed = {it.change.file: it.statements - ran[it.change.file] for it in traced}
    return {file: tuple(sorted(lines)) for file, lines in missed.items() if lines}


def _static_result(
    rewrite: Rewrite, results: dict[str, CheckResult], experiment: Experiment | None
) -> TrialResult | None:
    """A static check has its say only where running has not settled the matter."""
    if results["reproduce"].passed or any(it.rejects for it in results.values()):
        return None
    if rewrite.change.snapshot.report:
        return None  # It cannot find a wrong answer.
    if experiment is None:
        return check_statically(rewrite, (), answers_kept=False)
    return check_statically(rewrite, experiment.lints, experiment.keeps_answers)


def _ruling(findings: Sequence[Finding]) -> Ruling:
    if any(finding.severity == "reject" for finding in findings):
        return "reject"
    return "caution" if findings else "pass"


def _proof(results: dict[str, CheckResult]) -> Proof | None:
    if results["reproduce"].passed:
        return "reproduced"
    if results["load"].passed:
        return "loads"
    return None if results["parse"].check.result == "failed" else "parsed"


def _unproven(
    snapshot: Snapshot, results: dict[str, CheckResult], static: TrialResult | None
) -> Finding:
    """Explain why a draft is unproven, by the first check that stood in the way."""
    parse, load, reproduce = (results[name].check for name in ("parse", "load", "reproduce"))
    reasons, advice = [static.detail] if static else [], ""
    incident, cure = snapshot.incident, results["reproduce"].cure
    if static and load.result != "passed":
        reasons.append("a draft that changes only what the fault calls for would be proven")
    elif (ORDINARY in results or (incident and incident.stale)) and cure:
        reasons = [reproduce.detail, cure]
    elif incident and incident.gutted:
        reasons = ["a stub fails no run", "read the diff to see what comes back"]
    elif snapshot.report and load.result == "passed":
        reasons, advice = ["no test shows the wrong answer that was reported"], A_TEST_OF_THE_REPORT
    elif incident is None:
        reasons, advice = reasons or [_NO_FAULT], _LOG
    elif load.result != "passed":
        obstacle = parse if parse.result == "inconclusive" else load
        cures, advice = _by_a_run(incident)
        reasons += [f"the draft was not seen to run: {obstacle.detail}", *cures]
    elif reproduce.result == "skipped" and (why := not_copied(incident.inputs)):
        reasons += [f"the failure was not replayed: {why}", A_FULLER_TEST]
    elif reproduce.result == "skipped":
        reasons.append("the failure was not replayed, as the log does not hold its input")
        advice = _RECORDS
    elif cure:
        reasons = [reproduce.detail, cure]
    else:
        cures, advice = _by_a_run(incident)
        reasons += [reproduce.detail, *cures]
    message = _sentences(*reasons, advice)
    advice = _sentences(A_TEST_OF_THE_REPORT if reasons[-1] == A_TEST_OF_THE_REPORT else advice)
    return Finding(rule=UNPROVEN, message=message, severity="caution", for_people=advice)


def _by_a_run(incident: Incident) -> tuple[list[str], str]:
    """What would prove a draft: a way that anyone has, or else one that only a person has."""
    if incident.report:
        return [], f"once it runs, {A_TEST_OF_THE_REPORT}"
    if incident.logged_inputs or incident.stops_loading:
        return [_A_RUN], ""
    return [], f"once it runs, {_RECORDS}"


def _sentences(*parts: str) -> str:
    return " ".join(f"{it[0].upper()}{it[1:].rstrip('.')}." for it in parts if it)
