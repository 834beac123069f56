"""Check that a test's ordinary cases give the same results, and ask the same of their fakes."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from selffix.core.regexes import regex
from selffix.core.wording import counted
from selffix.repair.verify.cases import LOADING, ending_of
from selffix.repair.verify.protocol import CaseAnswer, Effect
from selffix.repair.verify.reported import Reported, excused
from selffix.repair.verify.results import CheckResult, TrialResult, rejected, skipped, summarize
from selffix.repair.verify.tested import Pair, Tested
from selffix.skills.vocabulary import REFUSING

NAME = "ordinary cases"
_WRITTEN = {"person": "person-written case", "model": "model-written case", "host": "varied case"}
NOTHING = ("None", "''", "[]", "{}", "False", "NIL", '""')
_READS = regex(
    r"__(?:bool|len|contains|iter|aiter|getitem|getattr|eq|ne|hash|str|repr|int|float)__"
    r"|<\w+>|get|keys|values|items|debug"
)
"""Calls that change nothing, and that a right fix may well make in another way."""
_HARMLESS = regex(
    r"(?:is|has|can|get|find)(?:[_A-Z].*)?|.*exists|log|info|warn(?:ing)?"
    r"|json|xpath|strip|lower|(?:starts|ends)with"
)
"""Calls that a draft may add."""


class Difference(NamedTuple):
    """How the draft differs in a case."""

    words: str
    still_works: bool = False
    """It does the work, in another way or with another answer. A person may mean that."""


def check_ordinary(tested: Tested) -> CheckResult:
    """Pass only if some case was compared. A difference rejects, unless a person may mean it."""
    pairs = [*tested.ordinary, *siblings(tested)]
    if not pairs:
        return skipped(NAME, "the test has no case that runs the skill and passes on the original")
    if not tested.draft.ok:
        return summarize(NAME, "changed-behaviour", [rejected(f"with the draft, {tested.draft}")])
    changed = [(it, _objection(tested, it, how)) for it in pairs if (how := difference(it))]
    results = [result for _, result in changed if result.severity]
    pairs = [it for it in pairs if all(it is not other for other, _ in changed)]
    allowed = [result for _, result in changed if not result.severity]
    if not (results or pairs):
        all_reported = TrialResult("skipped", "the report is about each call that was captured")
        return summarize(NAME, "changed-behaviour", [all_reported, *allowed])
    captured = sum(it.original.name in tested.captured for it in pairs)
    kinds = {
        "captured good call": captured,
        _WRITTEN[tested.test.by]: len(pairs) - captured,
    }
    cases = " and ".join(counted(count, kind) for kind, count in kinds.items() if count)
    same = TrialResult("passed", f"{cases} with the same results and the same calls on fakes")
    return summarize(NAME, "changed-behaviour", [*(results or [same]), *allowed])


def _objection(tested: Tested, pair: Pair, how: Difference) -> TrialResult:
    name = pair.original.name
    result = rejected(f"a case that worked must keep its behaviour: in {name}, {how.words}")
    answers = pair.draft and pair.draft.outcome == "passed"
    if answers and name in tested.captured and (reported := Reported.by(tested)):
        return excused(result, reported.of_case(pair))
    meant = how.still_works and tested.rewrite.change.by_person
    return result._replace(severity="caution") if meant else result


def check_caveat(tested: Tested) -> CheckResult:
    """Say what a draft leaves open that was only seen to try the work."""
    detail = (
        f"{tested.caveat}. No case gets through that work, so nothing shows that good inputs are"
        " still served; a captured good call or a test would"
    )
    return summarize("good case", "no-good-case", [TrialResult("inconclusive", detail, "caution")])


def check_assertions(tested: Tested) -> CheckResult:
    """Check what the test expects beyond the end of the failure. That leaves the proof as it is."""
    ordinary = {it.original.name for it in tested.ordinary}
    results = [
        TrialResult("failed", f"in {it.name}, {_unmet(tested, it)}: {it.message}", "caution")
        for it in tested.draft.cases
        if it.outcome in ("failed", "crashed") and it.name not in ordinary
        if it.name not in tested.shown or not any(tested.crashes(it.name))
    ]
    cases = [it for it in tested.draft.cases if it.name != LOADING]
    passed = sum(it.outcome == "passed" for it in cases)
    status = "passed" if passed and passed == len(cases) else "inconclusive"
    summary = TrialResult(status, f"the draft passes {passed} of {counted(len(cases), 'case')}")  # type: ignore[arg-type]
    return summarize("assertions", "test-fails", [*results, summary])


def _unmet(tested: Tested, case: CaseAnswer) -> str:
    if case.name in tested.shown:
        return "the failure is gone, but the test expects more than the draft does"
    return "the test fails on the draft"


def siblings(tested: Tested) -> Iterator[Pair]:
    """Yield, as cases of their own, the good calls that a script makes of the failing entry."""
    for name, (case, failure) in tested.shown.items():
        if name in tested.captured or not tested.is_script:
            continue
        failing = next((it for it in case.entries if failure and it.id == failure.entry), None)
        troubled = {it.entry for it in case.failures}
        for index, entry in enumerate(case.entries):
            if failing and entry.function == failing.function and entry.id not in troubled:
                original, again, draft = (_only(it, index, str(entry)) for it in tested.pairs[name])
                if original and again and draft:
                    yield Pair(original, again, draft)


def _only(case: CaseAnswer | None, index: int, name: str) -> CaseAnswer | None:
    """The part of a case that belongs to one entry, if that is the one named."""
    if case is None or [str(it) for it in case.entries[index : index + 1]] != [name]:
        return None
    id = case.entries[index].id
    failure = next((it for it in case.failures if it.entry == id and it.escaped), None)
    return case.but(
        name=name,
        outcome="crashed" if failure else "passed",
        ended_by=failure and failure.id,
        effects=tuple(it for it in case.effects if it.entry == id and it.kind != "state"),
        traces=tuple(it for it in case.traces if it.entry == id),
        failures=tuple(filter(None, [failure])),
    )


def difference(pair: Pair) -> Difference | None:
    """Say how the draft differs in a case, apart from what the original leaves to chance."""
    original, again, draft = pair
    if draft is None or draft.outcome != "passed":
        return Difference(f"the draft {ending_of(draft)}")
    before, after = _raised(original), _raised(draft)
    if before.keys() != after.keys() and before.keys() == _raised(again or original).keys():
        told = (" and ".join(it.values()) or "nothing" for it in (before, after))
        return Difference("the original raises {}, but the draft {}".format(*told))
    for key in (_head, str):
        steady = _counted(original, key) & _counted(again or original, key)
        if lost := next(iter(steady - _counted(draft, key)), None):
            was = next(it for it in original.effects if key(it) == lost)
            known = set(map(str, original.effects))
            alike = (it for it in draft.effects if _head(it) == _head(was))
            now = next((it for it in alike if str(it) not in known), None)
            works = key is str and now is not None and not _gives_up(now)
            return Difference(f"the original {was}, but the draft {now or 'does not'}", works)
    added = _counted(draft, _head) - (
        _counted(original, _head) | _counted(again or original, _head)
    )
    calls = (it for it in draft.effects if it.kind == "call" and _head(it) in added)
    new = next((it for it in calls if not _HARMLESS.fullmatch(_last_name(it))), None)
    return Difference(f"the draft also {new}", still_works=True) if new else None


def _gives_up(effect: Effect) -> bool:
    return effect.value in NOTHING or bool(REFUSING.search(effect.value))


def _raised(case: CaseAnswer) -> dict[str | None, str]:
    """What a case lets the skill raise. A refusal may be worded anew."""
    seen = (it for it in case.failures if it.escaped and it.crash)
    return {it.error_type: str(it) for it in seen if not (it.function or "").startswith("__get")}


def _counted(case: CaseAnswer, key: Callable[[Effect], str]) -> Counter[str]:
    reads = (it for it in case.effects if it.kind == "call" and _READS.fullmatch(_last_name(it)))
    # A request is often a `get` too, but its address is no plain key.
    left_out = {it for it in reads if "://" not in it.value}
    return Counter(key(it) for it in case.effects if it not in left_out)


def _head(effect: Effect) -> str:
    return f"{effect.kind} {effect.name}"


def _last_name(effect: Effect) -> str:
    return effect.name.rpartition(".")[2]
