"""What the probes share about a skill's scripts."""

from __future__ import annotations

from pathlib import Path

MAIN = "__main__"
"""The function of a call that runs a whole file, with `args` as its arguments."""


def skill_folder(script: Path, root: Path) -> Path | None:
    """Return the folder of the SKILL.md that has this file among its scripts."""
    above = (folder for folder in script.parents if folder.is_relative_to(root))
    return next((folder for folder in above if (folder / "SKILL.md").is_file()), None)


def last_line(output: str) -> str:
    """Return the last line of the output that is not blank."""
    return output.strip().rpartition("\n")[2]
