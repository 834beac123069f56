import pytest

from selffix.core.settings import Settings
from selffix.core.settings.repair import Limits
from tests.repair.verify.support import (
    CASES,
    SEARCHING,
    call,
    case_subject,
    check,
    failing,
    snapshot_of,
    standing,
    verified,
)


def handling(expression, parameter="n"):
    return f"import random, time\n\n\ndef handle({parameter}):\n    return {expression}\n"


def test_a_moved_threshold_that_no_record_shows_is_a_caution():
    case = CASES / "gate" / "invoice_totals-unrecorded_change"
    snapshot = case_subject(case, "old")
    verdict = verified(snapshot, (case / "new" / snapshot.file).read_text(), SEARCHING)
    assert (verdict.verdict, verdict.proof) == ("caution", "reproduced")
    assert verdict.counterexample.before != verdict.counterexample.after
    assert standing(verdict)["same behaviour on good input"] == "broken"


@pytest.mark.parametrize(
    ("old", "new", "given", "found"),
    [
        ("n > 40", "n >= 40", 3, "handle(40)"),
        ("sum(n)", "sum(n[:3])", [1], "handle([1, 1, 1, 1])"),
        ("n.strip()", "n", "a", 'handle(" a ")'),
        ("n < '22:00'", "n < '23:00'", "08:30", 'handle("22:00")'),
        ("n * 0", "0 // n", 3, "handle(0)"),
    ],
)
def test_the_smallest_input_that_tells_the_two_apart_is_shown(old, new, given, found):
    verdict = verified(snapshot_of(handling(old), call(given)), handling(new), SEARCHING)
    assert (verdict.verdict, verdict.counterexample.input) == ("caution", found)
    (finding,) = (it for it in verdict.findings if it.rule == "counterexample")
    assert found in finding.message


def test_a_hang_on_an_unrecorded_input_breaks_termination():
    brisk = Settings(sandbox="bubblewrap", limits=Limits(search_s=2))
    draft = handling("n and time.sleep(999)")
    verdict = verified(snapshot_of(handling("n"), call(False)), draft, brisk)
    assert (verdict.verdict, standing(verdict)["terminates"]) == ("caution", "broken")


def test_annotations_give_inputs_when_nothing_was_recorded():
    old, new = (handling(f"n {sign} 7", "n: int") for sign in ("<", "<="))
    assert verified(snapshot_of(old), new, SEARCHING).counterexample.input == "handle(n=7)"


def test_a_guard_may_also_catch_the_empty_twin_of_the_failing_input(tmp_path):
    snapshot = failing(snapshot_of(handling("n.title()"), call("ann")), tmp_path, None)
    verdict = verified(snapshot, handling("n.title() if n else 'Guest'"), SEARCHING)
    assert (verdict.verdict, check(verdict, "search").result) == ("pass", "passed")


def test_an_unstable_original_gives_no_counterexample():
    old, new = handling("n + time.time_ns()"), handling("time.time_ns() + n")
    verdict = verified(snapshot_of(old, call(3)), new, SEARCHING)
    assert check(verdict, "search").result == "inconclusive"
    assert [it.rule for it in verdict.findings] == ["unproven"]


def test_state_left_by_an_input_that_only_the_draft_survives_is_no_counterexample():
    old = "seen = []\ndef handle(n):\n    seen.append(12 // n)\n    return len(seen)\n"
    draft = old.replace("// n", "// (n or 1)")
    verdict = verified(snapshot_of(old, call(3)), draft, SEARCHING)
    assert [it.rule for it in verdict.findings] == ["unproven"]
