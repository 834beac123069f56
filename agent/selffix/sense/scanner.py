"""Many patterns in one pass, by Hyperscan. It lets go of the GIL; threads may share a scanner."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple


class Matches(NamedTuple):
    ends: list[int]
    """The position of the last byte of each."""
    has_once: bool


class Scanner:
    def __init__(self, patterns: Sequence[str], once: Sequence[str] = ()) -> None:
        """Of `once` it tells only whether any matches. Too large a pattern is a ValueError."""
        import hyperscan

        self._database = None
        if ids := [0] * len(patterns) + [1] * len(once):
            self._database = hyperscan.Database()
            flags = [hyperscan.HS_FLAG_SINGLEMATCH * id for id in ids]
            try:
                self._database.compile([*map(str.encode, (*patterns, *once))], ids, flags=flags)
            except hyperscan.error as error:
                raise ValueError(error) from error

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
