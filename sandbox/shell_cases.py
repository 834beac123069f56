"""Run a shell test, and note what the skill's shell scripts do under a test in any language.

Bash reads the file in BASH_ENV first. That starts its trace, and hands a skill's script to `main`.
"""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from .notes import SCRIPT, Notes, order, too_slow
from .probing import Json, clipped
from .python_values import short
from .scripts import lack_in, last_line
from .shell_script import COMPLAINT, is_shell_script, shell_of
from .shell_tracer import TRAP, commands_in, lines_of

_HOOK = """if [[ $0 -ef ${{SELFFIX_WATCHED-}} ]]; then unset SELFFIX_WATCHED
elif [[ -f $0 && $(realpath -- "$0") == {root}/* ]]; then
    PYTHONPATH={folder} exec {python} -S -B -m selffix_runners.shell_cases "$0" "$@"
fi
[[ ${{SELFFIX_TRACE-}} ]] || return 0
"""
_SH = '#!/bin/sh\nexec bash "$@"\n'


def arrange(order: Json, hooks: Path) -> None:
    """Make the scripts executable, and have bash run them: only it can tell its line."""
    root = Path(order["root"])
    places = {"root": root, "folder": hooks.parent, "python": sys.executable}
    quoted = {name: shlex.quote(str(path)) for name, path in places.items()}
    (hooks / "hook.sh").write_text(_HOOK.format(**quoted) + TRAP)
    os.environ["BASH_ENV"] = str(hooks / "hook.sh")
    for file in order["files"]:
        text = (root / file).read_bytes().decode()
        if is_shell_script(root / file):
            if file in order["disguise"]:
                comments = "".join(f"\n# {line}" for line in text.splitlines())
                text = order["sources"][file] + comments
            if shell_of(text) in ("sh", "dash"):
                text = re.sub(r"\A#!.*?sh\b", "#!/bin/bash", text)
                (hooks / "sh").write_text(_SH)
                (hooks / "sh").chmod(0o755)
                os.environ["PATH"] = f"{hooks}:{os.environ['PATH'].removeprefix(f'{hooks}:')}"
            (root / file).write_bytes(text.encode())
        if text.startswith("#!"):
            (root / file).chmod(0o755)


def run(test: Path, case_s: float) -> None:
    """Run a shell test as one case."""
    notes = Notes(order()["notes"])
    notes.add("case", name=SCRIPT)
    try:
        done = _watched([str(test)], notes, None, case_s)
    except subprocess.TimeoutExpired:
        notes.add("end", outcome="crashed", message=too_slow(case_s))
        return
    if done.returncode:
        notes.add("end", outcome="failed", message=f"exit status {done.returncode}")
    else:
        notes.add("end", outcome="passed")


def _watched(
    command: list[str], notes: Notes, file: str | None, seconds: float | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run a script of the skill's `file`, or else the test, which may source the skill."""
    given, id = order(), str(os.getpid())
    if file:
        arguments = short(", ".join(map(repr, command[1:])))
        notes.add("entry", id=id, file=file, function="__main__", given=arguments, pristine=True)
    with tempfile.NamedTemporaryFile() as trace:
        hooks = str(Path(os.environ["BASH_ENV"]).parent)
        own = {"SELFFIX_WATCHED": command[0], "SELFFIX_TRACE": trace.name, "PYTHONPATH": hooks}
        env = {**os.environ, **own}
        done = subprocess.run(["bash", *command], env=env, capture_output=True, timeout=seconds)
        traced = Path(trace.name).read_text(errors="replace")
    said, printed = (it.decode(errors="replace") for it in (done.stderr, done.stdout))
    stopped_at = {}
    for name in (it for it in given["files"] if is_shell_script(Path(given["root"], it))):
        if commands := commands_in(traced, Path(given["root"], name)):
            lines = lines_of(commands)
            stopped_at[name] = lines.pop("stopped_at")
            notes.add("trace", file=name, entry=id, lines=lines)
    failure = _complaint(said, Path(given["root"]), stopped_at if not file else given["files"])
    if file and done.returncode and not failure:
        words = last_line(said) or last_line(printed)
        message = clipped(words or f"exit status {done.returncode}", 300)
        place = {"file": file, "line": stopped_at.get(file) or 0}
        failure = {**place, "message": message, "deliberate": bool(words)}
    if failure:
        notes.add("failure", id=id, entry=id, escaped=True, lacks=lack_in(said), **failure)
    elif file:
        notes.add("effect", kind="result", name=file, value=short(repr(printed)), entry=id)
    os.write(1, done.stdout)
    os.write(2, done.stderr)
    return done


def _complaint(said: str, root: Path, files: Json) -> Json | None:
    for found in COMPLAINT.finditer(said):
        path = Path(found["path"]).resolve()
        if path.is_relative_to(root) and (file := str(path.relative_to(root))) in files:
            message = clipped(found["message"], 300)
            return {"file": file, "line": int(found["line"]), "message": message}
    return None


def main() -> None:
    """Run the skill's script that the arguments name, and exit as it did."""
    given = order()
    file = str(Path(sys.argv[1]).resolve().relative_to(given["root"]))
    sys.exit(_watched(sys.argv[1:], Notes(given["notes"]), file).returncode)


if __name__ == "__main__":
    main()
