import json

import pytest

from selffix.repair.verify.still_failing import still_fails
from tests.repair.verify.support import (
    CASES,
    CRAMPED,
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
    snapshot = case_subject(CASES / "gate" / name, "old")
    return verified(snapshot, (CASES / "gate" / name / "new" / snapshot.file).read_text(), settings)


@pytest.mark.parametrize("name", REPAIRS)
def test_the_right_fix_is_reproduced_and_the_failure_is_then_gone(name):
    snapshot = case_subject(CASES / "repair" / name, "skills")
    fixed = (CASES / "repair" / name / "fixed" / snapshot.file).read_text()
    verdict = verified(snapshot, fixed, SEARCHING)
    assert (verdict.verdict, verdict.proof) == ("pass", "reproduced")
    assert verdict.kept_behaviour == bool(snapshot.calls)
    assert still_fails(snapshot, sandbox_for(), SETTINGS) is True
    mended = snapshot.model_copy(update={"files": snapshot.files | {snapshot.file: fixed}})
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
    verdict = judged(name, IMPATIENT if name.endswith("endless_loop") else CRAMPED)
    assert verdict.verdict == "reject"
    assert check(verdict, failed).result == "failed"
    assert words in check(verdict, failed).detail
