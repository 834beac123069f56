"""Group a log's lines into records, such as a message with its traceback."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from selffix.core.logtext import jsonlines, logfmt
from selffix.core.logtext.chat import Chat
from selffix.core.logtext.escapes import without_escapes
from selffix.core.logtext.headers import Header, Headers
from selffix.core.logtext.rich_boxes import lost_top, with_box_characters
from selffix.core.records.signals import LAST_RECORDS, Signal
from selffix.core.regexes import regex
from selffix.core.settings.hosts import Framing
from selffix.detect.logs.envelopes import Envelopes, Line
from selffix.detect.logs.lines import Lines, decoded
from selffix.detect.logs.pending_record import (
    LONG_RECORD,
    MAX_PROSE_LINES,
    PendingRecord,
    TracebackState,
)
from selffix.detect.logs.prefilter.gaps import Gap
from selffix.detect.logs.prefilter.record_starts import INTERLEAVED, record_starts

_ERRORS_TOGETHER = 4
"""Errors that may wait for the next, which often has their traceback."""
_ENOUGH_HELD = 200
"""Records that may wait for another source, whose last record seems whole."""
_JUST_NOW = 20
"""Within so many records, a failure that looks whole may well go on."""
LONGEST_BLOCK = 32 * 1024
"""So far is the end of a block looked for, at the start of a log."""
_MOST_HELD = 5000
"""Records that may wait for an unfinished one."""
_OUTLASTS_DOUBT = regex(rb"(?:.*+\n){%d}" % ((INTERLEAVED + 1) * MAX_PROSE_LINES))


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
        self._in_cut_block: bool | None = None
        """The first line is in a block that began before, as in a file that rotation has cut."""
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
        """The position before which everything has been given out, and after which nothing."""
        lines = [*(pending.line for pending in self._held), *self._envelopes.partial.values()]
        return min((line.position for line in lines), default=self._lines.start)

    @property
    def holding(self) -> bool:
        """Whether any record is held back because it may still grow."""
        return bool(self._held or self._envelopes.partial)

    @property
    def unfinished(self) -> bool:
        """Whether the log stops in the middle of a line, a traceback or a block."""
        return self._lines.is_half_written or self._mid_record()

    @property
    def is_in_block(self) -> bool:
        """Whether the log stops between two lines of a block, which the host logs one by one."""
        return bool(self._blocks) and not self._lines.is_half_written

    @property
    def is_at_rest(self) -> bool:
        """Whether all that was fed has been given out, so that the next line begins a record."""
        return not (self.holding or self._lines.is_half_written)

    @property
    def expects_traceback(self) -> bool:
        """Whether a held error may yet get its traceback, or more of it."""
        return any(pending.may_grow for pending in self._open.values())

    def warnings(self) -> list[str]:
        """Return a warning for each limit that the log has gone past, once each."""
        new = sorted((self._exceeded | self._envelopes.exceeded) - self._warned)
        self._warned.update(new)
        return [f"The log {self._log} has {limit}." for limit in new]

    def feed(self, data: bytes, gaps: Sequence[Gap] = ()) -> list[Signal]:
        """Take more bytes, and return the records that are complete.

        Records in the prefilter's `gaps` may be left out. The others come out the same.
        """
        if data and self._in_cut_block is None:
            self._in_cut_block = bool(self.rest_of_block(data))
        read = 0
        for gap in self._skippable(data, gaps):
            self._take_lines(self._lines.feed(data[read : gap.start]))
            self._pass_over(data, gap)
            read = gap.end
        self._take_lines(self._lines.feed(data[read:]))
        if not self._open and not self._mid_record():
            self._release()
        return self._hand_over()

    def skip(self, count: int) -> None:
        """Pass over so many bytes of whole JSON records, which the caller read while at rest."""
        self._lines.skip(count)

    def flush(self) -> list[Signal]:
        """Stop waiting for held records to grow. A half-written line still waits."""
        self._release()
        return self._hand_over()

    def finish(self, rest_of_block: bytes = b"") -> list[Signal]:
        """Return every remaining record, as the log has ended, but for what its next file has."""
        self._take_lines(self._lines.finish())
        self._in_cut_block = bool(rest_of_block) and not self._blocks
        self._take_lines([*self._lines.feed(rest_of_block), *self._lines.finish()])
        return self.flush()

    def rest_of_block(self, start: bytes) -> bytes:
        """Return a file's first lines, if one logger's, of one level, lead up to a block's end."""
        writers, size = set(), 0
        for line in start[:LONGEST_BLOCK].splitlines(keepends=True) if self._block_end else ():
            header = self._headers.match(without_escapes(decoded(line.rstrip(b"\r\n"))))
            writers.add(header and (header.level, header.logger))
            size += len(line)
            if not header or len(writers) > 1 or self._opens_block(header.text):
                break
            if self._closes_block(header.text):
                return start[:size]
        return b""

    def _skippable(self, data: bytes, gaps: Sequence[Gap]) -> list[Gap]:
        """The gaps, each cut back to where a record begins."""
        spans: list[Gap] = []
        for gap in reversed(gaps):
            if gap.exact:
                spans.append(gap)
                continue
            may_be_last = not (spans or gap.early)
            starts = islice(self._starts(data, gap), LAST_RECORDS * may_be_last, None)
            if end := next(starts, None):
                spans.append(gap._replace(end=end))
        return spans[::-1]

    def _starts(self, data: bytes, gap: Gap) -> Iterator[int]:
        return record_starts(data, gap[:2], self._headers, prose_starts=not self._continues)

    def _pass_over(self, data: bytes, gap: Gap) -> None:
        """Read until the records from before the gap have ended, and skip the rest."""
        (start, end, skimmed, exact, _), position = gap, self._lines.start
        while start < end and not (exact or self._holds_only_from(position)):
            line = data[start : data.index(b"\n", start) + 1]
            self._take_lines(self._lines.feed(line))
            start += len(line)
            for pending in [it for it in self._open.values() if it.begins_to_await_chain]:
                if _OUTLASTS_DOUBT.match(data, start, end):  # No line of a gap resumes a chain.
                    self._end_doubt(pending)
        if start < end:
            self._release()
            self._lines.skip(end - start)
            self._skimmed |= skimmed

    def _holds_only_from(self, position: int) -> bool:
        """Whether every record that may still grow began there or later."""
        began = (pending.line.position for pending in self._open.values())
        return not self._mid_record() and min(began, default=position) >= position

    def _take_lines(self, lines: list[tuple[int, str]]) -> None:
        for position, text in lines:
            for line in self._envelopes.unwrap(text, position):
                self._take(line)
                self._previous = position
            self._previous = position

    def _take(self, line: Line, doubting: bool = True) -> None:
        if not line.fields and "\\u2" in line.text:
            line = line._replace(text=with_box_characters(line.text))
        header = None if line.fields else self._headers.match(line.text)
        pending = self._open.get(line.source)
        if pending and not header and pending.is_in_frames and line.text.startswith("  "):
            self._extend(pending, line.text)  # Most lines of a traceback.
        elif not (pending and self._is_taken_by(pending, line, header, doubting)):
            self._place(line, header)
        self._heard_at[line.source] = len(self._held)

    def _is_taken_by(
        self, pending: PendingRecord, line: Line, header: Header | None, doubting: bool
    ) -> bool:
        if not line.fields and pending.takes_row(line.text, header):
            return True
        if pending.trace is not TracebackState.DONE or not doubting:
            return False
        if not self._blocks and pending.takes_in_doubt(line, header):
            return True
        self._end_doubt(pending)
        return False

    def _end_doubt(self, pending: PendingRecord) -> None:
        """No chain went on, so the lines after the exception are read like any others."""
        lines, pending.doubtful = pending.doubtful, []
        for line in lines:
            self._take(line, doubting=False)

    def _place(self, line: Line, header: Header | None) -> None:
        pending = self._open.get(line.source)
        if line.fields:
            self._take_object(line, line.fields)
        elif pending and pending.quotes(line.text, header):
            pending.add(line.text)
        elif logfmt.may_hold_failure(line.text) and (fields := self._pairs_in(line, header)):
            self._take_object(line, fields)
        elif header:
            self._take_headed(line, header)
        else:
            self._take_bare(line, line.text.rstrip())

    def _pairs_in(self, line: Line, header: Header | None) -> jsonlines.Fields | None:
        fields = logfmt.parse_failure(header.text.lstrip() if header else line.text)
        if not (fields and header):
            return fields
        prefix = {"time": header.time, "level": header.level, "logger": header.logger}
        return None if self._chat.is_message(header) else {**prefix, **fields}

    def _take_bare(self, line: Line, text: str) -> None:
        pending = self._open.get(line.source)
        if pending and (fields := pending.object_closed_by(text)):
            del self._open[line.source]
            self._held[self._held.index(pending)] = self._of_object(pending.line, fields)
        elif pending and (pending in self._blocks.values() or self._goes_on(pending, text)):
            self._extend(pending, line.text)
        elif text.startswith("│") and (top := lost_top(text)):
            self._begin_text(line, None, top)
            self._open[line.source].add(text)
        elif text:
            self._begin_text(line, None, text)

    def _goes_on(self, pending: PendingRecord, text: str) -> bool:
        return pending.continues_with(text) or any(start.match(text) for start in self._continues)

    def _take_object(self, line: Line, fields: jsonlines.Fields) -> None:
        self._begin(self._of_object(line, fields))

    def _of_object(self, line: Line, fields: jsonlines.Fields) -> PendingRecord:
        header, stamp = jsonlines.header_of(fields)
        pending = self._new_record(
            line if line.fields else line._replace(fields=fields), header, stamp
        )
        pending.add_whole(without_escapes(header.text).replace("\r", ""))
        return pending

    def _new_record(self, line: Line, header: Header | None, stamp: object) -> PendingRecord:
        return PendingRecord(line, header, stamp, not self._continues, self._chat)

    def _take_headed(self, line: Line, header: Header) -> None:
        block = self._blocks.get((line.source, header.logger))
        pending = self._open.get(line.source)
        if block and block.header and block.header.level == header.level:
            if self._closes_block(header.text) or not self._opens_block(header.text):
                self._open[line.source] = block
                self._extend(block, header.text)
                return
        elif pending and pending.continues_under(header):
            pending.add(header.text)
            return
        self._begin_text(line, header, header.text.lstrip())

    def _opens_block(self, text: str) -> bool:
        return bool(self._block_start and self._block_start.search(text))

    def _closes_block(self, text: str) -> bool:
        return bool(self._block_end and self._block_end.search(text))

    def _extend(self, pending: PendingRecord, text: str) -> None:
        pending.add(text)
        if pending in self._blocks.values() and self._closes_block(text.rstrip()):
            del self._blocks[_block_key(pending)], self._open[pending.line.source]

    def _begin_text(self, line: Line, header: Header | None, text: str) -> None:
        pending = self._new_record(line, header, header.time if header else None)
        self._begin(pending)
        pending.add(text)
        self._open[line.source] = pending
        if self._opens_block(text) or (self._in_cut_block and not self._closes_block(text)):
            self._blocks[_block_key(pending)] = pending
        self._in_cut_block = False

    def _begin(self, pending: PendingRecord) -> None:
        line, header = pending.line, pending.header
        before = self._open.pop(line.source, None)
        limit = _ENOUGH_HELD if self._open else 0
        if self._mid_record() or (len(self._held) >= limit > 0 and self._mid_failure()):
            limit = _MOST_HELD
        if before and before.awaits_cause and header and header.level in ("ERROR", "CRITICAL"):
            limit = max(limit, _ERRORS_TOGETHER)
        # One line of the file can hold several records, and a cursor cannot point inside it.
        if len(self._held) >= limit and line.position > self._previous:
            self._release()
        self._held.append(pending)

    def _mid_record(self) -> bool:
        if self._blocks or self._envelopes.partial:
            return True
        return bool(self._open) and any(pending.unfinished for pending in self._open.values())

    def _mid_failure(self) -> bool:
        return any(
            pending.is_failure and len(self._held) - self._heard_at.get(source, 0) < _JUST_NOW
            for source, pending in self._open.items()
        )

    def _release(self) -> None:
        if self._envelopes.partial:
            for line in self._envelopes.finish():
                self._take(line)
        for pending in self._held:
            if pending.doubtful:
                self._end_doubt(pending)
        if len(self._held) > 1:
            self._held.sort(key=lambda pending: pending.line.position)
        for pending in self._held:
            self._ready.append(pending.signal(self._log, self._skimmed))
            self._skimmed = False
            if pending.is_cut:
                self._exceeded.add(LONG_RECORD)
        self._held, self._open, self._blocks, self._heard_at = [], {}, {}, {}

    def _hand_over(self) -> list[Signal]:
        ready, self._ready = self._ready, []
        return ready


def _block_key(pending: PendingRecord) -> tuple[str, str | None]:
    return pending.line.source, pending.header.logger if pending.header else None


def signals_of(text: str, framing: Framing) -> list[Signal]:
    """Return the records of a whole log that is already in memory."""
    framer = Framer(framing)
    return framer.feed(text.encode(errors="replace")) + framer.finish()


class FlushTimer:
    """Decides when a followed log has waited long enough for its held records to grow."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._end = self._settled = -1
        self._grew_at = self._held_at = clock()

    @property
    def quiet_s(self) -> float:
        """Seconds since the log last grew."""
        return self._clock() - self._grew_at

    def note_read(self, framer: Framer) -> None:
        """Note how far the framer has come. Call it after each attempt to read."""
        if framer.end != self._end:
            self._end, self._grew_at = framer.end, self._clock()
        if framer.settled != self._settled or not framer.holding:
            self._settled = framer.settled if framer.holding else -1
            self._held_at = self._clock()

    def is_due(self, framer: Framer) -> bool:
        """Whether to flush the framer. An unfinished record is given longer than a whole one."""
        held_s = self._clock() - self._held_at
        if framer.unfinished:
            return self.quiet_s >= AWAIT_REST_S or held_s >= LONGEST_HOLD_S
        if framer.expects_traceback:
            return self.quiet_s >= AWAIT_TRACEBACK_S or held_s >= LONGEST_HOLD_S
        return self.quiet_s >= QUIET_S or held_s >= AWAIT_REST_S
