import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = """\
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"

[tool.poetry]
name = "{}"
version = "1.0"
description = ""
authors = []

[tool.poetry.dependencies]
python = "^3.9"
"""
# Left to itself, Poetry prints an exception in a form of its own.
POETRY = """\
from poetry.console.application import Application
application = Application()
application.catch_exceptions(False)
application.run()
"""


def export(drop=None, **needs):
    """Lock the project `garden`, whose packages lie next to it, and return the finished export."""
    root = Path(tempfile.mkdtemp(prefix="projects-", dir=Path.home()))
    for name, others in needs.items():
        lines = [
            'garden = "*"' if it == "garden" else f'{it} = {{path = "../{it}"}}' for it in others
        ]
        (root / name).mkdir()
        (root / name / "pyproject.toml").write_text(PROJECT.format(name) + "\n".join(lines))
    run = _poetry(root, "lock")
    assert run.returncode == 0, run.stdout
    if drop:
        lock = root / "garden/poetry.lock"
        lock.write_text(lock.read_text().replace(f'name = "{drop}"', 'name = "other"'))
    return _poetry(root, "export")


def _poetry(root, command):
    return subprocess.run(
        [sys.executable, "-c", POETRY, command],
        cwd=root / "garden",
        env=os.environ | {"POETRY_VIRTUALENVS_CREATE": "false"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
