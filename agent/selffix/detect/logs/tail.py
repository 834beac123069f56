"""Follow any number of logs from where the last reading stopped."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from selffix.core.errors import UnknownLayoutError
from selffix.core.logtext.times import merge_by_time
from selffix.core.records.signals import Cursor, Reading
from selffix.core.settings.hosts import Database, Framing
from selffix.detect.logs.database import is_database
from selffix.detect.logs.file_names import (
    COMPRESSED,
    STDIN,
    absolute,
    covers,
    expand,
    is_glob,
    without_aliases,
)
from selffix.detect.logs.files import open_at_once
from selffix.detect.logs.follower import Follower
from selffix.detect.logs.framer import Clock
from selffix.detect.logs.prefilter.gaps import Prefilter
from selffix.detect.logs.rotation import FileOwners, SegmentFinder, unread_bytes
from selffix.detect.logs.rows import RowFollower
from selffix.detect.logs.stdin import StdinFollower

BEING_MADE_S = 30


class Tail:
    """Follows files, databases, globs and standard input, and gives what is new at each `read`.

    Commit each reading's cursors with its signals; if that fails, start a new Tail.

    A pattern that no cursor knows starts at the end of its logs, unless `from_start`. A log that
    appears later is read from its start.
    """

    def __init__(
        self,
        patterns: Sequence[str],
        framing: Framing,
        cursors: Iterable[Cursor] = (),
        from_start: bool = False,
        clock: Clock = time.monotonic,
        prefilter: Prefilter | None = None,
    ) -> None:
        prefilter = prefilter or Prefilter()
        self._patterns = [pattern for pattern in patterns if pattern != STDIN]
        self._follower = partial(Follower, framing=framing, clock=clock, prefilter=prefilter)
        stored = {cursor.log: cursor for cursor in cursors}
        position = stored.pop(STDIN, Cursor(log=STDIN)).position
        self._stdin = (
            StdinFollower(position, framing, clock, prefilter) if STDIN in patterns else None
        )
        self._layouts, self._clock = framing.databases, clock
        self._unknown_since: dict[str, float] = {}
        self._followers: dict[str, Follower] = {}
        self._databases: dict[str, RowFollower] = {}
        for log, cursor in stored.items():
            if any(covers(pattern, log) for pattern in self._patterns):
                self._start_at(cursor)
        self._take_over([cursor for log, cursor in stored.items() if not self._follows(log)])
        self._owners = FileOwners(follower.cursor for follower in self._followers.values())
        self._named = set(map(absolute, self._patterns))
        self._open: dict[str, float] = {}
        """The logs that keep a file open, with the time of its last write."""
        new = [p for p in self._patterns if not any(covers(p, log) for log in self._logs)]
        # A glob with no match gets a cursor under its own name, to show that it was watched.
        names = [name for pattern in new for name in _matches(pattern) or [absolute(pattern)]]
        self._wanted = {Path(os.path.realpath(name)) for name in names if from_start}
        unplaced, finder = self._follow(names), SegmentFinder(self._owners)
        self._unplaced = set(unplaced)
        self.joined_at_the_end = [] if from_start else unplaced
        for log in unplaced:
            with suppress(OSError, UnknownLayoutError):  # tried again, and reported, by `read`
                self._place(log, finder)

    @property
    def cursors(self) -> list[Cursor]:
        """Where the reading of each file and database stands."""
        return [follower.cursor for follower in self._logs.values()]

    @property
    def _logs(self) -> Mapping[str, Follower | RowFollower]:
        return {**self._followers, **self._databases}

    def read(self) -> Reading:
        """Return the new records of all logs, merged by time, with the cursors after them."""
        self._follow([name for pattern in self._patterns for name in _matches(pattern)])
        problems: dict[str, str] = {}
        finder = SegmentFinder(self._owners)
        self._notice_new_databases()
        for log, database in self._databases.items():
            with _reported(log, problems):
                if log in self._unplaced:
                    self._place(log, finder)
                self._advance(database)
        for log, follower in self._followers.items():
            before = follower.cursor
            with _reported(log, problems):
                if log in self._unplaced:
                    self._place(log, finder)
                follower.advance(finder)
            if follower.cursor is not before:
                self._owners.note(log, follower.marks_in_use)
                self._limit_open_files(log)
        self._keep_in_step()
        sources: list[Follower | RowFollower | StdinFollower] = [
            follower for log, follower in self._logs.items() if log not in self._unplaced
        ]
        if self._stdin:
            sources.append(self._stdin)
            with _reported(STDIN, problems):
                self._stdin.advance()
        return Reading(
            signals=tuple(merge_by_time([source.take() for source in sources])),
            cursors=tuple(source.cursor for source in sources),
            more=any(source.more for source in sources),
            problems=problems,
            warnings=tuple(warning for source in sources for warning in source.warnings()),
        )

    def close(self) -> None:
        """Close every open file."""
        for follower in self._followers.values():
            follower.close()

    def _take_over(self, unused: list[Cursor]) -> None:
        """A log that is named by another path than before, as through a link, keeps its place."""
        by_file = {os.path.realpath(cursor.log): cursor for cursor in unused}
        for name in (name for pattern in self._patterns if unused for name in _matches(pattern)):
            if not self._follows(name) and (old := by_file.pop(os.path.realpath(name), None)):
                self._start_at(old.but(log=name))

    def _advance(self, database: RowFollower) -> None:
        """A host makes the tables of a new database one by one."""
        try:
            database.advance()
        except UnknownLayoutError:
            since = self._unknown_since.setdefault(database.cursor.log, self._clock())
            if database.cursor.rows or self._clock() - since >= BEING_MADE_S:
                raise

    def _follows(self, log: str) -> bool:
        return log in self._followers or log in self._databases

    def _start_at(self, cursor: Cursor) -> None:
        if cursor.rows or is_database(cursor.log):
            self._databases[cursor.log] = RowFollower(cursor.but(marks=()), self._layouts)
        else:
            self._followers[cursor.log] = self._follower(cursor)

    def _notice_new_databases(self) -> None:
        """A log that was absent or empty may have turned out to be one."""
        for log, follower in [*self._followers.items()]:
            if not any(mark.offset for mark in follower.cursor.marks) and is_database(log):
                self._followers.pop(log).close()
                self._open.pop(log, None)
                self._start_at(follower.cursor)

    def _limit_open_files(self, log: str) -> None:
        """An open file can be read to its end even if it is deleted. That is kept for the logs
        that are named outright, and then for those written last.
        """
        self._open.pop(log, None)
        if (modified := self._followers[log].open_file_modified) is not None:
            self._open[log] = modified
        if len(self._open) > open_at_once():
            stalest = min(self._open, key=lambda name: (name in self._named, self._open[name]))
            del self._open[stalest]
            self._followers[stalest].release()

    def _keep_in_step(self) -> None:
        """A load line in one log must not come after the failure that followed it in another."""
        active = {follower for follower in self._followers.values() if follower.has_signals}
        for follower in self._followers.values():
            if len(active) > (follower in active):
                follower.stop_holding()

    def _follow(self, names: list[str]) -> list[str]:
        """Start on those of the logs that are new, and name them."""
        if all(map(self._follows, names)):
            return []
        logs = without_aliases(dict.fromkeys([*self._logs, *names]))
        new = [log for log in logs if not self._follows(log)]
        for log in new:
            self._start_at(Cursor(log=log))
        return new

    def _place(self, log: str, finder: SegmentFinder) -> None:
        if follower := self._followers.get(log):
            follower.skip_past(finder, but=self._wanted)
            self._owners.note(log, follower.marks_in_use)
        elif Path(os.path.realpath(log)) not in self._wanted:
            self._databases[log].skip_past()
        self._unplaced.remove(log)


def _matches(pattern: str) -> list[str]:
    skipped = COMPRESSED if is_glob(pattern) else ()
    return [absolute(name) for name in expand(pattern) if not name.endswith(skipped)]


@contextmanager
def _reported(log: str, problems: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except UnknownLayoutError as error:
        problems[log] = error.message
    except OSError as error:
        cause = error.strerror or error
        cure = "" if is_database(log) else " Give a readable text file."
        problems[log] = f"The log {log} cannot be followed: {cause}.{cure}"


def end_positions(cursors: Iterable[Cursor], layouts: Sequence[Database] = ()) -> dict[str, int]:
    """Return, for each log, the position that its next record will have. Nothing is consumed."""
    stored = list(cursors)
    finder = SegmentFinder(FileOwners(stored))
    ends = {cursor.log: cursor.position for cursor in stored}
    for cursor in stored:
        with suppress(OSError, UnknownLayoutError):
            if cursor.rows or (not cursor.position and is_database(cursor.log)):
                ends[cursor.log] = RowFollower(cursor, layouts).at_end().position
            elif cursor.log != STDIN:
                ends[cursor.log] += unread_bytes(cursor, finder)
    return ends


def is_complete(reading: Reading, patterns: Sequence[str]) -> bool:
    """Whether a reading can have missed nothing: no log is unreadable or has vanished.

    A log that the host has yet to create hides nothing, unless it has created none.
    """
    missing = [it for it in patterns if it != STDIN and not any(map(os.path.exists, expand(it)))]
    read = [cursor.log for cursor in reading.cursors if cursor.marks or cursor.rows]
    vanished = any(covers(pattern, log) for pattern in missing for log in read)
    return not (reading.problems or vanished or (missing and len(missing) == len(patterns)))
