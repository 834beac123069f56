"""An open log file, known by its inode and content rather than its name."""

import errno
import gzip
import hashlib
import os
import resource
import shutil
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from selffix.core.records.signals import FilePosition
from selffix.detect.logs.lines import MAX_LINE, SAMPLE_BYTES

_HASHED_BYTES = 512
_MOST_OPEN = 200

_SIZE_BYTES = 4
"""A gzip file ends with its unpacked size, modulo 2**32."""


def open_at_once() -> int:
    """Return how many logs one reader may keep open: a share of the process's file handles."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _MOST_OPEN if limit == resource.RLIM_INFINITY else min(limit // 4, _MOST_OPEN)


class LogFile:
    """An open log file, with its inode, size and first bytes as they were when it was opened.

    A mark (`FilePosition`) is an offset with hashes of the bytes before it, by which the file is
    recognised after it has been renamed or copied.
    """

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self.descriptor: int | None = descriptor
        status = os.fstat(descriptor)
        self.inode, self.size, self.modified = status.st_ino, status.st_size, status.st_mtime
        self.start = self.read(0, SAMPLE_BYTES)

    @classmethod
    def open(cls, path: Path) -> "LogFile":
        """Open a regular file, or raise OSError."""
        if not stat.S_ISREG(path.stat().st_mode):
            raise OSError(errno.EINVAL, "Not a regular file")
        return cls(path, os.open(path, os.O_RDONLY))

    def again(self) -> "LogFile":
        """Open the same file anew, even if it has been moved or deleted."""
        with self._opened() as descriptor:
            return LogFile(self.path, os.dup(descriptor))

    def close(self) -> None:
        """Give up the handle. The file can still be read for as long as it keeps its name."""
        if self.descriptor is not None:
            os.close(self.descriptor)
            self.descriptor = None

    def read(self, offset: int, count: int) -> bytes:
        """Return up to `count` bytes from `offset`."""
        with self._opened() as descriptor:
            return os.pread(descriptor, count, offset)

    @contextmanager
    def _opened(self) -> Iterator[int]:
        if self.descriptor is not None:
            yield self.descriptor
            return
        descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            if os.fstat(descriptor).st_ino != self.inode:
                raise OSError(errno.EAGAIN, "It was rotated while it was read")
            yield descriptor
        finally:
            os.close(descriptor)

    def mark(self, offset: int) -> FilePosition:
        """Return the mark for this offset."""
        count = min(offset, _HASHED_BYTES)
        head, tail = _hash(self.read(0, count)), _hash(self.read(offset - count, count))
        return FilePosition(inode=self.inode, offset=offset, head=head, tail=tail)

    def contains(self, mark: FilePosition) -> bool:
        """Whether this file, or a copy, holds the bytes that were read up to `mark`."""
        now = self.mark(mark.offset)
        return (now.head, now.tail) == (mark.head, mark.tail)

    def is_marked(self, mark: FilePosition) -> bool:
        """Whether `mark` was made in this very file, and not in a copy."""
        return mark.inode == self.inode and self.contains(mark)

    def last_line_end(self) -> int:
        """Return the offset after the last whole line."""
        for count in (SAMPLE_BYTES, MAX_LINE):
            offset = max(0, self.size - count)
            if end := self.read(offset, self.size - offset).rfind(b"\n") + 1:
                break
        return offset + end


def begins_like(start: bytes, mark: FilePosition) -> bool:
    """Whether `start` is how the file of `mark` began."""
    return _hash(start[: min(mark.offset, _HASHED_BYTES)]) == mark.head


def _hash(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def unpack_unread(
    paths: Iterable[Path], mark: FilePosition, marks: Sequence[FilePosition]
) -> LogFile | None:
    """Unpack the newest gzipped file that goes on from `mark`, for the caller to close.

    A file that one of `marks` has read to its end is not unpacked.
    """
    with suppress(OSError):
        for path in sorted(paths, key=os.path.getmtime, reverse=True):
            with suppress(OSError, EOFError, zlib.error):
                if _may_go_on(path, mark, marks):
                    file = _unpack(path)
                    if file.contains(mark):
                        return file
                    file.close()
    return None


def _may_go_on(path: Path, mark: FilePosition, marks: Sequence[FilePosition]) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as raw, gzip.open(raw) as text:
        start = text.read(SAMPLE_BYTES)
        raw.seek(-_SIZE_BYTES, os.SEEK_END)
        size = int.from_bytes(raw.read(), "little")
    was_read = any(each.offset % 2**32 == size and begins_like(start, each) for each in marks)
    return begins_like(start, mark) and not was_read


def _unpack(path: Path) -> LogFile:
    with gzip.open(path) as text, TemporaryFile() as copy:
        shutil.copyfileobj(text, copy)
        copy.flush()
        os.utime(copy.fileno(), (path.stat().st_mtime,) * 2)
        return LogFile(path.with_suffix(""), os.dup(copy.fileno()))
