"""Run the commands that a SKILL.md prescribes. No agent runs here, so nothing can load one."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .node_script import link_packages
from .probing import Json, clipped, serve, unavailable
from .scripts import lack_in, variable_in

_OUTPUT_CHARS = 4000


class CommandProbe:
    """Runs each step's `args` in the skill's folder, with no shell to hide how they end."""

    def __init__(self, request: Json) -> None:
        self._root = Path(request["root"]).resolve()
        for path in self._root.rglob("*"):
            if path.is_file() and path.read_bytes().startswith(b"#!"):
                path.chmod(0o755)
        link_packages(self._root)

    def __call__(self, step: Json) -> Json:
        if step["action"] != "follow":
            return unavailable("only the agent itself can load a SKILL.md")
        program, *arguments = step["args"]
        if re.fullmatch(r"python[\d.]*|py", program):
            program = sys.executable
        if "/" not in program and not shutil.which(program):
            return {**unavailable(""), "lacks": {"kind": "program", "name": clipped(program, 200)}}
        try:
            done = subprocess.run(
                [program, *arguments],
                cwd=(self._root / step["file"]).parent,
                env={**step["kwargs"], **os.environ},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            return _failure(f"{program}: {error.strerror}")
        output = done.stdout.decode(errors="replace").replace(f"{self._root}/", "")
        if done.returncode:
            return _failure(output.strip() or f"exit status {done.returncode}")
        return {"outcome": "ok", "output": clipped(output, _OUTPUT_CHARS)}


def _failure(output: str) -> Json:
    lack = lack_in(output)
    # A missing file is what a stale command is judged by.
    lack = lack if lack and lack["kind"] != "file" else variable_in(output)
    return {"outcome": "raised", "output": clipped(output, _OUTPUT_CHARS), "lacks": lack}


if __name__ == "__main__":
    serve(CommandProbe)
