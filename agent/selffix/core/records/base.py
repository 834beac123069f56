"""The base class of all records, and the hash that identifies a file's text."""

import hashlib
from typing import Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable pydantic model that refuses unknown fields."""

    # A command uses few of the records, and building them all would slow its start.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: object) -> Self:
        """Return a copy with these fields changed. They are not validated."""
        return self.model_copy(update=changes)


def sha256(text: str) -> str:
    """Hash a skill file's text, which is its exact bytes as UTF-8, BOM and CRs included."""
    return hashlib.sha256(text.encode()).hexdigest()
