"""Leave out the records that a host's own sieve has no use for."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from selffix.core.records.signals import Sieve
from selffix.detect.logs.prefilter.gaps import Gap, Prefilter

FEW_RECORDS = 32
"""A sieve keeps some at each end, so these are read as they are."""
_BYTES_AT_ONCE = 1024 * 1024


class Sifter(Prefilter):
    """A prefilter whose gaps are whole records, which need no second look."""

    def __init__(self, sieve: Callable[[], Sieve]) -> None:
        """`sieve` is asked for only when there is much to read."""
        super().__init__()
        self._sieve = sieve
        self.sieve = self._kept

    def gaps(self, data: bytes) -> list[Gap]:
        lines = io.BytesIO(data).readlines()
        starts = [0, *accumulate(map(len, lines))]
        return [
            Gap(starts[before + 1], starts[after], skimmed=False, exact=True)
            for before, after in pairwise(sorted({0, *self._kept(lines), len(lines) - 1}))
            if after > before + 1
        ]

    def skim(self, chunks: Iterable[bytes]) -> Iterator[tuple[bytes, list[Gap]]]:
        """Only what is kept stays in memory, as hundreds of logs may be read side by side."""
        chunks = iter(chunks)
        while pieces := self._pieces(_joined(chunks)):
            yield from pieces

    def _pieces(self, data: bytes) -> list[tuple[bytes, list[Gap]]]:
        pieces, read = [], 0
        for gap in self.gaps(data):
            after = gap._replace(start=gap.start - read, end=gap.end - read)
            pieces.append((data[read : gap.start], [after]))
            read = gap.end
        return [*pieces, (data[read:], [])] if data else []

    def _kept(self, records: Sequence[bytes]) -> set[int]:
        return self._sieve()(records) if len(records) > FEW_RECORDS else {*range(len(records))}


def _joined(chunks: Iterator[bytes]) -> bytes:
    taken, size = [], 0
    while size < _BYTES_AT_ONCE and (chunk := next(chunks, None)) is not None:
        taken.append(chunk)
        size += len(chunk)
    return b"".join(taken)
