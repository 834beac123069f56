"""Run flake8 on one module."""

import re
import subprocess
import sys
from pathlib import Path


def lint(source, select):
    """Return all that flake8 prints."""
    Path("module.py").write_text(source)
    command = [sys.executable, "-m", "flake8", f"--select={select}", "module.py"]
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout


def findings(source, select):
    """Return each finding as (line, code). Any other output is a failure."""
    output = lint(source, select)
    found = re.findall(r"^module\.py:(\d+):\d+: (\w+)", output, re.MULTILINE)
    assert len(found) == len(output.splitlines()), output
    return [(int(line), code) for line, code in found]
