"""Parse the prefix (time, level, logger) that starts a record in the common text layouts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from selffix.core.logtext.times import MONTHS
from selffix.core.regexes import regex

LEVELS = "DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL|FATAL|TRACE|NOTICE|SUCCESS"
OWN_LOGGER = "selffix"

_DATE = (
    r"\d{4}[-/]\d\d[-/]\d\d|\d\d[-/.]\w{2,3}[-/.]\d{2,4}"
    rf"|(?:[A-Z][a-z]{{2}} )?(?:{'|'.join(MONTHS)}) [ \d]?\d"
)
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d| UTC| [AP]M)?"
_TIME = rf"\[?(?P<time>(?:(?:{_DATE})[T :])?{_CLOCK})\]?"
# Small letters count only in brackets, where they cannot be the first word of a sentence.
_LEVEL = rf"(?P<open>\[ *+)?(?P<level>{LEVELS}|(?(open)(?i:{LEVELS})|(?!)))(?(open) *+\]|\b)"
_NAME = r"[A-Za-z_][\w.<>/-]{0,200}+(?::(?!(?:" + LEVELS + r")\b)[\w.<>]{1,200}+(?::\d++)?)?"
_ASIDE = r"(?:\[[^\]]{0,80}+\]|\([^)]{0,80}+\)|\d{1,7}\b)"  # a thread, process or request
_GAP = r"(?: *+[-|:] *+| ++|(?<=\]))"
# One space at most, so that a traceback with a prefix on each line keeps its indentation.
_END = r"(?: *+[-|](?: |$)|[:|] ?| |$|(?<=\]))"
_NOT_EXCEPTION = r"(?![\w.]{1,200}(?:Error|Exception|Warning):|Exception:)"
_LOGGER = (
    rf"(?:{_GAP}(?:{_ASIDE} ){{0,2}}(?P<square>\[)?{_NOT_EXCEPTION}(?P<logger>{_NAME})"
    r"(?(square)\]:? ?|(?::(?: |$)| ++[-|](?: |$)|\||  ++)))"
)
_DOTTED_LOGGER = r" ++(?P<logger>[A-Za-z_]\w*+(?:\.\w++)++)(?<!\.py) "

_TIME_LEVEL = rf"{_TIME}{_GAP}(?:{_ASIDE}{_GAP}){{0,2}}{_LEVEL}"
_LAYOUTS = (
    rf"(?P<logger>{OWN_LOGGER}): ",
    rf"{_TIME_LEVEL}{_LOGGER}",
    rf"{_TIME_LEVEL}:(?P<logger>[A-Za-z_][\w.]*+):",
    rf"{_TIME_LEVEL}{_DOTTED_LOGGER}",
    rf"{_TIME}{_GAP}{_LEVEL}{_END}",
    rf"{_TIME}{_GAP}(?:(?:\[?(?P<logger>{_NAME})\]?|{_ASIDE}){_GAP}){{1,3}}?{_LEVEL}{_END}",
    rf"{_TIME}{_END}",
    rf"{_LEVEL}{_GAP}{_TIME}(?:{_LOGGER}|{_END})",
    rf"(?P<level>{LEVELS}):(?P<logger>[^\s:]++):",
    rf"{_LEVEL}(?!: )(?:{_LOGGER})",
    rf"{_LEVEL}{_DOTTED_LOGGER}",
    rf"{_LEVEL}{_END}",
    rf"(?P<logger>{_NAME})(?: ++[-|] |:){_LEVEL}(?: *+[-|] |: ?)",
)
_BUILT_IN = tuple(regex(layout) for layout in _LAYOUTS)
_HINT = regex(rf"\[|\d|{LEVELS}|{OWN_LOGGER}|\S++ ++[-|\d ]|\w{{3}} \w{{3}} |[\w.]++:[A-Z]")
_LONGEST_PREFIX = 1000

_BLANK_TIME = " " * 9
_RICH_LEVEL = "|".join(f"{level:8}" for level in LEVELS.split("|"))
RICH_ROW = regex(
    rf"(?:(?P<own>\[(?:\d\d/\d\d/\d\d )?\d\d:\d\d:\d\d\] |{_BLANK_TIME} {{0,31}}+)"
    rf"|{_TIME} |(?=[A-Z]{{4}}))"
    rf"(?:(?P<level>{_RICH_LEVEL}) (?!=)|(?(own)|(?(time)|(?!))))"
)
"""What RichHandler puts before a message. Its `own` times are the default ones, and the blank."""
RICH_PATH = regex(r" [\w.<-]++(?:(?<=\.py)|>):\d++ ?$")
"""What it puts after the first row of a message."""


class Header(NamedTuple):
    """The first line of a record, split into its prefix's fields and its text."""

    time: str | None
    level: str | None
    logger: str | None
    text: str


def level_name(level: str) -> str:
    """Normalise a log level: `warn` becomes `WARNING`."""
    name = level.strip().upper()
    return {"WARN": "WARNING", "FATAL": "CRITICAL"}.get(name, name)


class Headers:
    """Matches lines against a host's own prefix patterns, and then the built-in ones."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._own = tuple(re.compile(pattern) for pattern in patterns)
        self._all = self._own + _BUILT_IN

    def match(self, line: str) -> Header | None:
        """Return the line's header, or None if it does not start a record."""
        if line[:1] in " " and not self._own and not line.startswith(_BLANK_TIME):
            return None
        may_be_rich = line[:1] in " [" or ".py:" in line[-10:] or line[-1] == " "
        if may_be_rich and (plain := _without_columns(line)):
            header = self._match(plain) or Header(None, None, None, plain)
            # Without a format, `basicConfig` repeats the level in the message.
            repeats = header.text.lstrip().startswith(f"{header.level}:")
            inner = self._match(header.text.lstrip()) if repeats else None
            return inner._replace(time=header.time) if inner else header
        return self._match(line)

    def _match(self, line: str) -> Header | None:
        hinted = _HINT.match(line, 0, _LONGEST_PREFIX)
        for pattern in self._all if hinted else self._own:
            if found := pattern.match(line, 0, _LONGEST_PREFIX):
                groups = found.groupdict()
                level = groups.get("level")
                return Header(
                    groups.get("time"),
                    level_name(level) if level else None,
                    groups.get("logger"),
                    line[found.end() :].rstrip(),
                )
        return None


def _without_columns(line: str) -> str | None:
    """RichHandler's first row, less its path, its padding and the blank for a repeated time."""
    if not (row := RICH_ROW.match(line)):
        return None
    path = RICH_PATH.search(line, row.end())
    is_apart = path is not None and line[path.start() - 1] == " "
    if is_apart or (row["own"] and row["level"]):
        return line[: path.start() if path else None].strip()
    return line.rstrip() if row["level"] and line.endswith(" ") else None
