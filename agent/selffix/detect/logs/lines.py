"""Split a log's bytes into lines, each with the position where it starts."""

from selffix.core.regexes import regex

MAX_LINE = 2 * 1024 * 1024
LONG_LINE = f"a line of over {MAX_LINE >> 20} MB; only its two ends are read"
SAMPLE_BYTES = 4096
# A run of NULs counts once: copytruncate leaves a long one in a perfectly good log.
_CONTROLS = regex(rb"\x00+|[\x01-\x06\x0e-\x1a\x1c-\x1f]")


def looks_binary(start: bytes) -> bool:
    """Whether a file's first bytes hold too many control characters to be text."""
    text, controls = _CONTROLS.subn(b"?", start[:SAMPLE_BYTES])
    return controls > max(3, 0.03 * len(text))


def looks_like_calls(data: bytes) -> bool:
    """Whether most lines at the middle of these bytes are call records."""
    middle = len(data) // 2
    sample = data[middle : middle + 4 * SAMPLE_BYTES]
    return 2 * min(sample.count(b'"skill"'), sample.count(b'"function"')) > sample.count(b"\n")


class Lines:
    """Takes bytes in any pieces, and keeps a half-written line until the rest arrives."""

    def __init__(self, position: int) -> None:
        self.start = position
        """Where the next whole line will start."""
        self.end = position
        self._half = bytearray()

    @property
    def is_half_written(self) -> bool:
        """Whether the bytes stop in the middle of a line."""
        return self.start < self.end

    def feed(self, data: bytes) -> list[tuple[int, str]]:
        """Take more bytes, and return the position and text of each line that they complete."""
        *whole, rest = data.split(b"\n")
        lines = []
        for piece in whole:
            if self._half or piece[:1] == b"\x00":
                self._keep(piece)
                lines.append((self.start, decoded(self._half)))
                self._half = bytearray()
            else:
                lines.append((self.start, decoded(piece)))
                self.end += len(piece)
            self.start = self.end = self.end + 1
        if rest:
            self._keep(rest)
        return lines

    def skip(self, count: int) -> None:
        """Pass over whole lines."""
        self.start, self.end = self.start + count, self.end + count

    def finish(self) -> list[tuple[int, str]]:
        """Return the last line, when no newline will come."""
        lines = [(self.start, decoded(self._half))] if self._half else []
        self.start, self._half = self.end, bytearray()
        return lines

    def _keep(self, piece: bytes) -> None:
        self.end += len(piece)
        if not self._half:
            piece = piece.lstrip(b"\x00")
            self.start = self.end - len(piece)
        self._half += piece
        if len(self._half) > 2 * MAX_LINE:
            del self._half[MAX_LINE:-MAX_LINE]


def decoded(line: bytes | bytearray) -> str:
    """Return a line as text. Of a very long one, only the two ends are kept."""
    if len(line) > MAX_LINE:
        line = line[: MAX_LINE // 2] + b" [...] " + line[-MAX_LINE // 2 :]
    return line.decode(errors="replace")
