import pytest

from selffix.core.settings import Settings
from selffix.core.settings.repair import Limits
from tests.repair.verify.support import call, check, failing, rules, snapshot_of, verified

OLD = "def handle(n):\n    return 12 // n\n"
NEW = "def handle(n):\n    return 12 // n if n else 0\n"


def test_every_step_has_a_check_with_a_detail(tmp_path):
    verdict = verified(failing(snapshot_of(OLD, call(3, result=4)), tmp_path, 0), NEW)
    assert [(check.name, check.result) for check in verdict.checks] == [
        ("gate", "passed"),
        ("parse", "passed"),
        ("lint", "passed"),
        ("load", "passed"),
        ("reproduce", "passed"),
        ("good calls", "passed"),
        ("tests", "skipped"),
        ("search", "skipped"),
        ("resources", "passed"),
        ("dependents", "skipped"),
    ]
    assert all(check.detail for check in verdict.checks)
    assert (verdict.verdict, verdict.proof, verdict.kept_behaviour) == ("pass", "reproduced", True)


def test_with_no_log_proof_stops_at_loads():
    verdict = verified(snapshot_of(OLD), NEW)
    assert (verdict.verdict, verdict.proof, verdict.kept_behaviour) == ("caution", "loads", False)
    assert "--log" in verdict.unproven.message


def test_with_no_sandbox_proof_stops_at_parsed_and_says_why():
    verdict = verified(snapshot_of(OLD), NEW, Settings(sandbox="none"))
    assert (verdict.verdict, verdict.proof) == ("caution", "parsed")
    assert "no sandbox" in check(verdict, "load").detail


@pytest.mark.parametrize(("draft", "proof"), [("def handle(n:\n", None), (OLD, "parsed")])
def test_what_the_gate_rejects_is_not_run(draft, proof):
    verdict = verified(snapshot_of(OLD), draft)
    assert (verdict.verdict, verdict.proof) == ("reject", proof)
    assert check(verdict, "load").result == "skipped"


def test_a_file_with_a_bom_and_crlf_is_proved_like_any_other(tmp_path):
    old, new = ("\ufeff" + text.replace("\n", "\r\n").rstrip() for text in (OLD, NEW))
    snapshot = failing(snapshot_of(old, call(3, result=4)), tmp_path, 0)
    assert verified(snapshot, new).proof == "reproduced"


def test_a_job_lost_only_with_the_draft_rejects_it():
    ends_the_job = "import os, signal\nif {}:\n    os.kill(os.getppid(), signal.SIGTERM)\n"
    verdict = verified(snapshot_of(ends_the_job.format(0) + OLD), ends_the_job.format(1) + NEW)
    assert (verdict.verdict, verdict.proof) == ("reject", "parsed")
    assert "ended without a result" in check(verdict, "load").detail


def test_a_job_lost_without_the_draft_too_is_inconclusive():
    snapshot = snapshot_of("def handle(n):\n    return 'x' * n\n", call(600), call(601))
    cramped = Settings(sandbox="bubblewrap", limits=Limits(output_kb=1))
    verdict = verified(snapshot, "def handle(n):\n    return n * 'x'\n", cramped)
    assert (rules(verdict), verdict.proof) == (["unproven"], "parsed")
    assert "limits.output_kb" in check(verdict, "load").detail
