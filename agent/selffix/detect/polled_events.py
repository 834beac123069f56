"""File events where there is no inotify, as on macOS."""

import os
import sys
from collections.abc import Sequence

from watchfiles._rust_notify import RustNotify

from selffix.detect.file_events import FileEvents

_MOST = 200


class PolledEvents(FileEvents):
    """`FileEvents` that one has to ask for, which takes a millisecond.

    `watchfiles.watch` would leave a gap whenever the folders change, so this uses its backend.
    """

    def __init__(self) -> None:
        self._source: RustNotify | None = None
        self._pending: set[str] = set()

    def watch(self, folders: Sequence[str]) -> list[str]:
        folders = paths = [it for it in folders if _is_text(it)]
        # There a whole tree costs no more than one folder.
        recursive = sys.platform == "darwin" and len(folders) > _MOST
        if recursive:
            known = set(folders)
            paths = [it for it in folders if os.path.dirname(it) not in known]  # noqa: PTH120
        else:
            folders = paths = folders[:_MOST]
        try:
            # The last argument passes over any folder that cannot be watched.
            source = RustNotify(paths, False, False, 1000, recursive, True)
        except (OSError, RuntimeError):
            self.broken = True
            return []
        self._pending = self.take()
        self.close()
        self._source, self.broken = source, False
        return folders

    def take(self) -> set[str]:
        paths, self._pending = self._pending, set()
        try:
            changes = self._source.watch(1, 1, 1, None) if self._source else "timeout"
        except (OSError, RuntimeError):  # As after a name that is not UTF-8.
            self.close()
            self.broken = True
            return paths
        return paths if isinstance(changes, str) else paths | {path for _, path in changes}

    def close(self) -> None:
        if self._source:
            self._source.close()
            self._source = None


def _is_text(path: str) -> bool:
    return path.encode(errors="ignore") == os.fsencode(path)
