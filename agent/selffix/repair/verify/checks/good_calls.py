"""Check that the calls which worked still give the same results."""

from collections.abc import Callable, Sequence

from selffix.core.records.drafts import Draft
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.core.wording import shortened
from selffix.repair.verify.experiment import Experiment, GoodCall
from selffix.repair.verify.match_failure import draft_line, obstacle, why_not
from selffix.repair.verify.protocol import Trial
from selffix.repair.verify.reported import Bearing, excused
from selffix.repair.verify.results import CheckResult, TrialResult, rejected, skipped, summarize

Bearings = Callable[[Sequence[Trial]], list[Bearing]]

_NAME = "good calls"
_PUNCTUATION = regex(r"""[\s()\[\]{}:,"'\ufeff]""")
_SAME = TrialResult("passed", "")
_UNSTABLE = TrialResult("skipped", "the result differs from run to run")


def check_good_calls(
    snapshot: Snapshot, draft: Draft, experiment: Experiment, bearings: Bearings | None = None
) -> CheckResult:
    """Pass only if some call was compared, and none that could be went untried.

    `bearings` says, of calls that now give another result, whether a report is about them.
    """
    calls = experiment.good_calls
    if not calls and any(it.capture for it in snapshot.calls):
        return skipped(_NAME, "those that were captured run as ordinary cases")
    if not calls:
        return skipped(_NAME, "no good calls were recorded")
    changed = (snapshot.file, *draft.changes)
    if all(it.original.ok for it in experiment.loads if it.step.file in changed):
        results = [_against_original(snapshot, call) for call in calls]
        source = "the original gives"
    else:
        results = [_against_record(snapshot, draft, call) for call in calls]
        source = "was recorded"
    if bearings:
        results = _as_reported(results, calls, bearings)
    elif draft.source == "person":
        results = list(map(_perhaps_meant, results, calls))
    same = sum(result.status == "passed" for result in results)
    left_out = [result.detail for result in results if result.status == "skipped"]
    if same:
        note = f"; {len(left_out)} left out: {left_out[0]}" if left_out else ""
        summary = TrialResult("passed", f"{same} of {len(calls)} give what {source}{note}")
    else:
        summary = TrialResult("inconclusive", "; ".join(["none could be compared", *left_out[:1]]))
    others = [result for result in results if result.status != "passed"]
    return summarize(_NAME, "changed-behaviour", [*others, summary])


def _as_reported(
    results: list[TrialResult], calls: list[GoodCall], bearings: Bearings
) -> list[TrialResult]:
    changed = {
        index: call.first
        for index, (result, call) in enumerate(zip(results, calls, strict=True))
        if result.severity == "reject" and (call.first.draft.ok or call.first.draft.deliberate)
    }
    found = dict(zip(changed, bearings([*changed.values()]), strict=True))
    return [excused(it, found.get(index, "other")) for index, it in enumerate(results)]


def _perhaps_meant(result: TrialResult, call: GoodCall) -> TrialResult:
    """A call that did not raise may still have been wrong, and its author can know that."""
    answer = call.first.draft
    if result.severity == "reject" and (answer.ok or answer.deliberate):
        return result._replace(severity="caution")
    return result


def _against_original(snapshot: Snapshot, call: GoodCall) -> TrialResult:
    original, again = call.first.original, call.again.original
    for answer in (original, again):
        if not answer.ok:
            return TrialResult("skipped", f"the original fails in the sandbox: {why_not(answer)}")
    if original.result != again.result:
        return _UNSTABLE
    if call.first.draft.result == original.result:
        return _SAME
    return _changed(snapshot, call, f"the original {call.first.step.told(original)}")


def _against_record(snapshot: Snapshot, whole: Draft, call: GoodCall) -> TrialResult:
    draft, again = call.first.draft, call.again.draft
    if draft.outcome == "unavailable":
        return TrialResult("skipped", str(draft))
    if draft.ok and not (draft.is_json or draft.as_recorded):
        return TrialResult("skipped", "the result is not JSON")
    if draft.ok and draft.result != again.result:
        return _UNSTABLE
    if draft.as_recorded:
        return _SAME
    recorded = shortened(call.first.step.spelt(call.first.step.recorded or ""))
    result = _changed(snapshot, call, f"the recorded result is {recorded}")
    if result.severity and all(
        _PUNCTUATION.sub("", text) == _PUNCTUATION.sub("", snapshot.files[file])
        for file, text in whole.changes.items()
    ):
        # The record is older than the edit that broke the file, and may be out of date.
        detail = f"{result.detail}. The author's last edit may have meant this"
        return result._replace(detail=detail, severity="caution")
    return result


def _changed(snapshot: Snapshot, call: GoodCall, before: str) -> TrialResult:
    step, _, draft = call.first
    if result := obstacle(snapshot, call.first):
        return result
    detail = f"a call that worked must keep its result: for {step} {before}"
    detail += f", but the draft {step.told(draft)}"
    return rejected(detail, draft_line(snapshot, call.first))._replace(step=step)
