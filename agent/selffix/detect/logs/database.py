"""Read a SQLite database that another program writes, without ever making that program wait."""

import errno
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_MAGIC = b"SQLite format 3\x00"
_HEADER_BYTES = 100
_PAUSE_S = 0.02


def is_database(log: str) -> bool:
    """Whether a file is a SQLite database, whatever its name."""
    return _start(Path(log), len(_MAGIC)) == _MAGIC


def database_of(name: str) -> str | None:
    """Return the database beside which SQLite keeps this file, if it is such a one."""
    database, _, end = name.rpartition("-")
    return database if end in ("wal", "shm", "journal") and is_database(database) else None


def consult(log: str, ask: Callable[[sqlite3.Connection], T], patience_s: float) -> T:
    """Return what `ask` finds in one committed state of the database. It may be called again.

    Raises OSError if the database is damaged, or busy for longer than `patience_s`.
    """
    path, deadline = Path(os.path.realpath(log)), time.monotonic() + patience_s
    while True:
        try:
            return _attempt(path, ask)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise
            time.sleep(_PAUSE_S)


def _attempt(path: Path, ask: Callable[[sqlite3.Connection], T]) -> T:
    """With a write-ahead log, a reader's lock stops no writer. Without one it would, and SQLite
    might create files beside the database. So then no lock is taken, and the answer counts only if
    nothing has changed meanwhile.
    """
    busy = BlockingIOError(errno.EAGAIN, "Its writer keeps it busy")
    before = _version(path)
    locking = bool(_start(Path(f"{path}-wal"), 1))
    # A journal's first byte is set before the database is touched.
    if not locking and any(_start(Path(f"{path}-journal"), 1)):
        raise busy
    uri = f"{path.as_uri()}?mode=ro{'' if locking else '&immutable=1'}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=0)) as connection:
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda text: text.decode(errors="replace")
            connection.execute("BEGIN")
            answer = ask(connection)
    except sqlite3.DatabaseError as error:
        if "is locked" in str(error) or _version(path) != before:
            raise busy from error
        raise OSError(errno.EIO, f"SQLite says: {error}") from error
    if not locking and _version(path) != before:
        raise busy
    return answer


def _version(path: Path) -> object:
    """The header counts commits, which tells apart those within one tick of the clock."""
    status = path.stat()
    beside = [_start(Path(f"{path}{end}"), 1) for end in ("-wal", "-journal")]
    return status.st_ino, status.st_size, status.st_mtime_ns, _start(path, _HEADER_BYTES), beside


def _start(path: Path, count: int) -> bytes:
    with suppress(OSError):
        if path.is_file():  # To look into a pipe would use it up.
            with path.open("rb", buffering=0) as file:
                return file.read(count)
    return b""
