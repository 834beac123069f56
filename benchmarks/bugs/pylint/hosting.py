"""Check one module of a Django project with pylint and pylint-django."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path


def log(source):
    folder = Path(tempfile.mkdtemp(prefix="project-", dir=Path.home()))
    (folder / "shop.py").write_text(source)
    (folder / "settings.py").write_text('SECRET_KEY = "dummy"\n')
    command = [sys.executable, "-m", "pylint", "--load-plugins=pylint_django", "--disable=C,R"]
    return subprocess.run(
        [*command, "--msg-template=>{line} {symbol}", "shop.py"],
        cwd=folder,
        env={**os.environ, "DJANGO_SETTINGS_MODULE": "settings", "PYTHONPATH": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout


def messages(source):
    """Require pylint to finish, and return its messages, each as "LINE SYMBOL"."""
    output = log(source)
    assert "Traceback" not in output and "has been rated" in output, output
    return [line[1:] for line in output.splitlines() if line.startswith(">")]
