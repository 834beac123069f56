"""Find the Node that runs the host's scripts, and ask it which files it needs."""

import json
import os
import re
import shutil
import subprocess
from functools import lru_cache
from pathlib import Path

from selffix.core.errors import UsageError
from selffix.core.settings import Settings

_QUESTION = "JSON.stringify([process.execPath, ...process.report.getReport().sharedObjects])"


def find_node(settings: Settings) -> Path | None:
    """Return the Node of `host_node`, or else that on the PATH, or else the newest of nvm's."""
    if settings.host_node:
        return settings.host_node.absolute()
    if found := shutil.which("node"):
        return Path(found).absolute()
    nvm = Path(os.environ.get("NVM_DIR") or Path.home() / ".nvm")
    return max(nvm.glob("versions/node/v*/bin/node"), key=_version, default=None)


def _version(node: Path) -> list[int]:
    return [*map(int, re.findall(r"\d+", node.parts[-3]))]


@lru_cache(maxsize=4)
def files_of(node: Path) -> tuple[Path, ...]:
    """Return the real program, which a version manager may hide, and then its shared libraries.

    Raises UsageError if it does not work.
    """
    cure = "give --host-node the Node that runs the skills' scripts"
    # NODE_OPTIONS can name files that it would run first.
    env = {name: value for name, value in os.environ.items() if name != "NODE_OPTIONS"}
    try:
        command = [str(node), "-p", _QUESTION]
        answer = subprocess.run(
            command, cwd="/", env=env, input=b"", capture_output=True, timeout=30
        )
        paths = json.loads(answer.stdout)
    except OSError as error:
        raise UsageError("bad-host-node", f"cannot run {node}: {error.strerror}; {cure}") from error
    except (ValueError, subprocess.TimeoutExpired) as error:
        raise UsageError("bad-host-node", f"{node} is not a working Node; {cure}") from error
    return tuple(Path(os.path.normpath(it)) for it in paths if it.startswith("/"))
