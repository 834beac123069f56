import hashlib
from typing import Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def sha256(text: str) -> str:
    """The hash of a skill file. Skill text is its exact bytes as UTF-8, BOM and CRs included."""
    return hashlib.sha256(text.encode()).hexdigest()
