"""Find the stretches of a log in which no line can matter, without reading it line by line."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from selffix.core.records.signals import Sieve
from selffix.detect.logs.lines import looks_like_calls
from selffix.detect.logs.prefilter.line_search import LineHits, LineSearch, WantedRecords

WORTH_COMPILING = 256 * 1024
"""Fewer bytes than this are read sooner than a search is compiled."""
BACKLOG = 4 * 1024 * 1024
"""A search stays in a sidecar's memory, so it waits until so much has come in large pieces."""
SHORTEST_GAP = 200
LONG = 6 * 1024 * 1024
"""A shorter log is not skimmed."""
NEVER_SKIMMED = 256 * 1024
"""So much of the end of each log."""
_CHUNKS_AHEAD = 3
_PAGE = 4096
_FEW_HITS_SHARE = 1 / 16
"""Of a chunk's pages, those that may have a wanted record while failures still count as rare."""
_FEW_PAGES = 4


class Gap(NamedTuple):
    """A run of whole lines, never a chunk's first, that has no sign of a wanted record."""

    start: int
    end: int
    skimmed: bool
    """It may have successes, which are then passed over too."""
    exact: bool = False
    """It begins and ends between records, so its bytes are not looked at, and may be left off."""
    early: bool = False
    """Much of the log follows it, so it holds none of the last records."""


class _Chunk(NamedTuple):
    data: bytes
    search: LineSearch | None
    found: Future[LineHits] | None

    @property
    def has_few_hits(self) -> bool:
        if not self.found:
            return False
        hits, timed, _ = self.found.result()
        pages = len({hit // _PAGE for hit in hits})
        return not timed and pages <= max(_FEW_PAGES, len(self.data) / _PAGE * _FEW_HITS_SHARE)

    def gaps(self, early: int = 0, skim: bool = False) -> list[Gap]:
        """The first `early` bytes are far from the log's end. To `skim` is to look for no successes
        in them, if those are many.
        """
        if not (self.search and self.found):
            return []
        hits, _, successes = self.found.result()
        skimmed = early if skim and successes is None else 0
        if successes is None:
            border = [skimmed] if 0 < skimmed < len(self.data) else []
            successes = [*border, *self.search.successes(self.data, skimmed)]
        runs = _runs_without(sorted([*hits, *successes]), self.data)
        return [Gap(start, end, start < skimmed, early=end <= early) for start, end in runs]


class Prefilter:
    """Finds the gaps in a log's chunks, which the framer may then skip."""

    sieve: Sieve | None = None
    """For the rows of a database."""

    def __init__(self, wanted: WantedRecords | None = None) -> None:
        """With no `wanted`, it finds no gaps."""
        self._wanted = wanted
        self._search = cache(self._compile)
        self._seen = 0
        self._threads = ThreadPoolExecutor(_CHUNKS_AHEAD)

    @property
    def is_choosy(self) -> bool:
        """Whether the reader needs only some of the records."""
        return self._wanted is not None

    def gaps(self, data: bytes) -> list[Gap]:
        """Return the gaps in new bytes of a log that is being followed."""
        self._seen += len(data) if len(data) >= WORTH_COMPILING else 0
        return self._begin(data, worth_it=self._seen >= BACKLOG, in_child=True).gaps()

    def skim(self, chunks: Iterable[bytes]) -> Iterator[tuple[bytes, list[Gap]]]:
        """Yield each chunk of a whole log with its gaps, searching ahead in threads.

        Where a long log's failures are rare, its successes are skipped too: they tell nothing
        there, and are most of its lines.
        """
        waiting: deque[_Chunk] = deque()
        size = 0
        for data in chunks:
            self._seen += len(data)
            size += len(data)
            waiting.append(self._begin(data, worth_it=self._seen >= WORTH_COMPILING))
            if len(waiting) > _CHUNKS_AHEAD:
                yield _next_of(waiting, size > LONG)
        while waiting:
            yield _next_of(waiting, size > LONG)

    def _begin(self, data: bytes, *, worth_it: bool, in_child: bool = False) -> _Chunk:
        worth_it = worth_it and not looks_like_calls(data)  # Every line would be a hit.
        search = self._search(b"\x1b" in data, in_child) if worth_it else None
        return _Chunk(data, search, self._threads.submit(search.find, data) if search else None)

    def _compile(self, coloured: bool, in_child: bool) -> LineSearch | None:
        if self._wanted:
            for names in (self._wanted.names, ()):  # Many make a pattern too large.
                with suppress(ValueError, OSError, ImportError):  # Without a search, all is read.
                    return LineSearch(self._wanted._replace(names=names), coloured, in_child)
        return None


def _next_of(waiting: deque[_Chunk], is_long: bool) -> tuple[bytes, list[Gap]]:
    """The chunk before a troubled one is read whole, to show how things stood before."""
    before_the_end = sum(len(chunk.data) for chunk in waiting) - NEVER_SKIMMED
    chunk = waiting.popleft()
    skim = is_long and chunk.has_few_hits and (not waiting or waiting[0].has_few_hits)
    return chunk.data, chunk.gaps(max(before_the_end, 0), skim)


def _runs_without(hits: Sequence[int], data: bytes) -> Iterator[tuple[int, int]]:
    start = data.find(b"\n") + 1 or len(data) + 1
    for hit in (*hits, len(data)):
        if hit >= start:
            end = data.rfind(b"\n", 0, hit) + 1
            if end - start >= SHORTEST_GAP:
                yield start, end
            start = data.find(b"\n", hit) + 1 or len(data) + 1
