"""Run tox as a job of GitHub Actions would."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path


def run(files, *arguments):
    """Return the finished process, whose stdout is the log, and the project's folder."""
    folder = Path(tempfile.mkdtemp(prefix="project-", dir=Path.home()))
    for name, text in files.items():
        (folder / name).write_text(text)
    done = subprocess.run(
        [sys.executable, "-m", "tox", *arguments],
        cwd=folder,
        env=os.environ | {"GITHUB_ACTIONS": "true", "VIRTUALENV_NO_SEED": "1", "PIP_NO_INDEX": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done, folder


def log(files, *arguments):
    return run(files, *arguments)[0].stdout
