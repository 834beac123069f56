"""Replace files so that each is always wholly old or wholly new, and no one's edit is lost."""

import ctypes
import errno
import os
import shutil
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# The call that swaps two names, and AT_FDCWD. Its flag is 2 on both systems.
_RENAME, _AT_FDCWD = ("renameatx_np", -2) if sys.platform == "darwin" else ("renameat2", -100)
_RENAME_EXCHANGE = 2
_NO_EXCHANGE = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)


@dataclass(frozen=True)
class Replacement:
    """An atomic change of `target` from the bytes `old` to the bytes `new`."""

    target: Path
    old: bytes
    new: bytes
    stages: Sequence[Path]
    """Where the new file may be built, best first. It must be on the target's mount."""

    def make(self) -> None:
        """Write `new`, only over `old`. The target's bytes say afterwards whether it happened."""
        *others, last = self.stages
        for stage in others:
            try:
                return self._make_from(stage)
            except OSError:
                if self.found() != self.old:
                    raise
        return self._make_from(last)

    def tidy(self) -> None:
        """Put back an edit that the exchange displaced, and clear the stages.

        Safe after a crash at any instant of `make`, or of itself.
        """
        for stage in self.stages:
            if os.path.lexists(stage):
                if stage.read_bytes() not in (self.old, self.new) and self.found() == self.new:
                    self._put_back(stage)
                stage.unlink()
            if os.path.lexists(_unfinished(stage)):
                _unfinished(stage).unlink()

    def is_staged(self) -> bool:
        """Whether a staging file is lying about."""
        return any(os.path.lexists(it) for each in self.stages for it in (each, _unfinished(each)))

    def found(self) -> bytes | None:
        """Read the target's bytes, or return None if it is gone."""
        try:
            return self.target.read_bytes()
        except FileNotFoundError:
            return None

    def _make_from(self, stage: Path) -> None:
        try:
            self._build(stage)
            if self.found() == self.old:
                _exchange(stage, self.target)
                _sync(self.target.parent)
        finally:
            self.tidy()

    def _build(self, stage: Path) -> None:
        was = self.target.stat()
        # Hosts compare whole seconds, and ignore a file that is not newer than the one they have.
        # Python also serves stale bytecode for a file of the same size and second.
        later = max(int(time.time()), int(was.st_mtime) + 1)
        unfinished = _unfinished(stage)
        with os.fdopen(
            os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb"
        ) as file:
            file.write(self.new)
            file.flush()
            os.fchown(file.fileno(), was.st_uid, was.st_gid)
            shutil.copystat(self.target, unfinished)
            os.utime(unfinished, (later, later))
            os.fsync(file.fileno())
        unfinished.rename(stage)

    def _put_back(self, stage: Path) -> None:
        ours = self.target.stat().st_mtime
        os.utime(stage, (ours + 1, ours + 1))
        _exchange(stage, self.target)
        if stage.read_bytes() != self.new:
            _exchange(stage, self.target)  # The person saved again meanwhile; that is the latest.


class Batch:
    """The replacements of one proposal, which are all to happen or none.

    No system replaces two files at once. So they go one by one, and `undo` takes back a part.
    """

    def __init__(self, replacements: Mapping[str, Replacement]) -> None:
        self._forth = dict(replacements)
        # Stages of their own, as only its direction tells `tidy` what a stage has displaced.
        self._back = {
            file: Replacement(it.target, it.new, it.old, [*map(_for_undoing, it.stages)])
            for file, it in replacements.items()
        }

    def untouched(self) -> list[str]:
        """List the files that hold their old bytes."""
        return [file for file, it in self._forth.items() if it.found() == it.old]

    def replaced(self) -> list[str]:
        """List the files that hold their new bytes."""
        return [file for file, it in self._forth.items() if it.found() == it.new]

    def edited(self) -> list[str]:
        """List the files that hold neither."""
        return [file for file, it in self._forth.items() if it.found() not in (it.old, it.new)]

    def make(self) -> None:
        """Replace each file that is still old, and stop as soon as any has been edited."""
        for file in self.untouched():
            if not self.edited():
                _attempt(self._forth[file])

    def undo(self, files: Iterable[str]) -> None:
        """Give these files their old bytes again, where they hold the new."""
        for file in files:
            _attempt(self._back[file])

    def tidy(self) -> None:
        """Put back displaced edits, and clear the stages."""
        for replacement in (*self._forth.values(), *self._back.values()):
            replacement.tidy()

    def is_staged(self) -> bool:
        """Whether a staging file is lying about."""
        return any(it.is_staged() for it in (*self._forth.values(), *self._back.values()))


def _attempt(replacement: Replacement) -> None:
    """An error counts only if it kept the file from changing. It then names the file."""
    try:
        replacement.make()
    except OSError as error:
        if replacement.found() == replacement.old:
            raise OSError(error.errno, error.strerror, str(replacement.target)) from error


def _for_undoing(stage: Path) -> Path:
    return stage.with_stem(f"{stage.stem}-back")


def _unfinished(stage: Path) -> Path:
    return stage.with_suffix(".part.tmp")


def _exchange(stage: Path, target: Path) -> None:
    """Swap the two files. Where the system cannot do so at once, a hard link keeps the target."""
    rename = getattr(ctypes.CDLL(None, use_errno=True), _RENAME, None)
    if rename and not rename(_AT_FDCWD, bytes(stage), _AT_FDCWD, bytes(target), _RENAME_EXCHANGE):
        return
    if rename and (code := ctypes.get_errno()) not in _NO_EXCHANGE:
        raise OSError(code, os.strerror(code), str(target))
    displaced = _unfinished(stage)
    with suppress(OSError):  # Some file systems have no hard links either.
        displaced.hardlink_to(target)
    stage.replace(target)
    with suppress(FileNotFoundError):
        displaced.rename(stage)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
