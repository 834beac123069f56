"""Tell the reviewer which data the code names that the sandbox did not have, and why."""

from selffix.core.records.verdicts import Snapshot
from selffix.repair.skill_data import why_not_copied
from selffix.repair.verify.experiment import Experiment
from selffix.repair.verify.results import CheckResult, TrialResult, summarize

_NAME = "data files"
_OF_NO_DATA = ("KeyError", "IndexError", "StopIteration", "ZeroDivisionError", "FileNotFoundError")


def check_data_files(snapshot: Snapshot, experiment: Experiment | None) -> CheckResult | None:
    """Return None if no data was too large to copy, or nothing was run.

    It is a doubt if the lack shows: the original fails where it worked in the host, or its logged
    error is one that it would also raise for want of data.
    """
    if not (experiment and snapshot.too_large):
        return None
    incident, calls = snapshot.incident, experiment.good_calls
    recorded = [it.first.original for it in calls if experiment.load.original.ok]
    differs = any(not it.ok or (it.is_json and it.as_recorded is False) for it in recorded)
    by_lack = incident and incident.error_type in _OF_NO_DATA and not experiment.keeps_answers
    detail = (
        f"the checks ran without data that the code names: {why_not_copied(snapshot.too_large)}"
    )
    result = TrialResult("inconclusive", detail, "caution" if differs or by_lack else None)
    return summarize(_NAME, "data-left-out", [result])
