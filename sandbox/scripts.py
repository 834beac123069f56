"""What the probes share about a skill's scripts. Used outside the sandbox too."""

from __future__ import annotations

import re
from pathlib import Path

MAIN = "__main__"
"""The function of a call that runs a whole file, with `args` as its arguments."""
_SHEBANG = re.compile(r"\ufeff?#![ \t]*(.{1,250})")
_BEFORE_THE_PROGRAM = re.compile(r"env|npx|bunx|busybox|-.*|\w+=.*")


def interpreter_of(text: str) -> str | None:
    """Return the name of the program that a script's shebang starts, if it has one."""
    line = _SHEBANG.match(text)
    names = (word.rpartition("/")[2] for word in (line[1].split() if line else ()))
    name = next((it for it in names if not _BEFORE_THE_PROGRAM.fullmatch(it)), None)
    return "python" if name in ("uv", "pipx") else name


def skill_folder(script: Path, root: Path) -> Path | None:
    """Return the folder of the SKILL.md that has this file among its scripts."""
    above = (folder for folder in script.parents if folder.is_relative_to(root))
    return next((folder for folder in above if (folder / "SKILL.md").is_file()), None)


def last_line(output: str) -> str:
    """Return the last line of the output that is not blank."""
    return output.strip().rpartition("\n")[2]
