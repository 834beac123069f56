"""Sum up the checks as five things that a fix must keep true. None is held unless shown."""

from collections.abc import Mapping, Sequence

from selffix.core.records.verdicts import Check, Invariant, Snapshot, Status
from selffix.core.wording import counted
from selffix.repair.gate.change import DraftChange
from selffix.repair.gate.interface_rules import same_entry_points, same_name
from selffix.repair.verify.checks.loading import other_skill
from selffix.repair.verify.checks.ordinary import NAME as ORDINARY
from selffix.repair.verify.checks.resources import finished_calls, hangs
from selffix.repair.verify.protocol import Trial
from selffix.repair.verify.results import CheckResult
from selffix.repair.verify.rewrite import Rewrite

_Standing = tuple[Status, str]


def invariants(
    rewrite: Rewrite,
    results: Mapping[str, CheckResult],
    trials: Sequence[Trial],
    test_finishes: bool = False,
) -> tuple[Invariant, ...]:
    """Return the five invariants, each as held, broken or not checked."""
    checks = {name: it.check for name, it in results.items()}
    compared = ("good calls", "tests", ORDINARY, "search")
    behaviour = _summed(*(checks[name] for name in compared if name in checks))
    standings = {
        "same behaviour on good input": behaviour,
        "same interface": _interface([it.change for it in rewrite.each], trials),
        "terminates": _terminates(rewrite.change.snapshot, trials, test_finishes),
        "stays within resources": _summed(checks["resources"]),
        "dependents still work": _dependents(rewrite.change.snapshot, results, trials),
    }
    return tuple(
        Invariant(name=name, status=status, detail=detail)
        for name, (status, detail) in standings.items()
    )


def _summed(*checks: Check) -> _Standing:
    if failed := [check.detail for check in checks if check.result == "failed"]:
        return "broken", failed[0]
    if passed := [check.detail for check in checks if check.result == "passed"]:
        return "held", "; ".join(passed)
    return "not checked", min(checks, key=lambda check: check.result == "skipped").detail


def _interface(changes: Sequence[DraftChange], trials: Sequence[Trial]) -> _Standing:
    standings = [_interface_of(change, trials) for change in changes]
    order = ("broken", "held", "not checked")
    nothing: _Standing = "not checked", "the draft changes no code"
    if unread := [
        it for it, change in zip(standings, changes, strict=True) if not change.new.parses
    ]:
        return unread[0]
    return min(standings, key=lambda standing: order.index(standing[0]), default=nothing)


def _interface_of(change: DraftChange, trials: Sequence[Trial]) -> _Standing:
    """Asked anew, as the gate's rules can be tuned or may have stopped early."""
    if not change.new.parses:
        return "not checked", "the draft does not parse"
    old = change.old.outline
    breaks = [objection.message for objection in (*same_name(change), *same_entry_points(change))]
    loads = (
        it for it in trials if (it.step.action, it.step.file) == ("load", change.snapshot.file)
    )
    breaks += [result.detail for it in loads if (result := other_skill(change.snapshot, it))]
    if breaks:
        return "broken", breaks[0]
    if any(definition.entry_point for definition in old.definitions):
        moved = ", or its callers change with it" if change.draft.others else ""
        return "held", f"each entry point can be called as before{moved}"
    return ("held", "it keeps its name") if old.identity else ("not checked", "it declares none")


def _terminates(snapshot: Snapshot, trials: Sequence[Trial], test_finishes: bool) -> _Standing:
    if hung := [trial for trial in trials if hangs(snapshot, trial)]:
        return "broken", f"for {hung[0].step}, {hung[0].draft}"
    if late := [trial for trial in trials if trial.draft.outcome in ("timeout", "not-run")]:
        return "not checked", f"for {late[0].step}, {late[0].draft}"
    if count := finished_calls(trials):
        return "held", f"{counted(count, 'call')} returned, and none hung"
    if test_finishes:
        return "held", "each case of the test ended, and none hung"
    return "not checked", "no call was seen to return"


def _dependents(
    snapshot: Snapshot, results: Mapping[str, CheckResult], trials: Sequence[Trial]
) -> _Standing:
    """A dependent that loads may still give another result."""
    for blamed in (results["good calls"].step, results["search"].step):
        for step, original, draft in trials:
            changed = original.ok and draft.result != original.result
            if step.file in snapshot.dependents and changed and step == blamed:
                return "broken", f"in {step.file}, {step} now {step.told(draft)}"
    return _summed(results["dependents"].check)
