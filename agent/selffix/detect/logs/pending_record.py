"""A log record whose lines are still arriving, and the rules for which lines belong to it."""

from collections import deque
from datetime import timedelta
from enum import Enum, auto
from functools import cached_property

from selffix.core.logtext import jsonlines
from selffix.core.logtext.chat import FENCE, Chat, is_from_stderr
from selffix.core.logtext.escapes import clip
from selffix.core.logtext.headers import OWN_LOGGER, Header
from selffix.core.logtext.rich_columns import Column, may_name_exception
from selffix.core.logtext.times import parse_time
from selffix.core.logtext.tracebacks import CAUSE, CHAINS, OPENING, parse_line
from selffix.core.records.signals import Signal
from selffix.core.regexes import regex
from selffix.detect.logs.envelopes import Line
from selffix.detect.logs.rich_rows import RichRows, opens_box, resumes

MAX_LINE_CHARS = 32 * 1024
MAX_END_CHARS = 128 * 1024
"""How much is kept of each end of a record."""
LONG_RECORD = (
    f"a record of over {2 * MAX_END_CHARS:,} characters, or of over {MAX_LINE_CHARS:,} in a line;"
    " only its two ends are read"
)
MAX_PROSE_LINES = 100
"""Unindented lines that one message may have. More are another writer's, such as an access log."""

_OUT_OF_ORDER = timedelta(seconds=2)
"""Threads may write their records this much out of turn."""
_FRAMES_FOLLOW = "(most recent call last):"
_GROUP_END = "    +------------------"
_CLOSING_QUOTE = regex(r"""["')\]]+""")
_MESSAGE_GOES_ON = regex(r":$|\d validation errors? for ")


def is_prose(text: str) -> bool:
    """Whether a line is neither blank nor indented, and no part of a traceback."""
    return text[:1] not in " \t" and not text.startswith(CHAINS) and not text.endswith(OPENING)


def _opens_traceback(text: str) -> bool:
    if text.endswith(OPENING):
        return not text.startswith(("    ", "  |"))
    return opens_box(text) and not resumes(text)


class TracebackState(Enum):
    """How far a record's traceback has come."""

    NONE = auto()
    FRAMES = auto()
    GROUP = auto()
    LINKED = auto()
    """Another traceback is announced."""
    DONE = auto()


class PendingRecord:
    """Collects the lines of one record, and tracks how far its traceback has come."""

    def __init__(
        self, line: Line, header: Header | None, stamp: object, prose: bool, chat: Chat
    ) -> None:
        """With `prose`, unindented lines continue a record that has a header."""
        self.line = line
        self.header = header
        self.trace = TracebackState.NONE
        self.is_cut = False
        self.doubtful: list[Line] = []
        """Lines after its exception, which are the rest of the message if the chain goes on."""
        self._rich: RichRows | None = None
        self._stamp = stamp
        self._chat = chat
        self._prefixed = self._is_fenced = False
        self._is_stack = False
        """Its frames tell where something was made or logged, and no exception ends them."""
        self._ours = header is not None and header.logger == OWN_LOGGER
        self._takes_prose = self._open_ended = prose and header is not None and not self._ours
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._head_chars = self._tail_chars = self._omitted = self._unindented = 0

    @property
    def unfinished(self) -> bool:
        """Whether it stops in the middle of a traceback or of a JSON object."""
        if self._rich and self._rich.in_box:
            return True
        return self.trace not in (TracebackState.NONE, TracebackState.DONE) or self._is_open_object

    @property
    def is_in_frames(self) -> bool:
        """Whether it stops among the frames of a plain traceback."""
        return self.trace is TracebackState.FRAMES and not self._rich

    @property
    def _is_open_object(self) -> bool:
        return self.header is None and self._head[:1] == ["{"] and self._unindented == 1

    def object_closed_by(self, text: str) -> jsonlines.Fields | None:
        """Return the pretty-printed JSON record that this line ends, if it ends one."""
        if text.rstrip(",") != "}" or not self._is_open_object:
            return None
        return jsonlines.parse_object("".join([*self._head, *self._tail, "}"]))

    @cached_property
    def _opening(self) -> Header:
        return self.header or Header(None, None, None, self._head[0])

    @cached_property
    def is_chat(self) -> bool:
        """Whether it logs a chat message, whose text anyone may have typed."""
        return self._chat.is_message(self._opening)

    def quotes(self, line: str, header: Header | None) -> bool:
        """Whether a line that could begin a record was pasted into this one's chat message."""
        if not self.header or self._unindented > MAX_PROSE_LINES:
            return False
        if not header or line.startswith(" "):
            return self._is_fenced and self.is_chat
        if not (stamp := self.header.time):
            return False
        if not header.time:
            return (self._is_fenced or not is_from_stderr(line)) and self.is_chat
        if header.time >= stamp or not self.is_chat:
            return False
        theirs, ours = parse_time(header.time), parse_time(stamp)
        return bool(theirs and ours and ours - theirs > _OUT_OF_ORDER and self._expects_paste())

    def _expects_paste(self) -> bool:
        return self._chat.expects_paste(self._opening, self._head)

    @property
    def awaits_cause(self) -> bool:
        """Whether it is an error whose traceback may yet come, here or in the next record."""
        severe = self.header is not None and self.header.level in ("ERROR", "CRITICAL")
        return severe and self.trace is TracebackState.NONE

    @property
    def is_failure(self) -> bool:
        """Whether it has a severe level or a traceback."""
        return self.awaits_cause or self.trace is not TracebackState.NONE

    @property
    def may_grow(self) -> bool:
        """Whether more of a failure may come: its traceback, or rows that rich has wrapped."""
        return self.awaits_cause or (self._rich is not None and self.is_failure)

    def takes_row(self, text: str, header: Header | None) -> bool:
        """Add a line if the layout that rich gave this record shows it to belong here."""
        if not self._rich:
            if (text[:1] != " " and text[-1:] != " ") or len(self._head) != 1:
                return False
            if not (column := Column.shared_by(self.line.text, text)):
                return False
            self._rich = RichRows(column)
        row = None if self.doubtful else self._rich.claims(text, header is not None)
        if row is not None:
            self.add(row)
        return row is not None

    def takes_in_doubt(self, line: Line, header: Header | None) -> bool:
        """Keep a line that follows an exception, until it is clear whose the line is."""
        if (self.header and not self.header.time) or (self._rich and self._rich.column):
            return False
        text = line.text.rstrip()
        if self.doubtful and self._is_resumed_by(text):
            for kept in (*self.doubtful, line):
                self.add(kept.text)
            self.doubtful = []
            return True
        if (header and header.time) or _opens_traceback(text) or text.startswith(CHAINS):
            return False
        if not (self.doubtful or header or line.fields) and self.continues_with(text):
            return False
        if has_room := len(self.doubtful) < MAX_PROSE_LINES:
            self.doubtful.append(line)
        return has_room

    @property
    def begins_to_await_chain(self) -> bool:
        """Whether it has its first line in doubt, which only a chained traceback can claim."""
        return len(self.doubtful) == 1 and not self._rich

    def _is_resumed_by(self, text: str) -> bool:
        if not text.startswith(CHAINS):
            return self._rich is not None and resumes(text)
        # The next traceback may begin with a cause that was never raised, and so has no frames.
        said = [line.text for line in self.doubtful if line.text.strip()]
        return not (text == CAUSE and parse_line(said[-1]))

    def continues_with(self, text: str) -> bool:
        """Whether a line with no header belongs here."""
        if self._rich and self._rich.column:
            return False
        if _opens_traceback(text):
            return self._takes_traceback()
        if not text or text[0] in " \t" or text.startswith(CHAINS):
            return True
        if is_from_stderr(text) and self.trace is TracebackState.NONE and self.is_chat:
            return False
        has_room = self._unindented <= MAX_PROSE_LINES
        return (self._takes_prose and has_room) or self.trace is TracebackState.FRAMES

    def continues_under(self, header: Header) -> bool:
        """Whether a line with a header belongs here: some hosts log a traceback line by line."""
        if self.trace is TracebackState.NONE or not self.header or header[1:3] != self.header[1:3]:
            return False
        if self._rich:
            return False
        if self.trace in (TracebackState.FRAMES, TracebackState.GROUP) and header.text.startswith(
            "  "
        ):
            self._prefixed = True
        elif self.trace is TracebackState.LINKED:
            return self._prefixed and header.text in ("", OPENING)
        elif self.trace is not TracebackState.FRAMES:
            return self._prefixed and (not header.text or header.text.startswith(CHAINS))
        return self._prefixed

    def _takes_traceback(self) -> bool:
        if self.trace is not TracebackState.NONE:
            return self.trace is TracebackState.LINKED or self._is_stack
        if self._ours:
            return "bug in selffix" in self._head[0]
        if self.is_chat and self._opening.level not in ("DEBUG", "TRACE"):
            return self._expects_paste()
        # A crash on stderr lands after whatever was logged last, which is seldom about it.
        level = self._opening.level
        # A debug record has its own traceback at once. After other output, it is not the record's.
        left_behind = level in ("DEBUG", "TRACE") and self._unindented > 1 and not self.is_chat
        routine = left_behind or level in ("INFO", "SUCCESS", "NOTICE")
        return not routine or self._head[-1].endswith(":")

    def add(self, text: str) -> None:
        """Append a line. Of a very long record, only the two ends are kept."""
        if not self._rich and text[:1] != " " and opens_box(text):
            self._rich = RichRows()
        if self._rich:
            plain = self._rich.see(text)
        else:
            plain = text = text.rstrip()
        if plain:
            self._follow(plain)
            self._is_fenced ^= plain.count(FENCE) % 2 == 1
            self._unindented += plain[0] not in " \t"
        if len(text) > MAX_LINE_CHARS:
            text, self.is_cut = clip(text, MAX_LINE_CHARS), True
        if self._head_chars < MAX_END_CHARS:
            self._head.append(text)
            self._head_chars += len(text) + 1
            return
        self._tail.append(text)
        self._tail_chars += len(text) + 1
        while self._tail_chars > MAX_END_CHARS:
            self._tail_chars -= len(self._tail.popleft()) + 1
            self._omitted += 1
            self.is_cut = True

    def add_whole(self, text: str) -> None:
        """Give the record all its lines at once. None may follow."""
        lines = text.split("\n")
        if len(text) <= MAX_LINE_CHARS and not any(it[:1] != " " and opens_box(it) for it in lines):
            self._head = [line.rstrip() for line in lines]
        else:
            for line in lines:
                self.add(line)

    def _follow(self, text: str) -> None:
        if text.endswith(_FRAMES_FOLLOW) and self.trace is TracebackState.NONE:
            self._is_stack = True
        self._is_stack = self._is_stack and not text.endswith(OPENING)
        if self.trace is TracebackState.GROUP:
            self.trace = (
                TracebackState.DONE if text.startswith(_GROUP_END) else TracebackState.GROUP
            )
        elif text.endswith(OPENING):
            self.trace = (
                TracebackState.GROUP if "+ Exception Group" in text else TracebackState.FRAMES
            )
        elif text.startswith('  File "') and self.trace is TracebackState.NONE:
            self.trace = TracebackState.FRAMES  # a script's syntax error has no opening line
        elif text[0] in " \t":
            return
        elif self.trace is TracebackState.FRAMES:
            if self._rich and self._rich.column and not may_name_exception(text):
                return
            self.trace = TracebackState.DONE
            self._takes_prose = self._open_ended or bool(_MESSAGE_GOES_ON.search(text))
        elif text.startswith(CHAINS):
            self.trace = TracebackState.LINKED
        elif self.trace is TracebackState.DONE and _CLOSING_QUOTE.fullmatch(text):
            self.trace = (
                TracebackState.LINKED
            )  # the message quoted the traceback, and exc_info repeats it

    def signal(self, log: str, after_skimming: bool) -> Signal:
        """Return the finished record."""
        gap = [f"  [... {self._omitted} lines left out ...]"] if self._omitted else []
        lines = [*self._head, *gap, *self._tail]
        return Signal(
            text="\n".join(self._rich.restated(lines) if self._rich else lines).rstrip(),
            level=self.header.level if self.header else None,
            logger=self.header.logger if self.header else None,
            time=parse_time(self._stamp) or parse_time(self.line.stamp),
            fields=self.line.fields,
            log=log,
            position=self.line.position,
            after_skimming=after_skimming,
        )
