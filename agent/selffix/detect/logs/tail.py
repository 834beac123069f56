"""Follow any number of logs from where the last reading stopped."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from selffix.core.logtext.times import merge_by_time
from selffix.core.records.signals import Cursor, Reading
from selffix.core.settings.hosts import Framing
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
from selffix.detect.logs.rotation import FileOwners, SegmentFinder
from selffix.detect.logs.stdin import StdinFollower


class Tail:
    """Follows files, globs and standard input, and gives their new records at each `read`.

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
        self._followers = {
            log: self._follower(cursor)
            for log, cursor in stored.items()
            if any(covers(pattern, log) for pattern in self._patterns)
        }
        self._take_over([cursor for log, cursor in stored.items() if log not in self._followers])
        self._owners = FileOwners(follower.cursor for follower in self._followers.values())
        self._named = set(map(absolute, self._patterns))
        self._open: dict[str, float] = {}
        """The logs that keep a file open, with the time of its last write."""
        new = [p for p in self._patterns if not any(covers(p, log) for log in self._followers)]
        # A glob with no match gets a cursor under its own name, to show that it was watched.
        names = [name for pattern in new for name in _matches(pattern) or [absolute(pattern)]]
        self._wanted = {Path(os.path.realpath(name)) for name in names if from_start}
        unplaced, finder = self._follow(names), SegmentFinder(self._owners)
        self._unplaced = set(unplaced)
        self.joined_at_the_end = [] if from_start else unplaced
        for log in unplaced:
            with suppress(OSError):  # tried again, and reported, by `read`
                self._place(log, finder)

    def read(self) -> Reading:
        """Return the new records of all logs, merged by time, with the cursors after them."""
        self._follow([name for pattern in self._patterns for name in _matches(pattern)])
        problems: dict[str, str] = {}
        finder = SegmentFinder(self._owners)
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
        sources: list[Follower | StdinFollower] = [
            follower for log, follower in self._followers.items() if log not in self._unplaced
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
            if name not in self._followers and (old := by_file.pop(os.path.realpath(name), None)):
                self._followers[name] = self._follower(old.but(log=name))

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
        if all(name in self._followers for name in names):
            return []
        logs = without_aliases(dict.fromkeys([*self._followers, *names]))
        new = [log for log in logs if log not in self._followers]
        for log in new:
            self._followers[log] = self._follower(Cursor(log=log))
        return new

    def _place(self, log: str, finder: SegmentFinder) -> None:
        self._followers[log].skip_past(finder, but=self._wanted)
        self._owners.note(log, self._followers[log].marks_in_use)
        self._unplaced.remove(log)


def _matches(pattern: str) -> list[str]:
    skipped = COMPRESSED if is_glob(pattern) else ()
    return [absolute(name) for name in expand(pattern) if not name.endswith(skipped)]


@contextmanager
def _reported(log: str, problems: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        problems[log] = f"The log {log} cannot be followed: {cause}. Give a readable text file."


def is_complete(reading: Reading, patterns: Sequence[str]) -> bool:
    """Whether a reading can have missed nothing: no log is unreadable or has vanished.

    A log that the host has yet to create hides nothing, unless it has created none.
    """
    missing = [it for it in patterns if it != STDIN and not any(map(os.path.exists, expand(it)))]
    read = [cursor.log for cursor in reading.cursors if cursor.marks]
    vanished = any(covers(pattern, log) for pattern in missing for log in read)
    return not (reading.problems or vanished or (missing and len(missing) == len(patterns)))
