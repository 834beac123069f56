"""Tell which results a report of a wrong answer is about, so that a draft may change them.

A call that the report's test makes may change as the test demands. So may one that takes the same
path through a formula in which a slip is corrected. Another that runs the same changed lines may
have been wrong too, which only a person can tell. Any other must keep its result.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal

from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import AnsweredCall
from selffix.core.regexes import regex
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.checks.tracing import traced
from selffix.repair.verify.experiment import load_steps
from selffix.repair.verify.job import NoRecordError, run_job
from selffix.repair.verify.protocol import CaseAnswer, ProbeStep, Trial
from selffix.repair.verify.results import TrialResult
from selffix.repair.verify.tested import Pair, Tested

Bearing = Literal["tested", "formula", "alike", "other"]
Lines = set[tuple[str, int]]

_NUMBER = regex(r"(?<![\w.])\d[\d_]*(?:\.\d+)?")
_OPERATOR = regex(r"[-+*/%]+")
_CHOOSES = regex(r"\b(?:if|elif|while|case|cond|when|unless|and|or|min|max)\b|[<>?&|]|[=!]=")
_MAY_BE_WRONG_TOO = (
    "It runs the code that was reported, and may have been wrong too; a case for it in the test"
    " would settle that"
)


def excused(changed: TrialResult, bearing: Bearing) -> TrialResult:
    """Soften the objection to a changed result, as far as the report bears on it."""
    if bearing == "tested":
        return TrialResult("skipped", "its result was reported wrong, and is now as the test wants")
    if bearing == "formula":
        told = changed.detail.partition(": ")[2]
        detail = f"it takes the reported path, through the corrected line: {told}"
        return TrialResult("skipped", detail, presumed=True)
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
        self._path = self._ran(it.original for it in pairs)
        self._headers = {  # They run in the case that happens to load the file.
            (it.change.file, definition.lines[0])
            for it in tested.rewrite.each
            for definition in it.change.old.outline.definitions
        }
        self._paths = [path for it in pairs for path in self._each_calls_path(it.original)]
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
        ran = self._ran([pair.original])
        return self._by_lines(ran, same_function=bool(called & self._functions))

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

    def _by_lines(self, ran: Lines | None, *, same_function: bool) -> Bearing:
        """A draft that only adds lines, or a run that was not traced, leaves only the function."""
        if same_function and ran and ran - self._headers in self._paths and self._corrects_a_slip:
            return "formula"
        own, reported = self._replaced(ran or set()), self._replaced(self._path)
        if ran is None or not (own or reported):
            return "alike" if same_function or self._corrects_a_slip else "other"
        return "alike" if own and own <= reported else "other"

    @cached_property
    def _corrects_a_slip(self) -> bool:
        """Whether the draft changes one line, in its operators, its brackets or one number.

        That is wrong for every input that gets there, unless it decides which inputs do.
        """
        each = self._tested.rewrite.each
        if not each or self._tested.rewrite.change.draft.others:
            return False
        [rewrite] = each
        if len(rewrite.removed) != 1 or rewrite.removed.keys() != rewrite.added.keys():
            return False
        [old], [new] = rewrite.removed.values(), rewrite.added.values()
        lost = Counter(_NUMBER.findall(old)) - Counter(_NUMBER.findall(new))
        path = [rewrite.change.old.line(line) for _, line in self._path]
        users = [it for it in path if it == old or rewrite.defined & {*re.findall(r"\w+", it)}]
        is_small = _formula(old) == _formula(new) and lost.total() <= 1
        return is_small and bool(users) and not any(map(_CHOOSES.search, (old, *users)))

    def _replaced(self, lines: Lines) -> Lines:
        return {(file, line) for file, line in lines if line in self._removed[file]}

    def _ran(self, cases: Iterable[CaseAnswer]) -> Lines:
        """The lines of the original's changed files that ran in these cases."""
        cases = list(cases)
        return {(file, line) for file in self._removed for line in self._tested.ran(cases, file)}

    def _each_calls_path(self, case: CaseAnswer) -> list[Lines]:
        own = (tuple(it for it in case.traces if it.entry == call.id) for call in case.entries)
        return [self._ran([case.but(traces=traces)]) - self._headers for traces in own if traces]

    def _traces(self, steps: Sequence[ProbeStep], sandbox: Sandbox) -> Sequence[Lines | None]:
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
                for line in run[index].lines.ran
            }
            for index in range(len(steps))
        ]


def _formula(line: str) -> str:
    return re.sub(r"[\s()]", "", _OPERATOR.sub("+", _NUMBER.sub("0", line)))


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
