"""Put a draft through the checks, in their order, for as long as they can still tell anything."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.gate.change import DraftChange
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.captured import Replayed, test_of_captures
from selffix.repair.verify.checks.by_test import (
    check_by_test,
    is_mended,
)
from selffix.repair.verify.checks.good_calls import check_good_calls
from selffix.repair.verify.checks.instructions import Following, check_instructions
from selffix.repair.verify.checks.loading import (
    check_dependents,
    check_lint,
    check_load,
    check_parse,
)
from selffix.repair.verify.checks.mending import doubt_of_mending
from selffix.repair.verify.checks.ordinary import check_assertions, check_caveat, check_ordinary
from selffix.repair.verify.checks.own_tests import check_tests, without_tests
from selffix.repair.verify.checks.reproduce import check_reproduce, logged_failures
from selffix.repair.verify.checks.resources import check_resources
from selffix.repair.verify.checks.search import search
from selffix.repair.verify.experiment import Experiment, run_control, run_experiment
from selffix.repair.verify.harness import harness, run_test
from selffix.repair.verify.job import NoRecordError
from selffix.repair.verify.protocol import Answer, Trial
from selffix.repair.verify.reported import Reported
from selffix.repair.verify.results import (
    CheckResult,
    TrialResult,
    doubted,
    rejected,
    summarize,
)
from selffix.repair.verify.rewrite import Rewrite
from selffix.repair.verify.static_problems import still_reported
from selffix.repair.verify.tested import Tested, runs_of_test
from selffix.repair.verify.variations import with_variations
from selffix.skills.registry import owner_in

A_FULLER_TEST = "a test that supplies what is missing would prove it"
_NO_SANDBOX = "no sandbox runs code here; install bubblewrap or Docker, and see --sandbox"


@dataclass
class Evidence:
    """The results of the checks, by name, and the trials behind them."""

    results: dict[str, CheckResult] = field(default_factory=dict)
    why_skipped: str = "the draft was not seen to load"
    """For the checks that have no result."""
    trials: Sequence[Trial] = ()
    failing_input: Trial | None = None
    counterexample: Trial | None = None
    experiment: Experiment | None = None
    tested: Tested | None = None
    capture_fails: bool = False
    following: Following | None = None

    def add(self, *results: CheckResult) -> None:
        """Note these results, each in place of an earlier one of its check."""
        self.results.update({it.check.name: it for it in results})

    def passed(self, name: str) -> bool:
        """Whether this check was run, and passed."""
        return name in self.results and self.results[name].passed

    @property
    def rejects(self) -> bool:
        return any(it.rejects for it in self.results.values())


def not_run(change: DraftChange, why: str, *results: CheckResult) -> Evidence:
    """Return the evidence on a draft that no probe has read: these results, and its syntax."""
    errors = [
        TrialResult("failed", problem.message)
        for file, text in change.draft.changes.items()
        if (format := owner_in(change.before, file))
        for problem in format.parse(file, text, change.settings)
    ]
    parses = TrialResult("passed", "parses, outside the sandbox")
    evidence = Evidence(why_skipped=why)
    evidence.add(summarize("parse", "parses", errors or [parses]), *results)
    return evidence


def gather(rewrite: Rewrite, sandbox: Sandbox) -> Evidence:
    """Run the checks on a draft that has passed the gate."""
    change = rewrite.change
    snapshot, draft, settings = change.before, change.draft, change.settings
    if problem := still_reported(change.snapshot, change.new.text, settings):
        result = rejected(f"the draft still has the problem: {problem.message}", problem.line)
        unmended = summarize("reproduce", "still-fails", [result])
        return not_run(change, "nothing was mended", unmended)
    if stale := snapshot.incident and snapshot.incident.stale:
        following = check_instructions(snapshot, stale, draft, sandbox, settings)
        evidence = not_run(change, "the fault is in the instructions", following.result)
        return replace(evidence, following=following)
    if not sandbox.runs_code:
        return not_run(change, _NO_SANDBOX)
    return _by_running(rewrite, sandbox)


def _by_running(rewrite: Rewrite, sandbox: Sandbox) -> Evidence:
    change = rewrite.change
    skills = without_tests(change.before)
    try:
        experiment, replayed = _experiment(skills, rewrite, sandbox)
    except NoRecordError as lost:
        result = _lost_job(lost, skills, sandbox, change.settings)
        return not_run(change, Evidence.why_skipped, result)
    if replayed and replayed.shows_fault:
        experiment = _beside_capture(experiment, replayed)
    evidence = _of_experiment(skills, rewrite, experiment, sandbox)
    tested = Tested(rewrite, change.draft.test, experiment.tests) if change.draft.test else None
    tested = replayed.beside(tested) if replayed else tested
    if tested and "load" in evidence.results:
        if tested.test.by == "host" and doubt_of_mending(tested) and is_mended(tested):
            tested = with_variations(tested, sandbox)
        _add_test(evidence, tested, experiment)
        _allow_for_report(evidence, tested, experiment, sandbox)
    if replayed and replayed.obstacle:
        _add_obstacle(evidence, replayed)
    if evidence.passed("load"):
        _add_tests_and_search(evidence, change, experiment, sandbox)
    return evidence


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
        answers = run_test(snapshot, captures, runs, sandbox, settings)
    except NoRecordError as lost:
        answers = _unfinished(lost)
    return experiment, Replayed(rewrite, answers)


def _unfinished(lost: NoRecordError) -> list[Answer]:
    return [Answer(outcome="exited", message=str(lost))] * 3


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


def _beside_capture(experiment: Experiment, replayed: Replayed) -> Experiment:
    """A call without the host's values can only help, and only where the capture cannot judge."""
    helps = bool(replayed.obstacle)
    inputs = [it for it in experiment.inputs if not it.original.stood_in or (helps and it.draft.ok)]
    return replace(experiment, inputs=inputs)


def _of_experiment(
    snapshot: Snapshot, rewrite: Rewrite, experiment: Experiment, sandbox: Sandbox
) -> Evidence:
    draft, settings = rewrite.change.draft, rewrite.change.settings
    evidence = Evidence(experiment=experiment)
    evidence.add(check_parse(snapshot, experiment.parses))
    if not evidence.passed("parse"):
        return evidence
    evidence.add(
        check_lint(snapshot, draft.changes, experiment.lints),
        check_load(snapshot, draft.changes, experiment.loads),
    )
    evidence.trials = experiment.trials if evidence.passed("load") else [experiment.load]
    evidence.add(check_resources(experiment, evidence.trials, settings))
    if evidence.passed("load"):
        evidence.add(
            check_reproduce(snapshot, rewrite, experiment, sandbox),
            check_good_calls(snapshot, draft, experiment),
            check_dependents(
                snapshot, draft.changes, experiment.dependents, experiment.load.original.ok
            ),
        )
    failures = logged_failures(snapshot, experiment)
    evidence.failing_input = min(failures, key=lambda trial: trial.draft.ok, default=None)
    return evidence


def _add_test(evidence: Evidence, tested: Tested, experiment: Experiment) -> None:
    """A test loads and calls what the probe alone cannot. Either of them may prove the draft."""
    evidence.tested = tested
    if not evidence.passed("load") and tested.loads and not experiment.load.original.ok:
        loads = TrialResult("passed", f"{tested.snapshot.file} loads in the test")
        evidence.add(summarize("load", "loads", [loads]))
        evidence.why_skipped = "the file loads only in the test"
    reproduce = _either(check_by_test(tested), evidence.results.get("reproduce"), tested)
    evidence.add(reproduce, check_assertions(tested), check_ordinary(tested))
    if tested.caveat and reproduce.passed:
        evidence.add(check_caveat(tested))


def _either(by_test: CheckResult, by_replay: CheckResult | None, tested: Tested) -> CheckResult:
    """The one that speaks for `reproduce`, with the lines that either has run."""
    files = (it.change.file for it in tested.rewrite.each)
    ran = {file: tested.ran(tested.draft.cases, file) for file in files}
    for file, lines in ((by_replay and by_replay.ran) or {}).items():
        ran[file] = ran.get(file, set()) | set(lines)
    result = by_test
    if by_replay and not by_test.rejects:
        only_replay = by_replay.passed and not (by_test.passed or by_test.findings)
        result = by_replay if only_replay or by_replay.rejects else by_test
    return result._replace(ran=ran if tested.draft.ok else None)


def _allow_for_report(
    evidence: Evidence, tested: Tested, experiment: Experiment, sandbox: Sandbox
) -> None:
    """Judge the good calls anew, if the test shows which results were reported wrong."""
    if "good calls" in evidence.results and (reported := Reported.by(tested)):
        bearings, draft = partial(reported.of_calls, sandbox=sandbox), tested.rewrite.change.draft
        evidence.add(check_good_calls(tested.snapshot, draft, experiment, bearings))


def _add_obstacle(evidence: Evidence, replayed: Replayed) -> None:
    """Say why the capture proved nothing: as the result of `reproduce`, if it has no other."""
    reproduce = evidence.results.get("reproduce")
    name = "reproduce" if reproduce and reproduce.check.result == "skipped" else "capture"
    evidence.add(summarize(name, "still-fails", [doubted(replayed.obstacle, A_FULLER_TEST)]))
    evidence.capture_fails = replayed.shows_fault


def _add_tests_and_search(
    evidence: Evidence, change: DraftChange, experiment: Experiment, sandbox: Sandbox
) -> None:
    """Tests and the search cost a job each, which a draft that is already rejected is not worth."""
    snapshot, changes, settings = change.before, change.draft.changes, change.settings
    if not evidence.rejects:
        evidence.add(check_tests(snapshot, changes, sandbox, settings))
    if evidence.rejects:
        evidence.why_skipped = "the draft was already rejected"
        return
    reported = Reported.by(evidence.tested)
    searched, found = search(snapshot, changes, experiment, sandbox, settings, reported)
    evidence.counterexample = found
    evidence.trials = [*evidence.trials, *filter(None, [found])]
    evidence.add(searched, check_resources(experiment, evidence.trials, settings))
