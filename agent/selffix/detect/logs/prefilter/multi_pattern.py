"""Match many patterns in one pass, with Hyperscan. Run as a script, it compiles them."""

import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from hyperscan import Database


class Matches(NamedTuple):
    """Where the patterns matched, and whether any of the `once` patterns did."""

    ends: list[int]
    """The position of the last byte of each."""
    has_once: bool


class MultiPattern:
    """A compiled set of patterns. Scanning lets go of the GIL, and threads may share one."""

    def __init__(
        self, patterns: Sequence[str], once: Sequence[str] = (), *, in_child: bool = False
    ) -> None:
        """Of `once` it tells only whether any matches. Too large a pattern is a ValueError.

        Compiled `in_child`, it is slower to make but leaves 5 MB less in this process.
        """
        make = _compiled_in_child if in_child else _compiled
        self._database = make(patterns, once) if patterns or once else None

    def scan(self, data: bytes, most: int | None = None) -> Matches:
        """Find the matches in `data`, stopping after `most` of them."""
        import hyperscan

        ends: tuple[list[int], list[int]] = [], []

        def is_enough(id: int, start: int, end: int, flags: int, context: object) -> bool:
            ends[id].append(end - 1)
            return len(ends[0]) == most

        if self._database and data:
            with suppress(hyperscan.ScanTerminated):
                scratch = hyperscan.Scratch(self._database)
                self._database.scan([data], is_enough, scratch=scratch)  # type: ignore[type-var]
        return Matches(ends[0], bool(ends[1]))


def _compiled(patterns: Sequence[str], once: Sequence[str]) -> "Database":
    import hyperscan

    # Block mode also builds an engine for short inputs, which takes twice as long as all the rest.
    database = hyperscan.Database(mode=hyperscan.HS_MODE_VECTORED)
    ids = [0] * len(patterns) + [1] * len(once)
    flags = [hyperscan.HS_FLAG_SINGLEMATCH * id for id in ids]
    try:
        database.compile([*map(str.encode, (*patterns, *once))], ids, flags=flags)
    except hyperscan.error as error:
        raise ValueError(error) from error
    return database


def _compiled_in_child(*patterns: Sequence[str]) -> "Database":
    import hyperscan

    command = [sys.executable, "-P", __file__]  # As a module, it would import its package.
    done = subprocess.run(command, input=json.dumps(patterns).encode(), capture_output=True)
    if done.returncode:
        raise ValueError(done.stderr)
    return hyperscan.loadb(done.stdout, hyperscan.HS_MODE_VECTORED)


if __name__ == "__main__":
    from hyperscan import dumpb

    sys.stdout.buffer.write(dumpb(_compiled(*json.load(sys.stdin))))
