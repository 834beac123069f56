"""Check that the draft's change ends the failure, and that the failing code still does its work.

A replay that succeeds shows neither. So the calls are made again, and each line that runs is noted.
"""

from collections.abc import Iterable, Sequence

from selffix.core.records.incidents import SCRIPT
from selffix.core.records.verdicts import Snapshot
from selffix.core.regexes import regex
from selffix.repair.input_files import names_its_files
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify import values
from selffix.repair.verify.experiment import Experiment, load_steps
from selffix.repair.verify.job import NoRecordError, ProbeRun, run_job
from selffix.repair.verify.match_failure import is_logged
from selffix.repair.verify.protocol import Answer, ProbeStep, Trial
from selffix.repair.verify.results import TrialResult, doubted
from selffix.repair.verify.rewrite import Rewrite
from selffix.repair.verify.samples import with_plain_files
from selffix.repair.verify.variants import same_types, substitutes
from selffix.skills.registry import format_in
from selffix.skills.vocabulary import REFUSING

_NOTHING = ("null", '""', "[]", "{}", "false")
_NO_FRACTION = regex(r"\.0+\b")
_OTHER_INPUTS_S = 8
_GOOD_CALL = "a call record of an input that works, and gets to that code, would prove it"
_ANOTHER_DRAFT = "a draft that mends the cause would be proven by this input"
_TURNED_AWAY = doubted(
    "the draft turns the failing input away, and was not seen to serve others like it"
    " with the code that failed",
    _GOOD_CALL,
)


def doubt_of(
    snapshot: Snapshot,
    rewrite: Rewrite,
    experiment: Experiment,
    failures: Sequence[Trial],
    sandbox: Sandbox,
) -> tuple[TrialResult | None, dict[str, set[int]] | None]:
    """Return why the draft's success on these failing calls is no proof, or None if it is.

    With that come, by file, the lines of the draft that ran.
    """
    try:
        tracing = _Tracing(snapshot, rewrite, experiment, failures, sandbox)
        return tracing.doubt(), tracing.ran
    except NoRecordError as lost:
        return TrialResult("inconclusive", f"the lines that run could not be traced: {lost}"), None


def _all_changed(trials: Sequence[Trial]) -> Trial | None:
    """Return one that both versions answer, if they agree on none. `2.0` counts as `2`."""
    answered = [it for it in trials if it.draft.ok]
    agree = any(_figures(it.original) == _figures(it.draft) for it in answered)
    return None if agree else next(iter(answered), None)


def _figures(answer: Answer) -> str:
    return _NO_FRACTION.sub("", answer.result or "")


def _lines_run(answers: Sequence[Answer]) -> set[int]:
    return {line for it in answers for line in it.lines.ran}


def traced(snapshot: Snapshot, file: str, steps: Sequence[ProbeStep]) -> ProbeRun:
    """Return a run of these steps that notes each line of the file that runs."""
    tracer = format_in(snapshot, file).tracer
    return ProbeRun(steps=tuple(it.but(watch=file) for it in steps), probe=tracer)


class _Tracing:
    def __init__(
        self,
        snapshot: Snapshot,
        rewrite: Rewrite,
        experiment: Experiment,
        failures: Sequence[Trial],
        sandbox: Sandbox,
    ) -> None:
        self._snapshot, self._rewrite, self._sandbox = snapshot, rewrite, sandbox
        self._start_s, self._failures = experiment.start_s, failures
        loads, good = load_steps(snapshot), [it.first.step for it in experiment.good_calls]
        run = self._run([*loads, *good, *(it.step for it in failures)])
        # A hang would take its whole time again, and leave no trace.
        self._hangs = any(it.original.outcome != "raised" for it in failures)
        control = run.but(steps=run.steps[: -len(failures)]) if self._hangs else run
        draft = self._of_draft(run)
        # The draft goes first this time, and last under another seed.
        answers = self._answers(draft, control, draft, control, draft.but(seed=2))
        self._drafts = [it[-len(failures) :] for it in answers[::2]]
        self._originals = [] if self._hangs else [it[-len(failures) :] for it in answers[1::2]]
        trials = list(map(Trial, run.steps, answers[1], answers[0]))
        self._loads, self._good = trials[: len(loads)], trials[len(loads) :][: len(good)]
        self.ran = {snapshot.file: _lines_run(answers[0])}
        self._good_steps = good
        self._line = self._failing_line()
        self._successors = rewrite.successors(self._line, rewrite.missing) if self._line else set()

    def doubt(self) -> TrialResult | None:
        return self._unsteady() or self._not_run() or self._hidden() or self._work_skipped()

    def _unsteady(self) -> TrialResult | None:
        cure = "an input on which the original always fails, and the draft never, would prove it"
        if failed := [it for answers in self._drafts for it in answers if not it.ok]:
            detail = f"the draft succeeded once, but in another run it fails: {failed[0]}"
        elif not all(is_logged(self._snapshot, it) for run in self._originals for it in run):
            detail = "the original fails only now and then, so the draft may succeed by chance"
        else:
            return None
        return doubted(detail, cure)

    def _not_run(self) -> TrialResult | None:
        new = [*self._drafts[0], *(it.draft for it in self._loads)]
        old = [*(it for run in self._originals for it in run), *(it.original for it in self._loads)]
        others = (it for it in self._rewrite.others if it.change.file in self._snapshot.dependents)
        elsewhere = list(map(self._runs_elsewhere, others))
        if self._ran(self._rewrite, old, new) or any(elsewhere):
            return None
        detail = "the replay succeeds, but runs no changed line that has any effect"
        return doubted(detail, _ANOTHER_DRAFT)

    def _ran(self, rewrite: Rewrite, old: Sequence[Answer], new: Sequence[Answer]) -> bool:
        return (
            any(it.lines.ran & rewrite.effective for it in new)
            or bool(self._hangs and rewrite.removed)
            or any(it.lines.ran & rewrite.removed.keys() for it in old)
        )

    def _runs_elsewhere(self, rewrite: Rewrite) -> bool:
        """A run traces one file, so each other that has changed takes a run of its own."""
        loads = load_steps(self._snapshot)
        run = traced(
            self._snapshot, rewrite.change.file, [*loads, *(it.step for it in self._failures)]
        )
        control = run.but(steps=run.steps[: len(loads)]) if self._hangs else run
        good = traced(self._snapshot, rewrite.change.file, [*loads, *self._good_steps])
        old, new, usual = self._answers(control, self._of_draft(run), self._of_draft(good))
        self.ran[rewrite.change.file] = _lines_run([*new, *usual])
        return self._ran(rewrite, old, new)

    def _hidden(self) -> TrialResult | None:
        if self._rewrite.nulls_missing:
            detail = f"the draft only binds `{self._rewrite.missing}` to nothing"
            return doubted(detail, _ANOTHER_DRAFT)
        call = self._failures[0].step.call
        if self._line and call and (slip := values.kept_slip(self._rewrite, self._line, call)):
            detail = f"the draft gets by without `{slip[0]}`, where `{slip[1]}` may be meant"
            return doubted(detail, _ANOTHER_DRAFT)
        for failure, answer in zip(self._failures, self._drafts[0], strict=True):
            if word := self._rewrite.lacks_value(answer.result):
                detail = f"on {failure.step} the draft raises nothing, but its answer has `{word}`"
                return doubted(detail, _ANOTHER_DRAFT)
            caught = {answer.lines.raised.get(line) for line in self._successors}
            if caught & {failure.original.error_type, ""} and self._gives_up(answer):
                detail = f"on {failure.step} the error still occurs; the draft catches it and"
                return doubted(f"{detail} {failure.step.told(answer)}", _ANOTHER_DRAFT)
        return None

    def _work_skipped(self) -> TrialResult | None:
        if self._line and not self._successors:
            detail = f"nothing in the draft does the work of line {self._line}, which failed"
            return doubted(detail, _ANOTHER_DRAFT)
        comparable = [it for it in self._good if self._worked(it.original)]
        if comparable:
            return None if any(map(self._kept, comparable)) else _TURNED_AWAY
        return self._doubt_on_other_inputs()

    def _doubt_on_other_inputs(self) -> TrialResult | None:
        works = any(map(self._works, [*self._drafts[0], *(it.draft for it in self._good)]))
        others, steady = self._other_inputs(only_served=works)
        served = [it for it in others if self._worked(it.original)]
        # The host is likeliest to pass such values again.
        alike = [it for it in served if same_types(it.step.call, self._failures[0].step.call)]
        lost = (values.dropped(it, replaceable=not alike) for it in self._rewrite.each)
        if dropped := next(filter(None, lost), None):
            detail = f"the draft ends the failure by doing without `{dropped}`"
            return doubted(detail, _GOOD_CALL)
        comparable = alike or served
        if steady and (changed := _all_changed(comparable)):
            detail = "the draft changes the answer to each plain input that the original served"
            return doubted(f"{detail}, such as {changed.step}", _GOOD_CALL)
        # A trace cannot tell which way a condition within the line went.
        if works and not self._successors & self._rewrite.branches:
            return None
        if not comparable:
            if works and self._script_skips_it():
                return _TURNED_AWAY
            return None if works or any(self._works(it.draft) for it in others) else _TURNED_AWAY
        return None if sum(map(self._kept, comparable)) > len(alike) / 2 else _TURNED_AWAY

    def _script_skips_it(self) -> bool:
        """Whether a script prints no more than before it failed, or only guards that line."""
        step, original, _ = self._failures[0]
        if not step.call or step.call.function != SCRIPT:
            return False
        old = self._rewrite.change.old.line(self._line or 0).strip()
        guarded = any(old in self._rewrite.change.new.line(it) for it in self._successors)
        return guarded or self._drafts[0][0].result == original.result

    def _failing_line(self) -> int | None:
        """None if it is unknown, or is a check whose very job is to fail."""
        first = self._failures[0].original
        line = first.line if first.file == self._snapshot.file else None
        if line is None and self._originals:
            line = self._originals[0][0].lines.stopped_at
        return None if line is None or self._rewrite.fails_on_purpose(line) else line

    def _worked(self, original: Answer) -> bool:
        return original.ok and (self._line is None or self._line in original.lines.finished)

    def _works(self, draft: Answer) -> bool:
        """Whether this run of the draft got through the code that failed, by no new way out."""
        lines, rewrite = draft.lines, self._rewrite
        if not draft.ok or lines.left & (rewrite.exits - self._successors):
            return False
        if any(it.new_branch() for it in rewrite.each) and self._gives_up(draft):
            return False
        return self._line is None or bool(lines.finished & self._successors)

    def _kept(self, trial: Trial) -> bool:
        """Whether the draft still serves an input that went through the code that failed."""
        _, original, draft = trial
        if not (draft.ok and original.ok and original.result == draft.result):
            # Another result must at least not be the one that the failing input gets.
            as_if_failing = original.ok and draft.result == self._drafts[0][0].result
            return self._works(draft) and not as_if_failing
        # A new way out may skip work, unless it gives the answer that the work gave.
        if draft.lines.left & (self._rewrite.exits - self._successors) and not self._gives_a_value(
            draft
        ):
            return False
        return self._line is None or bool(draft.lines.finished & self._successors)

    def _gives_a_value(self, draft: Answer) -> bool:
        return self._rewrite.gives_result(self._line) and not self._gives_up(draft)

    def _gives_up(self, draft: Answer) -> bool:
        """Whether code that is to give an answer gave nothing, or word of an error."""
        empty = draft.result in _NOTHING and self._rewrite.gives_result(self._line)
        return empty or bool(REFUSING.search(draft.result or ""))

    def _other_inputs(self, *, only_served: bool) -> tuple[list[Trial], bool]:
        """No recorded call gets through the code that failed, so plain values are tried.

        Also says whether the original's answers are steady, and not a matter of chance or time.
        """
        old = self._rewrite.change.old
        failing = self._failures[0].step.call
        calls = substitutes(failing, f"{old.line(self._line or 0)}\n{old.text}")
        if failing and failing.files:
            calls = [*with_plain_files(failing, old.text), *filter(names_its_files, calls)]
        if calls and only_served and failing and failing.function == SCRIPT:
            # Each run of a script costs a process, and most plain values fail as the logged ones.
            [answers] = self._answers(self._brief(map(ProbeStep.calling, calls)))
            calls = [call for call, it in zip(calls, answers, strict=True) if self._worked(it)]
        if not calls:
            return [], True
        run = self._brief([*load_steps(self._snapshot), *map(ProbeStep.calling, calls)])
        first, drafts, again = self._answers(run, self._of_draft(run), run)
        trials = map(Trial, run.steps, first, drafts)
        steady = [it.result for it in first] == [it.result for it in again]
        return [it for it in trials if it.step.action == "call"], steady

    def _brief(self, steps: Iterable[ProbeStep]) -> ProbeRun:
        spare = 2 * self._start_s
        return self._run([*steps]).but(step_s=2 + spare, total_s=_OTHER_INPUTS_S + spare)

    def _run(self, steps: list[ProbeStep]) -> ProbeRun:
        return traced(self._snapshot, self._snapshot.file, steps)

    def _of_draft(self, run: ProbeRun) -> ProbeRun:
        return run.but(changes=self._rewrite.change.draft.changes)

    def _answers(self, *runs: ProbeRun) -> list[list[Answer]]:
        return run_job(self._snapshot, runs, self._sandbox, self._rewrite.change.settings)
