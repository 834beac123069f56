"""Tell which logs may have something new, among all that some names and globs ask for."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePosixPath

from selffix.core.regexes import regex
from selffix.detect.file_tree import FileTree
from selffix.detect.logs.database import database_of
from selffix.detect.logs.file_names import COMPRESSED, absolute, is_glob

_MAGIC = regex(r"[*?\[]")
_Rest = tuple[str, ...]


class LogWatcher(FileTree):
    """The files of some patterns, by their absolute names."""

    def __init__(self, patterns: Sequence[str], clock: Callable[[], float]) -> None:
        self._patterns = [*patterns]
        self.named = {absolute(it) for it in patterns if not is_glob(os.path.expanduser(it))}  # noqa: PTH111
        super().__init__(map(self._root, patterns), clock)

    def matches(self, pattern: str) -> Iterator[str]:
        """Yield the files that one of the patterns is known to match."""
        return self.files(self._patterns.index(pattern))

    def _root(self, pattern: str) -> tuple[str, "_Glob"]:
        """Only the pattern's own characters are special, not those of the folder it starts in."""
        if (whole := absolute(pattern)) in self.named:
            folder, name = os.path.split(whole)
            return folder, _Glob((), name)
        parts = PurePosixPath(os.path.normpath(pattern)).parts
        first = next((at for at, part in enumerate(parts) if _MAGIC.search(part)), len(parts) - 1)
        return absolute(str(Path(*parts[:first]))), _glob(frozenset([parts[first:]]))


class _Glob:
    """What is left to match in a folder. It finds the same files as the `glob` module."""

    def __init__(self, rests: Iterable[_Rest], *named: str) -> None:
        self._rests = {each for rest in rests for each in _with_stars_skipped(rest)}
        self._named = named
        self.lists = any(_MAGIC.search(rest[0]) for rest in self._rests)
        plain = (rest[0] for rest in self._rests if not _MAGIC.search(rest[0]))
        self.names: Collection[str] = {*named, *plain}

    def wants(self, folder: str, name: str) -> bool:
        if name in self._named:
            return True
        fits = any(len(rest) == 1 and _fits(name, rest[0]) for rest in self._rests)
        return fits and not name.endswith(COMPRESSED) and not database_of(f"{folder}/{name}")

    def below(self, name: str) -> "_Glob | None":
        fitting = (rest for rest in self._rests if _fits(name, rest[0]))
        rests = frozenset(rest if rest[0] == "**" else rest[1:] for rest in fitting) - {()}
        return _glob(rests) if rests else None


@cache
def _glob(rests: frozenset[_Rest]) -> _Glob:
    return _Glob(rests)


def _with_stars_skipped(rest: _Rest) -> Iterator[_Rest]:
    """`**` also stands for no folder at all."""
    yield rest
    if rest[0] == "**" and len(rest) > 1:
        yield from _with_stars_skipped(rest[1:])


def _fits(name: str, part: str) -> bool:
    """A real file's name may look like a glob."""
    return name == part or (fnmatchcase(name, part) and (name[0] != "." or part[0] == "."))
