"""Ask a Python interpreter where it lives, and which version it is."""

import json
import subprocess
import sys
from pathlib import Path

from pydantic import ValidationError

from selffix.core.errors import UsageError
from selffix.core.records.base import Record

_QUESTION = """
import json, os, site, sys
user = site.ENABLE_USER_SITE and os.path.isdir(site.USER_SITE)
print(json.dumps({
    "executable": sys.executable,
    "prefixes": [sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix],
    "packages": [path for path in site.getsitepackages() if os.path.isdir(path)],
    "user_site": site.USER_SITE if user else None,
    "version": sys.version_info[:2],
}))
"""
# Not the whole prefix: that may be a home folder, or a project with its secrets.
_PARTS = ("bin", "lib", "lib64", "pyvenv.cfg")


class Interpreter(Record):
    """A Python installation: its version, and where its files and packages are."""

    executable: Path
    prefixes: tuple[Path, ...]
    packages: tuple[Path, ...]
    user_site: Path | None
    version: tuple[int, int]

    @property
    def paths(self) -> list[Path]:
        """What it needs in order to start and to import its packages."""
        parts = [prefix / part for prefix in self.prefixes for part in _PARTS]
        return [self.executable, *parts, *self.packages, *filter(None, [self.user_site])]


def inspect_python(python: Path) -> Interpreter:
    """Run an interpreter to ask it about itself. Raises UsageError if it is broken or old."""
    cure = "give --host-python the host's interpreter, such as its venv's bin/python"
    try:
        # From /, so that no file in our folder is imported in place of a standard module.
        answer = subprocess.run(
            [python.absolute(), "-E", "-c", _QUESTION],
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
        found = Interpreter.model_validate_json(answer.stdout.strip().rpartition(b"\n")[2])
    except OSError as error:
        message = f"cannot run {python}: {error.strerror}; {cure}"
        raise UsageError("bad-host-python", message) from error
    except (ValidationError, subprocess.TimeoutExpired) as error:
        raise UsageError("bad-host-python", f"{python} is not a working Python; {cure}") from error
    if found.version < (3, 9):
        raise UsageError("bad-host-python", f"{python} is older than Python 3.9; {cure}")
    return found


def image_version(image: str) -> tuple[int, int] | None:
    """Return the version of Python in a Docker image, or None if Docker cannot run it."""
    # In a child, so that the sidecar does not keep Docker's client in memory.
    command = [sys.executable, "-P", "-m", "selffix.repair.sandboxes.image_version", image]
    answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if answer.returncode:
        return None
    major, minor = json.loads(answer.stdout)
    return major, minor
