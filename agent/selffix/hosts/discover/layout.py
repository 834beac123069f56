"""Where hosts usually keep their skills and logs."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_SKILL_FOLDERS = ("skills", "plugins", "apps")
_LOG_GLOBS = ("*.log", "calls.jsonl", "log/*.log", "logs/*.log", "logs/*.jsonl")


@dataclass(frozen=True)
class Layout:
    """Where a host keeps things. Paths are absolute, and need not exist."""

    skills: Path
    logs: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    """What its owner should see to before selffix can work."""
    needs_log: bool = True
    """Not so for a host that drops a broken skill without a word."""


def usual_layout(folder: Path) -> Layout:
    """Guess a layout from the usual names of folders and logs."""
    candidates = [folder / name for name in _SKILL_FOLDERS]
    skills = next((path for path in candidates if path.is_dir()), candidates[0])
    return Layout(skills, usual_logs(folder))


def usual_logs(folder: Path) -> tuple[Path, ...]:
    """Return the logs under usual names; of several, the glob, as new ones may come."""
    found = {glob: [*filter(_is_log, folder.glob(glob))] for glob in _LOG_GLOBS}
    return tuple(folder / glob if files[1:] else files[0] for glob, files in found.items() if files)


def _is_log(path: Path) -> bool:
    """Not so `._host.log`, in which macOS keeps a file's attributes."""
    return path.is_file() and not path.name.startswith(".")


def first_file(paths: Iterable[Path]) -> Path | None:
    """Return the first of the paths that is a file."""
    return next((path for path in paths if path.is_file()), None)
