from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from selffix.core.settings.base import OR_ONE, Regexes, Section, Strings

Level = Literal["off", "caution", "reject"]
FIXED_RULES = ("inside-roots", "right-file", "not-protected", "not-generated", "parses")
TUNABLE_RULES = (
    "same-name",
    "same-entry-points",
    "nothing-dropped",
    "no-elision",
    "no-new-errors",
    "real-change",
    "no-swallowing",
    "no-special-case",
    "no-guessed-name",
    "no-guessed-option",
    "no-stubs",
    "no-placeholders",
    "keeps-checks",
    "keeps-logging",
    "stays-on-topic",
    "no-new-powers",
    "no-downloads",
    "same-tools",
    "keeps-text",
    "keeps-gate",
    "prompt-only",
    "tried-before",
    "revert",
)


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


class Budget(Section):
    calls_per_incident: NonNegativeInt = 6
    tokens_per_incident: NonNegativeInt = 100_000
    usd_per_incident: NonNegativeFloat | None = None
    sandbox_s_per_incident: NonNegativeFloat = 1800
    proposals_per_incident: NonNegativeInt = 6
    """Ends the loops that cost no model call, such as a fix that is overwritten again and again."""
    calls_per_day: NonNegativeInt = 50
    """A day is the last 24 hours."""
    tokens_per_day: NonNegativeInt = 500_000
    usd_per_day: NonNegativeFloat | None = None
    sandbox_s_per_day: NonNegativeFloat = 14_400
    failed_calls_per_hour: PositiveInt = 20
    """Requests that a model refused, or that never reached it."""
    swaps_per_hour: NonNegativeInt = 10
    """Fixes applied unasked."""
    fallback_model: str | None = None
    """A cheaper model, which takes over when the main one has had its share of the day."""
    fallback_api_base: str | None = None
    main_share: float = Field(0.8, ge=0, le=1)
    """Of each daily cap on calls, tokens and money, when there is a fallback model."""


class Gate(Section):
    protect: Strings = ()
    """Globs, relative to the skills folder, of files that are never changed."""
    rules: dict[str, Level] = Field(default_factory=dict)
    """By a rule's name, what all its findings are to count as."""

    @field_validator("rules")
    @classmethod
    def _can_be_tuned(cls, rules: dict[str, Level]) -> dict[str, Level]:
        rules = {name.replace("_", "-"): it for name, it in rules.items()}  # As in a variable.
        for name, level in rules.items():
            if name in FIXED_RULES and level != "reject":
                raise ValueError(f"the rule {name!r} always rejects; remove it from this table")
            if name not in (*FIXED_RULES, *TUNABLE_RULES):
                raise ValueError(
                    f"there is no rule {name!r}; use one of {', '.join(TUNABLE_RULES)}"
                )
        return rules


class Limits(Section):
    time_s: float = Field(60, gt=0, le=86_400)
    """For one sandbox job."""
    search_s: float = Field(4, ge=0, le=3600)
    """For trying varied inputs on the original and the draft. 0 turns that off."""
    memory_mb: int = Field(512, ge=32)
    """For all of a job's processes together."""
    processes: int = Field(64, ge=8)
    """Threads count too."""
    disk_mb: int = Field(64, ge=1)
    """For each writable folder: the job's own, /tmp and /dev/shm."""
    output_kb: int = Field(1024, ge=1)
    """Standard output and standard error together."""


class Lisp(Section):
    keys: Literal["any", "neuro", "probabilistic"] = "any"
    """The generation of `defskill` keys that the host takes, named by its prompt key."""
    load_command: str | None = None
    """Starts SBCL with the real host's system loaded, inside the sandbox. Without it, drafts are
    loaded against a stand-in for the host."""
