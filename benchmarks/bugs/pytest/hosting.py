"""Run pytest on one test module."""

import subprocess
import sys
import tempfile
from pathlib import Path


def session(tests, *options, conftest=""):
    """Return all that pytest prints."""
    folder = Path(tempfile.mkdtemp(prefix="project-", dir=Path.home()))
    (folder / "test_app.py").write_text(tests)
    (folder / "conftest.py").write_text(conftest)
    command = [sys.executable, "-m", "pytest", "--tb=native", *options]
    return subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout


def expect(summary, tests, *options, conftest=""):
    """Require this closing summary, such as "1 passed", and return the output."""
    output = session(tests, *options, conftest=conftest)
    assert "INTERNALERROR" not in output, output
    assert f"= {summary} in " in output.splitlines()[-1], output
    return output
