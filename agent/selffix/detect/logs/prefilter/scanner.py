"""Many patterns in one pass, by Hyperscan. It lets go of the GIL; threads may share a scanner."""

import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from hyperscan import Database


class Matches(NamedTuple):
    ends: list[int]
    """The position of the last byte of each."""
    has_once: bool


class Scanner:
    def __init__(
        self, patterns: Sequence[str], once: Sequence[str] = (), *, apart: bool = False
    ) -> None:
        """Of `once` it tells only whether any matches. Too large a pattern is a ValueError.

        Compiled `apart`, in a child, it is slower to make but leaves 8 MB less in this process.
        """
        make = _compiled_apart if apart else _compiled
        self._database = make(patterns, once) if patterns or once else None

    def scan(self, data: bytes, most: int | None = None) -> Matches:
        import hyperscan

        ends: tuple[list[int], list[int]] = [], []

        def is_enough(id: int, start: int, end: int, flags: int, context: object) -> bool:
            ends[id].append(end - 1)
            return len(ends[0]) == most

        if self._database and data:
            with suppress(hyperscan.ScanTerminated):
                self._database.scan(data, is_enough, scratch=hyperscan.Scratch(self._database))
        return Matches(ends[0], bool(ends[1]))


def _compiled(patterns: Sequence[str], once: Sequence[str]) -> "Database":
    import hyperscan

    database, ids = hyperscan.Database(), [0] * len(patterns) + [1] * len(once)
    flags = [hyperscan.HS_FLAG_SINGLEMATCH * id for id in ids]
    try:
        database.compile([*map(str.encode, (*patterns, *once))], ids, flags=flags)
    except hyperscan.error as error:
        raise ValueError(error) from error
    return database


def _compiled_apart(*cues: Sequence[str]) -> "Database":
    import hyperscan

    command = [sys.executable, "-P", __file__]  # As a module, it would import its package.
    done = subprocess.run(command, input=json.dumps(cues).encode(), capture_output=True)
    if done.returncode:
        raise ValueError(done.stderr)
    return hyperscan.loadb(done.stdout, hyperscan.HS_MODE_BLOCK)


if __name__ == "__main__":
    from hyperscan import dumpb

    sys.stdout.buffer.write(dumpb(_compiled(*json.load(sys.stdin))))
