"""Format one file with mdformat, which loads every installed plugin."""

import subprocess
import sys
import tempfile
from pathlib import Path


def run(text):
    """Return the finished process, whose stdout is the log, and the file's new text."""
    path = Path(tempfile.mkdtemp(prefix="docs-", dir=Path.home()), "notes.md")
    path.write_text(text)
    command = [sys.executable, "-m", "mdformat", path.name]
    done = subprocess.run(
        command, cwd=path.parent, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return done, path.read_text()


def log(text):
    return run(text)[0].stdout


def formatted(text):
    """Require mdformat to succeed, which includes its check that the meaning is kept."""
    done, result = run(text)
    assert done.returncode == 0, done.stdout
    return result
