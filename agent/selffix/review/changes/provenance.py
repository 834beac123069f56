"""Say where a file's present bytes came from. Git is only read, and need not be installed."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from selffix.core.errors import UnavailableError
from selffix.core.git import Repository, root_of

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
    if not (root := root_of(path)):
        return None
    repository, name = Repository(root, _GIT_TIMEOUT_S), path.relative_to(root).as_posix()
    with suppress(OSError, UnavailableError):
        committed = repository.committed(name)
        if committed is not None and committed.splitlines() == path.read_bytes().splitlines():
            commit, subject = repository.last_commit(name)
            return f"git commit {commit} {subject[:_SUBJECT_CHARS]!r}" if commit else None
    return None
