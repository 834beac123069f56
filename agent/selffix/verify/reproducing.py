"""Does the original fail in the sandbox as it did in the log, and the draft not?"""

from collections.abc import Sequence

from selffix.records.incidents import Call
from selffix.records.verdicts import Subject
from selffix.sandboxes.base import Sandbox
from selffix.settings import Settings
from selffix.verify.blame import draft_line, is_logged, obstacle, why_not
from selffix.verify.experiment import Experiment, callable_of, load_steps
from selffix.verify.job import NoRecordError, Run, run_job
from selffix.verify.remarks import Remark, Report, rejected, report, skipped
from selffix.verify.steps import Step, Trial

_NAME = "reproduce"


def reproduces(
    subject: Subject, calls: Sequence[Call], sandbox: Sandbox, settings: Settings
) -> list[Call]:
    """Those of `calls` on which the original fails as the incident did, each with its error."""
    calls = callable_of(calls, subject)
    if not (calls and subject.incident and sandbox.runs_code):
        return []
    steps = (*load_steps(subject), *(Step.calling(call, trace=True) for call in calls))
    try:
        [answers] = run_job(subject, [Run(steps=steps)], sandbox, settings)
    except NoRecordError:
        return []
    return [
        call.but(result=None, error=answer.traceback or str(answer))
        for call, answer in zip(calls, answers[-len(calls) :], strict=True)
        if is_logged(subject, answer)
    ]


def logged_failures(subject: Subject, experiment: Experiment) -> list[Trial]:
    trials = (experiment.load, *experiment.dependents, *experiment.inputs)
    return [trial for trial in trials if is_logged(subject, trial.original)]


def check_reproduce(subject: Subject, experiment: Experiment) -> Report:
    if subject.incident is None:
        return skipped(_NAME, "no failure was given; name a log with --log")
    shown = logged_failures(subject, experiment)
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
    doing = _doing(subject, trial)
    if draft.ok:
        returns = f"returns {draft.result}" if draft.result else "does not"
        detail = f"the original fails as logged ({original}); the draft {returns}"
        return Remark("passed", f"{doing}, {detail}")
    if remark := obstacle(subject, trial):
        return remark
    if trial.step.action == "call" and draft.deliberate and not draft.fails_like(original):
        detail = f"{doing}, the draft refuses the input instead of answering: {draft}"
        return Remark("inconclusive", detail, "caution", draft_line(subject, trial))
    return rejected(f"{doing}, the draft still fails: {draft}", draft_line(subject, trial))


def _not_shown(subject: Subject, trial: Trial) -> Remark:
    """The control is no evidence here, so only what the draft plainly made worse counts."""
    _, original, draft = trial
    doing = _doing(subject, trial)
    runaway = draft.outcome in ("timeout", "memory", "exited") and draft.outcome != original.outcome
    if runaway or (not draft.ok and (original.ok or is_logged(subject, draft))):
        return _shown(subject, trial)
    if original.ok:
        return Remark("inconclusive", f"{doing}, the original does not fail in the sandbox")
    detail = f"{doing}, the original does not get to the logged failure"
    return Remark("inconclusive", f"{detail}: {why_not(original)}")


def _doing(subject: Subject, trial: Trial) -> str:
    if trial.step.action != "call":
        return f"loading {trial.step}"
    return f"on the {'model-written' if subject.invented_inputs else 'logged'} input {trial.step}"
