"""Follow standard input, which cannot be read twice."""

import errno
import os
import select
import sys

from selffix.core.records.signals import Cursor, Signal
from selffix.core.settings.hosts import Framing
from selffix.detect.logs.file_names import STDIN
from selffix.detect.logs.follower import READ_BYTES, why_not_followed
from selffix.detect.logs.framer import Clock, FlushTimer, Framer
from selffix.detect.logs.lines import SAMPLE_BYTES
from selffix.detect.logs.prefilter.gaps import Prefilter


class StdinFollower:
    """Does for standard input what `Follower` does for a file."""

    def __init__(self, position: int, framing: Framing, clock: Clock, prefilter: Prefilter) -> None:
        self.more = False
        self._prefilter = prefilter
        self._framer = Framer(framing, STDIN, position)
        self._flush_timer = FlushTimer(clock)
        self._signals: list[Signal] = []
        self._start = b""

    @property
    def cursor(self) -> Cursor:
        """The position up to which records have been given out."""
        return Cursor(log=STDIN, position=self._framer.settled)

    def advance(self) -> None:
        """Read what is waiting, without blocking."""
        data, ended = _waiting(sys.stdin.fileno())
        self._start = self._start or data[:SAMPLE_BYTES]
        if reason := why_not_followed(self._start):
            raise OSError(errno.EILSEQ, reason)
        self._signals += self._framer.feed(data, self._prefilter.gaps(data))
        self._flush_timer.note_read(self._framer)
        if ended:
            self._signals += self._framer.finish()
        elif not data and self._flush_timer.is_due(self._framer):
            self._signals += self._framer.flush()
        # No file event announces a pipe's writer, which may be blocked on a full pipe.
        self.more = not ended and (bool(data) or self._framer.holding)

    def warnings(self) -> list[str]:
        """Return a warning for each limit that the input has newly gone past."""
        return self._framer.warnings()

    def take(self) -> list[Signal]:
        """Return the records read since the last call."""
        signals, self._signals = self._signals, []
        return signals


def _waiting(descriptor: int) -> tuple[bytes, bool]:
    """What can be read without blocking, and whether the stream has ended."""
    data = bytearray()
    while len(data) < READ_BYTES and select.select([descriptor], [], [], 0)[0]:
        if not (piece := os.read(descriptor, READ_BYTES - len(data))):
            return bytes(data), True
        data += piece
    return bytes(data), False
