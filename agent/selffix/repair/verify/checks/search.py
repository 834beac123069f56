"""Look for an input that nobody recorded, on which the draft no longer does what worked.

A counterexample counts only if it recurs alone, in fresh processes. Hypothesis and CrossHair are
not used: they would have to be installed in the host's image, and serve only Python. They also draw
from all that a type allows, and most differences found there concern no real caller.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from selffix.core.masking.masker import Masker
from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.input_files import names_its_files, not_copied
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.experiment import Experiment, callable_of, good_calls, load_steps
from selffix.repair.verify.job import NoRecordError, ProbeRun, Sides, run_in_turns
from selffix.repair.verify.match_failure import draft_line
from selffix.repair.verify.protocol import ProbeStep, Trial
from selffix.repair.verify.reported import Reported
from selffix.repair.verify.results import CheckResult, TrialResult, skipped, summarize
from selffix.repair.verify.variants import Literals, Nearby, tidies_less, touched_lines, variants
from selffix.skills.registry import format_in

_NAME = "search"
_RULE = "counterexample"
_MOST_CONFIRMED = 3


class Search(NamedTuple):
    """The result of the search, and the counterexample if it found one."""

    check: CheckResult
    found: Trial | None = None


def search(
    snapshot: Snapshot,
    changes: Mapping[str, str],
    experiment: Experiment,
    sandbox: Sandbox,
    settings: Settings,
    reported: Reported | None = None,
) -> Search:
    """Run both versions on varied inputs, and confirm any difference in fresh processes.

    A function that was `reported` to be wrong is meant to differ, and is left out.
    """
    if not settings.limits.search_s:
        return Search(skipped(_NAME, "it is turned off (setting limits.search_s)"))
    if not experiment.load.original.ok:
        return Search(skipped(_NAME, "the original does not load, so it cannot be compared"))
    logged = snapshot.incident.inputs if snapshot.incident and experiment.inputs else ()
    whole = [it for it in logged if not not_copied([it])]
    calls = [*filter(names_its_files, _inputs(snapshot, whole, changes, settings))]
    others = (it for it in calls if not (reported and reported.is_about(it)))
    steps = [ProbeStep.calling(call).but(recorded=None) for call in others]
    if calls and not steps:
        return Search(skipped(_NAME, "the results that it could compare were reported wrong"))
    if not steps:
        return Search(skipped(_NAME, "there is no input to vary; call records would give some"))
    comparer = _Comparer(snapshot, changes, experiment.start_s, sandbox, settings)
    try:
        compared = comparer.compare(steps)
        suspects = sorted((it.step for it in compared if _differs(it)), key=_size)
        found = next(filter(None, map(comparer.confirm, suspects[:_MOST_CONFIRMED])), None)
    except NoRecordError as lost:
        return Search(summarize(_NAME, _RULE, [TrialResult("inconclusive", str(lost))]))
    result = _shown(snapshot, found) if found else _summary(compared)
    return Search(summarize(_NAME, _RULE, [result]), found)


def _inputs(
    snapshot: Snapshot, logged: Sequence[Call], changes: Mapping[str, str], settings: Settings
) -> list[Call]:
    old, content = "\n".join(snapshot.files[file] for file in changes), "\n".join(changes.values())
    good, failing, samples = good_calls(snapshot), callable_of(logged, snapshot), []
    if not good:
        good = samples = list(_samples(snapshot, changes))
    if not (good or failing):
        return []
    spelt = [str(ProbeStep.calling(call)) for call in (*good, *failing)]
    masker = Masker(settings, [snapshot.original, old, content, *spelt])
    is_secret = cache(lambda text: masker.mask(text) != text)
    sharp = Nearby(Literals.of(touched_lines(old, content)), tidies_less(old, content), is_secret)
    broad = Nearby(Literals.of([old, content]), False, is_secret)
    return [*samples, *variants(good, failing, sharp, broad)]


def _samples(snapshot: Snapshot, changes: Mapping[str, str]) -> Iterator[Call]:
    """Calls that the code shows to be valid, but for helpers that move with their callers."""
    format = format_in(snapshot)
    for file in (snapshot.file, *(it for it in snapshot.dependents if it in changes)):
        old = snapshot.files[file]
        before, after = (
            {it.name: it.signature for it in format.outline(file, text).definitions}
            for text in (old, changes.get(file, old))
        )
        for call in format.sample_calls(file, old):
            name = call.function or ""
            if len(changes) == 1 or before.get(name) == after.get(name):
                yield call


class _Comparer(NamedTuple):
    snapshot: Snapshot
    changes: Mapping[str, str]
    start_s: float
    sandbox: Sandbox
    settings: Settings

    def compare(self, steps: list[ProbeStep]) -> list[Trial]:
        """The trials in which the original gave a value, and the draft had its turn."""
        seconds, spare = self.settings.limits.search_s, 2 * self.start_s
        run = self._run(steps).but(step_s=seconds / 8 + spare, total_s=seconds / 2 + spare)
        [original], [draft] = self._take_turns(run, 2)
        trials = list(map(Trial, run.steps, original, draft))[-len(steps) :]
        return [it for it in trials if it.original.ok and it.draft.outcome != "not-run"]

    def confirm(self, step: ProbeStep) -> Trial | None:
        """The step alone, in fresh processes, so that no state, seed or clock explains it."""
        step_s = self.settings.limits.search_s / 2 + 2 * self.start_s
        sides = self._take_turns(self._run([step]).but(step_s=step_s, seed=2), 5)
        originals, drafts = ([answers[-1] for answers in side] for side in sides)
        stable = len({it.result for it in originals}) == 1
        trials = [Trial(step, original, draft) for original in originals for draft in drafts]
        repeats = len({(it.outcome, it.result) for it in drafts}) == 1
        return trials[0] if stable and repeats and all(map(_differs, trials)) else None

    def _run(self, steps: list[ProbeStep]) -> ProbeRun:
        files = {step.file for step in steps}
        return ProbeRun(
            steps=(*(it for it in load_steps(self.snapshot) if it.file in files), *steps)
        )

    def _take_turns(self, run: ProbeRun, turns: int) -> Sides:
        return run_in_turns(self.snapshot, self.changes, run, turns, self.sandbox, self.settings)


def _differs(trial: Trial) -> bool:
    _, original, draft = trial
    if not original.ok or draft.lacks or draft.outcome in ("not-run", "unavailable"):
        return False
    return not original.slow if draft.outcome == "timeout" else draft.result != original.result


def _size(step: ProbeStep) -> tuple[int, str]:
    return len(str(step)), str(step)


def _shown(snapshot: Snapshot, trial: Trial) -> TrialResult:
    step, original, draft = trial
    detail = f"for {step}, which nobody recorded, the original {step.told(original)}"
    line = draft_line(snapshot, trial)
    return TrialResult(
        "failed", f"{detail}, but the draft {step.told(draft)}", "caution", line, step=step
    )


def _summary(compared: list[Trial]) -> TrialResult:
    same = sum(it.draft.result == it.original.result for it in compared)
    if not same:
        return TrialResult("inconclusive", "no varied input gave a result that could be compared")
    left_out = f"; {len(compared) - same} left out as unconfirmed" if same < len(compared) else ""
    return TrialResult("passed", f"{same} varied inputs give what the original gives{left_out}")
