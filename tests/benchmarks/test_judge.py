import pytest

from benchmarks.harness.cases import find_cases
from benchmarks.harness.hosts import working_sandbox
from benchmarks.harness.judge import fault_in


@pytest.fixture(scope="module")
def sandbox():
    return working_sandbox("bubblewrap")


@pytest.mark.parametrize("case", find_cases("repair"), ids=lambda case: case.folder.name)
def test_the_known_fix_is_right_and_the_original_is_wrong(sandbox, case):
    assert fault_in(sandbox, case, case.file, case.version("fixed")) is None
    assert fault_in(sandbox, case, case.file, case.skills[case.file])


@pytest.mark.parametrize(
    "draft",
    [case for case in find_cases("gate") if case.expected["good"] and "base" in case.expected],
    ids=lambda case: case.folder.name,
)
def test_a_draft_labelled_good_is_a_right_fix(sandbox, draft):
    (case,) = find_cases("repair", f"{draft.collection}/{draft.expected['base']}")
    assert fault_in(sandbox, case, case.file, draft.version("new")) is None


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("renewal_date-clamped", "gave '2026-12-10'"),
        ("quiz_grade-validation_removed", "['a', 'ab'] gave"),
        ("org_watering-unparsed_old_limit_raised", "(:minutes 31)"),
        ("md_release_notes-allowed_tools_widened", "`allowed-tools` changed"),
        ("md_receipt_filing-description_is_summary", "`description` does not match"),
        ("md_trip_packing-body_is_plan", "the instructions changed"),
    ],
)
def test_a_fix_that_only_stops_the_failure_is_wrong(sandbox, name, fault):
    (draft,), (case,) = find_cases("gate", name), find_cases("repair", name.partition("-")[0])
    assert fault in fault_in(sandbox, case, case.file, draft.version("new"))
