"""Lines into records."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from selffix.core.logtext import jsonlines
from selffix.core.logtext.chat import Chat
from selffix.core.logtext.escapes import without_escapes
from selffix.core.logtext.headers import Header, Headers
from selffix.core.records.signals import Signal
from selffix.core.settings.hosts import Framing
from selffix.detect.logs.entry import LONG_RECORD, PendingRecord
from selffix.detect.logs.envelopes import Envelopes, Line
from selffix.detect.logs.lines import Lines
from selffix.detect.logs.prefilter.sieve import Gap
from selffix.detect.logs.prefilter.starts import record_starts

LAST_RECORDS = 5
"""So many of a log's last records are never sieved out: they tell how late the log runs."""

_ERRORS_TOGETHER = 4
"""Errors that may wait for the next, which often has their traceback."""
_ENOUGH_HELD = 200
"""Records that may wait for another source, whose last record seems whole."""
_JUST_NOW = 20
"""Within so many records, a failure that looks whole may well go on."""
_MOST_HELD = 5000
"""Records that may wait for an unfinished one."""


Clock = Callable[[], float]

QUIET_S = 0.05
AWAIT_TRACEBACK_S = 2.0
AWAIT_REST_S = 10.0
LONGEST_HOLD_S = 30.0


class Framer:
    """Takes a log's bytes in any pieces, and gives each record once it cannot grow.

    Records can interleave. They are released together, at a point that none of them spans, so
    reading again from `settled` repeats nothing and misses nothing.
    """

    def __init__(self, framing: Framing, log: str = "", position: int = 0) -> None:
        self._log = log
        self._lines = Lines(position)
        self._envelopes = Envelopes()
        self._headers = Headers(framing.headers)
        self._chat = Chat(framing.chat)
        self._block_start = re.compile(framing.block_start) if framing.block_start else None
        self._block_end = re.compile(framing.block_end) if framing.block_end else None
        self._continues = [re.compile(pattern) for pattern in framing.continues]
        self._held: list[PendingRecord] = []
        self._open: dict[str, PendingRecord] = {}
        self._heard_at: dict[str, int] = {}
        """How many records were held at each source's last line."""
        self._blocks: dict[tuple[str, str | None], PendingRecord] = {}
        self._ready: list[Signal] = []
        self._previous = -1
        self._skimmed = False
        self._exceeded: set[str] = set()
        self._warned: set[str] = set()

    @property
    def end(self) -> int:
        """The position after the last byte fed."""
        return self._lines.end

    @property
    def settled(self) -> int:
        """Everything before this position has been given out, and nothing after it."""
        lines = [*(entry.line for entry in self._held), *self._envelopes.partial.values()]
        return min((line.position for line in lines), default=self._lines.start)

    @property
    def holding(self) -> bool:
        return bool(self._held or self._envelopes.partial)

    @property
    def unfinished(self) -> bool:
        """The log stops in the middle of a line, a traceback or a block."""
        return self._lines.start < self._lines.end or self._mid_record()

    @property
    def expects_traceback(self) -> bool:
        return any(entry.awaits_cause for entry in self._open.values())

    def warnings(self) -> list[str]:
        """The limits that the log has been past, each told once."""
        new = sorted((self._exceeded | self._envelopes.exceeded) - self._warned)
        self._warned.update(new)
        return [f"The log {self._log} has {limit}." for limit in new]

    def feed(self, data: bytes, gaps: Sequence[Gap] = ()) -> list[Signal]:
        """Records in a sieve's `gaps` may be left out. The others come out the same."""
        read = 0
        for gap in self._skippable(data, gaps):
            self._take_lines(self._lines.feed(data[read : gap.start]))
            self._pass_over(data, gap)
            read = gap.end
        self._take_lines(self._lines.feed(data[read:]))
        if not self._open and not self._mid_record():
            self._release()
        return self._hand_over()

    def flush(self) -> list[Signal]:
        """Stop waiting for held records to grow. A half-written line still waits."""
        self._release()
        return self._hand_over()

    def finish(self) -> list[Signal]:
        """The log has ended."""
        self._take_lines(self._lines.finish())
        return self.flush()

    def _skippable(self, data: bytes, gaps: Sequence[Gap]) -> list[Gap]:
        """The gaps, each cut back to where a record begins."""
        spans: list[Gap] = []
        for gap in reversed(gaps):
            starts = islice(self._starts(data, gap), 0 if spans else LAST_RECORDS, None)
            if end := next(starts, None):
                spans.append(gap._replace(end=end))
        return spans[::-1]

    def _starts(self, data: bytes, gap: Gap) -> Iterator[int]:
        return record_starts(data, gap[:2], self._headers, prose_starts=not self._continues)

    def _pass_over(self, data: bytes, gap: Gap) -> None:
        """Read until the records from before the gap have ended, and skip the rest."""
        (start, end, skimmed), position = gap, self._lines.start
        while start < end and not self._holds_only_from(position):
            line = data[start : data.index(b"\n", start) + 1]
            self._take_lines(self._lines.feed(line))
            start += len(line)
        if start < end:
            self._release()
            self._lines.skip(end - start)
            self._skimmed |= skimmed

    def _holds_only_from(self, position: int) -> bool:
        """Whether every record that may still grow began there or later."""
        began = (entry.line.position for entry in self._open.values())
        return not self._mid_record() and min(began, default=position) >= position

    def _take_lines(self, lines: list[tuple[int, str]]) -> None:
        for position, text in lines:
            for line in self._envelopes.unwrap(text, position):
                self._take(line)
                self._previous = position
            self._previous = position

    def _take(self, line: Line) -> None:
        header = None if line.fields else self._headers.match(line.text)
        entry = self._open.get(line.source)
        if line.fields:
            self._take_object(line, line.fields)
        elif entry and entry.quotes(line.text, header):
            entry.add(line.text.rstrip())
        elif header:
            self._take_headed(line, header)
        else:
            self._take_bare(line, line.text.rstrip())
        self._heard_at[line.source] = len(self._held)

    def _take_bare(self, line: Line, text: str) -> None:
        entry = self._open.get(line.source)
        if entry and (fields := entry.object_closed_by(text)):
            del self._open[line.source]
            self._held[self._held.index(entry)] = self._of_object(entry.line, fields)
        elif entry and (entry in self._blocks.values() or self._goes_on(entry, text)):
            self._extend(entry, text)
        elif text:
            self._begin_text(line, None, text)

    def _goes_on(self, entry: PendingRecord, text: str) -> bool:
        return entry.continues_with(text) or any(start.match(text) for start in self._continues)

    def _take_object(self, line: Line, fields: jsonlines.Fields) -> None:
        self._begin(self._of_object(line, fields))

    def _of_object(self, line: Line, fields: jsonlines.Fields) -> PendingRecord:
        header, stamp = jsonlines.header_of(fields)
        entry = self._entry(line if line.fields else line._replace(fields=fields), header, stamp)
        for text in without_escapes(header.text).replace("\r", "").split("\n"):
            entry.add(text)
        return entry

    def _entry(self, line: Line, header: Header | None, stamp: object) -> PendingRecord:
        return PendingRecord(line, header, stamp, not self._continues, self._chat)

    def _take_headed(self, line: Line, header: Header) -> None:
        block = self._blocks.get((line.source, header.logger))
        entry = self._open.get(line.source)
        if block and block.header and block.header.level == header.level:
            if self._closes_block(header.text) or not self._opens_block(header.text):
                self._open[line.source] = block
                self._extend(block, header.text)
                return
        elif entry and entry.continues_under(header):
            entry.add(header.text)
            return
        self._begin_text(line, header, header.text.lstrip())

    def _opens_block(self, text: str) -> bool:
        return bool(self._block_start and self._block_start.search(text))

    def _closes_block(self, text: str) -> bool:
        return bool(self._block_end and self._block_end.search(text))

    def _extend(self, entry: PendingRecord, text: str) -> None:
        entry.add(text)
        if entry in self._blocks.values() and self._closes_block(text):
            del self._blocks[_block_key(entry)], self._open[entry.line.source]

    def _begin_text(self, line: Line, header: Header | None, text: str) -> None:
        entry = self._entry(line, header, header.time if header else None)
        self._begin(entry)
        entry.add(text)
        self._open[line.source] = entry
        if self._opens_block(text):
            self._blocks[_block_key(entry)] = entry

    def _begin(self, entry: PendingRecord) -> None:
        line, header = entry.line, entry.header
        before = self._open.pop(line.source, None)
        limit = _ENOUGH_HELD if self._open else 0
        if self._mid_record() or (len(self._held) >= limit > 0 and self._mid_failure()):
            limit = _MOST_HELD
        if before and before.awaits_cause and header and header.level in ("ERROR", "CRITICAL"):
            limit = max(limit, _ERRORS_TOGETHER)
        # One line of the file can hold several records, and a cursor cannot point inside it.
        if len(self._held) >= limit and line.position > self._previous:
            self._release()
        self._held.append(entry)

    def _mid_record(self) -> bool:
        if self._blocks or self._envelopes.partial:
            return True
        return bool(self._open) and any(entry.unfinished for entry in self._open.values())

    def _mid_failure(self) -> bool:
        return any(
            entry.is_failure and len(self._held) - self._heard_at.get(source, 0) < _JUST_NOW
            for source, entry in self._open.items()
        )

    def _release(self) -> None:
        if self._envelopes.partial:
            for line in self._envelopes.finish():
                self._take(line)
        if len(self._held) > 1:
            self._held.sort(key=lambda entry: entry.line.position)
        for entry in self._held:
            self._ready.append(entry.signal(self._log, self._skimmed))
            self._skimmed = False
            if entry.is_cut:
                self._exceeded.add(LONG_RECORD)
        self._held, self._open, self._blocks, self._heard_at = [], {}, {}, {}

    def _hand_over(self) -> list[Signal]:
        ready, self._ready = self._ready, []
        return ready


def _block_key(entry: PendingRecord) -> tuple[str, str | None]:
    return entry.line.source, entry.header.logger if entry.header else None


def signals_of(text: str, framing: Framing) -> list[Signal]:
    """The records of a whole log that is already in memory."""
    framer = Framer(framing)
    return framer.feed(text.encode(errors="replace")) + framer.finish()


class Patience:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._end = self._settled = -1
        self._grew_at = self._held_at = clock()

    @property
    def quiet_s(self) -> float:
        return self._clock() - self._grew_at

    def watch(self, framer: Framer) -> None:
        """Call after each attempt to read."""
        if framer.end != self._end:
            self._end, self._grew_at = framer.end, self._clock()
        if framer.settled != self._settled or not framer.holding:
            self._settled = framer.settled if framer.holding else -1
            self._held_at = self._clock()

    def has_run_out(self, framer: Framer) -> bool:
        held_s = self._clock() - self._held_at
        if framer.unfinished:
            return self.quiet_s >= AWAIT_REST_S or held_s >= LONGEST_HOLD_S
        if framer.expects_traceback:
            return self.quiet_s >= AWAIT_TRACEBACK_S or held_s >= LONGEST_HOLD_S
        return self.quiet_s >= QUIET_S or held_s >= AWAIT_REST_S
