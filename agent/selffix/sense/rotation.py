"""Which files make up a log just now, and how far each has been read."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from selffix.records.signals import Cursor, Mark
from selffix.sense.files import LogFile
from selffix.sense.lines import looks_binary
from selffix.sense.patterns import COMPRESSED, STDIN, is_rotation, stem

_ATTEMPTS = 50

Owned = Callable[[LogFile], bool]
"""Whether another log is already reading a file."""


class Part(NamedTuple):
    file: LogFile
    live: bool
    """It is under the log's own name."""
    mark: Mark | None
    """None for a file not seen before."""

    @property
    def offset(self) -> int:
        # A copy lacks whatever was written between the copying and the truncation.
        return min(self.mark.offset, self.file.size) if self.mark else 0

    @property
    def unread(self) -> int:
        return self.file.size - self.offset


@contextmanager
def surveyed(
    log: str, marks: Sequence[Mark], owned: Owned, held: LogFile | None = None
) -> Iterator[list[Part]]:
    """The log's files, open and oldest first. `held` is one that may have no name any more."""
    path = Path(os.path.realpath(log))
    for _ in range(_ATTEMPTS):
        listing = _listing(path, marks)
        with ExitStack() as stack:
            live = None
            with suppress(FileNotFoundError, NotADirectoryError):
                live = stack.enter_context(closing(LogFile.open(path)))
            others = [stack.enter_context(closing(file)) for file in _opened(listing, path, held)]
            # A chain of renames under way would hide some files and show others out of order.
            if _listing(path, marks) == listing:
                yield _parts(path.name, live, _oldest_first(others, live), marks, owned)
                return
    raise OSError(errno.EAGAIN, "It is rotated faster than it can be read")


def _listing(path: Path, marks: Sequence[Mark]) -> dict[str, int]:
    """The names beside a log that may hold a part of it, with their inodes."""
    inodes, start = {mark.inode for mark in marks}, stem(path.name)
    with suppress(OSError), os.scandir(path.parent) as folder:
        return {
            e.name: e.inode() for e in folder if e.name.startswith(start) or e.inode() in inodes
        }
    return {}


def _opened(names: Iterable[str], path: Path, held: LogFile | None) -> Iterator[LogFile]:
    for name in names:
        if name != path.name and not name.endswith(COMPRESSED):
            with suppress(OSError):
                yield LogFile.open(path.with_name(name))
    if held:
        yield held.again()


def _oldest_first(files: list[LogFile], live: LogFile | None) -> list[LogFile]:
    distinct = {file.inode: file for file in reversed(files)}
    others = [file for inode, file in distinct.items() if not live or inode != live.inode]
    # Within one tick of the clock, `host.log.10` is older than `host.log.9`.
    others.sort(key=lambda file: (len(file.path.name), file.path.name), reverse=True)
    return sorted(others, key=lambda file: file.modified)


def _parts(
    name: str, live: LogFile | None, others: list[LogFile], marks: Sequence[Mark], owned: Owned
) -> list[Part]:
    known = {file: _own_mark(file, marks) for file in [*others, *filter(None, [live])]}
    spare = [mark for mark in marks if mark.offset and mark not in known.values()]
    parts = []
    for file, mark in known.items():
        if mark:
            parts.append(Part(file, file is live, mark))
        elif owned(file):
            continue
        elif file is live:
            parts.append(Part(file, True, None))
        elif original := _copied_from(file, spare, live, name):
            spare.remove(original)
            parts.append(Part(file, False, original))
        elif is_rotation(file.path.name, name) and not looks_binary(file.start):
            being_copied = live and known[live] and live.start.startswith(file.start)
            parts += [] if being_copied else [Part(file, False, None)]
    return parts


def _own_mark(file: LogFile, marks: Sequence[Mark]) -> Mark | None:
    return next((mark for mark in marks if file.is_marked(mark)), None)


def _copied_from(file: LogFile, spare: list[Mark], live: LogFile | None, name: str) -> Mark | None:
    rotated = is_rotation(file.path.name, name)
    for mark in spare:
        truncated = live is not None and live.inode == mark.inode
        if rotated and truncated and file.begins_like(mark):
            return mark
        if (rotated or truncated) and file.contains(mark):
            return mark
    return None


def owned_by(cursors: Iterable[Cursor], file: LogFile) -> bool:
    return any(file.is_marked(mark) for cursor in cursors for mark in cursor.marks)


def end_positions(cursors: Iterable[Cursor]) -> dict[str, int]:
    """For each log, the position that its next written byte will have. Nothing is consumed."""
    stored = list(cursors)
    return {cursor.log: cursor.position + _unread(cursor, stored) for cursor in stored}


def _unread(cursor: Cursor, cursors: list[Cursor]) -> int:
    if cursor.log == STDIN:
        return 0
    try:
        with surveyed(cursor.log, cursor.marks, lambda file: owned_by(cursors, file)) as parts:
            return sum(part.unread for part in parts)
    except OSError:
        return 0
