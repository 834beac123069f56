"""Run the console examples of the tutorial and the README, and check what they print."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.support.site import until

PROPOSAL_ID = re.compile(r"\b[0-9a-f]{8}\b")
# The pages say to wait a few seconds before these, so they are repeated until they match.
POLLED = ("selffix queue", "selffix history")


class Terminal:
    """A reader's terminal, which starts in a copy of the clone's examples."""

    def __init__(self, folder):
        self.folder = folder
        self.jobs = []
        self.proposal_id = None

    def follow(self, page):
        for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text()):
            if language == "toml":
                (self.folder / "selffix.toml").write_text(block)
            elif language == "console":
                for step in re.split(r"(?m)^\$ ", block)[1:]:
                    command, _, output = step.partition("\n")
                    self.enter(command, output)

    def enter(self, command, expected):
        if command.startswith("cd "):
            self.folder /= command.removeprefix("cd ")
        elif command.endswith(" &"):
            job = f"exec {command.removesuffix(' &')}"
            self.jobs.append(subprocess.Popen(job, shell=True, cwd=self.folder))
        elif command in POLLED:
            until(lambda: matches(expected, self.run(command)))
        else:
            printed = self.run(command)
            assert matches(expected, printed), f"$ {command}\n{printed}"

    def run(self, command):
        if self.proposal_id:
            command = PROPOSAL_ID.sub(self.proposal_id, command)
        done = subprocess.run(command, shell=True, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, f"$ {command}\n{done.stdout}{done.stderr}"
        if found := PROPOSAL_ID.match(done.stdout):
            self.proposal_id = found[0]
        return done.stdout


def matches(expected, printed):
    """Compare line by line. `...` stands for any lines, and a proposal's id for any other."""
    expected, printed = (PROPOSAL_ID.sub("ID", text) for text in (expected, printed))
    printed = re.sub(r"\. Did you mean: '\w+'\?", "", printed)  # Python adds this from 3.12.
    lines = (
        r"(?:.*\n)*" if it == "..." else rf"{re.escape(it)} *\n" for it in expected.splitlines()
    )
    return re.fullmatch("".join(lines), printed)


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    for examples in ("skills", "logs"):
        shutil.copytree(ROOT / examples, tmp_path / "clone" / examples)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "80")
    terminal = Terminal(tmp_path / "clone")
    yield terminal
    for job in terminal.jobs:
        job.terminate()
        job.wait()


def test_the_tutorial_ends_with_a_healed_skill(terminal):
    terminal.follow(ROOT / "docs/tutorial.md")
    assert "minutes = minutes + 1" in (terminal.folder / "skills/tea_timer.py").read_text()


def test_the_readme_shows_real_output(terminal, monkeypatch):
    monkeypatch.setenv("SELFFIX_SANDBOX", "bubblewrap")
    terminal.follow(ROOT / "README.md")
