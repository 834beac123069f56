"""Find the files that make up a rotated log, and how far each has been read."""

import errno
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from selffix.core.records.signals import Cursor, FilePosition
from selffix.detect.logs.file_names import FolderListing, is_rotation
from selffix.detect.logs.files import LogFile, begins_like, open_at_once, unpack_unread
from selffix.detect.logs.lines import looks_binary

_ATTEMPTS = 50
_LARGE_FOLDER = 100
_LISTINGS_KEPT = 4

Owned = Callable[[LogFile], bool]
"""Whether another log is already reading a file."""


class Segment(NamedTuple):
    """One file of a log: the live one, or an older one that rotation renamed or copied."""

    file: LogFile
    live: bool
    """It is under the log's own name."""
    mark: FilePosition | None
    """None for a file not seen before."""

    @property
    def offset(self) -> int:
        """How far it has been read."""
        # A copy lacks whatever was written between the copying and the truncation.
        return min(self.mark.offset, self.file.size) if self.mark else 0

    @property
    def unread(self) -> int:
        """How many bytes are left to read."""
        return self.file.size - self.offset


class FileOwners:
    """Tracks which log reads which file, so that no file is read twice."""

    def __init__(self, cursors: Iterable[Cursor]) -> None:
        self._readers: dict[int, tuple[Cursor, ...]] = {}
        """By inode."""
        for cursor in cursors:
            self.note(cursor, cursor.marks)

    def note(self, cursor: Cursor, before: Iterable[FilePosition]) -> None:
        """Record the files that a log reads, in place of those it read before."""
        for inode in {mark.inode for mark in (*before, *cursor.marks)}:
            readers = [it for it in self._readers.pop(inode, ()) if it.log != cursor.log]
            readers += [cursor] if any(mark.inode == inode for mark in cursor.marks) else []
            if readers:
                self._readers[inode] = tuple(readers)

    def another_reads(self, log: str, file: LogFile) -> bool:
        """Whether a log other than `log` reads this file."""
        others = (it for it in self._readers.get(file.inode, ()) if it.log != log)
        return any(_own_mark(file, other.marks) for other in others)


class SegmentFinder:
    """Finds the files of each log.

    A folder of thousands is listed once for all its logs, and again only for one that has been
    rotated since.
    """

    def __init__(self, owners: FileOwners) -> None:
        self._owners = owners
        self._large: dict[Path, FolderListing] = {}

    def begin_pass(self) -> None:
        """Forget the listings of folders that have changed since the last pass over the logs."""
        latest = [*self._large.items()][-_LISTINGS_KEPT:]
        self._large = {folder: listing for folder, listing in latest if listing.is_current()}

    @contextmanager
    def segments(
        self,
        log: str,
        marks: Sequence[FilePosition],
        held: LogFile | None = None,
        lost: Collection[FilePosition] = (),
    ) -> Iterator[list[Segment]]:
        """Open the log's files, and give them oldest first.

        `held` is one that may have no name any more. The files of the marks in `lost` have been
        looked for before.
        """
        path, owned = Path(os.path.realpath(log)), partial(self._owners.another_reads, log)

        def identify(
            listing: FolderListing, live: LogFile | None, others: list[LogFile], stack: ExitStack
        ) -> list[Segment]:
            segments = _segments(path.name, live, _oldest_first(others, live), marks, owned)
            found = {*lost, *(segment.mark for segment in segments)}
            for mark in (mark for mark in marks if mark.offset and mark not in found):
                gzipped = map(path.with_name, listing.gzipped(path.name))
                if file := unpack_unread(gzipped, mark, marks):
                    others.append(stack.enter_context(closing(file)))
                    segments = _segments(path.name, live, _oldest_first(others, live), marks, owned)
            return segments

        if listing := self._large.get(path.parent):
            names = listing.rotations_of(path.name, marks)
            with ExitStack() as stack:
                live, others = _open(path, names, held, stack)
                segments = identify(listing, live, others, stack)
                if _matches_listing(names, live, others) and not _was_truncated(
                    live, marks, segments
                ):
                    yield segments
                    return
        for _ in range(_ATTEMPTS):
            names = self._list(path.parent).related_to(path.name, marks)
            with ExitStack() as stack:
                live, others = _open(path, names, held, stack)
                # A chain of renames under way would hide some files and show others out of order.
                if (listing := self._list(path.parent)).related_to(path.name, marks) == names:
                    yield identify(listing, live, others, stack)
                    return
        raise OSError(errno.EAGAIN, "It is rotated faster than it can be read")

    def _list(self, folder: Path) -> FolderListing:
        listing = FolderListing(folder)
        if len(listing) > _LARGE_FOLDER or folder in self._large:
            self._large[folder] = listing
        return listing


def _open(
    path: Path, names: Iterable[str], held: LogFile | None, stack: ExitStack
) -> tuple[LogFile | None, list[LogFile]]:
    """The file under the log's own name, and the others."""
    live, others, most = None, list[LogFile](), open_at_once()
    with suppress(FileNotFoundError, NotADirectoryError):
        live = stack.enter_context(closing(LogFile.open(path)))
    for name in names:
        if name != path.name:
            with suppress(OSError):
                others.append(stack.enter_context(closing(LogFile.open(path.with_name(name)))))
                if len(others) > most:
                    others[-1].close()
    if held:
        others.append(stack.enter_context(closing(held.again())))
    return live, others


def _matches_listing(names: dict[str, int], live: LogFile | None, others: list[LogFile]) -> bool:
    """Whether the files are those that an earlier listing showed."""
    found = {(file.path.name, file.inode) for file in filter(None, [live, *others])}
    return names.items() <= found and (live is None or live.path.name in names)


def _was_truncated(
    live: LogFile | None, marks: Sequence[FilePosition], segments: list[Segment]
) -> bool:
    """And none of `segments` is its copy, which may be newer than the listing or have any name."""
    found = {segment.mark for segment in segments}
    return any(live and mark.inode == live.inode and mark not in found for mark in marks)


def _oldest_first(files: list[LogFile], live: LogFile | None) -> list[LogFile]:
    distinct = {file.inode: file for file in reversed(files)}
    others = [file for inode, file in distinct.items() if not live or inode != live.inode]
    # Within one tick of the clock, `host.log.10` is older than `host.log.9`.
    others.sort(key=lambda file: (len(file.path.name), file.path.name), reverse=True)
    return sorted(others, key=lambda file: file.modified)


def _segments(
    name: str,
    live: LogFile | None,
    others: list[LogFile],
    marks: Sequence[FilePosition],
    owned: Owned,
) -> list[Segment]:
    by_inode = defaultdict(list)
    for each in marks:
        by_inode[each.inode].append(each)
    known = {file: _own_mark(file, by_inode[file.inode]) for file in filter(None, [*others, live])}
    taken = set(known.values())
    spare = [mark for mark in marks if mark.offset and mark not in taken]
    segments = []
    for file, mark in known.items():
        if mark and (file is live or not owned(file)):
            segments.append(Segment(file, file is live, mark))
        elif owned(file):
            continue
        elif file is live:
            segments.append(Segment(file, True, None))
        elif original := _copied_from(file, spare, live, name):
            spare.remove(original)
            segments.append(Segment(file, False, original))
        elif is_rotation(file.path.name, name) and not looks_binary(file.start):
            being_copied = live and known[live] and live.start.startswith(file.start)
            segments += [] if being_copied else [Segment(file, False, None)]
    return segments


def _own_mark(file: LogFile, marks: Sequence[FilePosition]) -> FilePosition | None:
    return next((mark for mark in marks if file.is_marked(mark)), None)


def _copied_from(
    file: LogFile, spare: list[FilePosition], live: LogFile | None, name: str
) -> FilePosition | None:
    rotated = is_rotation(file.path.name, name)
    for mark in spare:
        truncated = live is not None and live.inode == mark.inode
        if rotated and truncated and begins_like(file.start, mark):
            return mark
        if (rotated or truncated) and file.contains(mark):
            return mark
    return None


def is_as_left(cursor: Cursor) -> bool:
    """Whether the log is one file that has been read to its end. This lists no folder."""
    if len(cursor.marks) != 1 or not (mark := cursor.marks[0]).offset:
        return False
    with suppress(OSError), closing(LogFile.open(Path(cursor.log))) as file:
        return file.size == mark.offset and file.is_marked(mark)
    return False


def unread_bytes(cursor: Cursor, finder: SegmentFinder) -> int:
    """Return how many bytes of a log's files lie after the cursor."""
    if is_as_left(cursor):
        return 0
    with finder.segments(cursor.log, cursor.marks) as segments:
        return sum(segment.unread for segment in segments)
