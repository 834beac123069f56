"""Small changes to source text, each with the slip that it undoes."""

from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    code: str
    cause: str


class Reading(NamedTuple):
    """One guess at what the author of a broken form meant."""

    doubt: float
    text: str
    edits: tuple[Edit, ...] = ()
    """In order; each counts its offsets in the text that those before it made."""

    def then(self, doubt: float, *edits: Edit) -> "Reading":
        return Reading(self.doubt + doubt, applied(self.text, edits), (*self.edits, *edits))


def applied(text: str, edits: Iterable[Edit]) -> str:
    for edit in edits:
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text
