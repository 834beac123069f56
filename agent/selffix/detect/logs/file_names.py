"""The names of log files: globs, and what rotation calls the older files."""

import glob
import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from selffix.core.files import stamp_of
from selffix.core.records.signals import FilePosition
from selffix.core.regexes import regex
from selffix.detect.logs.database import database_of

STDIN = "-"
COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip", ".lz4")

_ROTATION = regex(r"[._-](?:\d[\d._:T-]*|old|bak)")
_ROTATED_END = regex(rf"(?={_ROTATION.pattern}$)")
_NUMBERED = regex(r"(?P<log>.+)\.(?P<age>[0-9]{1,9})(?:\.gz)?")


def is_glob(pattern: str) -> bool:
    """Whether a name is a glob. The name of a real file never is."""
    return bool(re.search(r"[*?\[]", pattern)) and not os.path.lexists(pattern)


def expand(pattern: str) -> list[str]:
    """Return the files that a glob matches; any other name stands for itself."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 - Path would rewrite the name
    if not is_glob(pattern):
        return [pattern]
    names = glob.glob(pattern, recursive=True)  # noqa: PTH207 - Path.glob refuses absolute globs
    return sorted(name for name in names if _is_log(name))


def _is_log(name: str) -> bool:
    return os.path.isfile(name) and not database_of(name)  # noqa: PTH113 - never raises


def absolute(name: str) -> str:
    """Return a name that means the same in every process. Symlinks stay: they may be repointed."""
    return os.path.normpath(Path(name).expanduser().absolute())


def is_rotation(name: str, of: str) -> bool:
    """Whether `name` is what rotation calls an older `of`: `host.log.1`, `host.log-20260102`."""
    return name.startswith(of) and bool(_ROTATION.fullmatch(name, len(of)))


def rotated_from(name: str) -> list[str]:
    """Return each name of which this one could be a rotation."""
    return [name[: cut.start()] for cut in _ROTATED_END.finditer(name)]


def successors(names: Sequence[str]) -> dict[str, str]:
    """Map each numbered file to the next: `a.log.2.gz` to `a.log.1`, and that to `a.log`."""
    known, found = {absolute(name): name for name in names}, {}
    for path, name in known.items():
        if numbered := _NUMBERED.fullmatch(path):
            log, age = numbered["log"], int(numbered["age"])
            newer = [f"{log}.{age - 1}", f"{log}.{age - 1}.gz", *[log] * (age <= 1)]
            if successor := next(filter(None, map(known.get, newer)), None):
                found[name] = successor
    return found


def stem(name: str) -> str:
    """Return how the names of a log's rotated files begin, whichever way they are numbered."""
    return name.partition(".")[0] or name


def covers(pattern: str, log: str) -> bool:
    """Whether `log`, an absolute name that need not exist, is one that `pattern` asks for."""
    whole = absolute(pattern)
    return log == whole or (is_glob(pattern) and fnmatchcase(log, whole.replace("**/", "*")))


class FolderListing:
    """The names and inodes in a folder at one moment, searchable by a log's name."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._stamp = str(folder), stamp_of(str(folder)).value
        self._inodes: dict[str, int] = {}
        with suppress(OSError), os.scandir(folder) as entries:
            self._inodes = {e.name: e.inode() for e in entries}
        self._sorted = sorted(self._inodes)
        self._names = {inode: name for name, inode in self._inodes.items()}

    def __len__(self) -> int:
        return len(self._inodes)

    def is_current(self) -> bool:
        """Whether no name has come or gone since."""
        return self._stamp is not None and self._stamp == stamp_of(self._folder).value

    def related_to(self, log: str, marks: Sequence[FilePosition]) -> dict[str, int]:
        """Return every name that may hold a part of the log, with its inode."""
        return self._with_marked(self._starting(stem(log)), marks)

    def rotations_of(self, log: str, marks: Sequence[FilePosition]) -> dict[str, int]:
        """As `related_to`, but without copies under unusual names."""
        usual = (name for name in self._starting(log) if name == log or is_rotation(name, log))
        return self._with_marked(usual, marks)

    def gzipped(self, log: str) -> list[str]:
        """Return the log's rotated files that are compressed with gzip."""
        names = (name for name in self._starting(log) if name.endswith(".gz"))
        return [name for name in names if is_rotation(name.removesuffix(".gz"), log)]

    def _starting(self, start: str) -> list[str]:
        first, end = (bisect_left(self._sorted, key) for key in (start, start + "\U0010ffff"))
        return self._sorted[first:end]

    def _with_marked(self, names: Iterable[str], marks: Sequence[FilePosition]) -> dict[str, int]:
        marked = filter(None, (self._names.get(mark.inode) for mark in marks))
        return {
            name: self._inodes[name] for name in (*names, *marked) if not name.endswith(COMPRESSED)
        }
