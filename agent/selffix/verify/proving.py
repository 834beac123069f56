"""From a draft to its verdict: the gate, then one job in the sandbox."""

from collections.abc import Sequence

from selffix.formats import format_of
from selffix.gate import judge
from selffix.records.drafts import Draft
from selffix.records.verdicts import Check, Finding, Proof, Ruling, Subject, Verdict
from selffix.sandboxes.base import Sandbox
from selffix.settings import Settings
from selffix.verify.behaviour import check_good_calls
from selffix.verify.experiment import Experiment, run_control, run_experiment
from selffix.verify.job import NoRecordError
from selffix.verify.loading import check_dependents, check_lint, check_load, check_parse
from selffix.verify.reading import still_reported
from selffix.verify.remarks import Remark, Report, rejected, report, skipped
from selffix.verify.reproducing import check_reproduce

_CHECKS = ("gate", "parse", "lint", "load", "reproduce", "good calls", "dependents")
_NO_SANDBOX = "no sandbox runs code here; install bubblewrap or Docker, and see --sandbox"


def verify(subject: Subject, draft: Draft, sandbox: Sandbox, settings: Settings) -> Verdict:
    """Judge a draft, and say what was shown. Raises UnavailableError if the sandbox is down."""
    gate = _gate(judge(subject, draft, settings))
    if not gate.passed:
        return _verdict([gate, _parse(subject, draft, settings)], "the gate rejected the draft")
    if problem := still_reported(subject, draft.content, settings):
        remark = rejected(f"the draft still has the problem: {problem.message}", problem.line)
        unmended = report("reproduce", "still-fails", [remark])
        return _verdict([gate, _parse(subject, draft, settings), unmended], "nothing was mended")
    if not sandbox.runs_code:
        return _verdict([gate, _parse(subject, draft, settings)], _NO_SANDBOX)
    try:
        experiment = run_experiment(subject, draft.content, sandbox, settings)
    except NoRecordError as lost:
        reports = [_parse(subject, draft, settings), _lost_job(lost, subject, sandbox, settings)]
    else:
        reports = _judged(subject, draft.content, experiment)
    return _verdict([gate, *reports], "the draft was not seen to load")


def _gate(findings: tuple[Finding, ...]) -> Report:
    failed = _ruling(findings) == "reject"
    rules = ", ".join(dict.fromkeys(finding.rule for finding in findings))
    detail = f"raised by: {rules}" if findings else "no rule objects"
    return Report(
        Check(name="gate", result="failed" if failed else "passed", detail=detail), findings
    )


def _parse(subject: Subject, draft: Draft, settings: Settings) -> Report:
    problems = format_of(subject.file).parse(subject.file, draft.content, settings)
    errors = [Remark("failed", it.message) for it in problems if it.severity == "error"]
    return report("parse", "parses", errors or [Remark("passed", "parses, outside the sandbox")])


def _lost_job(
    lost: NoRecordError, subject: Subject, sandbox: Sandbox, settings: Settings
) -> Report:
    try:
        run_control(subject, sandbox, settings)
    except NoRecordError as also_lost:
        remark = Remark("inconclusive", f"even without the draft, {also_lost}")
    else:
        remark = rejected(f"with the draft, {lost}; with the original alone it finishes")
    return report("load", "limits", [remark])


def _judged(subject: Subject, content: str, experiment: Experiment) -> list[Report]:
    parse = check_parse(subject, experiment.parse)
    if not parse.passed:
        return [parse]
    load = check_load(subject, experiment.load)
    reports = [parse, check_lint(subject, content, experiment.lint), load]
    if not load.passed:
        return reports
    return [
        *reports,
        check_reproduce(subject, experiment),
        check_good_calls(subject, content, experiment),
        check_dependents(subject, experiment.dependents, experiment.load.original.ok),
    ]


def _verdict(reports: Sequence[Report], why_no_more: str) -> Verdict:
    made = {it.check.name: it for it in reports}
    every = {name: made.get(name) or skipped(name, why_no_more) for name in _CHECKS}
    findings = tuple(finding for it in every.values() for finding in it.findings)
    return Verdict(
        verdict=_ruling(findings),
        proof=_proof(every),
        findings=findings,
        checks=tuple(it.check for it in every.values()),
        kept_behaviour=every["good calls"].passed,
    )


def _ruling(findings: Sequence[Finding]) -> Ruling:
    if any(finding.severity == "reject" for finding in findings):
        return "reject"
    return "caution" if findings else "pass"


def _proof(reports: dict[str, Report]) -> Proof | None:
    if reports["reproduce"].passed:
        return "reproduced"
    if reports["load"].passed:
        return "loads"
    return None if reports["parse"].check.result == "failed" else "parsed"
