"""Find a logged line of code in a file, however the log or a formatter has spelt it."""

import html
import re

from selffix.core.records.incidents import Incident
from selffix.core.regexes import regex

_LEFT_OUT = regex(
    r"\.{3}|…|\*{3,}|[x#•█]{4,}|\ufffd+|\?{2,}|[^\x00-\x7f]+"
    r"|\\+(?:x[0-9a-f]{2}|u[0-9a-f]{4})"
    r"|[\[<(]*(?:redacted|masked|hidden|filtered|truncated)[\w :-]*[\]>)]*"
    r"|[\[<(]+(?:secret|token|password)[\w :-]*[\]>]+",
    re.IGNORECASE,
)
"""What stands for text that the log cut, masked or could not encode."""
_COLOUR = regex(r"\x1b\[[\d;]*m")
_COMMENT = regex(r"\s+#\s.*")
_LAYOUT = regex(r"""[\s"'`\\(),]+""")
_NEAREST_LINES = 6


def is_in(text: str, incident: Incident) -> bool | None:
    """Whether `text` still holds the line that failed. None when the log did not quote it."""
    if not (pieces := _pieces(incident)):
        return None
    rest = _bare(_COMMENT.sub("", text))
    for piece in pieces:
        _, found, rest = rest.partition(piece)
        if not found:
            return False
    return True


def earlier_versions(text: str, incident: Incident) -> list[str]:
    """Guess at the file as it was when it failed.

    One guess has the line as it was logged. If the line has moved down, others lack as many lines
    above it, such as a new guard.
    """
    lines, then = text.split("\n"), (incident.line or 1) - 1
    places = (place for place, line in enumerate(lines) if is_in(line, incident))
    if (now := min(places, key=lambda place: abs(place - then), default=None)) is None:
        return []
    indent = lines[now].removesuffix(lines[now].lstrip())
    guesses = [[*lines[:now], indent + (incident.source_line or ""), *lines[now + 1 :]]]
    starts = range(then + 1)[-_NEAREST_LINES:] if now > then else ()
    guesses += [lines[:start] + lines[start + now - then :] for start in starts]
    return [guess for guess in dict.fromkeys(map("\n".join, guesses)) if guess != text]


def _pieces(incident: Incident) -> list[str]:
    line = (incident.source_line or "").partition("\n")[0]
    line = _COMMENT.sub("", _COLOUR.sub("", line))
    return [bare for piece in _LEFT_OUT.split(line) if (bare := _bare(piece))]


def _bare(code: str) -> str:
    return _LAYOUT.sub("", html.unescape(code)).lower()
