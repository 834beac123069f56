"""Does the original fail in the sandbox as it did in the log, and the draft not?"""

from selffix.records.verdicts import Subject
from selffix.verify.blame import draft_line, is_logged, obstacle, why_not
from selffix.verify.experiment import Experiment
from selffix.verify.remarks import Remark, Report, rejected, report, skipped
from selffix.verify.steps import Trial

_NAME = "reproduce"


def check_reproduce(subject: Subject, experiment: Experiment) -> Report:
    if subject.incident is None:
        return skipped(_NAME, "no failure was given; name a log with --log")
    loads = [experiment.load, *experiment.dependents]
    shown = [t for t in (*loads, *experiment.inputs) if is_logged(subject, t.original)]
    others = [_not_shown(subject, trial) for trial in experiment.inputs if trial not in shown]
    if shown:
        remarks = [_shown(subject, trial) for trial in shown]
        return report(_NAME, "still-fails", remarks + [it for it in others if it.severity])
    if others:
        return report(_NAME, "still-fails", others)
    if subject.incident.stops_loading:
        return report(_NAME, "still-fails", [_not_shown(subject, experiment.load)])
    return skipped(_NAME, "the log does not hold the failing input; call records would")


def _shown(subject: Subject, trial: Trial) -> Remark:
    _, original, draft = trial
    if draft.ok:
        returns = f"returns {draft.result}" if draft.result else "does not"
        detail = f"{_doing(trial)}, the original fails as logged ({original}); the draft {returns}"
        return Remark("passed", detail)
    if remark := obstacle(subject, trial):
        return remark
    if trial.step.action == "call" and draft.deliberate and not draft.fails_like(original):
        detail = f"{_doing(trial)}, the draft refuses the input instead of answering: {draft}"
        return Remark("inconclusive", detail, "caution", draft_line(subject, trial))
    return _still_failing(subject, trial)


def _not_shown(subject: Subject, trial: Trial) -> Remark:
    """The control is no evidence here, so only what the draft plainly made worse counts."""
    _, original, draft = trial
    runaway = draft.outcome in ("timeout", "memory", "exited") and draft.outcome != original.outcome
    if runaway or (not draft.ok and (original.ok or is_logged(subject, draft))):
        return _shown(subject, trial)
    if original.ok:
        return Remark("inconclusive", f"{_doing(trial)}, the original does not fail in the sandbox")
    detail = f"{_doing(trial)}, the original does not get to the logged failure"
    return Remark("inconclusive", f"{detail}: {why_not(original)}")


def _still_failing(subject: Subject, trial: Trial) -> Remark:
    detail = f"{_doing(trial)}, the draft still fails: {trial.draft}"
    return rejected(detail, draft_line(subject, trial))


def _doing(trial: Trial) -> str:
    return f"{'on the logged input' if trial.step.action == 'call' else 'loading'} {trial.step}"
