import pytest

from tests.repair.verify.support import (
    check,
    failing,
    rules,
    snapshot_of,
    verified,
)

OLD = "def handle(n):\n    return 12 // n\n"


def guarded(statement, head=""):
    return f"{head}def handle(n):\n    if not n:\n        {statement}\n    return 12 // n\n"


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("n = 0", "ZeroDivisionError"),
        ("return [][n]", "IndexError"),
        ("assert n, 'no share'", "AssertionError"),
        ("raise ValueError", "ValueError"),
        ("raise SystemExit(0)", "SystemExit"),
    ],
)
def test_a_draft_that_still_fails_is_rejected_with_the_input(tmp_path, statement, words):
    verdict = verified(failing(snapshot_of(OLD), tmp_path, 0), guarded(statement))
    assert (verdict.verdict, verdict.proof) == ("reject", "loads")
    assert words in verdict.findings[-1].message
    assert "handle(0)" in verdict.findings[-1].message


def test_a_clear_refusal_of_the_input_is_a_caution_and_no_reproduction(tmp_path):
    draft = guarded("raise ValueError('n must not be zero')")
    verdict = verified(failing(snapshot_of(OLD), tmp_path, 0), draft)
    assert (verdict.verdict, verdict.proof) == ("caution", "loads")
    assert verdict.findings[0].line == 3


def test_keeping_the_refusal_that_was_logged_is_no_fix(tmp_path):
    old = guarded("raise ValueError('n must not be zero')")
    verdict = verified(failing(snapshot_of(old), tmp_path, 0), old.replace("12", "(6 + 6)"))
    assert verdict.verdict == "reject"


def test_an_original_that_stops_short_of_the_logged_failure_proves_nothing(tmp_path):
    old = "import os\ndef handle(n):\n    total = int(os.environ['TOTAL'])\n    return total // n\n"
    snapshot = failing(snapshot_of(old), tmp_path, 0, env={"TOTAL": "12"})
    verdict = verified(snapshot, old.replace("// n", "// (n or 1)"))
    assert (rules(verdict), verdict.proof) == (["unproven"], "loads")
    assert "TOTAL" in verdict.unproven.message


def test_an_original_that_passes_in_the_sandbox_proves_nothing(tmp_path):
    old = "import os\ndef handle(n):\n    return n // int(os.getenv('PARTS', '1'))\n"
    snapshot = failing(snapshot_of(old), tmp_path, 5, env={"PARTS": "0"})
    verdict = verified(snapshot, old.replace("int(", "max(1, int(").replace("))", ")))"))
    assert (verdict.proof, check(verdict, "reproduce").result) == ("loads", "inconclusive")


def test_a_draft_that_gets_past_the_fault_to_a_missing_file_is_not_rejected(tmp_path):
    old = "def handle(n):\n    row = 12 // n\n    return open('/absent/rows').readlines()[row]\n"
    verdict = verified(failing(snapshot_of(old), tmp_path, 0), old.replace("// n", "// (n or 1)"))
    assert (rules(verdict), verdict.proof) == (["unproven"], "loads")
    assert "/absent/rows" in check(verdict, "reproduce").detail
