"""Git, for the tests of what is exported."""

import os
import subprocess

import pytest


@pytest.fixture
def git(monkeypatch):
    """Runs git with none of the developer's configuration."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")

    def run(folder, *arguments, given=b"", check=True):
        argv = ["git", *map(str, arguments)]
        done = subprocess.run(argv, cwd=folder, input=given, capture_output=True)
        assert not (check and done.returncode), done.stderr.decode()
        return done.stdout.decode()

    return run
