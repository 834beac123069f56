"""Reach the verdict on a draft: apply the gate, run the checks, and rule on their findings."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from selffix.core.records.drafts import Draft
from selffix.core.records.verdicts import UNPROVEN, Check, Finding, Proof, Ruling, Snapshot, Verdict
from selffix.core.settings import Settings
from selffix.repair.gate.change import DraftChange
from selffix.repair.gate.rules import judge
from selffix.repair.input_files import not_copied
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.snapshot import covering
from selffix.repair.verify.captured import Replayed, test_of_captures, with_variations
from selffix.repair.verify.checks.by_test import (
    A_TEST_OF_THE_REPORT,
    check_by_test,
    is_fair,
    is_mended,
    meets_report,
)
from selffix.repair.verify.checks.good_calls import check_good_calls
from selffix.repair.verify.checks.input_files import check_input_files
from selffix.repair.verify.checks.instructions import Following, check_instructions
from selffix.repair.verify.checks.loading import (
    check_dependents,
    check_lint,
    check_load,
    check_parse,
)
from selffix.repair.verify.checks.mending import doubt_of_mending
from selffix.repair.verify.checks.ordinary import NAME as ORDINARY
from selffix.repair.verify.checks.ordinary import check_assertions, check_caveat, check_ordinary
from selffix.repair.verify.checks.own_tests import check_tests, without_tests
from selffix.repair.verify.checks.reproduce import check_reproduce, logged_failures
from selffix.repair.verify.checks.resources import check_resources
from selffix.repair.verify.checks.search import search
from selffix.repair.verify.checks.static import check_statically
from selffix.repair.verify.experiment import Experiment, run_control, run_experiment
from selffix.repair.verify.harness import harness
from selffix.repair.verify.invariants import invariants
from selffix.repair.verify.job import NoRecordError, run_job
from selffix.repair.verify.protocol import Answer, Trial
from selffix.repair.verify.reported import Reported
from selffix.repair.verify.results import (
    CheckResult,
    TrialResult,
    doubted,
    rejected,
    skipped,
    summarize,
)
from selffix.repair.verify.rewrite import Rewrite
from selffix.repair.verify.static_problems import still_reported
from selffix.repair.verify.tested import Tested, runs_of_test
from selffix.skills.registry import owner_in

_CHECKS = (
    *("gate", "parse", "lint", "load", "reproduce"),
    *("good calls", "tests", "search", "resources", "dependents"),
)
_NO_SANDBOX = "no sandbox runs code here; install bubblewrap or Docker, and see --sandbox"

_RECORDS = (
    "a capture by `selffix run` or call records that hold the failing input would prove it,"
    " as would a test (--test)"
)
_A_TEST = "a test that supplies what is missing would prove it"
_NO_FAULT = "no log shows a failure of this file, and the draft mends none that a check finds"
_LOG = "a log of the failure, named with --log, would prove it, best with call records or a test"


class _Evidence(NamedTuple):
    """The results of the checks so far, and the trials behind them."""

    results: Sequence[CheckResult]
    why_skipped: str = "the draft was not seen to load"
    trials: Sequence[Trial] = ()
    failing_input: Trial | None = None
    counterexample: Trial | None = None
    experiment: Experiment | None = None
    tested: Tested | None = None
    capture_fails: bool = False
    following: Following | None = None


def verify(snapshot: Snapshot, draft: Draft, sandbox: Sandbox, settings: Settings) -> Verdict:
    """Judge a draft, and say what was shown. Raises UnavailableError if the sandbox is down."""
    draft = draft.against(snapshot.files)
    if not (draft.test and draft.test.by == "person"):
        draft = draft.but(test=snapshot.reporters_test or draft.test)
    snapshot = covering(snapshot, draft.changes)
    gate = _gate(judge(snapshot, draft, settings))
    rewrite = Rewrite(DraftChange(snapshot, draft, settings))
    if gate.passed:
        evidence = _run_checks(rewrite, sandbox)
    else:
        evidence = _Evidence([_parse(snapshot, draft, settings)], "the gate rejected the draft")
    return _verdict(rewrite, gate, evidence)


def _run_checks(rewrite: Rewrite, sandbox: Sandbox) -> _Evidence:
    change = rewrite.change
    snapshot, draft, settings = change.before, change.draft, change.settings
    if problem := still_reported(change.snapshot, change.new.text, settings):
        result = rejected(f"the draft still has the problem: {problem.message}", problem.line)
        unmended = summarize("reproduce", "still-fails", [result])
        return _Evidence([_parse(snapshot, draft, settings), unmended], "nothing was mended")
    if stale := snapshot.incident and snapshot.incident.stale:
        following = check_instructions(snapshot, stale, draft, sandbox, settings)
        results = [_parse(snapshot, draft, settings), following.result]
        return _Evidence(results, "the fault is in the instructions", following=following)
    if not sandbox.runs_code:
        return _Evidence([_parse(snapshot, draft, settings)], _NO_SANDBOX)
    skills = without_tests(snapshot)
    try:
        experiment, replayed = _experiment(skills, rewrite, sandbox)
    except NoRecordError as lost:
        return _Evidence(
            [_parse(snapshot, draft, settings), _lost_job(lost, skills, sandbox, settings)]
        )
    if replayed and replayed.shows_fault:
        experiment = _beside_capture(experiment, replayed)
    evidence = _check_experiment(skills, rewrite, experiment, sandbox)
    evidence = evidence._replace(experiment=experiment)
    tested = Tested(rewrite, draft.test, experiment.tests) if draft.test else None
    if tested := replayed.beside(tested) if replayed else tested:
        if tested.test.by == "host" and doubt_of_mending(tested) and is_mended(tested):
            tested = with_variations(tested, sandbox)
        evidence = _with_its_test(evidence, tested)
        evidence = _as_reported(evidence, tested, experiment, sandbox)
    if replayed and replayed.obstacle:
        evidence = _with_obstacle(evidence, replayed)
    if not any(it.check.name == "load" and it.passed for it in evidence.results):
        return evidence
    return _with_tests_and_search(evidence, snapshot, draft, experiment, sandbox, settings)


def _experiment(
    snapshot: Snapshot, rewrite: Rewrite, sandbox: Sandbox
) -> tuple[Experiment, Replayed | None]:
    """The draft's test runs in the experiment's job. Without one, the captured calls do."""
    draft, settings = rewrite.change.draft, rewrite.change.settings
    captures = test_of_captures(rewrite.change.before)
    if (text := draft.test.text if draft.test else captures) is None:
        return run_experiment(snapshot, draft.changes, sandbox, settings), None
    runs, box = runs_of_test(rewrite), harness(snapshot, text, draft.changes, sandbox, settings)
    try:
        experiment = run_experiment(snapshot, draft.changes, box, settings, runs)
    except NoRecordError as lost:
        # The test may be to blame, and the other checks can do without it.
        experiment = run_experiment(snapshot, draft.changes, sandbox, settings)
        experiment = replace(experiment, tests=_unfinished(lost))
    if not (captures and draft.test):
        return experiment, Replayed(rewrite, experiment.tests) if captures else None
    try:
        box = harness(snapshot, captures, draft.changes, sandbox, settings)
        answers = [answer for [answer] in run_job(snapshot, runs, box, settings)]
    except NoRecordError as lost:
        answers = _unfinished(lost)
    return experiment, Replayed(rewrite, answers)


def _beside_capture(experiment: Experiment, replayed: Replayed) -> Experiment:
    """A call without the host's values can only help, and only where the capture cannot judge."""
    helps = bool(replayed.obstacle)
    inputs = [it for it in experiment.inputs if not it.original.stood_in or (helps and it.draft.ok)]
    return replace(experiment, inputs=inputs)


def _with_obstacle(evidence: _Evidence, replayed: Replayed) -> _Evidence:
    """Say why the capture proved nothing: as the result of `reproduce`, if it has no other."""
    made = {it.check.name: it for it in evidence.results}
    alone = "reproduce" in made and made["reproduce"].check.result == "skipped"
    name = "reproduce" if alone else "capture"
    made[name] = summarize(name, "still-fails", [doubted(replayed.obstacle, _A_TEST)])
    return evidence._replace(results=[*made.values()], capture_fails=replayed.shows_fault)


def _unfinished(lost: NoRecordError) -> list[Answer]:
    return [Answer(outcome="exited", message=str(lost))] * 3


def _with_its_test(evidence: _Evidence, tested: Tested) -> _Evidence:
    """A test loads and calls what the probe alone cannot. Either of them may prove the draft."""
    made = {it.check.name: it for it in evidence.results}
    if "load" not in made:
        return evidence
    plain = evidence.experiment
    if not made["load"].passed and tested.loads and plain and not plain.load.original.ok:
        loads = TrialResult("passed", f"{tested.snapshot.file} loads in the test")
        made["load"] = summarize("load", "loads", [loads])
        evidence = evidence._replace(why_skipped="the file loads only in the test")
    by_test, replayed = check_by_test(tested), made.get("reproduce")
    ran = {
        it.change.file: tested.ran(tested.draft.cases, it.change.file) for it in tested.rewrite.each
    }
    for file, lines in ((replayed and replayed.ran) or {}).items():
        ran[file] = ran.get(file, set()) | set(lines)
    if replayed and not _rejects([by_test]):
        only_replay = replayed.passed and not (by_test.passed or by_test.findings)
        by_test = replayed if only_replay or _rejects([replayed]) else by_test
    made["reproduce"] = by_test._replace(ran=ran if tested.draft.ok else None)
    results = [*made.values(), check_assertions(tested), check_ordinary(tested)]
    if tested.caveat and by_test.passed:
        results.append(check_caveat(tested))
    return evidence._replace(results=results, tested=tested)


def _as_reported(
    evidence: _Evidence, tested: Tested, experiment: Experiment, sandbox: Sandbox
) -> _Evidence:
    """Judge the good calls anew, if the test shows which results were reported wrong."""
    made = {it.check.name: it for it in evidence.results}
    if "good calls" in made and (reported := Reported.by(tested)):
        bearings, draft = partial(reported.of_calls, sandbox=sandbox), tested.rewrite.change.draft
        made["good calls"] = check_good_calls(tested.snapshot, draft, experiment, bearings)
    return evidence._replace(results=[*made.values()])


def _gate(findings: tuple[Finding, ...]) -> CheckResult:
    failed = _ruling(findings) == "reject"
    rules = ", ".join(dict.fromkeys(finding.rule for finding in findings))
    detail = f"raised by: {rules}" if findings else "no rule objects"
    check = Check(name="gate", result="failed" if failed else "passed", detail=detail)
    return CheckResult(check, findings)


def _parse(snapshot: Snapshot, draft: Draft, settings: Settings) -> CheckResult:
    errors = [
        TrialResult("failed", problem.message)
        for file, text in draft.changes.items()
        if (format := owner_in(snapshot, file))
        for problem in format.parse(file, text, settings)
    ]
    return summarize(
        "parse", "parses", errors or [TrialResult("passed", "parses, outside the sandbox")]
    )


def _lost_job(
    lost: NoRecordError, snapshot: Snapshot, sandbox: Sandbox, settings: Settings
) -> CheckResult:
    try:
        run_control(snapshot, sandbox, settings)
    except NoRecordError as also_lost:
        result = TrialResult("inconclusive", f"even without the draft, {also_lost}")
    else:
        result = rejected(f"with the draft, {lost}; with the original alone it finishes")
    return summarize("load", "limits", [result])


def _check_experiment(
    snapshot: Snapshot, rewrite: Rewrite, experiment: Experiment, sandbox: Sandbox
) -> _Evidence:
    draft, settings = rewrite.change.draft, rewrite.change.settings
    parse = check_parse(snapshot, experiment.parses)
    if not parse.passed:
        return _Evidence([parse])
    load = check_load(snapshot, draft.changes, experiment.loads)
    results = [parse, check_lint(snapshot, draft.changes, experiment.lints), load]
    trials = experiment.trials if load.passed else [experiment.load]
    results.append(check_resources(experiment, trials, settings))
    if load.passed:
        results += [
            check_reproduce(snapshot, rewrite, experiment, sandbox),
            check_good_calls(snapshot, draft, experiment),
            check_dependents(
                snapshot, draft.changes, experiment.dependents, experiment.load.original.ok
            ),
        ]
    failures = sorted(logged_failures(snapshot, experiment), key=lambda trial: trial.draft.ok)
    return _Evidence(results, trials=trials, failing_input=next(iter(failures), None))


def _with_tests_and_search(
    evidence: _Evidence,
    snapshot: Snapshot,
    draft: Draft,
    experiment: Experiment,
    sandbox: Sandbox,
    settings: Settings,
) -> _Evidence:
    """Tests and the search cost a job each, which a draft that is already rejected is not worth."""
    if not _rejects(evidence.results):
        tests = check_tests(snapshot, draft.changes, sandbox, settings)
        evidence = evidence._replace(results=[*evidence.results, tests])
    if _rejects(evidence.results):
        return evidence._replace(why_skipped="the draft was already rejected")
    reported = Reported.by(evidence.tested)
    searched, found = search(snapshot, draft.changes, experiment, sandbox, settings, reported)
    trials = [*evidence.trials, *filter(None, [found])]
    results = [*evidence.results, searched, check_resources(experiment, trials, settings)]
    return evidence._replace(results=results, trials=trials, counterexample=found)


def _rejects(results: Sequence[CheckResult]) -> bool:
    return any(_ruling(it.findings) == "reject" for it in results)


def _verdict(rewrite: Rewrite, gate: CheckResult, evidence: _Evidence) -> Verdict:
    change = rewrite.change
    made = {it.check.name: it for it in (gate, *evidence.results)}
    every = {name: made.get(name) or skipped(name, evidence.why_skipped) for name in _CHECKS}
    every |= made
    if files := check_input_files(change.snapshot, evidence.experiment):
        every[files.check.name] = files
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
    reported = Reported.by(tested) if every["reproduce"].passed else None
    return Verdict(
        verdict=_ruling(findings),
        proof=_proof(every),
        findings=findings,
        checks=tuple(checks.values()),
        kept_behaviour="passed" in kept and "failed" not in kept,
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
    if results["reproduce"].passed or _rejects(list(results.values())):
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
    reasons = [static.detail] if static else []
    if static and load.result != "passed":
        reasons.append("a draft that changes only what the fault calls for would be proven")
    elif (ORDINARY in results or (snapshot.incident and snapshot.incident.stale)) and results[
        "reproduce"
    ].cure:
        reasons = [reproduce.detail, results["reproduce"].cure]
    elif snapshot.incident and snapshot.incident.gutted:
        reasons = ["a stub fails no run", "read the diff to see what comes back"]
    elif snapshot.report and load.result == "passed":
        reasons = ["no test shows the wrong answer that was reported", A_TEST_OF_THE_REPORT]
    elif snapshot.incident is None:
        reasons = reasons or [_NO_FAULT]
        reasons.append(_LOG)
    elif load.result != "passed":
        obstacle = parse if parse.result == "inconclusive" else load
        reasons += [f"the draft was not seen to run: {obstacle.detail}", _by_a_run(snapshot)]
    elif reproduce.result == "skipped" and (why := not_copied(snapshot.incident.inputs)):
        reasons += [f"the failure was not replayed: {why}", _A_TEST]
    elif reproduce.result == "skipped":
        reasons += ["the failure was not replayed, as the log does not hold its input", _RECORDS]
    elif results["reproduce"].cure:
        reasons = [reproduce.detail, results["reproduce"].cure]
    else:
        reasons += [reproduce.detail, _by_a_run(snapshot)]
    message = ". ".join(it[0].upper() + it[1:].rstrip(".") for it in reasons) + "."
    return Finding(rule=UNPROVEN, message=message, severity="caution")


def _by_a_run(snapshot: Snapshot) -> str:
    incident = snapshot.incident
    if snapshot.report:
        return f"once it runs, {A_TEST_OF_THE_REPORT}"
    if incident and (incident.logged_inputs or incident.stops_loading):
        return "a run in which the original fails as logged and the draft succeeds would prove it"
    return f"once it runs, {_RECORDS}"
