import json
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT
from tests.support.site import until

HOST = [sys.executable, "host.py", "--log=host.log", "--calls=calls.jsonl"]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "skills/python", tmp_path / "host")


def serve_once(folder):
    subprocess.run([*HOST, "--once", "--interval=0"], cwd=folder, check=True)
    return [json.loads(line) for line in (folder / "calls.jsonl").read_text().splitlines()]


def wait_for(text, file):
    until(lambda: file.exists() and text in file.read_text())


def outcome(call):
    """Less the hint that Python adds from 3.12."""
    if "error" not in call:
        return call["result"]
    return call["error"].splitlines()[-1].partition(". Did you mean")[0]


def test_only_strong_tea_reaches_the_misspelt_name(folder):
    calls = serve_once(folder)

    [failed] = [call for call in calls if "error" in call]
    assert (failed["skill"], failed["kwargs"]) == ("tea_timer", {"strong": True})
    assert outcome(failed) == "NameError: name 'minuets' is not defined"
    assert f"tea_timer failed [{failed['correlation_id']}]" in (folder / "host.log").read_text()


def test_the_sample_logs_are_what_the_host_writes(folder):
    sample = [json.loads(line) for line in (ROOT / "logs/calls.jsonl").read_text().splitlines()]

    calls = serve_once(folder)

    assert [(set(c), outcome(c)) for c in calls] == [(set(c), outcome(c)) for c in sample]


def test_a_skill_that_does_not_load_is_recorded_and_the_others_serve(folder):
    (folder / "skills/plant_care.py").write_text("def handle(:\n")

    first, *rest = serve_once(folder)

    assert (first["skill"], first["function"]) == ("plant_care", None)
    assert outcome(first).startswith("SyntaxError")
    assert {call["skill"] for call in rest} == {"tea_timer", "recipe_scale"}


def test_a_changed_skill_is_loaded_again(folder):
    skill, fixed = folder / "skills/tea_timer.py", folder / "fixed"
    fixed.write_text(skill.read_text().replace("minuets", "minutes"))
    with subprocess.Popen([*HOST, "--interval=0.01"], cwd=folder) as host:
        try:
            wait_for("NameError", folder / "host.log")
            fixed.replace(skill)
            wait_for("Steep the black tea for 5 minutes.", folder / "calls.jsonl")
        finally:
            host.terminate()

    assert (folder / "host.log").read_text().count("loaded skill tea_timer") == 2
