"""The store as one file in the state folder.

It keeps SQLite's rollback journal. A write-ahead log needs shared memory, so it would fail on a
network disk, and for a reader who cannot write to the folder.
"""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, Connection

from selffix.core.errors import UnavailableError
from selffix.core.settings.state_home import MADE_MARK, STORE_FILE
from selffix.store.database import open_engine

BUSY_TIMEOUT_S = 10
_PAGE_BYTES = 512
"""Of the smallest page. SQLite would take a shorter file for a new one."""
_RESTORE = (
    "restore it from a backup, or move selffix.db* away to start afresh, which resets the budgets"
    " and loses each way back"
)
_ROOM = "check the disk, and make room on it"
_ACCESS = "run as the user who owns it, on a disk that can be written and has room"
_CURES = {
    sqlite3.SQLITE_BUSY: "try again, or end the process that holds it",
    sqlite3.SQLITE_FULL: _ROOM,
    sqlite3.SQLITE_IOERR: _ROOM,
    sqlite3.SQLITE_CANTOPEN: _ACCESS,
    sqlite3.SQLITE_READONLY: _ACCESS,
}


def has_store(folder: Path) -> bool:
    """Whether the folder has a store or has had one, so that opening it makes no new one."""
    return any((folder / name).exists() for name in (STORE_FILE, MADE_MARK))


class SQLite:
    """The `Database` for a state folder. It notices a file that is deleted, emptied or replaced."""

    reading = "BEGIN"
    writing = "BEGIN IMMEDIATE"

    def __init__(self, folder: Path) -> None:
        self.name = str(folder / STORE_FILE)
        self.path = Path(self.name).absolute()
        self._mark = self.path.with_name(MADE_MARK)
        try:
            # Private, as it holds skill source and log text with their secrets.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._made = self._mark.exists()
            if not self._made and not self.path.exists():
                self.path.touch(mode=0o600)
        except OSError as error:
            message = f"cannot keep state in {folder}: {error.strerror}; choose another --state"
            raise UnavailableError("store", message) from error
        self._inode = self._inode_now()
        self.engine = open_engine(URL.create("sqlite", database=self.name), creator=self._connect)

    def now(self, db: Connection) -> float:
        return time.time()

    def note_made(self) -> None:
        if not self._made:
            self._made = True
            with suppress(OSError):  # A folder that cannot be written can still be read.
                self._mark.touch(mode=0o600)

    def check(self) -> None:
        if self._inode_now() != self._inode:
            message = f"the store {self.name} was replaced while in use; start selffix again"
            raise UnavailableError("store", message)

    def explain(self, error: BaseException) -> str:
        code = getattr(error, "sqlite_errorcode", None)
        if code is None and "decode" in str(error):  # Its text would quote the row.
            return f"it holds text that cannot be decoded; {_RESTORE}"
        return f"{error}; {_CURES.get((code or 0) & 0xFF, _RESTORE)}"

    def _inode_now(self) -> int:
        try:
            found = self.path.stat()
        except FileNotFoundError as error:
            raise UnavailableError("store", f"the store {self.name} is gone; {_RESTORE}") from error
        if self._made and found.st_size < _PAGE_BYTES:
            raise UnavailableError("store", f"the store {self.name} was emptied; {_RESTORE}")
        return found.st_ino

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",  # Never an empty file in the place of a deleted one.
            timeout=BUSY_TIMEOUT_S,
            isolation_level=None,  # Else the driver begins transactions late, and never for DDL.
            check_same_thread=False,
            uri=True,
        )
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")  # On macOS a plain fsync leaves it in a cache.
        # A large write would otherwise shut readers out long before its commit.
        connection.execute("PRAGMA cache_spill = OFF")
        return connection
