"""Strip what Docker, Kubernetes and the journal wrap around each line of a program's output."""

import re
from typing import NamedTuple

from pydantic import JsonValue

from selffix.core.logtext.escapes import clip, without_escapes
from selffix.core.logtext.headers import LEVELS
from selffix.core.logtext.jsonlines import DEEP_JSON, Fields, is_too_deep, parse_object
from selffix.core.logtext.times import MONTHS
from selffix.core.regexes import regex
from selffix.detect.logs.lines import LONG_LINE, MAX_LINE

_ISO = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)"
_SYSLOG = rf"(?:{'|'.join(MONTHS)}) [ \d]\d \d\d:\d\d:\d\d(?:\.\d{{1,6}})?"
_NO_LEVEL = rf"(?!(?i:{LEVELS})\b)"
_CONTAINER = regex(
    rf"{_NO_LEVEL}([a-zA-Z][\w.-]{{0,100}}+)(?:(?<=\d) | {{2,100}}+)\|(?: |$)|\[(pod/\S+)\] "
)
_STAMPED = regex(
    rf"(?P<cri>{_ISO}) (?P<stream>stdout|stderr) (?P<tag>[FP])(?: |$)"
    rf"|(?P<journal>{_ISO}(?= \S++ [^\s\[]++\[\d++\]:)|{_SYSLOG})"
    rf" {_NO_LEVEL}\S++ {_NO_LEVEL}(?P<unit>[^\s:]++):(?: |$)"
    r"|(?P<docker>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z)(?: |$)"
)
_JOURNAL_NOTE = regex(r"-- (?:Boot \w+|Reboot|No entries|(?:Logs|Journal) begins? .*) --$")
_PYTEST_CRASH = regex(r"^INTERNALERROR>(?: |$)", re.MULTILINE)
"""pytest starts each line of a plugin's traceback with this."""

OPAQUE_ENVELOPES = (" std(?:out|err) P", r'"(?:log|MESSAGE)" ?: ?(?:"\{|\[)')
"""Envelopes that hide their text from the prefilter: a line in pieces, or JSON or bytes in JSON."""


class Line(NamedTuple):
    """One line as the program wrote it, with what its envelope said about it."""

    text: str
    position: int
    source: str = ""
    """The container, stream or process: each has records of its own, and they interleave."""
    stamp: JsonValue = None
    fields: Fields | None = None


class Envelopes:
    """Unwraps the lines of one log, and joins those that the container runtime cut up."""

    def __init__(self) -> None:
        self.partial: dict[str, Line] = {}
        """Lines that the runtime cut up, and whose last piece has not come."""
        self.exceeded: set[str] = set()
        self._journal_indent = ""
        self._journal_unit = ""

    def unwrap(self, text: str, position: int) -> list[Line]:
        """Return the program's lines within one line of the log, which may be none or several."""
        if len(text) > MAX_LINE // 4 and len(text.encode()) > MAX_LINE:
            self.exceeded.add(LONG_LINE)
        is_bare = text.startswith(" ") or (text[:1].islower() and "|" not in text)
        if is_bare and text.isprintable() and not self._journal_indent:
            return [Line(text, position)]  # Most lines of a traceback or of pairs: in no envelope.
        text = without_escapes(text).lstrip("\ufeff").rstrip("\r")
        if "\xa0" in text and " " not in text:  # pasted from a web page
            text = text.replace("\xa0", " ")
        if self._journal_indent and text.startswith(self._journal_indent):
            # journalctl aligns the later lines of one message under its first.
            return _split(Line(text[len(self._journal_indent) :], position, self._journal_unit))
        self._journal_indent = ""
        if fields := parse_object(text):
            return self._from_object(fields, text, position)
        if text.startswith("{") and is_too_deep(text):
            self.exceeded.add(DEEP_JSON)
        source = ""
        if "|" in text[:200] or text.startswith("[pod/"):
            source, text = _container(text)
        if found := _STAMPED.match(text):
            return self._from_stamped(found, Line(text[found.end() :], position, source))
        return [] if _JOURNAL_NOTE.match(text) else _split(Line(text, position, source))

    def finish(self) -> list[Line]:
        """Return the lines whose last piece never came."""
        unfinished, self.partial = self.partial, {}
        return [line for whole in unfinished.values() for line in _split(whole)]

    def _from_stamped(self, found: re.Match[str], line: Line) -> list[Line]:
        if found["cri"]:
            line = line._replace(source=line.source + found["stream"], stamp=found["cri"])
            return self._join(line, last=found["tag"] == "F")
        if found["journal"]:
            self._journal_indent = " " * found.end()
            self._journal_unit = line.source + found["unit"]
            return _split(line._replace(source=self._journal_unit, stamp=found["journal"]))
        return _split(line._replace(stamp=found["docker"]))

    def _from_object(self, fields: Fields, whole: str, position: int) -> list[Line]:
        if isinstance(text := fields.get("log"), str) and "stream" in fields:
            line = Line(
                text.removesuffix("\n"), position, str(fields["stream"]), fields.get("time")
            )
            return self._join(line, last=text.endswith("\n"))
        if "__REALTIME_TIMESTAMP" in fields or "__CURSOR" in fields:
            return _split(_journal_entry(fields, position))
        return [Line(whole, position, fields=fields)]

    def _join(self, line: Line, last: bool) -> list[Line]:
        if before := self.partial.pop(line.source, None):
            line = before._replace(text=clip(before.text + line.text, MAX_LINE))
        if last:
            return _split(line)
        self.partial[line.source] = line
        return []


def _container(text: str) -> tuple[str, str]:
    found = _CONTAINER.match(text)
    return (found[1] or found[2], text[found.end() :]) if found else ("", text)


def _journal_entry(fields: Fields, position: int) -> Line:
    message = fields.get("MESSAGE") or ""
    if isinstance(message, list):  # how the journal writes a message that holds colour
        message = bytes(n % 256 for n in message if isinstance(n, int)).decode(errors="replace")
    micros = str(fields.get("__REALTIME_TIMESTAMP"))[:20]
    source = f"{fields.get('CONTAINER_NAME')} {fields.get('_PID')}"
    return Line(str(message), position, source, int(micros) if micros.isdecimal() else None)


def _split(line: Line) -> list[Line]:
    """The program's own lines: an envelope may hold several, in colour or as JSON."""
    text = without_escapes(line.text)
    if "INTERNALERROR>" in text:
        text = _PYTEST_CRASH.sub("", text)
    if text is line.text and "\r" not in text and "\n" not in text and text[:1] != "{":
        return [line]
    parts = re.split(r"\r*+\n|\r++", text.rstrip("\r"))
    return [line._replace(text=part, fields=parse_object(part)) for part in parts]
