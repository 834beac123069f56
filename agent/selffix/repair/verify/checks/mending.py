"""Tell whether a draft that passes its test mends the code that failed, or keeps away from it."""

from selffix.core.captured_values import moves_of
from selffix.core.regexes import regex
from selffix.repair.verify import values
from selffix.repair.verify.cases import LOADING
from selffix.repair.verify.checks.ordinary import NOTHING, difference, siblings
from selffix.repair.verify.protocol import CallTrace, CaseAnswer
from selffix.repair.verify.results import TrialResult, doubted
from selffix.repair.verify.tested import Pair, Tested
from selffix.skills.vocabulary import REFUSING

_JUMPS = regex(r"^\s*(?:continue|break)\b")
_QUOTED = regex(r"'([^']*)'")
_ANOTHER_DRAFT = "a draft that mends the cause would be proven by this test"


def doubt_of_mending(tested: Tested) -> TrialResult | None:
    """Return why the draft's success in the cases that reproduce is no proof, or None if it is."""
    return _Mending(tested).doubt()


def _ways_out(call: CallTrace) -> frozenset[int]:
    """The lines on which it returned or raised."""
    return call.lines.left | (frozenset() if call.paused else call.lines.ran - call.lines.finished)


def _tells_apart(pairs: list[Pair]) -> bool:
    """A draft that turns every input away could not give both True and False, as they did."""
    kept = (effect for it in pairs if not difference(it) for effect in it.original.effects)
    answers = {(it.name, it.value) for it in kept if it.kind == "result"}
    return len(answers) > len(dict(answers))


class _Mending:
    def __init__(self, tested: Tested) -> None:
        self._tested, self._each = tested, tested.rewrite.each
        self._failing = [tested.pairs[name] for name in tested.shown]
        failure = next((it.failure for it in tested.shown.values() if it.failure), None)
        self._file = failure.file if failure else tested.snapshot.file
        self._line, self._successors = None, set[int]()
        rewrite = tested.rewrite_of(self._file)
        ran = tested.ran((it.original for it in self._failing), self._file)
        if (
            failure
            and rewrite
            and failure.line in ran
            and not rewrite.fails_on_purpose(failure.line)
        ):
            self._line = failure.line
            self._successors = rewrite.successors(failure.line, rewrite.missing)
            self._successors = self._successors or rewrite.replacements(failure.line)

    def doubt(self) -> TrialResult | None:
        doubts = (self._not_run, self._nulled, self._special_case, self._ignores_reply)
        return next(filter(None, (it() for it in (*doubts, self._work_skipped))), None)

    def _ignores_reply(self) -> TrialResult | None:
        """To do without a key is no fix if the captured reply still has its value."""
        incident = self._tested.snapshot.incident
        names = {it.name for it in moves_of(incident)} if incident and self._line else set()
        texts = self._tested.rewrite.change.draft.changes.values()
        if not names or any(f"{q}{it}{q}" in text for it in names for q in "'\"" for text in texts):
            return None
        detail = (
            f"the draft does without the key, which the captured value may have as {min(names)!r}"
        )
        return doubted(
            detail, "a draft that reads it there would be proven; if none should, approve it"
        )

    def _not_run(self) -> TrialResult | None:
        tested = self._tested
        pairs = [*self._failing, *filter(None, [tested.pairs.get(LOADING)])]
        # A module is loaded once, in whichever case comes first.
        for rewrite in self._each:
            file = rewrite.change.file
            new = tested.ran((it.draft for it in pairs), file)
            new |= {n for n in tested.ran(tested.draft.cases, file) if not rewrite.in_function(n)}
            if LOADING in tested.shown:
                new |= tested.ran(tested.draft.cases, file)
            old = tested.ran((it.original for it in pairs), file)
            if new & rewrite.effective & rewrite.statements or old & rewrite.removed.keys():
                return None
        if len(self._each) < len(tested.rewrite.change.draft.changes):
            return None  # A file of data has no lines that run.
        return doubted(
            "the test passes, but runs no changed line that has any effect", _ANOTHER_DRAFT
        )

    def _nulled(self) -> TrialResult | None:
        rewrite = self._tested.rewrite
        if rewrite.nulls_missing:
            return doubted(f"the draft only binds `{rewrite.missing}` to nothing", _ANOTHER_DRAFT)
        answers = (
            it.draft.effects[-1].value for it in self._failing if it.draft and it.draft.effects
        )
        if word := next(filter(None, map(rewrite.lacks_value, answers)), None):
            return doubted(f"the draft raises nothing, but its answer has `{word}`", _ANOTHER_DRAFT)
        return None

    def _special_case(self) -> TrialResult | None:
        """A test may fail on another value than the log did. The draft must not name only that."""
        incident = self._tested.snapshot.incident
        compared = {fact.name for it in self._each for fact in it.change.gained("compared")}
        logged = set(_QUOTED.findall(incident.message)) if incident else set()
        seen = {value for it in self._tested.shown.values() for value in _QUOTED.findall(str(it))}
        if logged and logged.isdisjoint(compared) and (named := seen & compared):
            detail = f"the draft handles the test's value {min(named)!r}, but not the logged one"
            return doubted(detail, "a draft that handles every input of that kind would be proven")
        return None

    def _work_skipped(self) -> TrialResult | None:
        tested = self._tested
        if tested.snapshot.report and not any(it.failure for it in tested.shown.values()):
            return None  # The test names the right answer, which may well be a refusal.
        served = [it for it in (*tested.ordinary, *siblings(tested)) if self._worked(it.original)]
        if any(map(self._kept, served)) or _tells_apart(served) or (tested.caveat and not served):
            return None
        if self._line and not self._successors:
            detail = f"nothing in the draft does the work of line {self._line}, which failed"
            return doubted(
                detail, f"{_ANOTHER_DRAFT}; so would this draft, with {self._a_case()[:-1]}"
            )
        lost = (values.dropped(it, replaceable=True) for it in self._each)
        if dropped := next(filter(None, lost), None):
            detail = f"the draft ends the failure by doing without `{dropped}`"
            return doubted(detail, f"{self._a_case()} would prove it")
        rewrite = tested.rewrite_of(self._file)
        if self._line and rewrite and (value := values.overwritten(rewrite, self._line)):
            detail = f"the draft ends the failure by setting `{value}` to a constant"
            return doubted(detail, f"{self._a_case()} would prove it")
        if (
            self._line
            and rewrite
            and (key := values.stand_in_key(rewrite, self._line, tested.words))
        ):
            detail = f"the draft looks up `{key}` instead, which no case gives it"
            return doubted(detail, f"{self._a_case()} would prove it")
        if not served and (self._guards_narrowly() or any(map(self._works, tested.draft.cases))):
            return None
        detail = (
            "the draft turns the failing input away, and no case gets through the code that failed"
        )
        return doubted(detail, f"{self._a_case()} would prove it")

    def _guards_narrowly(self) -> bool:
        branching = [it for it in self._each if it.new_branch()]
        if not self._line or [it.change.file for it in branching] != [self._file]:
            return False
        return values.guards_narrowly(branching[0], self._line, self._successors)

    def _a_case(self) -> str:
        place = f"line {self._line} of {self._file}" if self._line else "the changed code"
        script = self._tested.is_script
        case = "a call before the failing one" if script else "a further case"
        return f"{case} that passes on the original, on a good input that gets past {place},"

    def _worked(self, original: CaseAnswer) -> bool:
        if self._line is None:
            return any(
                it.lines.left or it.paused or it.lines.finished for it in self._calls(original)
            )
        return any(self._line in it.lines.finished for it in self._calls(original, self._file))

    def _kept(self, pair: Pair) -> bool:
        """Whether the draft still serves a case that went through the code that failed."""
        if pair.draft is None:
            return False
        # Another way may do the same work, if the case shows what that work gives.
        results = {it.value for it in pair.draft.effects if it.kind == "result"}
        if results - {*NOTHING, "True", "T"} and not difference(pair):
            return True
        if self._skips(pair) or not self._avoids_exits(pair.draft):
            return False
        shows = any(it.kind != "result" for it in pair.original.effects)
        return shows or self._gets_through(pair.draft)

    def _skips(self, pair: Pair) -> bool:
        """Whether the draft passes by code that it has kept, and that the original ran."""
        for rewrite in self._each:
            old, new = (self._tested.ran([it], rewrite.change.file) for it in pair[::2])
            texts = {rewrite.change.new.line(line).strip() for line in new}
            kept = {it.strip() for it in rewrite.change.new.lines}
            lines = (line for line in old if rewrite.in_old_function(line))
            if {rewrite.change.old.line(line).strip() for line in lines} & kept - texts:
                return True
        return False

    def _works(self, draft: CaseAnswer) -> bool:
        """With no good case to compare, the draft must be seen to do the work unconditionally."""
        if draft.name == LOADING and LOADING not in self._tested.shown:
            return False
        if not any(it.new_branch() for it in self._each):
            return self._gets_through(draft)
        rewrite = self._tested.rewrite_of(self._file)
        # A trace cannot tell which way a condition within the line went.
        if (rewrite and self._successors & rewrite.branches) or self._gives_up(draft):
            return False
        for it in self._each:
            ran = self._tested.ran([draft], it.change.file) & it.added.keys()
            if (it.moved and not it.moved & ran) or any(_JUMPS.search(it.added[n]) for n in ran):
                return False
        return self._gets_through(draft)

    def _gets_through(self, draft: CaseAnswer) -> bool:
        finished = (it.lines.finished for it in self._calls(draft, self._file))
        reached = any(it & self._successors for it in finished) if self._line else draft.traces
        return bool(reached) and self._avoids_exits(draft)

    def _avoids_exits(self, draft: CaseAnswer) -> bool:
        """Whether each function with a new way out has, at least once, not taken it."""
        for rewrite in self._each:
            exits = rewrite.exits - (
                self._successors if rewrite.change.file == self._file else set()
            )
            calls = self._calls(draft, rewrite.change.file)
            for leaving in (it for it in calls if _ways_out(it) & exits):
                same = (it for it in calls if it.lines.ran & leaving.lines.ran)
                if all(_ways_out(it) & exits or it.paused for it in same):
                    return False
        return True

    def _gives_up(self, draft: CaseAnswer) -> bool:
        """Whether code that is to give an answer gave nothing, or word of an error."""
        results = [it.value for it in draft.effects if it.kind == "result"][-1:]
        rewrite = self._tested.rewrite_of(self._file)
        empty = set(results) <= set(NOTHING) and rewrite and rewrite.gives_result(self._line)
        return bool(empty or any(map(REFUSING.search, results)))

    def _calls(self, case: CaseAnswer, file: str | None = None) -> list[CallTrace]:
        return [it for it in case.traces if file in (None, it.file)]
