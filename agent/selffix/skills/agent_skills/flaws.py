"""A departure from the specification, and the edit that mends it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Flaw:
    code: str
    index: int
    """Of the line, from 0."""
    message: str
    key: str = ""
    """The field that it lies in."""
    edits: Mapping[int, str] = field(default_factory=dict)
    """New text for the lines at these indexes, when there is one clear answer."""


def edited(lines: Sequence[str], flaws: Iterable[Flaw]) -> list[str]:
    edits = {index: text for flaw in flaws for index, text in flaw.edits.items()}
    return [edits.get(index, line) for index, line in enumerate(lines)]
