import subprocess
import sys

import pytest

from selffix.core.settings import Settings
from tests.repair.verify.support import SETTINGS, check, rules, snapshot_of, verified

OLD = "def handle(n):\n    return n * 2\n"
SAME = OLD.replace("n * 2", "n + n")
TESTS = """
from skill import handle
def test_doubles(): assert handle(3) == 6
def test_long_broken(): assert handle(1) == 0
"""


def test_passing_tests_count_as_kept_behaviour_and_an_old_failure_is_ignored():
    snapshot = snapshot_of(OLD, test_skill=TESTS, test_other="def test_it(): pass")
    verdict = verified(snapshot.but(dependents=("test_skill.py",)), SAME)
    assert (rules(verdict), verdict.kept_behaviour) == (["unproven"], True)
    assert check(verdict, "tests").detail.startswith("1 of 2")
    assert check(verdict, "dependents").result == "skipped"


@pytest.mark.parametrize(
    ("body", "words"), [("n * 3", "assert 9 == 6"), ("__import__('os')._exit(0)", "status 0")]
)
def test_a_test_that_passed_and_no_longer_does_rejects(body, words):
    verdict = verified(snapshot_of(OLD, test_skill=TESTS), OLD.replace("n * 2", body))
    assert (verdict.verdict, verdict.kept_behaviour) == ("reject", False)
    assert "test_doubles" in verdict.findings[-1].message
    assert words in verdict.findings[-1].message


def test_a_test_that_is_flaky_on_the_original_is_ignored():
    flaky = "import random, skill\ndef test_it(): assert random.random() < skill.handle(0.25)"
    verdict = verified(snapshot_of(OLD, test_skill=flaky), OLD.replace("* 2", "/ 2"))
    assert (rules(verdict), verdict.kept_behaviour) == (["unproven"], False)


def test_a_failure_that_the_original_never_got_to_is_no_kept_behaviour():
    verdict = verified(snapshot_of(OLD.replace("):", ")"), test_skill=TESTS), OLD)
    assert (verdict.verdict, verdict.kept_behaviour) == ("pass", False)
    assert "never got to" in check(verdict, "tests").detail


def test_a_sandbox_without_pytest_is_inconclusive_and_names_the_cure(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    bare = SETTINGS.model_copy(update={"host_python": tmp_path / "bin" / "python"})
    verdict = verified(snapshot_of(OLD, test_skill=TESTS), SAME, bare)
    assert (rules(verdict), check(verdict, "tests").result) == (["unproven"], "inconclusive")
    assert "`pytest`; name an image" in check(verdict, "tests").detail


def test_the_default_image_runs_tests(default_image):
    docker = Settings(sandbox="docker", image=default_image)
    verdict = verified(snapshot_of(OLD, test_skill=TESTS), SAME, docker)
    assert verdict.kept_behaviour
