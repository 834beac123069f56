"""Complete a line of code that a log shows in part or not at all, as a fault's id needs it."""

import re

from selffix.core.logtext.tracebacks import Frame
from selffix.core.text import source_line


def completed(frame: Frame, text: str) -> Frame:
    """Return the frame with its line from the file's text, unless that seems to have changed."""
    line = source_line(text, frame.line)
    if frame.source:
        fits = "".join(line.split()).startswith("".join(frame.source.split()))
    else:
        fits = _is_in_function(frame, text.split("\n")[: frame.line])
    return frame._replace(source=line, is_cropped=False) if line and fits else frame


def _is_in_function(frame: Frame, above: list[str]) -> bool:
    """Whether the frame's function or class is the last to begin that is indented so little."""
    if not (frame.function or "").isidentifier():
        return True
    least = None
    for line in reversed(above):
        if start := re.match(r"(\s*)(?:async +)?(?:def|class) +(\w+)", line):
            if start[2] == frame.function and (least is None or len(start[1]) < least):
                return True
            least = len(start[1]) if least is None else min(least, len(start[1]))
    return False
