"""The names in a folder of logs at one moment, and which of them may belong to a log."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from selffix.core.records.signals import Mark
from selffix.detect.logs.patterns import COMPRESSED, is_rotation, stem


class Listing:
    def __init__(self, folder: Path) -> None:
        self._inodes: dict[str, int] = {}
        with suppress(OSError), os.scandir(folder) as entries:
            self._inodes = {e.name: e.inode() for e in entries}
        self._sorted = sorted(self._inodes)
        self._names = {inode: name for name, inode in self._inodes.items()}

    def __len__(self) -> int:
        return len(self._inodes)

    def akin_to(self, log: str, marks: Sequence[Mark]) -> dict[str, int]:
        """Every name that may hold a part of the log, with its inode."""
        return self._with_marked(self._starting(stem(log)), marks)

    def rotations_of(self, log: str, marks: Sequence[Mark]) -> dict[str, int]:
        """As `akin_to`, but without copies under unusual names."""
        usual = (name for name in self._starting(log) if name == log or is_rotation(name, log))
        return self._with_marked(usual, marks)

    def gzipped(self, log: str) -> list[str]:
        """The log's rotated files that are compressed with gzip."""
        names = (name for name in self._starting(log) if name.endswith(".gz"))
        return [name for name in names if is_rotation(name.removesuffix(".gz"), log)]

    def _starting(self, start: str) -> list[str]:
        first, end = (bisect_left(self._sorted, key) for key in (start, start + "\U0010ffff"))
        return self._sorted[first:end]

    def _with_marked(self, names: Iterable[str], marks: Sequence[Mark]) -> dict[str, int]:
        marked = filter(None, (self._names.get(mark.inode) for mark in marks))
        return {
            name: self._inodes[name] for name in (*names, *marked) if not name.endswith(COMPRESSED)
        }
