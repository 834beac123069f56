"""Tell the reviewer which of the user's files a script was replayed on, or why on none."""

from selffix.core.records.verdicts import Snapshot
from selffix.core.wording import some
from selffix.repair.input_files import not_copied
from selffix.repair.verify.experiment import Experiment
from selffix.repair.verify.results import CheckResult, TrialResult, skipped, summarize

_NAME = "input files"


def check_input_files(snapshot: Snapshot, experiment: Experiment | None) -> CheckResult | None:
    """Return None if the failed runs named no input file, or nothing was run."""
    if not (experiment and snapshot.incident):
        return None
    files = (file for trial in experiment.inputs for file in trial.step.files)
    if copied := [*dict.fromkeys(it.name for it in files if it.state == "copied")]:
        detail = f"the replay ran on copies of the user's {some(copied)}"
        return summarize(_NAME, _NAME, [TrialResult("passed", detail)])
    why = not experiment.inputs and not_copied(snapshot.incident.inputs)
    return skipped(_NAME, why) if why else None
