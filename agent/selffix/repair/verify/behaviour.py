"""Do the calls that worked still give what they gave?"""

import re

from selffix.core.records.drafts import Draft
from selffix.core.records.verdicts import Snapshot
from selffix.core.wording import shortened
from selffix.repair.verify.experiment import Experiment, GoodCall
from selffix.repair.verify.match_failure import draft_line, obstacle, why_not
from selffix.repair.verify.remarks import CheckResult, Remark, rejected, report, skipped

_NAME = "good calls"
_PUNCTUATION = re.compile(r"""[\s()\[\]{}:,"'\ufeff]""")
_SAME = Remark("passed", "")
_UNSTABLE = Remark("skipped", "the result differs from run to run")


def check_good_calls(snapshot: Snapshot, draft: Draft, experiment: Experiment) -> CheckResult:
    """It passes only if some call was compared, and none that could be went untried."""
    calls = experiment.good_calls
    if not calls:
        return skipped(_NAME, "no good calls were recorded")
    if experiment.load.original.ok:
        remarks = [_against_original(snapshot, call) for call in calls]
        source = "the original gives"
    else:
        remarks = [_against_record(snapshot, draft.content, call) for call in calls]
        source = "was recorded"
    if draft.source == "person":
        remarks = list(map(_perhaps_meant, remarks, calls))
    same = sum(remark.result == "passed" for remark in remarks)
    left_out = [remark.detail for remark in remarks if remark.result == "skipped"]
    if same:
        note = f"; {len(left_out)} left out: {left_out[0]}" if left_out else ""
        summary = Remark("passed", f"{same} of {len(calls)} give what {source}{note}")
    else:
        summary = Remark("inconclusive", "; ".join(["none could be compared", *left_out[:1]]))
    others = [remark for remark in remarks if remark.result != "passed"]
    return report(_NAME, "changed-behaviour", [*others, summary])


def _perhaps_meant(remark: Remark, call: GoodCall) -> Remark:
    """A call that did not raise may still have been wrong, and its author can know that."""
    answer = call.first.draft
    if remark.severity == "reject" and (answer.ok or answer.deliberate):
        return remark._replace(severity="caution")
    return remark


def _against_original(snapshot: Snapshot, call: GoodCall) -> Remark:
    original, again = call.first.original, call.again.original
    for answer in (original, again):
        if not answer.ok:
            return Remark("skipped", f"the original fails in the sandbox: {why_not(answer)}")
    if original.result != again.result:
        return _UNSTABLE
    if call.first.draft.result == original.result:
        return _SAME
    return _changed(snapshot, call, f"the original returns {original.result}")


def _against_record(snapshot: Snapshot, content: str, call: GoodCall) -> Remark:
    draft, again = call.first.draft, call.again.draft
    if draft.outcome == "unavailable":
        return Remark("skipped", str(draft))
    if draft.ok and not (draft.is_json or draft.as_recorded):
        return Remark("skipped", "the result is not JSON")
    if draft.ok and draft.result != again.result:
        return _UNSTABLE
    if draft.as_recorded:
        return _SAME
    recorded = shortened(call.first.step.recorded or "")
    remark = _changed(snapshot, call, f"the recorded result is {recorded}")
    if remark.severity and _PUNCTUATION.sub("", content) == _PUNCTUATION.sub("", snapshot.original):
        # The record is older than the edit that broke the file, and may be out of date.
        detail = f"{remark.detail}. The author's last edit may have meant this"
        return remark._replace(detail=detail, severity="caution")
    return remark


def _changed(snapshot: Snapshot, call: GoodCall, before: str) -> Remark:
    step, _, draft = call.first
    if remark := obstacle(snapshot, call.first):
        return remark
    detail = f"a call that worked must keep its result: for {step} {before}"
    return rejected(f"{detail}, but the draft {draft.told}", draft_line(snapshot, call.first))
