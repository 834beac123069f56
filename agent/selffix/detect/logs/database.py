"""Read a SQLite database that another program writes, without ever making that program wait."""

import errno
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from selffix.core.files import real_path, start_of

T = TypeVar("T")

_MAGIC = b"SQLite format 3\x00"
_HEADER_BYTES = 100
_PAUSE_S = 0.02
_OPEN = threading.RLock()
"""Held while a database is open. A thread that closes a file drops its process's locks on it."""


def is_database(log: str) -> bool:
    """Whether a file is a SQLite database, whatever its name."""
    with _OPEN:
        return start_of(Path(log), len(_MAGIC)) == _MAGIC


def database_of(name: str) -> str | None:
    """Return the database beside which SQLite keeps this file, if it is such a one."""
    database, _, end = name.rpartition("-")
    return database if end in ("wal", "shm", "journal") and is_database(database) else None


def consult(log: str, ask: Callable[[sqlite3.Connection], T], patience_s: float) -> T:
    """Return what `ask` finds in one committed state of the database. It may be called again.

    Raises OSError if the database is damaged, or busy for longer than `patience_s`.
    """
    path, deadline = real_path(Path(log)), time.monotonic() + patience_s
    while True:
        try:
            with _OPEN:
                return _attempt(path, ask)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise
            time.sleep(_PAUSE_S)


def _attempt(path: Path, ask: Callable[[sqlite3.Connection], T]) -> T:
    """With a write-ahead log and its index, a reader's lock stops no writer. Otherwise it would,
    and SQLite might create files beside the database. So then no lock is taken, and the answer
    counts only if nothing has changed meanwhile.
    """
    busy = BlockingIOError(errno.EAGAIN, "Its writer keeps it busy")
    before = _version(path)
    has_log = bool(start_of(Path(f"{path}-wal"), 1))
    locking = has_log and Path(f"{path}-shm").exists()
    # A journal's first byte is set before the database is touched.
    if not has_log and any(start_of(Path(f"{path}-journal"), 1)):
        raise busy
    try:
        with _copied(path) if has_log and not locking else nullcontext(path) as file:
            uri = f"{file.as_uri()}?mode=ro{'' if has_log else '&immutable=1'}"
            with closing(sqlite3.connect(uri, uri=True, timeout=0)) as connection:
                connection.row_factory = sqlite3.Row
                connection.text_factory = lambda text: text.decode(errors="replace")
                connection.execute("BEGIN")
                answer = ask(connection)
    except FileNotFoundError as error:
        raise busy from error
    except sqlite3.DatabaseError as error:
        if "is locked" in str(error) or _version(path) != before:
            raise busy from error
        raise OSError(errno.EIO, f"SQLite says: {error}") from error
    if not locking and _version(path) != before:
        raise busy
    return answer


@contextmanager
def _copied(path: Path) -> Iterator[Path]:
    """SQLite makes an index to read a log, and its writer might not be allowed to open ours."""
    with TemporaryDirectory(prefix="selffix-") as folder:
        for end in ("", "-wal"):
            shutil.copyfile(f"{path}{end}", f"{folder}/copy{end}")
        yield Path(folder, "copy")


def _version(path: Path) -> object:
    """Headers count commits and restarts of the log, which the clock may be too coarse to show."""
    status = path.stat()
    headers = [start_of(Path(f"{path}{end}"), _HEADER_BYTES) for end in ("", "-wal", "-journal")]
    return status.st_ino, status.st_size, status.st_mtime_ns, headers
