"""Does the draft parse, lint and load in the sandbox, and do its dependents?"""

from collections.abc import Sequence

from selffix.core.records.verdicts import Snapshot
from selffix.repair.verify.match_failure import CURE, draft_line, is_logged, obstacle
from selffix.repair.verify.protocol import Lint, Trial
from selffix.repair.verify.remarks import CheckResult, Remark, rejected, report, skipped
from selffix.skills.registry import format_of


def check_parse(snapshot: Snapshot, trial: Trial) -> CheckResult:
    _, original, draft = trial
    same = draft.fails_like(original) and draft.source_line == original.source_line
    if draft.ok:
        remark = Remark("passed", f"parses under the sandbox's {draft.message}")
    elif draft.outcome == "unavailable":
        remark = Remark("inconclusive", str(draft))
    elif draft.lacks and (hindered := obstacle(snapshot, trial)):
        remark = hindered
    elif draft.outcome == "not-run" or (same and not is_logged(snapshot, original)):
        detail = f"the sandbox cannot read the original either ({draft}); if the host can, {CURE}"
        remark = Remark("inconclusive", detail)
    else:
        remark = rejected(f"the draft does not parse in the sandbox: {draft}", draft.line)
    return report("parse", "parses", [remark])


def check_lint(snapshot: Snapshot, content: str, trial: Trial) -> CheckResult:
    if not trial.draft.ok:
        return skipped("lint", f"{trial.draft}; the gate linted the draft")
    known = {problem.message for problem in trial.original.problems}
    # A linter says nothing about the lines of an original that does not parse.
    old_lines = {line.strip() for line in snapshot.original.splitlines()}
    written = {n for n, text in enumerate(content.splitlines(), 1) if text.strip() not in old_lines}
    remarks = [
        _linted(problem, trial.original.ok)
        for problem in trial.draft.problems
        if problem.unmended
        or (problem.message not in known and (problem.certain or problem.line in written))
    ]
    return report("lint", "lint", remarks or [Remark("passed", "no new problem")])


def _linted(problem: Lint, original_was_linted: bool) -> Remark:
    detail = f"{problem.message} at line {problem.line}"
    if problem.unmended:
        return rejected(f"the draft still has what the log shows: {detail}", problem.line)
    if problem.certain and (problem.new or original_was_linted):
        return rejected(f"the draft adds an error: {detail}", problem.line)
    return Remark("failed", detail, "caution", problem.line)


def check_load(snapshot: Snapshot, trial: Trial) -> CheckResult:
    return report("load", "loads", [other_skill(snapshot, trial) or _loading(snapshot, trial)])


def check_dependents(
    snapshot: Snapshot, trials: Sequence[Trial], original_loads: bool
) -> CheckResult:
    if not trials:
        return skipped("dependents", "no other skill uses this file")
    remarks = [
        _dependent(snapshot, trial, original_loads) for trial in trials if not trial.draft.ok
    ]
    loaded = Remark("passed", "still loading: " + ", ".join(trial.step.file for trial in trials))
    return report("dependents", "dependents", [*remarks, loaded])


def other_skill(snapshot: Snapshot, trial: Trial) -> Remark | None:
    """A host is content with a file that registers nothing, and keeps a renamed skill twice."""
    if trial.draft.registered is None:
        return None
    outline = format_of(snapshot.file).outline(snapshot.file, snapshot.original)
    before, after = set(trial.original.registered or outline.identity), set(trial.draft.registered)
    if not before or before == after:
        return None
    wanted, found = (", ".join(sorted(names)) or "no skill" for names in (before, after))
    return rejected(f"loading the draft must register {wanted}, but it registers {found}")


def _loading(snapshot: Snapshot, trial: Trial) -> Remark:
    step, original, draft = trial
    if draft.ok:
        stubs = f", with stand-ins for {', '.join(draft.stood_in)}" if draft.stood_in else ""
        return Remark("passed", f"{step} loads{stubs}")
    if remark := obstacle(snapshot, trial):
        return remark
    alike = (draft.outcome, draft.error_type) == (original.outcome, original.error_type)
    if alike and not is_logged(snapshot, original):
        detail = f"{step} does not load in the sandbox, with the draft or without: {draft}"
        return Remark("inconclusive", f"{detail}. If the host has what it needs, {CURE}", "caution")
    return rejected(f"with the draft, {step} does not load: {draft}", draft_line(snapshot, trial))


def _dependent(snapshot: Snapshot, trial: Trial, original_loads: bool) -> Remark:
    step, original, draft = trial
    if draft.fails_like(original) and not draft.lacks and not is_logged(snapshot, original):
        return Remark("inconclusive", f"{step} did not load before the draft either: {draft}")
    remark = _loading(snapshot, trial)
    if remark.severity and not original_loads and draft.file != snapshot.file:
        # The broken file hid whatever else is wrong with those that import it.
        return remark._replace(result="inconclusive", severity="caution")
    return remark
