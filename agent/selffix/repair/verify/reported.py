"""Tell which results a report of a wrong answer is about, so that a draft may change them.

A call that the report's test makes may change as the test demands. One that runs the same changed
lines may have been wrong too, which only a person can tell. Any other must keep its result.
"""

import json
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from typing import Literal

from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import AnsweredCall
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.checks.tracing import traced
from selffix.repair.verify.experiment import load_steps
from selffix.repair.verify.job import NoRecordError, run_job
from selffix.repair.verify.protocol import CaseAnswer, ProbeStep, Trial
from selffix.repair.verify.results import TrialResult
from selffix.repair.verify.tested import Pair, Tested

Bearing = Literal["tested", "alike", "other"]
_MAY_BE_WRONG_TOO = (
    "It runs the code that was reported, and may have been wrong too; a case for it in the test"
    " would settle that"
)


def excused(changed: TrialResult, bearing: Bearing) -> TrialResult:
    """Soften the objection to a changed result, as far as the report bears on it."""
    if bearing == "tested":
        return TrialResult("skipped", "its result was reported wrong, and is now as the test wants")
    if bearing == "alike":
        return changed._replace(detail=f"{changed.detail}. {_MAY_BE_WRONG_TOO}", severity="caution")
    return changed


class Reported:
    """What the cases that show a reported wrong answer call, and which changed lines they run."""

    def __init__(self, tested: Tested) -> None:
        self._tested = tested
        pairs = [tested.pairs[name] for name in tested.shown]
        self._before = set(_answers(it.original for it in pairs))
        self._after = list(_answers(it.draft for it in pairs if _passes(it.draft)))
        self._removed = {it.change.file: it.removed.keys() for it in tested.rewrite.each}
        self._lines = self._ran(it.original for it in pairs)
        self._functions = {(it.file, it.function) for pair in pairs for it in pair.original.entries}

    @classmethod
    def by(cls, tested: Tested | None) -> "Reported | None":
        """Return None unless the test shows a wrong answer that a person reported."""
        return cls(tested) if tested and tested.snapshot.report and tested.shown else None

    @property
    def corrected(self) -> tuple[AnsweredCall, ...]:
        """The calls that were seen to give one result before, and another with the draft."""
        asked = {it.but(result="") for it in self._before}
        changed = (it for it in self._after if it not in self._before)
        return tuple(it for it in changed if it.but(result="") in asked)

    def is_about(self, call: Call) -> bool:
        """Whether it is a call of a function that the report's test calls."""
        return (call.file, (call.function or "").rpartition(".")[2]) in self._functions

    def of_case(self, pair: Pair) -> Bearing:
        """Say how the report bears on a captured good call whose result has changed."""
        answers = set(_answers([pair.draft]))
        if answers and answers <= set(self._after):
            return "tested"
        called = {(it.file, it.function) for it in pair.original.entries}
        return self._by_lines(
            self._ran([pair.original]), same_function=bool(called & self._functions)
        )

    def of_calls(self, changed: Sequence[Trial], sandbox: Sandbox) -> list[Bearing]:
        """Say the same of recorded calls. Those that the test does not make cost a job."""
        untested = [it for it in changed if not self._is_tested(it)]
        lines = iter(self._traces([it.step for it in untested], sandbox))
        return [
            self._by_lines(
                next(lines), same_function=bool(it.step.call and self.is_about(it.step.call))
            )
            if it in untested
            else "tested"
            for it in changed
        ]

    def _is_tested(self, trial: Trial) -> bool:
        if (call := trial.step.call) is None or trial.draft.result is None:
            return False
        with suppress(ValueError):  # A long result is cut.
            call = call.but(result=json.loads(trial.draft.result))
            return any(it.matches(call) for it in self._after)
        return False

    def _by_lines(self, ran: Set[tuple[str, int]] | None, *, same_function: bool) -> Bearing:
        """A draft that only adds lines, or a run that was not traced, leaves only the function."""
        if ran is None or not (ran or self._lines):
            return "alike" if same_function else "other"
        return "alike" if ran and ran <= self._lines else "other"

    def _ran(self, cases: Iterable[CaseAnswer]) -> set[tuple[str, int]]:
        """The lines of the original that ran in these cases, and that the draft lacks."""
        cases = list(cases)
        return {
            (file, line)
            for file, removed in self._removed.items()
            for line in self._tested.ran(cases, file) & removed
        }

    def _traces(
        self, steps: Sequence[ProbeStep], sandbox: Sandbox
    ) -> Sequence[set[tuple[str, int]] | None]:
        snapshot, settings = self._tested.snapshot, self._tested.rewrite.change.settings
        removed, loads = self._removed, load_steps(snapshot)
        if not steps:
            return []
        try:
            runs = [traced(snapshot, file, [*loads, *steps]) for file in removed]
            answers = [run[len(loads) :] for run in run_job(snapshot, runs, sandbox, settings)]
        except NoRecordError:
            return [None] * len(steps)
        return [
            {
                (file, line)
                for file, run in zip(removed, answers, strict=True)
                for line in run[index].lines.ran & removed[file]
            }
            for index in range(len(steps))
        ]


def _passes(case: CaseAnswer | None) -> bool:
    return bool(case and case.outcome == "passed")


def _answers(cases: Iterable[CaseAnswer | None]) -> Iterator[AnsweredCall]:
    for case in filter(None, cases):
        results = {it.entry: it.value for it in case.effects if it.kind == "result"}
        for it in case.entries:
            if it.id in results:
                yield AnsweredCall(
                    file=it.file, function=it.function, given=it.given, result=results[it.id]
                )
