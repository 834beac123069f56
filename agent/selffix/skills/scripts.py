"""What scripts have in common in any language: a command line, and errors in the output."""

from collections.abc import Collection, Sequence
from typing import NamedTuple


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


def split_options(words: Sequence[str], valued: Collection[str]) -> tuple[list[str], list[str]]:
    """Split an interpreter's own options from the rest. Those in `valued` take the next word."""
    count = 0
    while count < len(words) and words[count].startswith("-"):
        count += 2 if words[count] in valued else 1
    return [*words[:count]], [*words[count:]]
