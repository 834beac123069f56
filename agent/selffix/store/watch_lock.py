"""The lock that allows one `watch` for a skills folder, and follows that folder through deploys."""

import fcntl
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from selffix.core.errors import RefusedError
from selffix.core.settings.paths import absolute, working_folder

log = logging.getLogger("selffix")
LOCK_FILE = "watch.lock"
_LOOK_S = 0.2
"""Less than a second `watch` takes to start."""


class WatchLock:
    """A lock on the skills folder itself, which holds whatever state or path another uses."""

    def __init__(self, skills: Path) -> None:
        self._skills = absolute(skills)
        self._folder = _locked(skills, skills)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._folder)

    @contextmanager
    def in_state(self, state: Path) -> Iterator[None]:
        """Hold a second lock, which shows this `watch` even while there is no skills folder."""
        descriptor = _locked(state / LOCK_FILE, self._skills, os.O_WRONLY | os.O_CREAT)
        try:
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def following(self, stop: Callable[[], None]) -> Iterator[None]:
        """Inside, the lock moves to each new skills folder.

        If another `watch` has the new folder, this calls `stop`, and raises when it is left.
        """
        done, refusals, workdir = threading.Event(), list[RefusedError](), working_folder()

        def follow() -> None:
            while not done.wait(_LOOK_S):
                try:
                    self._relock(workdir)
                except RefusedError as refusal:
                    refusals.append(refusal)
                    stop()
                    return

        thread = threading.Thread(target=follow, name="selffix-lock", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
        if refusals:
            raise refusals[0]

    def _relock(self, workdir: Path) -> None:
        skills = self._skills
        with suppress(OSError):  # In the middle of a deploy there may be no folder.
            if not os.path.samestat(skills.stat(), os.fstat(self._folder)):
                old, self._folder = self._folder, _locked(skills, skills)
                os.close(old)
                log.info("%s is a new folder, and is watched in place of the old one", skills)
                os.chdir(workdir)  # Commands must not start in the old release.


def is_watched(skills: Path, state: Path) -> bool:
    """Whether a `watch` holds the lock of this skills folder or state folder."""
    return any(map(_is_locked, (state / LOCK_FILE, skills)))


def is_watched_elsewhere(skills: Path, state: Path) -> bool:
    """Whether a `watch` runs on this skills folder with another state folder."""
    return _is_locked(skills) and not _is_locked(state / LOCK_FILE)


def _is_locked(path: Path) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        return not _taken(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def _locked(path: Path, skills: Path, flags: int = os.O_RDONLY) -> int:
    descriptor = os.open(path, flags, 0o600)
    # `is_watched` holds the lock for an instant, and must not pass for another `watch`.
    if not any(_taken(descriptor, fcntl.LOCK_EX, wait_s) for wait_s in (0, 0.05, 0.2)):
        os.close(descriptor)
        message = f"another `selffix watch` is already running on {skills}"
        raise RefusedError("already-watching", message)
    return descriptor


def _taken(descriptor: int, mode: int, wait_s: float = 0) -> bool:
    time.sleep(wait_s)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
