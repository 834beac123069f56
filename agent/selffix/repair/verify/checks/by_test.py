"""Check that a test shows the failure in the original, and that the draft's change ends it."""

import re
from collections.abc import Iterator

from selffix.core.regexes import regex
from selffix.repair.verify.cases import LOADING, says_it, why_not_shown
from selffix.repair.verify.checks.mending import doubt_of_mending
from selffix.repair.verify.match_failure import lacking
from selffix.repair.verify.protocol import Failure
from selffix.repair.verify.results import CheckResult, TrialResult, doubted, rejected, summarize
from selffix.repair.verify.tested import Tested

_INSPECTS = regex(
    r"\b(?:__code__|co_(?:consts|names|varnames|code|lines|firstlineno)|dis\.\w+|getsource\w*"
    r"|inspect\.signature|getfullargspec|__(?:kw)?defaults__"
    r"|[gs]ettrace|selffix_runners|SELFFIX_(?:ORDER|TRACE)|(?:plan|request|order)\.json['\"])"
)
_LOOKS_UP = regex(r"\b(?:hasattr|getattr|dir|vars|__dict__)\b")
_A_TEST = "a test in which the skill's own code fails as logged would prove it"
A_TEST_OF_THE_REPORT = "a test of your own that the original fails (--test) would prove it"
_A_FAIR_TEST = "a test that makes the same calls of both versions would prove it"


def check_by_test(tested: Tested) -> CheckResult:
    """Pass only if a case reproduces the failure by fair means, and the draft mends it."""
    results = list(_unshown(tested) or _unfair(tested) or _outcomes(tested))
    if all(it.status == "passed" for it in results):
        results += filter(None, [doubt_of_mending(tested) or _only_words(tested)])
    return summarize("reproduce", "still-fails", results)


def is_fair(tested: Tested) -> bool:
    """Whether the test reproduces the failure, so that some draft could be proven by it."""
    return bool(tested.shown) and not _unfair(tested)


def is_mended(tested: Tested) -> bool:
    """Whether the draft gets through each case that reproduces, by whatever means."""
    return is_fair(tested) and all(it.status == "passed" for it in _outcomes(tested))


def meets_report(tested: Tested) -> bool:
    """Whether the draft mends what the test shows of a reported wrong answer."""
    return bool(tested.snapshot.report) and is_mended(tested) and not doubt_of_mending(tested)


def _only_words(tested: Tested) -> TrialResult | None:
    """What the right answer is, only a person can say."""
    if not tested.snapshot.report or tested.test.by == "person":
        return None
    detail = (
        "the original fails the test and the draft passes it, but that is a model's reading of"
        " the report"
    )
    return doubted(
        detail, "read the test; one of your own, given to `selffix open`, would prove it"
    )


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
    cure = A_TEST_OF_THE_REPORT if tested.snapshot.report else _A_TEST
    return [doubted(f"the test does not reproduce the failure: {why}", cure)]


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
    return [doubted(detail, _A_FAIR_TEST)]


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
    incident = None if tested.snapshot.report else tested.snapshot.incident
    where = f"the {tested.test.by}-written test"
    for name, shown in tested.shown.items():
        draft = tested.pairs[name].draft
        doing = f"in {where}" if tested.is_script else f"in {name} of {where}"
        doing = "on the captured values" if name in tested.captured else doing
        if tested.draft.outcome == "not-run":
            yield doubted(str(tested.draft), "more time would prove it")
        elif draft is None:
            stopped = next((it.message for it in tested.draft.cases if it.message), tested.draft)
            yield rejected(f"with the draft, {where} does not get to {name}: {stopped}")
        elif crash := next(tested.crashes(name), None):
            yield _crashed(tested, doing, crash, shown.failure)
        elif draft.outcome == "skipped":
            yield doubted(f"{doing}, the case is skipped on the draft", _A_FAIR_TEST)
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
        return doubted(detail, "a test with a fake for that would prove it")
    if crash.deliberate and not again:
        detail = f"{doing}, the draft refuses the input instead of answering: {crash}"
        cure = "a draft that answers would be proven, as would a test that expects this refusal"
        return TrialResult("inconclusive", detail, "caution", line, cure, file=crash.file)
    return rejected(f"{doing}, the draft still fails: {crash}", line)._replace(file=crash.file)
