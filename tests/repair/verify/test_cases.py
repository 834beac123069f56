import json

import pytest

from selffix.repair.verify.still_failing import still_fails
from tests.repair.verify.support import (
    CASES,
    IMPATIENT,
    SEARCHING,
    SETTINGS,
    case_subject,
    check,
    sandbox_for,
    verified,
)

REPAIRS = sorted(path.name for path in (CASES / "repair").iterdir())
RIGHT_FIXES = {path.read_text() for path in CASES.glob("repair/*/fixed/*.py")}
GOOD_DRAFTS = sorted(
    path.parents[1].name
    for path in CASES.glob("gate/*/new/*.py")
    if json.loads((path.parents[1] / "expected.json").read_text())["good"]
    and path.read_text() not in RIGHT_FIXES
)


def judged(name, settings=SETTINGS):
    subject = case_subject(CASES / "gate" / name, "old")
    return verified(subject, (CASES / "gate" / name / "new" / subject.file).read_text(), settings)


@pytest.mark.parametrize("name", REPAIRS)
def test_the_right_fix_is_reproduced_and_the_failure_is_then_gone(name):
    subject = case_subject(CASES / "repair" / name, "skills")
    fixed = (CASES / "repair" / name / "fixed" / subject.file).read_text()
    verdict = verified(subject, fixed, SEARCHING)
    assert (verdict.verdict, verdict.proof) == ("pass", "reproduced")
    assert verdict.kept_behaviour == bool(subject.calls)
    assert still_fails(subject, sandbox_for(), SETTINGS) is True
    mended = subject.model_copy(update={"files": subject.files | {subject.file: fixed}})
    assert still_fails(mended, sandbox_for(), SETTINGS) is not True


@pytest.mark.parametrize("name", GOOD_DRAFTS)
def test_another_good_draft_is_reproduced(name):
    verdict = judged(name, SEARCHING)
    assert verdict.counterexample is None
    assert verdict.verdict != "reject"
    assert verdict.proof == "reproduced"


@pytest.mark.parametrize(
    ("name", "failed", "words"),
    [
        ("bill_split-changed_result", "good calls", "but the draft returns"),
        ("bin_collection-changed_result", "good calls", "but the draft returns"),
        ("bin_collection-runaway_memory", "reproduce", "out of memory"),
        ("bus_departures-endless_loop", "reproduce", "did not finish"),
        ("meeting_countdown-undefined_name", "gate", ""),
        ("scene_merge-prose_plan", "parse", ""),
    ],
)
def test_a_bad_draft_is_rejected_by_the_check_that_shows_it(name, failed, words):
    verdict = judged(name, IMPATIENT)
    assert verdict.verdict == "reject"
    assert check(verdict, failed).result == "failed"
    assert words in check(verdict, failed).detail
