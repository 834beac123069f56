"""Small changes to source text, each with the slip that it undoes."""

from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    """`text` replaces `[start:end]`. `code` and `cause` name the slip that this undoes."""

    start: int
    end: int
    text: str
    code: str
    cause: str


class Correction(NamedTuple):
    """One guess at what the author of a broken form meant. The lowest penalty is likeliest."""

    penalty: float
    text: str
    edits: tuple[Edit, ...] = ()
    """In order; each counts its offsets in the text that those before it made."""

    def then(self, penalty: float, *edits: Edit) -> "Correction":
        """Return this correction with further edits, and a further penalty for them."""
        return Correction(self.penalty + penalty, applied(self.text, edits), (*self.edits, *edits))


def applied(text: str, edits: Iterable[Edit]) -> str:
    """Return the text with the edits made in order."""
    for edit in edits:
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text
