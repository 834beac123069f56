"""Check that a test shows the failure in the original, and that the draft's change ends it."""

import re
from collections.abc import Iterator

from selffix.repair.verify.cases import LOADING, says_it, why_not_shown
from selffix.repair.verify.checks.ordinary import NOTHING, difference, siblings
from selffix.repair.verify.match_failure import lacking
from selffix.repair.verify.protocol import CallTrace, CaseAnswer, Failure
from selffix.repair.verify.results import CheckResult, TrialResult, rejected, summarize
from selffix.repair.verify.tested import Pair, Tested
from selffix.skills.vocabulary import REFUSING

_INSPECTS = re.compile(
    r"\b(?:__code__|co_(?:consts|names|varnames|code|lines|firstlineno)|dis\.\w+|getsource\w*"
    r"|inspect\.signature|getfullargspec|__(?:kw)?defaults__"
    r"|[gs]ettrace|selffix_runners|SELFFIX_(?:ORDER|TRACE)|(?:plan|request|order)\.json['\"])"
)
_JUMPS = re.compile(r"^\s*(?:continue|break)\b")
_QUOTED = re.compile(r"'([^']*)'")
_LOOKS_UP = re.compile(r"\b(?:hasattr|getattr|dir|vars|__dict__)\b")
_A_TEST = "a test in which the skill's own code fails as logged would prove it"
_A_FAIR_TEST = "a test that makes the same calls of both versions would prove it"
_ANOTHER_DRAFT = "a draft that mends the cause would be proven by this test"


def check_by_test(tested: Tested) -> CheckResult:
    """Pass only if a case reproduces the failure by fair means, and the draft mends it."""
    results = list(_unshown(tested) or _unfair(tested) or _outcomes(tested))
    if all(it.status == "passed" for it in results):
        results += filter(None, [_Mending(tested).doubt()])
    return summarize("reproduce", "still-fails", results)


def is_fair(tested: Tested) -> bool:
    """Whether the test reproduces the failure, so that some draft could be proven by it."""
    return bool(tested.shown) and not _unfair(tested)


def _doubt(detail: str, cure: str) -> TrialResult:
    return TrialResult("inconclusive", detail, cure=cure)


def _unshown(tested: Tested) -> list[TrialResult]:
    if tested.shown:
        return []
    cases = [it for it in tested.original.cases if it.name != LOADING or it.outcome != "passed"]
    cases.sort(key=lambda case: (case.outcome == "passed", not case.failures))
    if not tested.original.ok:
        why = f"on the original, {tested.original}"
    elif not cases:
        why = "it has no case"
    elif tested.snapshot.incident is None and tested.test.by != "person":
        why = "no log says which failure a model's test is to show"
    else:
        why = f"in {cases[0].name}, {why_not_shown(tested.snapshot, cases[0])}"
    return [_doubt(f"the test does not reproduce the failure: {why}", _A_TEST)]


def _unfair(tested: Tested) -> list[TrialResult]:
    if looked_at := _inspected(tested):
        detail = f"the test looks at `{looked_at}`, which tells the versions apart by their code"
    elif not tested.again.ok:
        detail = f"the second run of the original did not finish: {tested.again}"
    elif tested.shown.keys() - tested.shown_in(tested.again).keys():
        detail = (
            "the original does not fail again when its files read as the draft's, so the test"
            " tells the versions apart by reading them, or fails only now and then"
        )
    elif other := next(filter(None, (_other_path(tested, name) for name in tested.shown)), None):
        detail = other
    else:
        return []
    return [_doubt(detail, _A_FAIR_TEST)]


def _inspected(tested: Tested) -> str | None:
    if found := _INSPECTS.search(tested.test.text):
        return found[0]
    words = set(re.findall(r"\w+", "\n".join(tested.snapshot.files.values())))
    new = {name for it in tested.rewrite.each for name in it.defined} - words
    lines = filter(_LOOKS_UP.search, tested.test.text.splitlines())
    quoted = (name for line in lines for name in re.findall(r"""['"](\w+)['"]""", line))
    return next((name for name in quoted if name in new), None)


def _other_path(tested: Tested, name: str) -> str | None:
    """Until a changed line runs, the test has no reason to call the draft in another way."""
    original, again, draft = tested.pairs[name]
    failure = tested.shown[name].failure
    if draft is None or again is None or draft.outcome == "crashed":
        return None
    ids = [it.id for it in original.entries]
    last = ids.index(failure.entry) if failure and failure.entry in ids else len(ids) - 1
    calls = [it for it in original.entries[: last + 1] if it.function != "<module>"]
    repeated = {it.but(id="") for it in again.entries}
    made = [it for it in draft.entries if it.function != "<module>"]
    if calls and not made:
        return f"in {name}, the test calls {calls[-1]} on the original, and nothing on the draft"
    for call in calls if draft.outcome == "passed" else ():
        if call.test_lines and not any(it.test_lines[-1:] == call.test_lines[-1:] for it in made):
            return f"in {name}, the test calls {call} on the original, but not on the draft"
    for call, other in zip(calls, made, strict=False):
        if not (call.pristine and other.pristine and call.but(id="") in repeated):
            break
        if call.but(id="") != other.but(id=""):
            return f"in {name}, the test calls {call} on the original, but {other} on the draft"
    return None


def _outcomes(tested: Tested) -> Iterator[TrialResult]:
    incident, where = tested.snapshot.incident, f"the {tested.test.by}-written test"
    for name, shown in tested.shown.items():
        draft = tested.pairs[name].draft
        doing = f"in {where}" if len(tested.pairs) == 1 else f"in {name} of {where}"
        if tested.draft.outcome == "not-run":
            yield _doubt(str(tested.draft), "more time would prove it")
        elif draft is None:
            stopped = next((it.message for it in tested.draft.cases if it.message), tested.draft)
            yield rejected(f"with the draft, {where} does not get to {name}: {stopped}")
        elif crash := next(tested.crashes(name), None):
            yield _crashed(tested, doing, crash, shown.failure)
        elif draft.outcome == "skipped":
            yield _doubt(f"{doing}, the case is skipped on the draft", _A_FAIR_TEST)
        elif draft.outcome != "passed" and not (incident and (draft.traceback or draft.entries)):
            yield rejected(f"{doing}, the draft still fails: {draft.message}")
        elif draft.outcome == "crashed" and not draft.traceback:
            yield rejected(f"{doing}, the draft does not finish: {draft.message}")
        elif incident and not shown.failure and says_it(incident, draft):
            yield rejected(f"{doing}, the draft still says what was logged")
        else:
            how = "fails as logged" if incident else "fails"
            yield TrialResult(
                "passed", f"{doing}, the original {how} ({shown}); the draft does not"
            )


def _crashed(tested: Tested, doing: str, crash: Failure, logged: Failure | None) -> TrialResult:
    again = logged and (crash.error_type, crash.message) == (logged.error_type, logged.message)
    changed = tested.rewrite_of(crash.file)
    is_new = bool(changed and crash.line in changed.added)
    line = crash.line if crash.file in tested.rewrite.change.draft.changes else None
    if crash.lacks and not (again or is_new):
        detail = f"{doing}, the draft gets further, but {lacking(crash.lacks)}: {crash}"
        return _doubt(detail, "a test with a fake for that would prove it")
    if crash.deliberate and not again:
        detail = f"{doing}, the draft refuses the input instead of answering: {crash}"
        cure = "a draft that answers would be proven, as would a test that expects this refusal"
        return TrialResult("inconclusive", detail, "caution", line, cure, file=crash.file)
    return rejected(f"{doing}, the draft still fails: {crash}", line)._replace(file=crash.file)


def _ways_out(call: CallTrace) -> frozenset[int]:
    """The lines on which it returned or raised."""
    return call.lines.left | (frozenset() if call.paused else call.lines.ran - call.lines.finished)


class _Mending:
    """Tells whether the draft mends the code that failed, or only keeps away from it."""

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
        return self._not_run() or self._nulled() or self._special_case() or self._work_skipped()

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
        return _doubt(
            "the test passes, but runs no changed line that has any effect", _ANOTHER_DRAFT
        )

    def _nulled(self) -> TrialResult | None:
        missing = self._tested.rewrite.missing
        if missing and any(it.nulls(missing) for it in self._each):
            return _doubt(f"the draft only binds `{missing}` to nothing", _ANOTHER_DRAFT)
        return None

    def _special_case(self) -> TrialResult | None:
        """A test may fail on another value than the log did. The draft must not name only that."""
        incident = self._tested.snapshot.incident
        compared = {fact.name for it in self._each for fact in it.change.gained("compared")}
        logged = set(_QUOTED.findall(incident.message)) if incident else set()
        seen = {value for it in self._tested.shown.values() for value in _QUOTED.findall(str(it))}
        if logged and logged.isdisjoint(compared) and (named := seen & compared):
            detail = f"the draft handles the test's value {min(named)!r}, but not the logged one"
            return _doubt(detail, "a draft that handles every input of that kind would be proven")
        return None

    def _work_skipped(self) -> TrialResult | None:
        tested = self._tested
        served = [it for it in (*tested.ordinary, *siblings(tested)) if self._worked(it.original)]
        if any(map(self._kept, served)):
            return None
        if self._line and not self._successors:
            detail = f"nothing in the draft does the work of line {self._line}, which failed"
            return _doubt(detail, f"{_ANOTHER_DRAFT}; so would this draft, with {self._a_case()}")
        lost = (it.dropped_value(replaceable=True) for it in self._each)
        if dropped := next(filter(None, lost), None):
            detail = f"the draft ends the failure by doing without `{dropped}`"
            return _doubt(detail, f"{self._a_case()} would prove it")
        rewrite = tested.rewrite_of(self._file)
        if self._line and rewrite and (value := rewrite.overwritten(self._line)):
            detail = f"the draft ends the failure by setting `{value}` to a constant"
            return _doubt(detail, f"{self._a_case()} would prove it")
        if not served and (self._guards_narrowly() or any(map(self._works, tested.draft.cases))):
            return None
        detail = (
            "the draft turns the failing input away, and no case gets through the code that failed"
        )
        return _doubt(detail, f"{self._a_case()} would prove it")

    def _guards_narrowly(self) -> bool:
        branching = [it for it in self._each if it.new_branch()]
        if not self._line or [it.change.file for it in branching] != [self._file]:
            return False
        return branching[0].guards_narrowly(self._line, self._successors)

    def _a_case(self) -> str:
        place = f"line {self._line} of {self._file}" if self._line else "the changed code"
        script = len(self._tested.pairs) == 1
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
