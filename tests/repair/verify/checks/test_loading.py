import pytest

from tests.repair.verify.support import IMPATIENT, check, failing, rules, snapshot_of, verified

OLD = "def handle(n):\n    return 12 // n\n"
NEW = "def handle(n):\n    return 12 // n if n else 0\n"
UNREADABLE = "def handle(n)\n    return 12 // n\n"
NEEDS = [
    ("import absent_host_api\n", "--host-python"),
    ("import os\nKEY = os.environ['SKILL_KEY']\n", "SKILL_KEY"),
    ("import os\nPORT = int(os.getenv('SKILL_PORT'))\n", "SKILL_PORT"),
    ("import pathlib\nTEXT = pathlib.Path('absent.json').read_text()\n", "absent.json"),
]


@pytest.mark.parametrize("old", [OLD, UNREADABLE])
@pytest.mark.parametrize(("head", "named"), NEEDS)
def test_what_the_sandbox_lacks_is_not_held_against_the_draft(old, head, named):
    verdict = verified(snapshot_of(head + old), head + NEW)
    assert (rules(verdict), verdict.proof) == (["unproven"], "parsed")
    assert check(verdict, "load").result == "inconclusive"
    assert named in check(verdict, "load").detail


def test_the_mended_line_may_be_the_import_that_the_sandbox_lacks():
    head = "from absent_host_api import (a, b"
    verdict = verified(snapshot_of(f"{head}\n{OLD}"), f"{head})\n{OLD}")
    assert check(verdict, "load").result == "inconclusive"


@pytest.mark.parametrize("old", [OLD, UNREADABLE, "# could use absent_package\n" + OLD])
def test_newly_importing_a_missing_package_is_rejected(old):
    verdict = verified(snapshot_of(old), "import absent_package\nX = absent_package.X\n" + NEW)
    assert verdict.verdict == "reject"
    assert [(it.line, "absent_package" in it.message) for it in verdict.findings] == [(1, True)]


def test_making_an_optional_package_necessary_is_rejected():
    optional = "try:\n    import absent_package\nexcept ImportError:\n    pass\n"
    assert (
        verified(snapshot_of(optional + OLD), "import absent_package\n" + NEW).verdict == "reject"
    )


def test_newly_needing_a_variable_is_a_caution():
    verdict = verified(snapshot_of(OLD), "import os\nKEY = os.environ['SKILL_KEY']\n" + NEW)
    assert (verdict.verdict, verdict.proof) == ("caution", "parsed")


@pytest.mark.parametrize("old", [OLD, UNREADABLE, "import absent_host_api\n" + OLD])
def test_a_draft_that_fails_by_itself_is_rejected(old):
    verdict = verified(snapshot_of(old), "SHARE = 1 // 0\n" + NEW)
    assert (verdict.verdict, verdict.proof) == ("reject", "parsed")
    assert "ZeroDivisionError" in verdict.findings[-1].message


def test_a_failure_that_no_log_showed_and_both_sides_have_is_a_caution():
    verdict = verified(snapshot_of("SHARE = 1 // 0\n" + OLD), "SHARE = 1 // 0\n" + NEW)
    assert (verdict.verdict, check(verdict, "load").result) == ("caution", "inconclusive")


def test_a_logged_load_failure_must_be_cured(tmp_path):
    snapshot = failing(snapshot_of("import jsno\nX = jsno.loads\n" + OLD), tmp_path)
    assert verified(snapshot, "import jsno\nX = jsno.loads\n" + NEW).verdict == "reject"
    assert verified(snapshot, "import json\nX = json.loads\n" + OLD).proof == "reproduced"


@pytest.mark.parametrize(("seconds", "result"), [(0, "failed"), (1.1, "inconclusive")])
def test_running_out_of_time_counts_only_where_the_original_was_quick(seconds, result):
    pause = "import time\ntime.sleep({})\n"
    verdict = verified(snapshot_of(pause.format(seconds) + OLD), pause.format(600) + NEW, IMPATIENT)
    assert check(verdict, "load").result == result


def with_user(old, user):
    return snapshot_of(old, user=user).model_copy(update={"dependents": ("user.py",)})


def test_a_dependent_must_still_load():
    snapshot = with_user(OLD, "import skill\nSHARE = 1 // skill.handle(12)\n")
    assert check(verified(snapshot, NEW), "dependents").result == "passed"
    verdict = verified(snapshot, "def handle(n):\n    return 12 // (n + 1)\n")
    assert [(it.rule, it.severity) for it in verdict.findings] == [("dependents", "reject")]


@pytest.mark.parametrize(("old", "held"), [(OLD, False), (UNREADABLE, True)])
def test_a_dependent_with_a_fault_of_its_own_does_not_reject_the_draft(old, held):
    verdict = verified(with_user(old, "import skill\nSHARE = 1 // 0\n"), NEW)
    assert (verdict.verdict, check(verdict, "dependents").result) == ("caution", "inconclusive")
    assert ("dependents" in rules(verdict)) is held


def test_a_failure_while_a_dependent_loads_is_reproduced_by_loading_that(tmp_path):
    snapshot = with_user(OLD, "import skill\nSHARE = skill.handle(0)\n")
    snapshot = failing(snapshot, tmp_path, file="user.py")
    assert verified(snapshot, NEW).proof == "reproduced"
    refusing = OLD.replace("    return", "    if n is not None:\n        return 0\n    return")
    assert verified(snapshot, refusing).proof == "loads"
