"""Follow any number of logs from where the last reading stopped."""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

from selffix.core.errors import UnknownLayoutError
from selffix.core.logtext.times import merge_by_time
from selffix.core.records.signals import Cursor, Reading
from selffix.core.settings.hosts import Database, Framing
from selffix.detect.logs.database import is_database
from selffix.detect.logs.file_names import STDIN, absolute, covers, rotated_from
from selffix.detect.logs.files import open_at_once
from selffix.detect.logs.follower import Follower
from selffix.detect.logs.framer import Clock
from selffix.detect.logs.prefilter.gaps import Prefilter
from selffix.detect.logs.rotation import FileOwners, SegmentFinder, is_as_left, unread_bytes
from selffix.detect.logs.rows import RowFollower
from selffix.detect.logs.stdin import StdinFollower
from selffix.detect.logs.watcher import LogWatcher

BEING_MADE_S = 30
LOGS_AT_ONCE = 200
"""A reading takes no more of those that have changed, so that many do not hold up the heartbeat."""
_RETRIES_AT_ONCE = 20


class Tail:
    """Follows files, databases, globs and standard input, and gives what is new at each `read`.

    Commit each reading's cursors with its signals; if that fails, start a new Tail.

    A pattern that no cursor knows starts at the end of its logs, unless `from_start`. A log that
    appears later is read from its start. Of a log at rest only the cursor is kept, from which it
    is taken up again as after a restart when `watcher` finds it changed.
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
        self._new_follower = partial(Follower, framing=framing, clock=clock, prefilter=prefilter)
        self._new_database = partial(RowFollower, layouts=framing.databases, sieve=prefilter.sieve)
        self._clock = clock
        self.watcher = LogWatcher(self._patterns, clock)
        stored = {cursor.log: cursor for cursor in cursors}
        piped = stored.pop(STDIN, Cursor(log=STDIN))
        self._stdin = (
            StdinFollower(piped.position, framing, clock, prefilter) if STDIN in patterns else None
        )
        self.cursors = {log: it for log, it in stored.items() if self._is_asked_for(log)}
        """Where the reading of each log stands."""
        self._uncommitted: set[str] = set()
        self._followers: dict[str, Follower | RowFollower] = {}
        self._open: dict[str, float] = {}
        """The logs that keep a file open, with the time of its last write."""
        self._problems: dict[str, str] = {}
        self._unknown_since: dict[str, float] = {}
        self._aliases: dict[str, str] = {}
        """Links to other logs, with their targets."""
        self._retries: dict[str, None] = {}
        """Databases, and logs that could not be read: they are tried in turn, changed or not."""
        found = self.watcher.changes() | self.watcher.named
        self._take_over([it for log, it in stored.items() if log not in self.cursors], found)
        self._owners = FileOwners(self.cursors.values())
        self._finder = SegmentFinder(self._owners)
        self._waiting = dict.fromkeys(self._in_order(self.cursors))
        """The logs that are to be read, in their order."""
        self._join(from_start)
        self._queue(found)
        recent = self.watcher.recent_files()  # They are to be kept open.
        self._waiting = {
            log: None for log in self._waiting if log in recent or self._needs_reading(log)
        }
        if self._stdin:
            self.cursors[STDIN] = piped

    def read(self) -> Reading:
        """Return the new records of the logs, merged by time, with the cursors after them."""
        self._queue(self.watcher.changes())
        self._finder.begin_pass()
        due = {log: self._follower(log) for log in self._due()}
        for log, follower in due.items():
            self._read_one(log, follower)
        self._keep_in_step([it for it in due.values() if isinstance(it, Follower)])
        sources: list[Follower | RowFollower | StdinFollower] = [
            follower for log, follower in due.items() if log not in self._unplaced
        ]
        if self._stdin:
            sources.append(self._stdin)
            with _reported(STDIN, self._problems):
                self._stdin.advance()
        grown = any(it.cursor.position > self.cursors[it.cursor.log].position for it in sources)
        reading = Reading(
            signals=tuple(merge_by_time([source.take() for source in sources])),
            cursors=self._moved([source.cursor for source in sources]),
            grown=grown,
            more=bool(self._waiting) or any(source.more for source in sources),
            problems=dict(self._problems),
            warnings=tuple(warning for source in sources for warning in source.warnings()),
        )
        self._put_to_rest()
        return reading

    def is_complete(self) -> bool:
        """Whether the last reading can have missed nothing: no log is unreadable or has vanished.

        A log that the host has yet to create hides nothing, unless it has created none.
        """
        missing = [it for it in self._patterns if not any(self.watcher.matches(it))]
        read = (log for log, cursor in self.cursors.items() if cursor.marks or cursor.rows)
        vanished = missing and any(covers(it, log) for log in read for it in missing)
        none = missing and len(missing) == len(self._patterns) and not self._stdin
        return not (self._problems or vanished or none)

    def close(self) -> None:
        """Close every open file."""
        self.watcher.close()
        for follower in self._followers.values():
            if isinstance(follower, Follower):
                follower.close()

    def _is_asked_for(self, log: str) -> bool:
        return any(covers(pattern, log) for pattern in self._patterns)

    def _needs_reading(self, log: str) -> bool:
        """A link must be read once, for its target to be watched."""
        return not is_as_left(self.cursors[log]) or Path(log).is_symlink()

    def _take_over(self, unused: list[Cursor], names: set[str]) -> None:
        """A log that is named by another path than before, as through a link, keeps its place."""
        by_file = {os.path.realpath(cursor.log): cursor for cursor in unused}
        for name in self._in_order(names - self.cursors.keys()) if unused else ():
            if old := by_file.pop(os.path.realpath(name), None):
                self.cursors[name] = old.but(log=name)
                self._uncommitted.add(name)

    def _join(self, from_start: bool) -> None:
        """Find the place to start in the logs of each pattern that no cursor knows."""
        new = [p for p in self._patterns if not any(covers(p, log) for log in self.cursors)]
        # A glob with no match gets a cursor under its own name, to show that it was watched.
        names = {name for p in new for name in [*self.watcher.matches(p)] or [absolute(p)]}
        self._wanted = {Path(os.path.realpath(name)) for name in names if from_start}
        unplaced = self._queue(names)
        self._unplaced = set(unplaced)
        self.joined_at_the_end = [] if from_start else unplaced
        for log in unplaced:
            with suppress(OSError, UnknownLayoutError):  # tried again, and reported, by `read`
                self._place(log, self._follower(log))
            del self._followers[log]
        self._unplaced = set(self._unplaced)  # An emptied set keeps its size.

    def _place(self, log: str, follower: Follower | RowFollower) -> None:
        if isinstance(follower, Follower):
            follower.skip_past(self._finder, but=self._wanted)
            self._owners.note(follower.cursor, ())
        elif Path(os.path.realpath(log)) not in self._wanted:
            follower.skip_past()
        self.cursors[log] = follower.cursor
        self._unplaced.remove(log)

    def _queue(self, names: set[str]) -> list[str]:
        """Have these logs read, the known ones first, and return those that are new."""
        known = [name for name in names if name in self.cursors]
        new = self._in_order(self._without_aliases(names.difference(known)))
        self.cursors |= {log: Cursor(log=log) for log in new}
        self._uncommitted.update(new)
        self._waiting |= dict.fromkeys([*self._in_order(known), *new])
        return new

    def _without_aliases(self, names: set[str]) -> Iterator[str]:
        """Drop rotated files, and links, whose content is read through another log."""
        is_link = os.path.islink
        others = (it for logs in (self.cursors, names) for it in logs if not is_link(it))
        real_files = cache(lambda: set(map(os.path.realpath, others)))
        for name in names:
            if any(log in names or log in self.cursors for log in rotated_from(name)):
                continue
            target = os.path.realpath(name) if is_link(name) else None
            if target and (self._aliases.get(name) == target or target in real_files()):
                self._aliases[name] = target
            elif os.path.lexists(name) or name in map(absolute, self._patterns):
                yield name

    def _in_order(self, logs: Iterable[str]) -> list[str]:
        """Of two records with the same time, that of the log named first comes first."""
        place = {absolute(pattern): at for at, pattern in enumerate(self._patterns)}
        return sorted(logs, key=lambda log: (place.get(log, len(place)), log))

    def _due(self) -> list[str]:
        """The logs to read now. A deleted file that is still open gives no sign of a write."""
        busy = [log for log, it in self._followers.items() if it.more or _is_nameless(it)]
        standing = [*(self.watcher.named & self.cursors.keys()), *busy]
        standing += _take(self._retries, _RETRIES_AT_ONCE)
        changed = _take(self._waiting, LOGS_AT_ONCE)
        due = self._in_order({*standing, *changed})
        # New ones last, as one may be the copy that rotation has made of a known log.
        return sorted(due, key=lambda log: log in self._uncommitted and not self.cursors[log].marks)

    def _follower(self, log: str) -> Follower | RowFollower:
        """A log that was absent or empty may have turned out to be a database."""
        cursor, known = self.cursors[log], self._followers.get(log)
        if isinstance(known, RowFollower) or (known and any(it.offset for it in cursor.marks)):
            return known
        if cursor.rows or is_database(log):
            if known:
                known.close()
                self._open.pop(log, None)
            self._followers[log] = self._new_database(cursor.but(marks=()))
        elif not known:
            self._followers[log] = self._new_follower(cursor)
        return self._followers[log]

    def _read_one(self, log: str, follower: Follower | RowFollower) -> None:
        before = follower.cursor
        with _reported(log, self._problems):
            if log in self._unplaced:
                self._place(log, follower)
            if isinstance(follower, Follower):
                follower.advance(self._finder)
            else:
                self._advance(follower)
        if log in self._problems or isinstance(follower, RowFollower):
            self._retries[log] = None
        if isinstance(follower, RowFollower):
            self.watcher.follow_beside(log, [f"{os.path.realpath(log)}-wal"])
        elif follower.cursor is not before:
            self._owners.note(follower.cursor_in_use, before.marks)
            self._limit_open_files(log, follower)
            target = [os.path.realpath(log)] if Path(log).is_symlink() else []
            self.watcher.follow_beside(log, [*target, *map(str, follower.rotated_files)])

    def _advance(self, database: RowFollower) -> None:
        """A host makes the tables of a new database one by one."""
        try:
            database.advance()
        except UnknownLayoutError:
            since = self._unknown_since.setdefault(database.cursor.log, self._clock())
            if database.cursor.rows or self._clock() - since >= BEING_MADE_S:
                raise

    def _limit_open_files(self, log: str, follower: Follower) -> None:
        """An open file can be read to its end even if it is deleted. That is kept for the logs
        that are named outright, and then for those written last.
        """
        self._open.pop(log, None)
        if (modified := follower.open_file_modified) is not None:
            self._open[log] = modified
        if len(self._open) > open_at_once():
            globbed = self._open.keys() - self.watcher.named
            stalest = min(globbed or self._open, key=self._open.__getitem__)
            del self._open[stalest]
            if isinstance(released := self._followers[stalest], Follower):
                released.release()

    def _keep_in_step(self, followers: Collection[Follower]) -> None:
        """A load line in one log must not come after the failure that followed it in another."""
        active = {follower for follower in followers if follower.has_signals}
        for follower in followers:
            if len(active) > (follower in active):
                follower.stop_holding()

    def _moved(self, cursors: list[Cursor]) -> tuple[Cursor, ...]:
        """Note these cursors, and return all that have changed since the last reading."""
        moved = {it.log: it for it in cursors if it != self.cursors[it.log]}
        self.cursors |= moved
        logs = sorted({*self._uncommitted, *moved} - self._unplaced)
        self._uncommitted = self._uncommitted & self._unplaced
        return tuple(self.cursors[log] for log in logs)

    def _put_to_rest(self) -> None:
        for log, follower in [*self._followers.items()]:
            if not (follower.more or log in self._open or log in self.watcher.named):
                if isinstance(follower, Follower):
                    follower.close()
                del self._followers[log]


def _is_nameless(follower: Follower | RowFollower) -> bool:
    return isinstance(follower, Follower) and follower.is_nameless


def _take(queue: dict[str, None], count: int) -> list[str]:
    taken = [*islice(queue, count)]
    for log in taken:
        del queue[log]
    return taken


@contextmanager
def _reported(log: str, problems: dict[str, str]) -> Iterator[None]:
    problems.pop(log, None)
    try:
        yield
    except UnknownLayoutError as error:
        problems[log] = error.message
    except OSError as error:
        cause = error.strerror or error
        cure = "" if is_database(log) else " Give a readable text file."
        problems[log] = f"The log {log} cannot be followed: {cause}.{cure}"


def end_positions(cursors: Iterable[Cursor], layouts: Sequence[Database] = ()) -> dict[str, int]:
    """Return, for each log, the position that its next record will have, unless that is 0.

    Nothing is consumed.
    """
    stored = list(cursors)
    finder = SegmentFinder(FileOwners(stored))
    ends = {cursor.log: cursor.position for cursor in stored}
    for cursor in stored:
        with suppress(OSError, UnknownLayoutError):
            if cursor.rows or (not cursor.position and is_database(cursor.log)):
                ends[cursor.log] = RowFollower(cursor, layouts).at_end().position
            elif cursor.log != STDIN:
                ends[cursor.log] += unread_bytes(cursor, finder)
    return {log: end for log, end in ends.items() if end}
