"""List the files of a skills folder, within the limits on their size and number."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from selffix.core.regexes import regex

MAX_FILE_BYTES = 1024 * 1024
MAX_ENTRIES = 100_000
_NOT_SKILLS = {"__pycache__", "node_modules", "site-packages"}
_OF_TOOLS = regex(r"\.(?:git|github|hg|svn|jj|bzr|venv|[tn]ox|\w+_cache|(?i:trash).*)")
_UNDECODED = regex("[\ud800-\udfff]")
_TICK_NS = 20_000_000
"""File times come from a clock that may stand still for this long."""

log = logging.getLogger(__name__)


def real_path(path: Path) -> Path:
    """Resolve symlinks. Unlike `Path.resolve`, do not raise at one that leads back to itself."""
    return Path(os.path.realpath(path))


def start_of(path: Path, count: int) -> bytes:
    """Return the first bytes of a plain file that can be read, and none of anything else."""
    with suppress(OSError):
        if path.is_file():  # To open a FIFO would wait for a writer, or use it up.
            with path.open("rb", buffering=0) as file:
                return file.read(count)
    return b""


class Stamp(NamedTuple):
    """The state of a file or folder."""

    value: int | None
    """Changes with it. None if it has only just changed, and so may again without showing it."""
    inode: int | None
    """None if it is missing."""
    modified_ns: int


def stamp_of(path: str, *, by_ctime: bool = True) -> Stamp:
    """Return a path's stamp. Without `by_ctime`, a new owner or mode is no change."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path would double the cost
    except OSError:
        return Stamp(0, None, 0)
    changed_ns = status.st_ctime_ns if by_ctime else status.st_mtime_ns
    is_settled = abs(time.time_ns() - changed_ns) >= _TICK_NS
    value = hash((status.st_ino, status.st_size, changed_ns)) if is_settled else None
    return Stamp(value, status.st_ino, status.st_mtime_ns)


def walk(root: Path, enters: Callable[[str], bool] = lambda _: False) -> Iterator[str]:
    """Yield the relative path of each file under `root`, leaving out hidden ones and caches.

    `enters` says, given its relative path, whether a hidden folder counts all the same. It is not
    asked about those of tools, such as `.git`.

    It goes level by level, so that the limit cuts off what lies deepest, and follows symlinks, but
    not round in a circle. It runs often, hence no pathlib.
    """
    waiting: deque[tuple[str, str, tuple[tuple[int, int], ...]]]
    waiting, room = deque([(str(root), "", (_inode(root.stat()),))]), MAX_ENTRIES
    while waiting:
        folder, prefix, above = waiting.popleft()
        plain, others = _entries(folder)
        yield from [prefix + name for name in plain[:room]]
        if (room := room - len(plain) - len(others)) < 0:
            limit = f"more than {MAX_ENTRIES:,} files and folders, the limit"
            _warn_once(f"{root} holds {limit}; the deepest are left out, so move data away")
            return
        for entry in others:
            with suppress(OSError):
                if entry.name[0] == "." and not (entry.is_dir() and enters(prefix + entry.name)):
                    continue
                if entry.is_file():
                    yield prefix + entry.name
                elif entry.is_dir() and (inode := _inode(entry.stat())) not in above:
                    waiting.append((entry.path, f"{prefix}{entry.name}/", (*above, inode)))


def is_never_a_skill(name: str) -> bool:
    """Whether an entry of this name is a cache, or belongs to a tool such as git."""
    return name in _NOT_SKILLS or bool(_OF_TOOLS.fullmatch(name))


def _entries(folder: str) -> tuple[list[str], list[os.DirEntry[str]]]:
    """The names of the plain files, of which there may be very many, and the other entries."""
    plain, others = [], []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not (name := entry.name).isascii() and _UNDECODED.search(name):
                _warn_once(f"{os.fsencode(entry.path)!r} is left out; give it a UTF-8 name")
            elif name[0] != "." and entry.is_file(follow_symlinks=False):
                plain.append(name)
            elif not is_never_a_skill(name):
                others.append(entry)
    return plain, others


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def _inode(stat: os.stat_result) -> tuple[int, int]:
    return stat.st_dev, stat.st_ino
