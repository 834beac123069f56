"""Bytes into lines, each with the position where it starts."""

import re

MAX_LINE = 2 * 1024 * 1024
SAMPLE_BYTES = 4096

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b]*+(?:\x07|\x1b\\)|\(B)?|\x00+")
# A run of NULs counts once: copytruncate leaves a long one in a perfectly good log.
_CONTROLS = re.compile(rb"\x00+|[\x01-\x06\x0e-\x1a\x1c-\x1f]")


def looks_binary(start: bytes) -> bool:
    text, controls = _CONTROLS.subn(b"?", start[:SAMPLE_BYTES])
    return controls > max(3, 0.03 * len(text))


def plain(text: str) -> str:
    """Without colour, other terminal escapes and NULs."""
    return _ESCAPES.sub("", text) if "\x1b" in text or "\x00" in text else text


def clip(text: str, limit: int) -> str:
    """Both ends of a text that is too long."""
    return text if len(text) <= limit else f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"


class Lines:
    """Takes bytes in any pieces, and keeps a half-written line until the rest arrives."""

    def __init__(self, position: int) -> None:
        self.start = position
        """Where the next whole line will start."""
        self.end = position
        self._half = b""

    def feed(self, data: bytes) -> list[tuple[int, str]]:
        position, self.end = self.end, self.end + len(data)
        if not self._half:
            data = data.lstrip(b"\x00")
            self.start = position = self.end - len(data)
        *whole, rest = data.split(b"\n")
        lines = []
        for piece in whole:
            lines.append((self.start, _bounded(self._half + piece).decode(errors="replace")))
            self.start = position = position + len(piece) + 1
            self._half = b""
        self._half = _bounded(self._half + rest)
        return lines

    def finish(self) -> list[tuple[int, str]]:
        """The last line, when no newline will come."""
        lines = [(self.start, self._half.decode(errors="replace"))] if self._half else []
        self.start, self._half = self.end, b""
        return lines


def _bounded(line: bytes) -> bytes:
    if len(line) <= MAX_LINE:
        return line
    return line[: MAX_LINE // 2] + b" [...] " + line[-MAX_LINE // 2 :]
