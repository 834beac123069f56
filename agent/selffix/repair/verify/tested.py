"""A test's runs on the original and on the draft, case beside case."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from selffix.core.records.verdicts import CaseRun, Example, Reproduction
from selffix.repair.verify.cases import LOADING, Shown, ending_of, is_slip, shown_in
from selffix.repair.verify.harness import run_of
from selffix.repair.verify.job import ProbeRun
from selffix.repair.verify.protocol import Answer, CaseAnswer, Failure
from selffix.repair.verify.rewrite import Rewrite


class Pair(NamedTuple):
    """One case, as each run had it. A run may not have got to it."""

    original: CaseAnswer
    again: CaseAnswer | None
    """The original once more, which shows what is left to chance."""
    draft: CaseAnswer | None


def runs_of_test(rewrite: Rewrite) -> list[ProbeRun]:
    """Return the three runs that `Tested` takes.

    The last is the original's again, while its files read as the draft's. A test that looks at
    them, and not at what they do, takes it for the draft.
    """
    snapshot, settings = rewrite.change.before, rewrite.change.settings
    changes = rewrite.change.draft.changes
    removed = {it.change.file: it.removed.keys() for it in rewrite.each}
    added = {it.change.file: it.statements for it in rewrite.each}
    return [
        run_of(snapshot, {}, settings, removed),
        run_of(snapshot, changes, settings, added),
        run_of(snapshot, {}, settings, removed, disguise=changes),
    ]


class Tested:
    """What a draft's test showed."""

    def __init__(
        self,
        rewrite: Rewrite,
        test: Reproduction,
        answers: Sequence[Answer],
        captured: Collection[str] = (),
        caveat: str = "",
    ) -> None:
        """`captured` names the cases that are calls of the host's, whoever wrote the test.

        A `caveat` says how the draft was seen to try the work, though no case gets through it.
        """
        self.captured, self.caveat, self.runs = captured, caveat, answers
        self.rewrite, self.test, self.snapshot = rewrite, test, rewrite.change.before
        self.original, self.draft, self.again = answers
        again, draft = ({it.name: it for it in run.cases} for run in (self.again, self.draft))
        self.pairs = {
            it.name: Pair(it, again.get(it.name), draft.get(it.name)) for it in self.original.cases
        }

    @property
    def is_script(self) -> bool:
        """The test is one case, in which good calls and the failing one follow each other."""
        return len(self.pairs.keys() - self.captured) == 1 and self.test.by != "host"

    @cached_property
    def words(self) -> str:
        """All the text from which the cases get their values."""
        captures = self.snapshot.incident.captures if self.snapshot.incident else []
        return "\n".join([self.test.text, *(it.model_dump_json() for it in captures)])

    @cached_property
    def shown(self) -> dict[str, Shown]:
        return self.shown_in(self.original)

    def shown_in(self, run: Answer) -> dict[str, Shown]:
        """Return the cases of a run of the original that reproduce the failure."""
        return shown_in(self.snapshot, run.cases, trusted=self.test.by == "person")

    @cached_property
    def ordinary(self) -> list[Pair]:
        """The cases that run the skill, and that the original passes each time."""
        return [
            it
            for name, it in self.pairs.items()
            if name not in self.shown and name != LOADING and it.original.entries
            if it.again and it.original.outcome == it.again.outcome == "passed"
        ]

    @property
    def loads(self) -> bool:
        """The draft was seen to load, and to be called."""
        ended = (it for it in self.draft.cases if it.outcome != "crashed" or it.ended_by)
        return any(entry.function != "<module>" for it in ended for entry in it.entries)

    @property
    def finishes(self) -> bool:
        """The draft was called, and no case crashed or hung."""
        return self.loads and all(it.outcome != "crashed" for it in self.draft.cases)

    def rewrite_of(self, file: str) -> Rewrite | None:
        """Return the comparison of a file that is blamed or changed."""
        every = (self.rewrite, *self.rewrite.others)
        return next((it for it in every if it.change.file == file), None)

    def crashes(self, name: str) -> Iterator[Failure]:
        """Yield the failures of the draft, in a case that reproduces, that a host would log."""
        original, _, draft = self.pairs[name]
        logged = self.shown[name].failure
        expected = {(it.error_type, it.message) for it in original.failures if it != logged}
        for it in draft.failures if draft else ():
            ends_it = draft and it.id == draft.ended_by
            same = logged and it.error_type == logged.error_type
            # A refusal counts unless the test, which the original failed, now accepts it.
            meant = it.deliberate or it.error_type == "AssertionError" or not is_slip(it)
            accepted = meant and draft and draft.outcome == "passed" != original.outcome
            special = (it.function or "").startswith("__get") or it.by_test
            unexpected = (it.error_type, it.message) not in expected and not special
            repeated = logged and same and it.message == logged.message
            noticed = it.escaped or (logged and self._same_handler(logged, it))
            if ends_it or (noticed and it.crash and (repeated or (unexpected and not accepted))):
                yield it

    def meets_the_error(self, name: str) -> bool:
        """Whether the draft gets to the logged error in this case, be it caught or not."""
        logged = self.shown[name].failure if name in self.shown else None
        if not logged or not (draft := self.pairs[name].draft):
            return False
        errors = {(it.error_type, it.message) for it in draft.failures if not it.deliberate}
        return (logged.error_type, logged.message) in errors

    def _same_handler(self, logged: Failure, failure: Failure) -> bool:
        """The skill's own clause that logged the failure has caught this one."""
        if logged.escaped or failure.caught_in != logged.caught_in or not logged.handler:
            return False
        rewrite = self.rewrite_of(logged.caught_in or "")
        lines = rewrite.successors(logged.handler) if rewrite else {logged.handler}
        return failure.handler in lines

    def ran(self, cases: Iterable[CaseAnswer | None], file: str) -> set[int]:
        """Return the watched lines of a file that ran in these cases."""
        traces = (it for case in cases if case for it in case.traces if it.file == file)
        return {line for it in traces for line in it.lines.ran}

    @property
    def example(self) -> Example | None:
        first = next((it for it in self.case_runs if it.role == "reproduces"), None)
        return Example(input=first.name, before=first.before, after=first.after) if first else None

    @cached_property
    def case_runs(self) -> tuple[CaseRun, ...]:
        drafts = {it.name: it for it in self.draft.cases}
        names = [name for name in self.pairs | drafts if name != LOADING or self._is_telling(name)]
        return tuple(self._case_run(name, drafts.get(name)) for name in names)

    def _is_telling(self, name: str) -> bool:
        cases = (it for run in (self.original, self.draft) for it in run.cases if it.name == name)
        return name in self.shown or any(it.outcome != "passed" for it in cases)

    def _case_run(self, name: str, draft: CaseAnswer | None) -> CaseRun:
        pair, shown = self.pairs.get(name), self.shown.get(name)
        original = pair and pair.original
        return CaseRun(
            name=name,
            role="reproduces" if shown else "ordinary" if pair in self.ordinary else "other",
            before=ending_of(original, shown and shown.failure),
            after=ending_of(draft, next(self.crashes(name), None) if shown else None),
            captured=name in self.captured,
            passed_before=bool(original and original.outcome == "passed"),
            passed_after=bool(draft and draft.outcome == "passed"),
        )
