"""Get back the unread end of a log that rotation has already compressed."""

import gzip
import os
import shutil
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from selffix.core.records.signals import Mark
from selffix.detect.logs.files import LogFile, begins_like
from selffix.detect.logs.lines import SAMPLE_BYTES

_SIZE_BYTES = 4
"""A gzip file ends with its unpacked size, modulo 2**32."""


def unpack_unread(paths: Iterable[Path], mark: Mark, marks: Sequence[Mark]) -> LogFile | None:
    """A temporary copy of the newest file that goes on from `mark`, for the caller to close.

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


def _may_go_on(path: Path, mark: Mark, marks: Sequence[Mark]) -> bool:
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
