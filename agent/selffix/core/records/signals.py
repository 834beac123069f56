"""The results of reading logs: each record as a `Signal`, and how far each log was read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple, Self

from pydantic import Field, JsonValue

from selffix.core.records.base import Record
from selffix.core.records.incidents import Call, Followed, Stale

LAST_RECORDS = 5
"""So many of a log's last records are never filtered out: they tell how late the log runs."""


Sieve = Callable[[Sequence[bytes]], set[int]]
"""Takes consecutive lines or rows of one log, unparsed, and returns the indexes to read."""


class Signal(NamedTuple):
    """One log record, however many lines it took."""

    text: str
    """The message and any traceback, without prefixes, colour or carriage returns."""
    level: str | None = None
    """In capitals, when the record has one."""
    logger: str | None = None
    time: datetime | None = None
    """In UTC; a stamp that has no zone is taken as local time."""
    fields: dict[str, JsonValue] | None = None
    """The whole object, when the record was a JSON line."""
    log: str = ""
    position: int = 0
    """Where the record starts, in bytes ever read from `log`: it keeps growing across rotations.
    In a database, each row counts as so many bytes."""
    after_skimming: bool = False
    """Successes just before it may have been passed over."""
    run: Call | Stale | Followed | None = None
    """The script's run or the documented command that it tells of. Only a host's hook sets this."""

    def but(self, **changes: Any) -> "Signal":
        return self._replace(**changes)


@dataclass(frozen=True, slots=True)
class _Small:
    """A record that is kept for each of many thousand logs, where a model would take 600 bytes."""

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)


@dataclass(frozen=True, slots=True)
class FilePosition(_Small):
    """How far one file has been read, and enough to know the file again under any name."""

    inode: int
    offset: int
    head: str
    """A hash of the first bytes read: inodes are reused, and a truncated file grows back."""
    tail: str
    """A hash of the last bytes read: a host may open every log with the same banner."""


class RowPosition(Record):
    """How far a database has been read, and enough to find the place if rows are renumbered."""

    row: int = 0
    keys: tuple[str, ...] = ()
    """Those of the last rows read."""
    since: float | str | None = None
    """The time of the first of them, as the database has it."""
    unfinished: dict[str, int] = Field(default_factory=dict)
    """The key and position of each row that its writer has yet to complete."""


@dataclass(frozen=True, slots=True)
class Cursor(_Small):
    """How far one log has been read. It is stored with what that reading found."""

    log: str
    position: int = 0
    marks: tuple[FilePosition, ...] = ()
    """The file now under that name, and those that rotation has moved away."""
    rows: RowPosition | None = None
    """In place of `marks`, for a database."""


class Reading(NamedTuple):
    """The records that one poll of the logs found, with the new cursors."""

    signals: tuple[Signal, ...]
    cursors: tuple[Cursor, ...]
    """Those that are new or have moved, to be committed together with the signals."""
    grown: bool
    """Something was written, even if no signal came of it."""
    more: bool
    """Read again soon: bytes are waiting, or a record that may still grow is held back."""
    problems: dict[str, str]
    """Why a log cannot be read, by log."""
    warnings: tuple[str, ...]
    """Limits that a log has been past. Each is told once."""
