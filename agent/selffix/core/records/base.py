import hashlib
from typing import Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    # A command uses few of the records, and building them all would slow its start.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def sha256(text: str) -> str:
    """The hash of a skill file. Skill text is its exact bytes as UTF-8, BOM and CRs included."""
    return hashlib.sha256(text.encode()).hexdigest()
