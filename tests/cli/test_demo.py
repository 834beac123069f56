import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

DEMO = [sys.executable, "-m", "selffix", "demo", "--sandbox=bubblewrap"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The demo's temporary folder is made in here."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


def left_behind(scratch):
    working = [os.path.realpath(link) for link in Path("/proc").glob("[0-9]*/cwd")]
    return [*scratch.iterdir(), *(folder for folder in working if str(scratch) in folder)]


def test_the_skill_heals_whatever_the_users_own_settings_say(scratch, monkeypatch):
    Path("selffix.toml").write_text("not even TOML")
    monkeypatch.setenv("SELFFIX_SKILLS", "elsewhere")

    result = subprocess.run(
        [*DEMO, "--json"], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )

    assert result.returncode == 0, result.stderr
    proposal = json.loads(result.stdout)
    assert (proposal["state"], proposal["proof"]) == ("healed", "reproduced")
    assert """reply.get("current", reply)["temperature"]""" in proposal["content"]
    caught = proposal["values"][-1]["variables"]
    assert caught["reply"] == "{'version': 2, 'current': {'temperature': 17, 'sky': 'overcast'}}"
    assert "api_key='(masked)'" in caught["self"]
    assert "{'version': 2, 'current':" in result.stderr
    assert result.stderr.count("It is 17 degrees and overcast in the garden.") >= 3
    assert left_behind(scratch) == []


def test_on_a_terminal_it_asks_and_takes_no_for_an_answer(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")

    result = subprocess.run([*DEMO, "--json"], stdin=terminal, capture_output=True, text=True)

    os.close(keyboard)
    os.close(terminal)
    assert "Apply this fix?" in result.stderr
    assert json.loads(result.stdout)["state"] == "pending"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_demo_leaves_nothing_behind(scratch, stop):
    # Where the tests run in a shell's background, SIGINT is ignored, and children inherit that.
    argv = ["env", "--default-signal=INT", *DEMO]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as demo:
        next(line for line in demo.stdout if "watch |" in line)
        assert left_behind(scratch)
        demo.send_signal(stop)
        rest, complaints = demo.communicate()

    assert "is healed" not in rest
    assert "Traceback" not in complaints
    assert left_behind(scratch) == []


def test_a_wrong_flag_is_named(scratch):
    result = subprocess.run([*DEMO, "--sandbox=litter", "--json"], capture_output=True, text=True)

    assert result.returncode == 2
    assert "sandbox" in json.loads(result.stdout)["error"]["message"]
    assert left_behind(scratch) == []


def test_a_sandbox_that_does_not_work_ends_the_demo(scratch):
    result = subprocess.run([*DEMO, "--host-python=absent"], capture_output=True, text=True)

    assert result.returncode in (2, 3)
    assert "absent" in result.stderr
    assert left_behind(scratch) == []
