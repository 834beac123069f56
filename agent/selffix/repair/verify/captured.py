"""Make the host's captured calls again, as the cases of a test, and keep those that can be trusted.

A failure is replayed from several of its frames. The outermost that fails as logged counts, since
it also runs a fix that lies in a caller.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from selffix.core.records.captures import CapturedFrame
from selffix.core.records.incidents import Call
from selffix.core.records.verdicts import Reproduction, Snapshot
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.cases import LOADING, shown_in, why_not_shown
from selffix.repair.verify.harness import captured_calls, run_of, run_test
from selffix.repair.verify.job import NoRecordError
from selffix.repair.verify.match_failure import lacking
from selffix.repair.verify.protocol import Answer, CaseAnswer
from selffix.repair.verify.rewrite import Rewrite
from selffix.repair.verify.tested import Pair, Tested

_INNER_FRAMES = 3
IMPORT = "from selffix_capture import failures, successes\n"
_MISSING = regex(r"^MissingError: (.*)|<missing: ([^>]*)")
_NO_STATE = regex(r"\s*(?:#.*|(?:from \S+ )?import .*)?")
_MADE_BEFORE = (
    "the captured values still fail, but the draft changes code that may have made them, and that"
    " a replay cannot run"
)


class _Case(NamedTuple):
    name: str
    code: str
    call: Call
    frames: Sequence[CapturedFrame]


def _cases(snapshot: Snapshot) -> list[_Case]:
    calls = captured_calls(snapshot)
    failures, successes = ([it for it in calls if bool(it.error) is bad] for bad in (True, False))
    return [
        *(it for n, call in enumerate(failures) for it in _failure_cases(n, call)),
        *(
            _Case(f"test_captured_good_call_{n + 1}", f"successes[{n}].replay()", call, ())
            for n, call in enumerate(successes)
        ),
    ]


def _failure_cases(number: int, call: Call) -> Iterator[_Case]:
    frames = call.capture.frames if call.capture else ()
    named: dict[str, int] = {}
    for index, frame in enumerate(frames):
        name = frame.function.rpartition(".")[2]
        if name.isidentifier() and (not named or index >= len(frames) - _INNER_FRAMES):
            named.setdefault(name.strip("_"), index)
    for name, index in named.items():
        code = f"failures[{number}].frames[{index}].replay()"
        yield _Case(f"test_captured_failure_{number + 1}_in_{name}", code, call, frames[index:])


def _text(cases: Iterable[_Case]) -> str:
    return IMPORT + functions_of({it.name: it.code for it in cases})


def functions_of(codes: Mapping[str, str]) -> str:
    """Return a test function of each name, to follow `IMPORT`."""
    return "".join(f"\n\ndef {name}():\n    {code}\n" for name, code in codes.items())


def test_of_captures(snapshot: Snapshot) -> str | None:
    """Return a test that makes each captured call, if there is one."""
    return _text(cases) if (cases := _cases(snapshot)) else None


def capture_fails(snapshot: Snapshot, sandbox: Sandbox, settings: Settings) -> bool:
    """Whether the file fails as logged on the values that were captured."""
    cases = [it for it in _cases(snapshot) if it.call.error]
    if not (cases and sandbox.runs_code):
        return False
    runs = [run_of(snapshot, {}, settings)]
    try:
        [answer] = run_test(snapshot, _text(cases), runs, sandbox, settings)
    except NoRecordError:
        return False
    return bool(shown_in(snapshot, answer.cases, trusted=False))


class Replayed:
    """What the captured calls showed. `answers` are the three runs of `test_of_captures`."""

    def __init__(self, rewrite: Rewrite, answers: Sequence[Answer]) -> None:
        self._rewrite, self._answers = rewrite, answers
        every = _cases(rewrite.change.before)
        self._tested = Tested(rewrite, Reproduction(text=_text(every), by="host"), answers)
        self._obstacles: list[str] = []
        self._kept: list[_Case] = []
        for case in every:
            if not any(it.call is case.call for it in self._kept) and self._counts(case):
                self._kept.append(case)
        self.shows_fault = any(it.name in self._tested.shown for it in every)

    def _counts(self, case: _Case) -> bool:
        tested = self._tested
        if not case.call.error:
            pair = tested.pairs.get(case.name)
            return pair in tested.ordinary and not self._obstacle(case, pair)
        if (pair := tested.pairs.get(case.name)) is None:
            loading = tested.pairs.get(LOADING)
            obstacle = loading.original.message if loading else str(tested.original)
        elif case.name not in tested.shown and _lack(pair.original) and self._ran_old_lines(pair):
            obstacle = _MADE_BEFORE
        elif case.name not in tested.shown:
            why = _lack(pair.original) or why_not_shown(tested.snapshot, pair.original)
            obstacle = f"the original does not fail as it did in the host: {why}"
        else:
            obstacle = self._obstacle(case, pair)
        if obstacle:
            # The innermost says most, unless an outer one showed the failure.
            self._obstacles.insert(len(self._obstacles) * (case.name not in tested.shown), obstacle)
        return not obstacle

    def _ran_old_lines(self, pair: Pair) -> bool:
        """A captured answer is withheld if code that the draft changes had a part in it."""
        ended = {it.function for it in pair.original.failures if it.id == pair.original.ended_by}
        for rewrite in self._rewrite.each:
            ran = self._tested.ran([pair.original], rewrite.change.file) & rewrite.removed.keys()
            holders = (it for it in rewrite.change.old.outline.definitions if ran & set(it.lines))
            if any(it.kind == "function" and it.short_name not in ended for it in holders):
                return True
        return False

    def _obstacle(self, case: _Case, pair: Pair) -> str:
        """Why the draft's run of a case says nothing of the draft."""
        # An error that the capture supplies comes in place of what the sandbox lacks.
        as_logged = pair.draft and pair.draft.message == pair.original.message and case.call.error
        if pair.draft and not as_logged and (lack := _lack(pair.draft)):
            return f"the draft gets as far as it can here, but {lack}"
        fails = any(self._tested.crashes(case.name)) if case.call.error else True
        return _MADE_BEFORE if fails and self._changes_the_past(case, pair) else ""

    def _changes_the_past(self, case: _Case, pair: Pair) -> bool:
        """Whether the draft changes what ran before the call, as `__init__` did."""
        if not case.call.error and pair.draft and pair.draft.outcome == "passed":
            return False
        frames = case.frames or (case.call.capture.frames if case.call.capture else ())
        running = {(it.file, it.function.rpartition(".")[2]) for it in frames}
        for rewrite in self._rewrite.each:
            file, removed = rewrite.change.file, rewrite.removed
            old, new = (self._tested.ran([it], file) for it in (pair.original, pair.draft))
            sides = (
                (rewrite.change.old, removed.keys(), old),
                (rewrite.change.new, rewrite.effective & rewrite.statements, new),
            )
            for version, changed, ran in sides:
                for it in version.outline.definitions:
                    own = changed & set(it.lines) if it.kind == "function" else None
                    if own and not own & ran and (file, it.short_name) not in running:
                        return True
            if any(_sets_state(rewrite, line) for line in removed):
                return True
        return len(self._rewrite.each) < len(self._rewrite.change.draft.changes)

    @property
    def obstacle(self) -> str:
        """Why no captured failure could judge the draft. Empty if one could, or there is none."""
        if any(it.call.error for it in self._kept) or not self._obstacles:
            return ""
        return self._obstacles[0 if self.shows_fault else -1]

    def beside(self, tested: Tested | None) -> Tested | None:
        """Add the cases that count to those of the draft's own test, if it has one."""
        if not self._kept or not (tested or any(it.call.error for it in self._kept)):
            return tested
        names = {it.name for it in self._kept}
        runs = [it.but(cases=it.named(names | {LOADING})) for it in self._answers]
        if tested is None:
            return Tested(
                self._rewrite, Reproduction(text=_text(self._kept), by="host"), runs, names
            )
        both = zip(tested.runs, runs, strict=True)
        runs = [a.but(cases=(*b.named(names), *a.cases)) for a, b in both]
        return Tested(self._rewrite, tested.test, runs, names)


def _sets_state(rewrite: Rewrite, line: int) -> bool:
    """A constant, a default or a decorator may have shaped the values that were captured."""
    text = rewrite.removed[line]
    holders = [it for it in rewrite.change.old.outline.definitions if it.holds(line)]
    if any(it.kind == "function" for it in holders):
        return bool(re.match(r"\s*(?:@|(?:async )?def )", text))
    return not _NO_STATE.fullmatch(text)


def _lack(case: CaseAnswer) -> str:
    """Say what a case ended for want of, if it did."""
    ending = next((it for it in case.failures if it.id == case.ended_by), None)
    if ending and ending.lacks:
        return lacking(ending.lacks)
    if found := _MISSING.search(case.message):
        return f"the capture does not hold {found[1] or found[2]}"
    if case.message.startswith("ModuleNotFoundError") and not ending:
        return f"{case.message}; see --host-python and --image"
    return ""
