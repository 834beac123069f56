"""Read the tracebacks that Python prints."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from selffix.core.regexes import regex

OPENING = "Traceback (most recent call last):"
CAUSE = "The above exception was the direct cause of the following exception:"
CONTEXT = "During handling of the above exception, another exception occurred:"
# These are short enough for the first row of a line that a narrow console wraps.
OPENING_START = "Traceback (most"
CHAINS = ("During handling of the", "The above exception was")
CROPPED = "…"
"""Ends a line of code of which the log has only the start, or nothing."""

MAX_MESSAGE = 1000
_LONGEST_CHAIN = 100
_MOST_GROUP_FRAMES = 100
_TOPS = ("<module>", "_run_module_as_main")

_START = regex(
    rf'(?:\+ Exception Group )?{re.escape(OPENING)}|^[ \t]*File "[^"\n]+", line \d'
    r"|^\w.*\n+The above exception was",
    re.MULTILINE,
)
_FRAME = regex(r'\s*File "(?P<path>[^"]+)", line (?P<line>\d{1,9})(?:, in (?P<name>\S+))?\s*')
_EXCEPTION = regex(r"(?P<type>(?:[\w<>]+\.)+\w+|_?[A-Z]\w*)(?::(?: (?P<message>.*))?)?")
_NOT_SOURCE = regex(r"[\s~^]*|\s*\[Previous line repeated .*")
_RAISE = regex(r"(?:^|: )raise\b")
_MARGIN = regex(r"(?P<indent> *)(?:\| ?|\+ (?=Exception Group)|(?P<rule>\+[-+]{2}.*))")


class Frame(NamedTuple):
    """One frame of a traceback."""

    path: str
    line: int
    function: str | None
    """None where a syntax error is, and where a host does not say."""
    source: str | None = None
    """The first line of the code shown, which is all that Python before 3.13 shows."""
    is_cropped: bool = False
    """The log has only the start of that line, or none of it."""


class Raised(NamedTuple):
    """One exception in a traceback, with its frames and the exception before it in the chain."""

    type: str
    message: str
    frames: tuple[Frame, ...] = ()
    """Outermost first."""
    earlier: "Raised | None" = None
    """The one before it in the chain."""
    wraps: bool = False
    """It was raised `from` the earlier one."""

    @property
    def name(self) -> str:
        return self.type.rpartition(".")[2]

    @property
    def ends_program(self) -> bool:
        """It rose to the top of a program. A caught one starts where it was caught."""
        top = len(self.frames) > 1 and self.frames[0].function in _TOPS
        return top and self.name not in ("ImportError", "ModuleNotFoundError")

    @property
    def explicit(self) -> bool:
        """A `raise` statement made it, so its message may hold anything."""
        source = self.frames[-1].source if self.frames else None
        return bool(source and _RAISE.search(source))


def split(text: str) -> tuple[str, str]:
    """Split a record into the text before its first traceback, and the rest."""
    match = _START.search(text) if OPENING in text or 'File "' in text else None
    return (text[: match.start()], text[match.start() :]) if match else (text, "")


def parse(text: str) -> list[Raised]:
    """Return the last exception of each chain in the text. For a group, return its members."""
    above, _, last = text.replace("\r\n", "\n").rstrip("\n").rpartition("\n")
    reader = _having_read(above, "Exception Group " + OPENING in text).fork()
    reader.read(last)
    return reader.found


@lru_cache(maxsize=32)
def _having_read(text: str, grouped: bool) -> "_Reader":
    """The tracebacks of a storm differ in their last line alone."""
    reader = _Reader(grouped)
    for line in text.split("\n"):
        reader.read(line)
    return reader


def is_exception_line(text: str) -> bool:
    """Whether a line below a traceback's frames would be read as its exception."""
    return bool(_EXCEPTION.fullmatch(text))


def parse_line(text: str) -> Raised | None:
    """Parse an exception that is given without its traceback: `KeyError: 'x'`."""
    match = _EXCEPTION.fullmatch(text.strip().partition("\n")[0].rstrip())
    if match and match["type"].endswith(("Error", "Exception", "Timeout", "error")):
        return Raised(match["type"], (match["message"] or "")[:MAX_MESSAGE])
    return None


@dataclass
class _Reader:
    grouped: bool
    """Lines may have the margin of an exception group."""
    found: list[Raised] = field(default_factory=list)
    frames: list[Frame] | None = None
    """Those read so far; None between tracebacks."""
    frame_indent: int = 0
    wraps: bool | None = None
    """How the next exception is chained to the last; None if it is not."""
    unraised: Raised | None = None
    """A first cause that was never raised is printed without a traceback."""
    links: int = 0
    """How many exceptions came before the last in its chain."""
    in_message: bool = False
    groups: list[tuple[Frame, ...]] = field(default_factory=list)
    """The frames that lead to each open group."""

    def fork(self) -> "_Reader":
        frames = None if self.frames is None else [*self.frames]
        return replace(self, found=[*self.found], frames=frames, groups=[*self.groups])

    def read(self, line: str) -> None:
        margin = _MARGIN.match(line) if self.grouped else None
        if margin and margin["rule"]:
            self._read_rule(margin["rule"])
        else:
            self._read_text(line[margin.end() :] if margin else line)

    def _read_text(self, line: str) -> None:
        text = line.strip()
        if text.endswith(OPENING):
            self.frames = []
        elif text in (CAUSE, CONTEXT):
            self.frames, self.wraps = [], text == CAUSE
        elif frame := _FRAME.fullmatch(line):
            self.frames = self.frames or []
            self.frames.append(Frame(frame["path"], int(frame["line"]), frame["name"]))
            self.frame_indent = _indent(line)
        elif self.frames is not None:
            self._read_below_frame(line, self.frames)
        elif not self.found and (unraised := parse_line(text)):
            self.unraised = unraised
        elif text and self.in_message:
            last = self.found[-1]
            self.found[-1] = last._replace(message=f"{last.message}\n{line}"[:MAX_MESSAGE])

    def _read_rule(self, rule: str) -> None:
        """`+-+--- 1 ---` opens a group, `+--- 2 ---` its next member, and `+-----` closes it."""
        if rule.startswith("+-+"):
            self.groups.append(self.found.pop().frames[:_MOST_GROUP_FRAMES] if self.found else ())
        elif " " not in rule.strip():
            # Groups that end together share one rule, which only matters to a later sibling.
            self.groups = self.groups[:-1]
        self.frames = [] if " " in rule.strip() else None
        self.in_message = False

    def _read_below_frame(self, line: str, frames: list[Frame]) -> None:
        outdented = not frames or _indent(line) <= self.frame_indent
        if outdented and (match := _EXCEPTION.fullmatch(line.strip())):
            self._close(match["type"], match["message"] or "", frames)
        elif frames and frames[-1].source is None and not _NOT_SOURCE.fullmatch(line):
            shown = line.strip().removeprefix("\ufeff")
            source = shown.removesuffix(CROPPED)
            frames[-1] = frames[-1]._replace(source=source or None, is_cropped=source != shown)

    def _close(self, type: str, message: str, frames: list[Frame]) -> None:
        earlier = None
        if self.wraps is not None:
            earlier = self.found.pop() if self.found else self.unraised
        self.links = self.links + 1 if earlier else 0
        if earlier and self.links >= _LONGEST_CHAIN:  # Its first causes and its end tell most.
            earlier = earlier.earlier
        outer = self.groups[-1] if self.groups else ()
        stack = (*outer, *frames)
        self.found.append(Raised(type, message[:MAX_MESSAGE], stack, earlier, bool(self.wraps)))
        self.frames, self.wraps, self.in_message = None, None, True


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
