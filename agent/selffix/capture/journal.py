"""Write the record file, and keep what must outlast the process in a private folder beside it."""

from __future__ import annotations

import fcntl
import json
import marshal
import os
import sys
import time
from _thread import get_ident

TYPE_CHECKING = False  # To import `typing` would slow the host's start.
if TYPE_CHECKING:
    from typing import Any

_MOST_BYTES = 10 * 1024 * 1024
_encode = json.JSONEncoder(separators=(", ", ": "), check_circular=False).encode
# A host may patch these, as Home Assistant does to warn of calls that block.
_open, _read, _write, _close, _now = os.open, os.read, os.write, os.close, time.time


class Journal:
    """Appends call records to one file, which any number of processes may share."""

    def __init__(self, path: str, folder: str) -> None:
        self._path, self._folder = path, folder

    def add(self, file: str, function: str | None, **fields: Any) -> None:
        """Write one record. A full file is moved to FILE.1, in place of the one before."""
        now = _now()
        stamp = f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(now))}.{int(now % 1 * 1e6):06}Z"
        head = {"time": stamp, "skill": file, "function": function, "args": None, "kwargs": None}
        line = f"{_encode({**head, **fields})}\n".encode()
        opened = _open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK, 0o600)
        try:
            if os.fstat(opened).st_mode & 0o170077 > 0o100000:  # A file that others may read.
                os.fchmod(opened, 0o600)
            _write(opened, line)
            if os.fstat(opened).st_size > _MOST_BYTES:
                fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(os.fstat(opened), os.stat(self._path)):
                    os.replace(self._path, f"{self._path}.1")
        finally:
            _close(opened)

    def recall(self, name: str) -> Any:
        """Return what this version of Python kept under the name, or None."""
        try:
            opened = _open(self._place(name), os.O_RDONLY)
        except OSError:
            return None
        try:
            return marshal.loads(_read(opened, os.fstat(opened).st_size))
        except (EOFError, ValueError, TypeError):
            return None
        finally:
            _close(opened)

    def keep(self, name: str, value: Any) -> None:
        """Keep plain data or code for a later process. It may be lost."""
        temporary = f"{self._place(name)}.{os.getpid()}.{get_ident()}"
        try:
            opened = _open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
            try:
                _write(opened, marshal.dumps(value))
            finally:
                _close(opened)
            os.replace(temporary, self._place(name))
        except OSError:
            return

    def _place(self, name: str) -> str:
        return os.path.join(self._folder, f"{name}.{sys.implementation.cache_tag}")
