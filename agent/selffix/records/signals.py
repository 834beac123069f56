"""What sensing returns: log records, free of their envelope but not yet understood."""

from datetime import datetime

from pydantic import JsonValue

from selffix.records.base import Record


class Signal(Record):
    """One log record, however many lines it took."""

    text: str
    """The message and any traceback, without prefixes, colour or carriage returns."""
    level: str | None = None
    """In capitals, when the record has one."""
    logger: str | None = None
    time: datetime | None = None
    """With a zone; a stamp that has none is taken as local time."""
    fields: dict[str, JsonValue] | None = None
    """The whole object, when the record was a JSON line."""
    log: str = ""
    position: int = 0
    """Where the record starts, in bytes ever read from `log`: it keeps growing across rotations."""


class Cursor(Record):
    """How far one log has been read. It is stored with what that reading found."""

    log: str
    inode: int | None = None
    offset: int = 0
    position: int = 0
