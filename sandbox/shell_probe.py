"""Read and run shell scripts. A shell has no loading but reading, so `load` runs nothing."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
from pathlib import Path

from .probing import Json, clipped, comparable, serve, unavailable
from .scripts import MAIN, lack_in, last_line, skill_folder
from .shell_script import COMPLAINT, check_command, is_shell_script

_POINTER = re.compile(r"(?m)^Try .* for more information\.$")


class ShellProbe:
    """Answers each step by having the script's own shell read or run it."""

    def __init__(self, request: Json) -> None:
        self._root = Path(request["root"]).resolve()

    def __call__(self, step: Json) -> Json:
        script = self._root / step["file"]
        if not is_shell_script(script):
            return unavailable("it is not a shell script")
        check = check_command(script.read_bytes().decode())
        if not (check and shutil.which(check[0])):
            return unavailable("the sandbox lacks this script's shell")
        if step["action"] == "lint":
            return unavailable("the sandbox has no linter for shell scripts")
        if step["action"] != "call":
            done = self._run([*check, str(script)], script)
            if done.returncode:
                return {**self._failure(done), "unreadable": True}
            return {"outcome": "ok", "message": check[0]}
        if step["function"] != MAIN:
            return unavailable("a shell script can only be run as a whole")
        done = self._run([check[0], str(script), *map(str, step["args"])], script)
        # Without `set -e`, a script goes on after a command that the shell could not carry out.
        if done.returncode or self._complaint(done.stderr):
            return self._failure(done)
        return {"outcome": "ok", "result": comparable(json.dumps(done.stdout))}

    def _run(self, command: list[str], script: Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=skill_folder(script, self._root) or self._root,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )

    def _complaint(self, said: str) -> re.Match[str] | None:
        own = (it for it in COMPLAINT.finditer(said) if Path(it["path"]).is_relative_to(self._root))
        return next(own, None)

    def _failure(self, done: subprocess.CompletedProcess[str]) -> Json:
        answer = {"outcome": "raised", "lacks": lack_in(done.stderr)}
        complaint = self._complaint(done.stderr)
        if not complaint:
            words = last_line(_POINTER.sub("", done.stderr)) or last_line(done.stdout)
            message = clipped(words or f"exit status {done.returncode}", 300)
            return {**answer, "message": message, "deliberate": bool(words)}
        path, line = Path(complaint["path"]).resolve(), int(complaint["line"])
        source = path.read_bytes().decode().split("\n")[line - 1 : line]
        return {
            **answer,
            "message": clipped(complaint["message"], 300),
            "file": str(path.relative_to(self._root)),
            "line": line,
            "source_line": clipped("".join(source).strip(), 300),
        }


if __name__ == "__main__":
    serve(ShellProbe)
