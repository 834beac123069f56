"""File events on Linux."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from inotify_simple import INotify, flags, masks

from selffix.detect.file_events import FileEvents

_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
_SHARE_OF_LIMIT = 8
"""The host needs inotify watches too, and a user has only so many."""
_MOST, _MOST_IN_DOUBT = 20_000, 200
_CHANGES = masks.ALL_EVENTS & ~(flags.ACCESS | flags.OPEN | masks.CLOSE)


class InotifyEvents(FileEvents):
    """`FileEvents` that can be waited for."""

    def __init__(self) -> None:
        self._source: INotify | None = None
        self._folders: dict[int, list[str]] = {}
        """By the number of their watch. A folder that is mounted twice has one."""
        self._pending: set[str] = set()

    @property
    def descriptor(self) -> int | None:
        return self._source.fileno() if self._source and not self._pending else None

    def watch(self, folders: Sequence[str]) -> list[str]:
        try:
            source = INotify()
        except OSError:  # The user has no inotify instance left.
            self.broken = True
            return []
        taken, watched = [*folders[: most_folders()]], defaultdict(list)
        for folder in taken:
            with suppress(OSError):
                watched[source.add_watch(folder, _CHANGES | flags.ONLYDIR)].append(folder)
        self._pending = self.take()
        self.close()
        self._source, self._folders, self.broken = source, watched, False
        return taken

    def take(self) -> set[str]:
        paths, self._pending = self._pending, set()
        for watch, mask, _, name in self._source.read(timeout=0) if self._source else ():
            if mask & flags.Q_OVERFLOW:  # Events were dropped, so any folder may have changed.
                paths.update(*self._folders.values())
            for folder in self._folders.get(watch, ()):
                paths.add(os.path.join(folder, name) if name else folder)  # noqa: PTH118
        return paths

    def close(self) -> None:
        if self._source:
            self._source.close()
            self._source = None


def most_folders() -> int:
    """Return how many folders one reader of events may watch."""
    with suppress(OSError, ValueError):
        return min(int(_LIMIT.read_text()) // _SHARE_OF_LIMIT, _MOST)
    return _MOST_IN_DOUBT
