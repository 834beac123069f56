"""Wake the heartbeat early when a log is written."""

import heapq
import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import watchfiles

from selffix.detect.logs.database import database_of
from selffix.detect.logs.file_names import STDIN, absolute, covers, expand, rotated_from

_RECHECK_MS = 1000
_RECHECK_SHARE = 0.01
"""Of the time, which is the most that goes to looking for new logs and folders."""
_MOST_FOLDERS = 200
"""The host needs inotify watches too, and a user has only so many."""


class LogWatcher:
    """While entered, sets `wake` on writes to the logs.

    Only a hint: events can be missed, and a folder that cannot be watched is left to the timer.
    """

    def __init__(self, patterns: Sequence[str], wake: threading.Event) -> None:
        self._patterns = [pattern for pattern in patterns if pattern != STDIN]
        self._wake = wake
        self._written: dict[Path, int] = {}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="selffix-log-watcher", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stop.is_set():
            with suppress(OSError, RuntimeError):  # a folder went away, or inotify is exhausted
                logs = self._logs()
                if folders := self._folders(logs):
                    self._watch(folders, logs)
                    continue
            self._stop.wait(_RECHECK_MS / 1000)

    def _watch(self, folders: dict[Path, int], logs: set[Path]) -> None:
        """Until the folders change: a watch does not survive its folder being recreated."""
        recheck_at = 0.0
        for changes in watchfiles.watch(
            *folders,
            watch_filter=None,
            debounce=100,
            step=25,
            stop_event=self._stop,
            rust_timeout=_RECHECK_MS,
            yield_on_timeout=True,
            recursive=False,
        ):
            paths = {Path(name) for _, name in changes}
            if any(self._matters(path, logs) for path in paths):
                self._wake.set()
            if paths & folders.keys():
                return
            if (began := time.monotonic()) >= recheck_at:
                logs = self._logs()
                if self._folders(logs) != folders:
                    return
                recheck_at = began + (time.monotonic() - began) / _RECHECK_SHARE

    def _matters(self, path: Path, logs: set[Path]) -> bool:
        if database := database_of(str(path)):
            return Path(database) in logs and self._was_written(path)
        return (
            path in logs
            or any(Path(name) in logs for name in rotated_from(str(path)))
            or any(covers(pattern, str(path)) for pattern in self._patterns)
        )

    def _was_written(self, path: Path) -> bool:
        """Merely to read a database touches the files beside it, which must not wake its reader."""
        if not path.name.endswith("-wal"):
            return False
        before = self._written.get(path)
        with suppress(OSError):
            self._written[path] = path.stat().st_mtime_ns
        return self._written.get(path) != before

    def _logs(self) -> set[Path]:
        return {_real(name) for pattern in self._patterns for name in expand(pattern)}

    def _folders(self, logs: set[Path]) -> dict[Path, int]:
        """Those that exist, with their inodes. Watching a file itself would not see rotation."""
        wanted = {log.parent for log in logs}
        wanted |= {_real(Path(absolute(pattern)).parent) for pattern in self._patterns}
        found = {it: it.stat() for it in wanted if os.access(it, os.R_OK) and it.is_dir()}
        newest = heapq.nlargest(_MOST_FOLDERS, found, key=lambda it: (found[it].st_mtime, it))
        return {folder: found[folder].st_ino for folder in newest}


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
