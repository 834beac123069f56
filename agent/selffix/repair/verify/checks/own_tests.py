"""Check that the skill's own tests which passed still pass."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.verify.job import NoRecordError, ProbeRun, run_in_turns
from selffix.repair.verify.match_failure import why_not
from selffix.repair.verify.protocol import Answer, ProbeStep
from selffix.repair.verify.results import CheckResult, TrialResult, rejected, skipped, summarize
from selffix.skills.registry import format_in, owner_of

_NAME = "tests"


def without_tests(snapshot: Snapshot) -> Snapshot:
    """Drop tests from the dependents: they import the file, but their own runner loads them."""
    skills = (file for file in snapshot.dependents if not format_in(snapshot, file).is_test(file))
    return snapshot.but(dependents=tuple(skills))


def check_tests(
    snapshot: Snapshot, changes: Mapping[str, str], sandbox: Sandbox, settings: Settings
) -> CheckResult:
    """Run the tests on both versions. One that only the draft fails, twice, rejects it."""
    files = _own_tests(snapshot, changes)
    if not files:
        return skipped(_NAME, "the skill has no pytest files")
    step = ProbeStep(action="test", file=snapshot.file, args=files)
    run = ProbeRun(steps=(step,), probe=_test_probe(files[0]))
    try:
        [[original]], [[draft]] = run_in_turns(snapshot, changes, run, 2, sandbox, settings)
        broken = _broken(original, draft)
        if broken:
            originals, drafts = run_in_turns(
                snapshot, changes, run.but(seed=2), 3, sandbox, settings
            )
            for [before] in originals:
                broken = {n: why for n, why in broken.items() if n in _broken(before, drafts[0][0])}
    except NoRecordError as lost:
        return summarize(_NAME, "own-tests", [TrialResult("inconclusive", str(lost))])
    results = [rejected(f"a test that passed now fails: {n}: {why}") for n, why in broken.items()]
    return summarize(_NAME, "own-tests", results or [_summary(original, draft)])


def _own_tests(snapshot: Snapshot, changed: Iterable[str]) -> tuple[str, ...]:
    """`files` also holds the tests of neighbouring skills."""
    stems = "|".join(re.escape(PurePosixPath(file).stem) for file in (snapshot.file, *changed))
    named = re.compile(rf"(?<![^\W_])(?:{stems})(?![^\W_])")
    return tuple(
        file
        for file, text in sorted(snapshot.files.items())
        if _test_probe(file) and file != snapshot.file
        if file in snapshot.dependents or named.search(f"{file}\n{text}")
    )


def _test_probe(file: str) -> str | None:
    format = owner_of(file)
    return format.test_probe(file) if format else None


def _passed(answer: Answer) -> Sequence[str]:
    return [name for name, fault in answer.tests.items() if not fault]


def _broken(original: Answer, draft: Answer) -> dict[str, str]:
    """The tests that only the original passes, each with the reason."""
    if draft.outcome == "not-run" or (draft.outcome == "timeout" and original.slow):
        return {}
    faults = {name: _fault(draft, name) for name in _passed(original)}
    return {name: fault for name, fault in faults.items() if fault}


def _fault(answer: Answer, test: str) -> str | None:
    if not answer.ok:
        return str(answer.but(output=""))
    return answer.tests.get(test, answer.tests.get(test.partition("::")[0]))


def _summary(original: Answer, draft: Answer) -> TrialResult:
    if not draft.ok:
        return TrialResult("inconclusive", why_not(draft.but(output="")))
    failed = [name for name, fault in draft.tests.items() if fault]
    # Such as when the original does not load: nothing shows that the draft is not to blame.
    untried = [name for name in failed if name not in original.tests]
    if untried or not _passed(draft):
        reasons = [f"{name}: {draft.tests[name]}" for name in (untried or failed)[:1]]
        what = "a test fails that the original never got to" if untried else "no test passes"
        return TrialResult("inconclusive", "; ".join([what, *reasons]))
    left_out = f"; {len(failed)} left out, as the original does not always pass" if failed else ""
    return TrialResult(
        "passed", f"{len(_passed(draft))} of {len(draft.tests)} tests pass{left_out}"
    )
