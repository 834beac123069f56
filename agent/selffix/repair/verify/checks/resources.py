"""Check that the draft finishes, in about the time and memory that the original takes."""

from collections.abc import Sequence

from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.verify.experiment import Experiment
from selffix.repair.verify.match_failure import is_logged
from selffix.repair.verify.protocol import Trial
from selffix.repair.verify.results import CheckResult, TrialResult, skipped, summarize

_NAME = "resources"
# Wide enough that a busy machine does not pass for a slow draft.
_SLOWER_TIMES, _SLOWER_S = 10, 1.0
_LARGER_TIMES, _LARGER_MB = 4, 100


def hangs(snapshot: Snapshot, trial: Trial) -> bool:
    """Whether the draft timed out, and the original's own slowness does not excuse it."""
    _, original, draft = trial
    excused = original.slow or (original.outcome == "timeout" and not is_logged(snapshot, original))
    return draft.outcome == "timeout" and not excused


def finished_calls(trials: Sequence[Trial]) -> int:
    """Count the calls from which the draft returned."""
    return sum(trial.step.action == "call" and trial.draft.ok for trial in trials)


def check_resources(
    experiment: Experiment, trials: Sequence[Trial], settings: Settings
) -> CheckResult:
    """Compare time and memory. Running out of memory is a finding of the check it hit."""
    results = [
        TrialResult("failed", f"for {trial.step}, {trial.draft}")
        for trial in trials
        if trial.draft.out_of_memory and not trial.original.out_of_memory
    ]
    first = [call.first for call in experiment.good_calls]
    again = [call.again for call in experiment.good_calls]
    for measure in (_slower, _larger):
        if (excess := measure(first)) and measure(again):
            results.append(TrialResult("failed", excess, "caution"))
    if results:
        return summarize(_NAME, _NAME, results)
    if not finished_calls(trials) or any(trial.draft.out_of_memory for trial in trials):
        return skipped(_NAME, "the draft was not seen to finish its calls")
    speed = "no gross slowdown" if _on_both(first) else "no good call to compare speed on"
    detail = f"its calls ran within {settings.limits.memory_mb} MB; {speed}"
    return summarize(_NAME, _NAME, [TrialResult("passed", detail)])


def _on_both(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.original.ok and trial.draft.ok]


def _slower(trials: Sequence[Trial]) -> str | None:
    before = sum(trial.original.seconds for trial in _on_both(trials))
    after = sum(trial.draft.seconds for trial in _on_both(trials))
    if after > max(before * _SLOWER_TIMES, before + _SLOWER_S):
        return f"the good calls take {after:.1f} s, and took {before:.2f} s"
    return None


def _larger(trials: Sequence[Trial]) -> str | None:
    before = max((trial.original.peak_mb for trial in _on_both(trials)), default=0)
    after = max((trial.draft.peak_mb for trial in _on_both(trials)), default=0)
    if after > max(before * _LARGER_TIMES, before + _LARGER_MB):
        return f"the good calls need {after} MB, and needed {before} MB"
    return None
