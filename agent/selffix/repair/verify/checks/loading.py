"""Check that the draft parses, lints and loads in the sandbox, and that its dependents load."""

from collections.abc import Sequence

from selffix.core.records.verdicts import Snapshot
from selffix.repair.verify.match_failure import CURE, draft_line, is_logged, obstacle
from selffix.repair.verify.protocol import Lint, Trial
from selffix.repair.verify.results import CheckResult, TrialResult, rejected, skipped, summarize
from selffix.skills.registry import format_of


def check_parse(snapshot: Snapshot, trial: Trial) -> CheckResult:
    """Check that the sandbox's own interpreter can read the draft."""
    _, original, draft = trial
    same = draft.fails_like(original) and draft.source_line == original.source_line
    if draft.ok:
        result = TrialResult("passed", f"parses under the sandbox's {draft.message}")
    elif draft.outcome == "unavailable":
        result = TrialResult("inconclusive", str(draft))
    elif draft.lacks and (hindered := obstacle(snapshot, trial)):
        result = hindered
    elif draft.outcome == "not-run" or (same and not is_logged(snapshot, original)):
        detail = f"the sandbox cannot read the original either ({draft}); if the host can, {CURE}"
        result = TrialResult("inconclusive", detail)
    else:
        result = rejected(f"the draft does not parse in the sandbox: {draft}", draft.line)
    return summarize("parse", "parses", [result])


def check_lint(snapshot: Snapshot, content: str, trial: Trial) -> CheckResult:
    """Check that the sandbox's linter finds no new problem, and not the logged one."""
    if not trial.draft.ok:
        return skipped("lint", f"{trial.draft}; the gate linted the draft")
    known = {problem.message for problem in trial.original.problems}
    # A linter says nothing about the lines of an original that does not parse.
    old_lines = {line.strip() for line in snapshot.original.splitlines()}
    written = {n for n, text in enumerate(content.splitlines(), 1) if text.strip() not in old_lines}
    results = [
        _linted(problem, trial.original.ok)
        for problem in trial.draft.problems
        if problem.unmended
        or (problem.message not in known and (problem.certain or problem.line in written))
    ]
    return summarize("lint", "lint", results or [TrialResult("passed", "no new problem")])


def _linted(problem: Lint, original_was_linted: bool) -> TrialResult:
    detail = f"{problem.message} at line {problem.line}"
    if problem.unmended:
        return rejected(f"the draft still has what the log shows: {detail}", problem.line)
    if problem.certain and (problem.new or original_was_linted):
        return rejected(f"the draft adds an error: {detail}", problem.line)
    return TrialResult("failed", detail, "caution", problem.line)


def check_load(snapshot: Snapshot, trial: Trial) -> CheckResult:
    """Check that the draft loads, and registers the same skills as the original."""
    return summarize("load", "loads", [other_skill(snapshot, trial) or _loading(snapshot, trial)])


def check_dependents(
    snapshot: Snapshot, trials: Sequence[Trial], original_loads: bool
) -> CheckResult:
    """Check that the skills which use this file still load."""
    if not trials:
        return skipped("dependents", "no other skill uses this file")
    results = [
        _dependent(snapshot, trial, original_loads) for trial in trials if not trial.draft.ok
    ]
    loaded = TrialResult(
        "passed", "still loading: " + ", ".join(trial.step.file for trial in trials)
    )
    return summarize("dependents", "dependents", [*results, loaded])


def other_skill(snapshot: Snapshot, trial: Trial) -> TrialResult | None:
    """Reject a draft that registers other skills than the original.

    A host is content with a file that registers nothing, and keeps a renamed skill twice.
    """
    if trial.draft.registered is None:
        return None
    outline = format_of(snapshot.file).outline(snapshot.file, snapshot.original)
    before, after = set(trial.original.registered or outline.identity), set(trial.draft.registered)
    if not before or before == after:
        return None
    wanted, found = (", ".join(sorted(names)) or "no skill" for names in (before, after))
    return rejected(f"loading the draft must register {wanted}, but it registers {found}")


def _loading(snapshot: Snapshot, trial: Trial) -> TrialResult:
    step, original, draft = trial
    if draft.ok:
        stubs = f", with stand-ins for {', '.join(draft.stood_in)}" if draft.stood_in else ""
        return TrialResult("passed", f"{step} loads{stubs}")
    if result := obstacle(snapshot, trial):
        return result
    alike = (draft.outcome, draft.error_type) == (original.outcome, original.error_type)
    if alike and not is_logged(snapshot, original):
        detail = f"{step} does not load in the sandbox, with the draft or without: {draft}"
        return TrialResult(
            "inconclusive", f"{detail}. If the host has what it needs, {CURE}", "caution"
        )
    return rejected(f"with the draft, {step} does not load: {draft}", draft_line(snapshot, trial))


def _dependent(snapshot: Snapshot, trial: Trial, original_loads: bool) -> TrialResult:
    step, original, draft = trial
    if draft.fails_like(original) and not draft.lacks and not is_logged(snapshot, original):
        return TrialResult("inconclusive", f"{step} did not load before the draft either: {draft}")
    result = _loading(snapshot, trial)
    if result.severity and not original_loads and draft.file != snapshot.file:
        # The broken file hid whatever else is wrong with those that import it.
        return result._replace(status="inconclusive", severity="caution")
    return result
