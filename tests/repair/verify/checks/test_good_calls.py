import pytest

from tests.repair.verify.support import call, check, rules, snapshot_of, verified


def returning(expression):
    return f"import random, time\n\n\ndef handle(n):\n    return {expression}\n"


def test_a_changed_result_is_rejected_with_both_values():
    verdict = verified(snapshot_of(returning("n * 2"), call(4)), returning("n * 3"))
    assert (verdict.verdict, verdict.kept_behaviour) == ("reject", False)
    assert (
        "handle(4) the original returns 8, but the draft returns 12" in verdict.findings[0].message
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{'a': 1, 'b': (n, 2)}", "{'b': [n, 2.0], 'a': 1}"),
        ("0.1 + 0.2", "0.3"),
        ("__file__", "str(__file__)"),
    ],
)
def test_results_are_compared_as_json_with_the_original_and_not_the_record(old, new):
    snapshot = snapshot_of(returning(old), call(4, result="from an older version"))
    assert verified(snapshot, returning(new)).kept_behaviour


@pytest.mark.parametrize("expression", ["time.time_ns()", "random.random()"])
def test_a_result_that_differs_between_runs_of_the_original_is_ignored(expression):
    verdict = verified(snapshot_of(returning(expression), call(4)), returning(f"{expression} + 1"))
    assert (rules(verdict), verdict.kept_behaviour) == (["unproven"], False)
    assert "from run to run" in check(verdict, "good calls").detail


def test_a_coin_toss_never_counts_against_the_draft():
    tosses = [call(n) for n in range(2, 14)]
    snapshot = snapshot_of(returning("random.randrange(n) % 2"), *tosses)
    assert rules(verified(snapshot, returning("random.randrange(n) & 1"))) == ["unproven"]


def test_a_call_that_the_original_fails_in_the_sandbox_is_left_out():
    old = returning("n or open('/absent').read()")
    verdict = verified(snapshot_of(old, call(0), call(1)), old.replace("n or", "+n or"))
    assert verdict.kept_behaviour
    assert check(verdict, "good calls").detail.startswith("1 of 2")


@pytest.mark.parametrize(
    ("draft", "recorded", "ruling"),
    [("(n * 2)", 8, "pass"), ("(n + 2)", 8, "reject"), ("(n * 2)", 9, "caution")],
)
def test_the_record_stands_in_for_an_original_that_does_not_load(draft, recorded, ruling):
    verdict = verified(snapshot_of(returning("(n * 2"), call(4, result=recorded)), returning(draft))
    assert (verdict.verdict, verdict.kept_behaviour) == (ruling, ruling == "pass")


def test_an_unstable_result_is_not_held_against_the_record():
    snapshot = snapshot_of(returning("time.time_ns("), call(4, result=1))
    verdict = verified(snapshot, returning("time.time_ns()"))
    assert (verdict.verdict, verdict.kept_behaviour) == ("pass", False)


@pytest.mark.parametrize(("new", "ruling"), [("n * 3", "caution"), ("[][n]", "reject")])
def test_a_person_may_mean_to_change_a_result_but_not_to_crash(new, ruling):
    verdict = verified(snapshot_of(returning("n * 2"), call(4)), returning(new), source="person")
    assert (verdict.verdict, verdict.kept_behaviour) == (ruling, False)
