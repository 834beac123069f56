"""Here the sandbox's Python is older than the skill's, unless a test names the host's."""

import pytest

from selffix.core.records.incidents import Incident
from selffix.repair.verify.static_problems import as_strict_as_the_log
from tests.repair.verify.support import SETTINGS, call, check, failing, snapshot_of, verified

NESTED = 'def handle(row):\n    return f"{row["name"]}"\n'
FORWARD = "def handle(row: Row):\n    return row['name']\n\n\nclass Row(dict): ...\n"


def broken(text, **others):
    said = {"summary": "expected ':'", "count": 1, "repairable": True, "line": 1}
    incident = Incident(id="1", skill="skill", file="skill.py", kind="syntax", **said)
    return snapshot_of(text.replace("):", ")", 1), **others).but(incident=incident)


@pytest.mark.parametrize(
    ("text", "step", "needed"),
    [
        (NESTED, "parse", "3.12"),
        (FORWARD, "load", "3.14"),
        ("def handle(): ...\nimport helper\n", "load", "3.12"),
    ],
)
def test_a_sandbox_that_is_too_old_is_an_obstacle(text, step, needed, default_image):
    in_docker = SETTINGS.but(sandbox="docker")  # Its Python is 3.11, whichever runs the tests.
    verdict = verified(broken(text, helper=NESTED), text, in_docker)
    assert verdict.verdict != "reject"
    assert check(verdict, step).result == "inconclusive"
    assert f"Python {needed} or later" in check(verdict, step).detail
    assert "--host-python" in check(verdict, step).detail


@pytest.mark.parametrize("text", [NESTED, FORWARD])
def test_the_hosts_python_proves_the_fix(text, newest_python):
    snapshot = broken(text).but(calls=(call({"name": "a"}, result="a"),))
    verdict = verified(snapshot, text, SETTINGS.but(host_python=newest_python))
    assert (verdict.verdict, verdict.proof) == ("pass", "reproduced")


def test_a_draft_that_brings_in_newer_syntax_does_not_pass():
    snapshot = snapshot_of("def handle(row):\n    return row['name']\n")
    assert verified(snapshot, NESTED).verdict == "caution"
    assert verified(snapshot, NESTED, SETTINGS.but(host_python_version="3.11")).verdict == "reject"


@pytest.mark.parametrize(
    ("text", "version"),
    [
        (NESTED, "3.11"),
        (FORWARD, "3.13"),
        ("try: 1\nexcept OSError, KeyError: 2\n", "3.13"),
        (NESTED.replace("):", ")"), None),
        ("print(rwo)\n", None),
    ],
)
def test_a_logged_failure_shows_that_the_host_is_older(text, version, tmp_path, oldest_python):
    snapshot = failing(snapshot_of(text), tmp_path, python=oldest_python)
    assert as_strict_as_the_log(snapshot, SETTINGS).host_python_version == version


def test_a_logged_slip_that_was_mended_says_nothing_of_the_version(tmp_path):
    logged = failing(snapshot_of(NESTED.replace("):", ")")), tmp_path)
    snapshot = logged.but(files={"skill.py": NESTED})
    assert as_strict_as_the_log(snapshot, SETTINGS).host_python_version is None
