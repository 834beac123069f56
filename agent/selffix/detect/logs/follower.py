"""Follow one log through rotation, a file at a time."""

import errno
import os
from collections.abc import Collection
from functools import partial
from pathlib import Path

from selffix.core.records.signals import Cursor, FilePosition, Signal
from selffix.core.settings.hosts import Framing
from selffix.detect.logs.excerpts import is_json_array
from selffix.detect.logs.files import LogFile
from selffix.detect.logs.framer import AWAIT_TRACEBACK_S, Clock, FlushTimer, Framer
from selffix.detect.logs.lines import looks_binary
from selffix.detect.logs.prefilter.gaps import Prefilter
from selffix.detect.logs.rotation import Segment, SegmentFinder

READ_BYTES = 256 * 1024
MOST_BYTES = 128 * READ_BYTES
ENOUGH_SIGNALS = 500
"""A reading ends at either, so that no backlog holds up the heartbeat."""
FAR_BEHIND_BYTES = 1024**3

_LOST_MARKS_KEPT = 8
"""A rotated file that is missing or unreadable for a moment must not come back as new."""


class Follower:
    """Reads what is new in one log, and keeps the cursor from which a restart goes on."""

    def __init__(
        self, cursor: Cursor, framing: Framing, clock: Clock, prefilter: Prefilter
    ) -> None:
        self.cursor = cursor
        self.more = False
        self._prefilter = prefilter
        self._framer_at = partial(Framer, framing, cursor.log)
        self._framer = self._framer_at(cursor.position)
        self._flush_timer = FlushTimer(clock)
        self._signals: list[Signal] = []
        self._file: LogFile | None = None
        # Two marks in the file being read: the framer has had everything up to the first, and
        # has given out everything up to the second, which is the one in the cursor.
        self._fed: FilePosition | None = None
        self._given: FilePosition | None = None
        self._paths = [Path(cursor.log)]
        self._lost: list[FilePosition] = []
        self._fell_behind = self._has_live = False
        self._idle_at: tuple[list[object], object] | None = None

    def skip_past(self, finder: SegmentFinder, but: Collection[Path]) -> None:
        """Pass over what has been written so far, except in the files at these real paths."""
        with finder.segments(self.cursor.log, ()) as segments:
            files = [segment.file for segment in segments if segment.file.path not in but]
            marks = tuple(file.mark(file.last_line_end()) for file in files)
        self.cursor = Cursor(log=self.cursor.log, marks=marks)

    def advance(self, finder: SegmentFinder) -> None:
        """Read what is new. If this raises, `take` and `cursor` still agree."""
        state = self._state()
        if state == self._idle_at:
            return
        start = self._framer.end
        self.more = False
        while not self._has_enough(start) and self._step(finder):
            pass
        self.more |= self._framer.holding or self._has_enough(start)
        self._idle_at = None if self.more else state

    @property
    def cursor_in_use(self) -> Cursor:
        """The cursor, less the marks of files that are gone, whose inodes may be reused."""
        marks = tuple(mark for mark in self.cursor.marks if mark not in self._lost)
        return self.cursor.but(marks=marks) if self._lost else self.cursor

    @property
    def rotated_files(self) -> list[Path]:
        """The log's files under other names, in which the host may write on."""
        return self._paths[1:]

    @property
    def is_nameless(self) -> bool:
        """Whether a file is kept open although the log's name leads to none."""
        return not self._has_live and self.open_file_modified is not None

    @property
    def open_file_modified(self) -> float | None:
        """When the file that is kept open was last written. None if there is none."""
        return self._file.modified if self._file and self._file.descriptor is not None else None

    @property
    def has_signals(self) -> bool:
        """Whether `take` has anything to give."""
        return bool(self._signals)

    def stop_holding(self) -> None:
        """Give out a held record that looks whole, lest another log's later ones overtake it."""
        framer = self._framer
        drained = self._file and self._fed and self._fed.offset >= self._file.size
        if drained and framer.holding and not (framer.unfinished or framer.expects_traceback):
            self._signals += framer.flush()
            self._give(self._fed)

    def warnings(self) -> list[str]:
        """Return new warnings: a limit that the log went past, or a large backlog."""
        warnings = self._framer.warnings()
        behind = self._file.size - self._fed.offset if self._file and self._fed else 0
        if behind > FAR_BEHIND_BYTES and not self._fell_behind:
            self._fell_behind = True
            lag = f"over {FAR_BEHIND_BYTES >> 30} GB unread; it will all be read, but late"
            warnings.append(f"The log {self.cursor.log} has {lag}.")
        return warnings

    def take(self) -> list[Signal]:
        """Return the records read since the last call."""
        signals, self._signals = self._signals, []
        return signals

    def release(self) -> None:
        """Give up the file handle until there is more to read.

        The file is found again by its mark, unless it leaves the folder.
        """
        if self._file:
            self._file.close()
        if self._idle_at:
            self._idle_at = self._idle_at[0], None

    def close(self) -> None:
        """Close the open file, if there is one."""
        if self._file:
            self._file.close()
            self._file = None

    def _has_enough(self, start: int) -> bool:
        read = self._framer.end - start
        return read >= MOST_BYTES or (read > 0 and len(self._signals) >= ENOUGH_SIGNALS)

    def _state(self) -> tuple[list[object], object]:
        """Cheap to get, and changes whenever there may be something to read."""
        held = self._file.descriptor if self._file else None
        return list(map(_status, self._paths)), None if held is None else _status(held)

    def _step(self, finder: SegmentFinder) -> bool:
        """One read from one file, or one move between files. True if it got anywhere."""
        marks = [self._fed if self._fed and m == self._given else m for m in self.cursor.marks]
        held = None if self.open_file_modified is None else self._file
        with finder.segments(self.cursor.log, marks, held, self._lost) as segments:
            current = next(
                (segment for segment in segments if self._fed and segment.mark == self._fed), None
            )
            if self._fed and (not current or current.offset < self._fed.offset):
                self._signals += self._framer.finish()  # the rest of it has been cut away
                self._leave(self._fed)
                return True
            self._adopt(segments, marks, current)
            target = _next_to_read(segments, current)
            if current and target is not current:
                return self._move_on(current)
            return target is not None and self._read(target)

    def _adopt(
        self, segments: list[Segment], before: list[FilePosition], current: Segment | None
    ) -> None:
        """Bring the cursor's marks up to date with the files that exist."""
        if current and self._given:
            self._given = self._given.but(inode=current.file.inode)
            self._fed = _moved(current)
        found = [self._given if p is current and self._given else _moved(p) for p in segments]
        claimed, inodes = (
            {segment.mark for segment in segments},
            {segment.file.inode for segment in segments},
        )
        lost = [mark for mark in before if mark not in claimed and mark.inode not in inodes]
        # An empty file is known by its inode alone, which any new file may now be given.
        self._lost = [it if it.offset else it.but(inode=0) for it in lost[-_LOST_MARKS_KEPT:]]
        self._store([*self._lost, *found])
        self._has_live = any(segment.live for segment in segments)
        self._paths = [
            Path(self.cursor.log),
            *(segment.file.path for segment in segments if not segment.live),
        ]

    def _move_on(self, current: Segment) -> bool:
        if current.live:  # a rotated file has grown; what is held back here will be read again
            self._framer = self._framer_at(self._framer.settled)
            self._leave(self._given)
        elif self._framer.unfinished and self._flush_timer.quiet_s < AWAIT_TRACEBACK_S:
            self.more = True
            return False
        else:
            if not self._framer.is_in_block:  # A block goes on in the next file.
                self._signals += self._framer.finish()
            self._leave(self._fed)
        return True

    def _leave(self, mark: FilePosition | None) -> None:
        self._give(mark)
        self._fed = self._given = None
        self.close()

    def _read(self, segment: Segment) -> bool:
        file, before = segment.file, _moved(segment)
        if segment.live and (reason := why_not_followed(file.start)):
            raise OSError(errno.EILSEQ, reason)
        data = file.read(before.offset, READ_BYTES)
        after = file.mark(before.offset + len(data))
        if not file.contains(before):  # truncated under our hands
            self.more = True
            return False
        self.close()
        given = self._given or before
        self._file, self._fed, self._given = file.again(), after, given
        self._signals += self._framer.feed(data, self._prefilter.gaps(data))
        self._flush_timer.note_read(self._framer)
        if not data and self._flush_timer.is_due(self._framer):
            self._signals += self._framer.flush()
        held = self._framer.end - self._framer.settled
        self._give(file.mark(max(after.offset - held, given.offset)) if held else after)
        return bool(data)

    def _give(self, mark: FilePosition | None) -> None:
        self._store([mark if mark and m == self._given else m for m in self.cursor.marks])
        self._given = mark

    def _store(self, marks: list[FilePosition]) -> None:
        self.cursor = Cursor(log=self.cursor.log, position=self._framer.settled, marks=tuple(marks))


def why_not_followed(start: bytes) -> str | None:
    """Say why a log that begins with these bytes cannot be read line by line as it grows."""
    if looks_binary(start):
        return "It is binary, compressed or UTF-16, not UTF-8 text"
    if is_json_array(start):
        return "It is one JSON array; `diagnose` reads that, and `jq -c '.[]'` makes lines of it"
    return None


def _next_to_read(segments: list[Segment], current: Segment | None) -> Segment | None:
    """The oldest file with something unread. The host may write on in a renamed one."""
    if current and current.unread and not current.live:
        return current
    unread = next((segment for segment in segments if segment.unread), None)
    return unread or current or next((segment for segment in segments if segment.live), None)


def _moved(segment: Segment) -> FilePosition:
    """The segment's mark, as one for the file that holds those bytes now."""
    if segment.mark and (segment.mark.inode, segment.mark.offset) == (
        segment.file.inode,
        segment.offset,
    ):
        return segment.mark
    return segment.file.mark(segment.offset)


def _status(target: Path | int) -> object:
    try:
        status = os.stat(target)  # noqa: PTH116 - also takes a descriptor
    except OSError as error:
        return error.errno
    return status.st_ino, status.st_size, status.st_ctime_ns
