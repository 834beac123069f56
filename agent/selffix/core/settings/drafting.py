from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from selffix.core.settings.base import OR_ONE, Regexes, Section, Strings


class Drafting(Section):
    attempts: int = Field(3, ge=1, le=3)
    """Drafts asked of the model in one repair."""
    candidates: int = Field(1, ge=1, le=3)
    """Sound drafts to draw, within the attempts, before the best is offered."""
    reproduce: bool = True
    """When the log holds no failing input, ask the model for one first."""
    fallback_models: Strings = ()
    """Tried in order when the model cannot answer."""
    deadline_s: PositiveFloat = 300
    """For all the model calls of one repair, waits included."""
    whole_file_chars: PositiveInt = 6000
    """In a longer file, the model is asked for the failing definition only."""
    spare_tokens: PositiveInt = 2048
    """Room in a reply beyond the code itself. A model that thinks first may need more."""
    prompts: Path | None = None
    """A folder of templates that override the built-in ones of the same name."""


class Secrets(Section):
    values: Strings = ()
    """Exact texts to mask."""
    variables: Strings = ()
    """Environment variables whose values are masked."""
    patterns: Regexes = ()
    """More shapes of secret. The first group is masked, or else the whole match."""
    files: Annotated[tuple[Path, ...], OR_ONE] = ()
    """More secrets files, or folders to look for them in."""
    discovered: Strings = ()
    """What a sidecar has found and hands to its worker. Masked as a secrets file's values are."""
