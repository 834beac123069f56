"""Say where a file's present bytes came from. Git is only read, and need not be installed."""

import subprocess
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

_GIT_TIMEOUT_S = 2
_SUBJECT_CHARS = 80


class Origin(NamedTuple):
    description: str
    made: float


def origin_of(path: Path, now: float) -> Origin:
    try:
        made = min(path.stat().st_mtime, now)
    except OSError:
        made = now
    edit = f"an edit at {datetime.fromtimestamp(made).astimezone():%Y-%m-%d %H:%M}"
    return Origin(_commit(path.resolve()) or edit, made)


def _commit(path: Path) -> str | None:
    """Bytes are compared, as `git status` would run the repository's hooks and filters."""
    if not any((folder / ".git").exists() for folder in path.parents):
        return None
    try:
        committed = _git(path.parent, "cat-file", "blob", f"HEAD:./{path.name}")
        if committed.splitlines() != path.read_bytes().splitlines():
            return None
        log = ("log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%h %s")
        line = _git(path.parent, *log, "--", path.name).decode(errors="replace")
    except (OSError, subprocess.SubprocessError):
        return None
    commit, _, subject = line.rstrip("\n").partition(" ")
    return f"git commit {commit} {subject[:_SUBJECT_CHARS]!r}"


def _git(folder: Path, *arguments: str) -> bytes:
    argv = ["git", "--literal-pathspecs", *arguments]
    return subprocess.check_output(
        argv,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        timeout=_GIT_TIMEOUT_S,
    )
