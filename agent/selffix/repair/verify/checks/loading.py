"""Check that the draft parses, lints and loads in the sandbox, and that its dependents load."""

from collections.abc import Mapping, Sequence

from selffix.core.records.verdicts import Snapshot
from selffix.repair.verify.match_failure import CURE, draft_line, is_logged, obstacle
from selffix.repair.verify.protocol import Lint, Trial
from selffix.repair.verify.results import CheckResult, TrialResult, rejected, skipped, summarize
from selffix.skills.registry import format_in


def check_parse(snapshot: Snapshot, trials: Sequence[Trial]) -> CheckResult:
    """Check that the sandbox's own interpreter can read each file of the draft."""
    results = [_parsed(snapshot, it)._replace(file=it.step.file) for it in trials]
    return summarize("parse", "parses", results)


def _parsed(snapshot: Snapshot, trial: Trial) -> TrialResult:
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
    return result


def check_lint(
    snapshot: Snapshot, changes: Mapping[str, str], trials: Sequence[Trial]
) -> CheckResult:
    """Check that the sandbox's linter finds no new problem, and not the logged one."""
    linted = [trial for trial in trials if trial.draft.ok]
    if not linted:
        return skipped("lint", f"{trials[0].draft}; the gate linted the draft")
    results = [result for trial in linted for result in _new_problems(snapshot, changes, trial)]
    return summarize("lint", "lint", results or [TrialResult("passed", "no new problem")])


def _new_problems(
    snapshot: Snapshot, changes: Mapping[str, str], trial: Trial
) -> list[TrialResult]:
    file, known = trial.step.file, {problem.message for problem in trial.original.problems}
    # A linter says nothing about the lines of an original that does not parse.
    old_lines = {line.strip() for line in snapshot.files[file].splitlines()}
    lines = changes.get(file, "").splitlines()
    written = {n for n, text in enumerate(lines, 1) if text.strip() not in old_lines}
    return [
        _linted(problem, trial.original.ok)._replace(file=file)
        for problem in trial.draft.problems
        if problem.unmended
        or (problem.message not in known and (problem.certain or problem.line in written))
    ]


def _linted(problem: Lint, original_was_linted: bool) -> TrialResult:
    detail = f"{problem.message} at line {problem.line}"
    if problem.unmended:
        return rejected(f"the draft still has what the log shows: {detail}", problem.line)
    if problem.certain and (problem.new or original_was_linted):
        return rejected(f"the draft adds an error: {detail}", problem.line)
    return TrialResult("failed", detail, "caution", problem.line)


def check_load(
    snapshot: Snapshot, changes: Mapping[str, str], trials: Sequence[Trial]
) -> CheckResult:
    """Check that the blamed file and each changed one load, and register the same skills."""
    loads = {it.step.file: it for it in trials if it.step.file in (snapshot.file, *changes)}
    results = [
        (other_skill(snapshot, trial) or _loading(snapshot, trial)) for trial in loads.values()
    ]
    for file in changes.keys() - loads.keys():
        detail = f"{file} was not loaded, as it is in another language than {snapshot.file}"
        results.append(TrialResult("passed", detail, "caution", file=file))
    return summarize("load", "loads", results)


def check_dependents(
    snapshot: Snapshot, changes: Mapping[str, str], trials: Sequence[Trial], original_loads: bool
) -> CheckResult:
    """Check that the skills which use a changed file still load."""
    if not trials:
        return skipped("dependents", "no other skill uses this file")
    changed = {snapshot.file, *changes}
    results = [
        _dependent(snapshot, changed, it, original_loads) for it in trials if not it.draft.ok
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
    file = trial.step.file
    outline = format_in(snapshot, file).outline(file, snapshot.files[file])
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


def _dependent(
    snapshot: Snapshot, changed: set[str], trial: Trial, original_loads: bool
) -> TrialResult:
    step, original, draft = trial
    if draft.fails_like(original) and not draft.lacks and not is_logged(snapshot, original):
        return TrialResult("inconclusive", f"{step} did not load before the draft either: {draft}")
    result = _loading(snapshot, trial)
    if result.severity and not original_loads and draft.file not in changed:
        # The broken file hid whatever else is wrong with those that import it.
        return result._replace(status="inconclusive", severity="caution")
    return result
