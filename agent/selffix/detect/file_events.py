"""The system's notices of changes in folders. They are hints: some file systems give none."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from watchfiles._rust_notify import RustNotify

_INOTIFY_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
_SHARE_OF_LIMIT = 8
"""The host needs inotify watches too, and a user has only so many."""
_MOST_WITH_INOTIFY, _MOST_OTHERWISE = 20_000, 200


class FileEvents:
    """Collects the paths that change directly in some folders, given by their real paths.

    `watchfiles.watch` would leave a gap whenever the folders change, so this uses its backend.
    """

    def __init__(self) -> None:
        self._source: RustNotify | None = None
        self._pending: set[str] = set()
        self.broken = False
        """Events have stopped, until the next `watch`."""

    def watch(self, folders: Sequence[str]) -> list[str]:
        """Watch these in place of the earlier ones. If they are too many, the first are taken.

        Returns those that are taken.
        """
        folders = paths = [it for it in folders if _is_text(it)]
        # There a whole tree costs no more than one folder.
        recursive = sys.platform == "darwin" and len(folders) > _MOST_OTHERWISE
        if recursive:
            known = set(folders)
            paths = [it for it in folders if os.path.dirname(it) not in known]  # noqa: PTH120
        else:
            folders = paths = folders[: most_folders()]
        try:
            # The last argument passes over any folder that cannot be watched.
            source = RustNotify(paths, False, False, 1000, recursive, True)
        except (OSError, RuntimeError):  # The user has no inotify instance left.
            self.broken = True
            return []
        self._pending = self.take()
        self.close()
        self._source, self.broken = source, False
        return folders

    def take(self) -> set[str]:
        """Return the paths that have changed since the last call. It takes a millisecond."""
        paths, self._pending = self._pending, set()
        try:
            changes = self._source.watch(1, 1, 1, None) if self._source else "timeout"
        except (OSError, RuntimeError):  # As after a name that is not UTF-8.
            self.close()
            self.broken = True
            return paths
        return paths if isinstance(changes, str) else paths | {path for _, path in changes}

    def close(self) -> None:
        """Stop watching."""
        if self._source:
            self._source.close()
            self._source = None


def most_folders() -> int:
    """Return how many folders one reader of events may watch."""
    with suppress(OSError, ValueError):
        return min(int(_INOTIFY_LIMIT.read_text()) // _SHARE_OF_LIMIT, _MOST_WITH_INOTIFY)
    return _MOST_OTHERWISE


def _is_text(path: str) -> bool:
    return path.encode(errors="ignore") == os.fsencode(path)
