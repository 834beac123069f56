"""Search a log's raw bytes for the lines of every wanted record at once."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from selffix.core.logtext.chat import FENCE
from selffix.core.logtext.tracebacks import CHAINS, OPENING_START
from selffix.core.settings.hosts import Framing
from selffix.detect.logs.envelopes import OPAQUE_ENVELOPES
from selffix.detect.logs.prefilter.byte_patterns import (
    COLOUR_IN_A_WORD,
    ESCAPE_END,
    BytePatternWriter,
    word_end,
)
from selffix.detect.logs.prefilter.multi_pattern import MultiPattern

_DISGUISES = (
    r"\x00[^\x00]|\xc2\xa0|\xef\xbb\xbf|\\r|\\u00[0-7]",
    # Letters whose other case is an ASCII letter.
    r"\xe2\x84\xaa|\xc5\xbf|\xc4[\xb0\xb1]|\\u(?i:212a|017f|013[01])",
)
_ESCAPES = (r"\x1b\]", r"\x1b\(", COLOUR_IN_A_WORD)
_STRUCTURE = (OPENING_START, 'File "', *CHAINS, FENCE)
_PRETTY = r"\{\r?\n"
_WRAPPED = r"   \r?\n"
"""RichHandler pads the later rows of a message, and a pattern's words may be on several."""
_FIELDS = ("[\"']exc_type[\"']", r'"skill"[^\n]*"function"', r'"function"[^\n]*"skill"', _PRETTY)
_DURATION = '"duration_ms"'
_WORD_START = rf"(?:[^\w./-]|{ESCAPE_END})"
_MANY = 16
_BLANK = r"(?:[ \x7f-\xff]|\\\w+)*"


class WantedRecords(NamedTuple):
    """The records that a reader needs, besides tracebacks and call records."""

    framing: Framing
    levels: Collection[str]
    words: Sequence[str]
    """Whole words, in any letter case."""
    denials: Collection[str]
    """Each, after such a word, makes it of no account."""
    patterns: Sequence[re.Pattern[str]]
    loads: Sequence[re.Pattern[str]]
    successes: Sequence[re.Pattern[str]]
    names: Collection[str]
    """A load or success that names only a `skill` counts if one of these is in that name.

    With none, any name may count.
    """


class LineHits(NamedTuple):
    """What a search found in one chunk of a log."""

    positions: list[int]
    """A position in each line that is wanted, successes aside."""
    timed: bool
    """Some record says how long it took."""
    successes: list[int] | None
    """None if they are many."""


class LineSearch:
    """The compiled search for the wanted records.

    Patterns that allow for colour are costly, so only a `coloured` search has them. Raises
    ValueError if a pattern gives no byte pattern, or one that is too large.
    """

    def __init__(self, wanted: WantedRecords, coloured: bool, in_child: bool) -> None:
        self._wanted, self._framing = wanted, wanted.framing
        self._writer = BytePatternWriter(coloured, own_prefixes=bool(wanted.framing.headers))
        patterns = [*self._byte_patterns(), *(_ESCAPES if coloured else ())]
        self._main = MultiPattern(_require_all(patterns), once=[_DURATION], in_child=in_child)
        named = _require_all(map(self._naming, wanted.successes))
        self._successes = MultiPattern(named, in_child=in_child)
        # Names are in many lines, and slow a search. One without them tells sooner of no success.
        nameless = [*filter(None, map(self._writer.translate, wanted.successes))]
        helps = nameless != named and len(nameless) == len(named)
        self._any_success = MultiPattern(nameless) if helps else None

    def find(self, data: bytes) -> LineHits:
        """Search one chunk."""
        has_none = self._any_success and not self._any_success.scan(data, most=1).ends
        successes = [] if has_none else self._successes.scan(data, most=_MANY).ends
        return LineHits(*self._main.scan(data), successes if len(successes) < _MANY else None)

    def successes(self, data: bytes, start: int) -> list[int]:
        """Return a position in each line from `start` on that may tell of a success."""
        return [start + end for end in self._successes.scan(data[start:]).ends]

    def _byte_patterns(self) -> Iterator[str | None]:
        wanted, writer = self._wanted, self._writer
        yield from (*_DISGUISES, *OPAQUE_ENVELOPES, *_FIELDS, _WRAPPED, *self._levels())
        structure = [*map(re.escape, _STRUCTURE), *filter(None, [self._framing.block_start])]
        yield from map(writer.translate, (*map(re.compile, structure), *wanted.patterns))
        yield from map(self._naming, wanted.loads)
        if words := list(map(writer.whole, wanted.words)):
            start = "" if self._framing.headers else _WORD_START
            choice = "|".join(filter(None, words))
            yield None if None in words else f"{start}(?:{choice}){word_end(wanted.denials)}"

    def _naming(self, pattern: re.Pattern[str]) -> str | None:
        by_skill_alone = pattern.groupindex.keys() - {"function"} == {"skill"}
        return self._writer.translate(pattern, self._wanted.names if by_skill_alone else ())

    def _levels(self) -> Iterator[str | None]:
        """As a prefix spells them, and as the value of a JSON field."""
        levels = "|".join(sorted(self._wanted.levels))
        any_case = any("(?P<level>" in header for header in self._framing.headers)
        level = self._writer.translate(re.compile(levels, re.IGNORECASE if any_case else 0))
        yield rf"{level}[^A-Za-z]" if any_case else rf"{level}\W"
        yield self._writer.translate(re.compile(rf"(?i)\[ *(?:{levels}) *\]"))
        yield rf'"{_BLANK}(?i:{levels}){_BLANK}"[^:]'


def _require_all(patterns: Iterable[str | None]) -> list[str]:
    if None in (given := list(patterns)):
        raise ValueError("a pattern gives no byte pattern")
    return list(filter(None, given))
