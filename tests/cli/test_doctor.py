import json
import subprocess
import sys

from tests.support import ROOT

CHECKS = ["skills", "state", "logs", "reload", "sandbox", "model", "health"]


def doctor(folder, *arguments):
    command = [sys.executable, "-m", "selffix", "doctor", "--sandbox=bubblewrap", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_warnings_alone_do_not_fail(tmp_path):
    result = doctor(tmp_path, f"--skills={ROOT}/skills/python/skills", f"--log={ROOT}/logs/*.log")

    lines = [line.split()[:2] for line in result.stdout.splitlines()]
    assert result.returncode == 0
    assert ["ok", "sandbox"] in lines
    assert ["warning", "model"] in lines


def test_one_failure_hides_no_other_check(tmp_path):
    result = doctor(tmp_path, "--json")

    printed = json.loads(result.stdout)
    statuses = {check["name"]: check["status"] for check in printed["checks"]}
    assert (result.returncode, printed["ok"]) == (3, False)
    assert list(statuses) == CHECKS
    assert [name for name in CHECKS if statuses[name] == "failed"] == ["skills", "logs"]
