"""What scripts have in common in any language: a command line, and errors in the output."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from selffix.core.logtext.outages import Cause
from selffix.core.records.incidents import Kind


class Stack(NamedTuple):
    """The part of a script's output that tells of an exception."""

    text: str
    is_fatal: bool
    """The exception ended the script's work, whatever its exit code says."""


class Complaint(NamedTuple):
    """An error that an interpreter tells of in one line."""

    path: str
    line: int
    message: str


class Crash(NamedTuple):
    """An exception of a script, with the place that is to blame."""

    file: str
    line: int | None
    function: str | None
    source_line: str | None
    error_type: str
    message: str
    kind: Kind = "runtime"
    cause: Cause | None = None
    advice: str | None = None
    """For a failure of the environment that has no `cause`."""


class Sources(Protocol):
    """The files of a skills folder, and the paths by which a log may call them."""

    @property
    def files(self) -> Sequence[str]: ...

    @property
    def text(self) -> Callable[[str], str | None]: ...

    def file_at(self, path: str) -> str | None: ...


def is_worded_by(texts: Collection[str], line: str) -> bool:
    """Whether a line of output has one of these fixed texts of a script.

    A lone word must end the line, and a quoted text is only a key or a name.
    """
    phrases = (text for text in texts if " " in text or line.endswith(f": {text}") or line == text)
    return any(text in line and f"'{text}'" not in line for text in phrases)


def split_options(words: Sequence[str], valued: Collection[str]) -> tuple[list[str], list[str]]:
    """Split an interpreter's own options from the rest. Those in `valued` take the next word."""
    count = 0
    while count < len(words) and words[count].startswith("-"):
        count += 2 if words[count] in valued else 1
    return [*words[:count]], [*words[count:]]
