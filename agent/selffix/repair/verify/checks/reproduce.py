"""Check that the original fails in the sandbox as in the log, and that the draft does not."""

import re

from selffix.core.records.verdicts import Snapshot
from selffix.repair.input_files import not_copied
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.checks.tracing import doubt_of
from selffix.repair.verify.experiment import Experiment
from selffix.repair.verify.match_failure import draft_line, is_logged, obstacle, why_not
from selffix.repair.verify.protocol import Answer, Trial
from selffix.repair.verify.results import (
    CheckResult,
    TrialResult,
    doubted,
    rejected,
    skipped,
    summarize,
)
from selffix.repair.verify.rewrite import Rewrite

_NAME = "reproduce"


def logged_failures(snapshot: Snapshot, experiment: Experiment) -> list[Trial]:
    """Return the trials in which the original failed as it did in the log."""
    trials = (experiment.load, *experiment.dependents, *experiment.inputs)
    return [trial for trial in trials if is_logged(snapshot, trial.original)]


def check_reproduce(
    snapshot: Snapshot, rewrite: Rewrite, experiment: Experiment, sandbox: Sandbox
) -> CheckResult:
    """Pass only if the original fails as logged, and the draft's change mends that."""
    replayed = _replayed(snapshot, experiment)
    if not replayed.passed:
        return replayed
    failures = logged_failures(snapshot, experiment)
    first = failures[0].original
    if failures[0].step.action == "call":
        doubt, ran = doubt_of(snapshot, rewrite, experiment, failures, sandbox)
    elif experiment.load.original.ok and first.file == snapshot.file:
        # To load that dependent is to call the file, and only its first loading does so.
        alone = snapshot.but(dependents=())
        doubt, ran = doubt_of(alone, rewrite, experiment, failures, sandbox)
    else:
        doubt, ran = _doubt_of_loading(rewrite, experiment, first), None
    return (summarize(_NAME, "still-fails", [doubt]) if doubt else replayed)._replace(ran=ran)


def _doubt_of_loading(
    rewrite: Rewrite, experiment: Experiment, failure: Answer
) -> TrialResult | None:
    """Loading runs no function, so it cannot vouch for a new way around the work of one."""
    names = [] if failure.unreadable else re.findall(r"[\w*+-]+", failure.source_line)
    if nulled := next((name for name in names for it in rewrite.each if it.nulls(name)), None):
        detail = f"the draft loads only because it binds `{nulled}` to nothing"
        return doubted(detail, "a draft that gives it its value would be proven")
    ways = filter(None, (_way_around(it, failure) for it in rewrite.each))
    if not experiment.keeps_answers and (how := next(ways, None)):
        cure = "records of calls that worked would prove it"
        return doubted(f"the draft loads, but {how}", cure)
    return None


def _way_around(rewrite: Rewrite, failure: Answer) -> str | None:
    if (line := rewrite.new_branch()) and not _mends_in_place(rewrite, failure):
        return f"{rewrite.place(line)} adds a condition or a way out"
    if word := rewrite.lost_word():
        return f"only by doing without `{word}`"
    # To import later is the very cure for a cycle.
    curable = failure.unreadable or "circular import" in str(failure)
    if not curable and rewrite.put_off(failure.source_line):
        return "the line that failed has only moved into a function"
    return None


def _mends_in_place(rewrite: Rewrite, failure: Answer) -> bool:
    """A condition outside any function has just been run by loading."""
    at_top = not any(map(rewrite.in_function, rewrite.added))
    return at_top and not failure.unreadable and not rewrite.exits


def _replayed(snapshot: Snapshot, experiment: Experiment) -> CheckResult:
    if snapshot.incident is None:
        return skipped(_NAME, "no failure was given; name a log with --log")
    shown = logged_failures(snapshot, experiment)
    others = [_not_shown(snapshot, trial) for trial in experiment.inputs if trial not in shown]
    if shown:
        results = [_shown(snapshot, trial) for trial in shown]
        return summarize(_NAME, "still-fails", results + [it for it in others if it.severity])
    if others:
        return summarize(_NAME, "still-fails", others)
    if snapshot.incident.stops_loading:
        return summarize(_NAME, "still-fails", [_not_shown(snapshot, experiment.load)])
    if why := not_copied(snapshot.incident.inputs):
        return skipped(_NAME, f"the replay lacks its input: {why}")
    return skipped(_NAME, "the log does not hold the failing input; call records would")


def _shown(snapshot: Snapshot, trial: Trial) -> TrialResult:
    _, original, draft = trial
    doing = _doing(trial)
    if draft.ok:
        returns = trial.step.told(draft) if draft.result else "does not"
        detail = f"the original fails as logged ({original}); the draft {returns}"
        return TrialResult("passed", f"{doing}, {detail}")
    if result := obstacle(snapshot, trial):
        return result
    if trial.step.action == "call" and draft.deliberate and not draft.fails_like(original):
        detail = f"{doing}, the draft refuses the input instead of answering: {draft}"
        cure = "a draft that answers this input would be proven; if refusing is right, approve it"
        return TrialResult("inconclusive", detail, "caution", draft_line(snapshot, trial), cure)
    return rejected(f"{doing}, the draft still fails: {draft}", draft_line(snapshot, trial))


def _not_shown(snapshot: Snapshot, trial: Trial) -> TrialResult:
    """The control is no evidence here, so only what the draft plainly made worse counts."""
    _, original, draft = trial
    doing = _doing(trial)
    runaway = draft.outcome in ("timeout", "memory", "exited") and draft.outcome != original.outcome
    if runaway or (not draft.ok and (original.ok or is_logged(snapshot, draft))):
        return _shown(snapshot, trial)
    if original.ok:
        cure = "an input that fails without the host's state, or its --image, would prove it"
        detail = f"{doing}, the original does not fail in the sandbox"
        return doubted(detail, cure)
    detail = f"{doing}, the original does not get to the logged failure"
    return TrialResult("inconclusive", f"{detail}: {why_not(original)}")


def _doing(trial: Trial) -> str:
    if trial.step.action != "call":
        return f"loading {trial.step}"
    return f"on the logged input {trial.step}"
