"""Find the stretches of a log in which no line can matter, without reading it line by line."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from selffix.sense.cues import COLOUR, COLOUR_IN_A_WORD, CueWriter, word_end
from selffix.sense.entry import CHAINS
from selffix.sense.envelopes import BAR_SIGN, SIGNS
from selffix.sense.phrases import OPENING
from selffix.settings.framing import Framing

if TYPE_CHECKING:
    from hyperscan import Database

WORTH_COMPILING = 256 * 1024
"""Fewer bytes than this are read sooner than a sieve is made."""
SHORTEST_GAP = 200
_CHUNKS_AHEAD = 3

Scans = list[Future[list[int]]]

_DISGUISES = (
    r"\x00[^\x00]|\r[^\r\n]|\xc2\xa0|\xef\xbb\xbf|\\r|\\u00[0-7]",
    # Letters whose other case is an ASCII letter.
    r"\xe2\x84\xaa|\xc5\xbf|\xc4[\xb0\xb1]|\\u(?i:212a|017f|013[01])",
)
_ESCAPES = (r"\x1b(?:[^\[]|\[[0-9;]*[^0-9;m])", COLOUR_IN_A_WORD)
_STRUCTURE = (OPENING, 'File "', *CHAINS)
_FIELDS = ('"exc_type"', r'"skill"[^\n]*"function"', r'"function"[^\n]*"skill"')
_WORD_START = rf"(?:[^\w./-]|\\\w+|{COLOUR})"
_BLANK = r"(?:[ \x7f-\xff]|\\\w+)*"


class Wanted(NamedTuple):
    """The records that a reader needs, besides tracebacks and call records."""

    levels: Collection[str]
    words: Sequence[str]
    """Whole words, in any letter case."""
    denials: Collection[str]
    """Each, after such a word, makes it of no account."""
    patterns: Sequence[re.Pattern[str]]
    naming: Sequence[re.Pattern[str]]
    """Patterns that count only where their group `skill` has one of `names` in it."""
    names: Collection[str]
    """With none, any name may count."""


class Sieve:
    def __init__(self, wanted: Wanted, framing: Framing) -> None:
        self._wanted = wanted
        self._framing = framing
        self._databases: dict[tuple[bool, bool], list[Database]] = {}
        self._seen = 0
        # Hyperscan lets go of the GIL, and a database takes one scan at a time.
        self._threads = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._begun: dict[int, tuple[bytes, Scans]] = {}

    def ahead(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """The same chunks. Each is scanned for its `gaps` while those before it are in use."""
        waiting: deque[bytes] = deque()
        for chunk in chunks:
            self._begun[id(chunk)] = chunk, self._scan(chunk)
            waiting.append(chunk)
            if len(waiting) > _CHUNKS_AHEAD:
                yield waiting.popleft()
        yield from waiting

    def gaps(self, data: bytes) -> list[tuple[int, int]]:
        """Runs of whole lines, never the first, that have no cue of a wanted record."""
        scans = self._begun.pop(id(data))[1] if id(data) in self._begun else self._scan(data)
        start = data.find(b"\n") + 1
        if not (scans and start):
            return []
        gaps = []
        for cue in (*sorted(end for scan in scans for end in scan.result()), len(data)):
            if cue >= start:
                if cue - start >= SHORTEST_GAP:
                    gaps.append((start, data.rfind(b"\n", 0, cue) + 1))
                start = data.find(b"\n", cue) + 1 or len(data) + 1
        return [(start, end) for start, end in gaps if end - start >= SHORTEST_GAP]

    def _scan(self, data: bytes) -> Scans:
        """None at all if it is not worth it yet, or there is no telling."""
        self._seen += len(data)
        if self._seen < WORTH_COMPILING:
            return []
        kind = b"\x1b" in data, b"|" in data
        if kind not in self._databases:
            self._databases[kind] = self._compile(*kind)
        pairs = zip(self._threads, self._databases[kind], strict=False)
        return [thread.submit(_cue_ends, database, data) for thread, database in pairs]

    def _compile(self, coloured: bool, barred: bool) -> "list[Database]":
        """Two databases, since the host's patterns and the pain words slow each other in one.

        The cues for colour and for bars are costly, so data without them is spared.
        """
        writer, wanted = CueWriter(coloured, own_prefixes=bool(self._framing.headers)), self._wanted
        hosts = [*map(writer.cue, wanted.patterns)]
        hosts += [writer.cue(pattern, wanted.names) for pattern in wanted.naming]
        common = [*self._common_cues(writer), *(_ESCAPES if coloured else ())]
        common += [writer.line(BAR_SIGN)] if barred else []
        return [] if None in (*hosts, *common) else _compiled(hosts, common)

    def _common_cues(self, writer: CueWriter) -> Iterator[str | None]:
        wanted = self._wanted
        yield from (*_DISGUISES, *_FIELDS, *self._levels(writer))
        structure = [*map(re.escape, _STRUCTURE), *filter(None, [self._framing.block_start])]
        yield from map(writer.cue, map(re.compile, structure))
        yield from map(writer.line, SIGNS)
        if words := list(map(writer.whole, wanted.words)):
            start = "" if self._framing.headers else _WORD_START
            choice = "|".join(filter(None, words))
            yield None if None in words else f"{start}(?:{choice}){word_end(wanted.denials)}"

    def _levels(self, writer: CueWriter) -> Iterator[str | None]:
        """As a prefix spells them, and as the value of a JSON field."""
        levels = "|".join(sorted(self._wanted.levels))
        any_case = any("(?P<level>" in header for header in self._framing.headers)
        cue = writer.cue(re.compile(levels, re.IGNORECASE if any_case else 0))
        yield rf"{cue}[^A-Za-z]" if any_case else rf"{cue}\W"
        yield writer.cue(re.compile(rf"(?i)\[ *(?:{levels}) *\]"))
        yield rf'"{_BLANK}(?i:{levels}){_BLANK}"[^:]'


def _compiled(*groups: list[str | None]) -> "list[Database]":
    import hyperscan

    databases = []
    for cues in filter(any, groups):
        databases.append(hyperscan.Database())
        try:
            databases[-1].compile([cue.encode() for cue in cues if cue])
        except hyperscan.error:  # A user's pattern is too large for it.
            return []
    return databases


def _cue_ends(database: "Database", data: bytes) -> list[int]:
    ends: list[int] = []
    database.scan(data, lambda id, start, end, flags, context: ends.append(end - 1))
    return ends
