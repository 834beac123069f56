"""Say why a draft is unproven, and what would prove it."""

from selffix.core.records.verdicts import UNPROVEN, Finding, Subject
from selffix.repair.verify.remarks import Remark, Report

_RECORDS = "call records that hold the failing input would prove it"
_NO_FAULT = "no log shows a failure of this file, and the draft mends none that a check finds"
_LOG = "a log of the failure, named with --log, would prove it, best with call records"


def unproven(subject: Subject, reports: dict[str, Report], static: Remark | None) -> Finding:
    """The reason is that of the first check which stood between the draft and its proof."""
    parse, load, reproduce = (reports[name].check for name in ("parse", "load", "reproduce"))
    reasons = [static.detail] if static else []
    if static and load.result != "passed":
        reasons.append("a draft that changes only what the fault calls for would be proven")
    elif subject.incident is None:
        reasons = reasons or [_NO_FAULT]
        reasons.append(_LOG)
    elif load.result != "passed":
        obstacle = parse if parse.result == "inconclusive" else load
        reasons += [f"the draft was not seen to run: {obstacle.detail}", _by_a_run(subject)]
    elif reproduce.result == "skipped":
        reasons += ["the failure was not replayed, as the log does not hold its input", _RECORDS]
    elif reports["reproduce"].cure:
        reasons = [reproduce.detail, reports["reproduce"].cure]
    else:
        reasons += [reproduce.detail, _by_a_run(subject)]
    message = ". ".join(it[0].upper() + it[1:].rstrip(".") for it in reasons) + "."
    return Finding(rule=UNPROVEN, message=message, severity="caution")


def _by_a_run(subject: Subject) -> str:
    incident = subject.incident
    if incident and (incident.inputs or incident.stops_loading):
        return "a run in which the original fails as logged and the draft succeeds would prove it"
    return f"once it runs, {_RECORDS}"
