"""Settings for making a repair: drafting, secrets, budgets, the gate and the sandbox."""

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

from selffix.core.settings.base import ALLOW_ONE_STRING, Regexes, Section, Strings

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
    "no-orders",
    "no-side-changes",
    "no-new-powers",
    "no-downloads",
    "same-tools",
    "keeps-text",
    "keeps-gate",
    "prompt-only",
    "tried-before",
    "revert",
)
"""The gate's rules, named here too so that a settings file or a bundle is checked as it is read."""


class Drafting(Section):
    """How the model is asked."""

    steps: PositiveInt = 30
    """Model calls in one repair."""
    attempts: int = Field(5, ge=1, le=10)
    """Different drafts that the model may have judged in one repair, 1 to 10."""
    candidates: int = Field(1, ge=1, le=3)
    """Unrejected drafts to collect within those attempts. The best is offered.

    A `pass` wins, then the best proof, then the smallest diff.
    """
    reproduce: bool = True
    """Ask the model for a test, when nothing else shows the failure."""
    fallback_models: Strings = ()
    """Tried in order when the model cannot answer. `api_base` applies to those of its provider."""
    deadline_s: PositiveFloat = 1200
    """Time for all model calls of one repair.

    Waits count too. One call may take the time left, divided by the models left.
    """
    whole_file_chars: PositiveInt = 6000
    """In a longer file, the model is first shown the failing definition only.

    A model with tools is shown four times as much.
    """
    spare_tokens: PositiveInt = 16_384
    """Room in a reply for thinking, beyond the answer."""
    prompts: Path | None = None
    """A folder of templates that replace the built-in ones."""


class Inputs(Section):
    """The user's files that a replay may have copies of."""

    folders: Annotated[tuple[Path, ...], ALLOW_ONE_STRING] = ()
    """Files in or below these are copied, if a failed command named them. By default, none is."""
    max_kb: int = Field(256, ge=1, le=1024)
    """The largest file that is copied, up to 1024."""


class Secrets(Section):
    """What to mask, beyond what selffix finds itself."""

    values: Strings = ()
    """Exact texts."""
    variables: Strings = ()
    """Environment variables whose values are masked."""
    patterns: Regexes = ()
    """Regular expressions. The first group is masked, or else the whole match."""
    files: Annotated[tuple[Path, ...], ALLOW_ONE_STRING] = ()
    """More secrets files, or folders to look for them in."""
    discovered: Strings = ()
    """Set by a fleet's node: secrets that it hands to its worker.

    They are masked as the values of a secrets file are.
    """


class Budget(Section):
    """Caps on spending. A day is the last 24 hours."""

    calls_per_incident: NonNegativeInt = 60
    """Model calls that were answered or timed out."""
    tokens_per_incident: NonNegativeInt = 2_000_000
    """Tokens of prompts and replies."""
    usd_per_incident: NonNegativeFloat | None = 5
    """Dollars, at the provider's price or else litellm's."""
    sandbox_s_per_incident: NonNegativeFloat = 1800
    """Time in sandbox jobs."""
    proposals_per_incident: NonNegativeInt = 6
    """Proposals. Stops the redrafting of a fix that never lasts."""
    calls_per_day: NonNegativeInt = 300
    """Model calls."""
    tokens_per_day: NonNegativeInt = 10_000_000
    """Tokens."""
    usd_per_day: NonNegativeFloat | None = 15
    """Dollars."""
    sandbox_s_per_day: NonNegativeFloat = 14_400
    """Time in sandbox jobs, probation's replays included."""
    failed_calls_per_hour: PositiveInt = 20
    """Requests that a model refused or never got, retries included."""
    swaps_per_hour: NonNegativeInt = 10
    """Fixes applied by `auto`. Approvals and rollbacks always go through."""
    fallback_model: str | None = None
    """A cheaper model that takes over after `main_share`."""
    fallback_api_base: str | None = None
    """Its address. By default `api_base`, if the provider is the same."""
    main_share: float = Field(0.8, ge=0, le=1)
    """The main model's share of the daily calls, tokens and dollars."""

    @property
    def caps_money_by_choice(self) -> bool:
        """Whether a cap on dollars is the user's own, who should then hear if it cannot bind."""
        names = ("usd_per_incident", "usd_per_day")
        return any(getattr(self, it) not in (None, Budget.model_fields[it].default) for it in names)


class Gate(Section):
    """Tuning of [the gate](gate.md)."""

    protect: Strings = ()
    """Globs of files that are never changed, relative to the skills folder."""
    rules: dict[str, Level] = Field(default_factory=dict)
    """A table from a rule's name to `off`, `caution` or `reject`."""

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
    """What one sandbox job may use."""

    time_s: float = Field(120, gt=0, le=86_400)
    """Run time. One load or call may take a sixth of it."""
    search_s: float = Field(4, ge=0, le=3600)
    """Time to search for a counterexample. 0 turns that off."""
    memory_mb: int = Field(1024, ge=32)
    """Memory of all its processes together."""
    processes: int = Field(64, ge=8)
    """Processes and threads."""
    disk_mb: int = Field(64, ge=1)
    """Space in each of `/job`, `/tmp` and `/dev/shm`."""
    output_kb: int = Field(1024, ge=1)
    """Standard output and error together."""


class Lisp(Section):
    """For Lisp hosts."""

    keys: Literal["any", "neuro", "probabilistic"] = "any"
    """The `defskill` keys that the host takes: `neuro` (and `:symbolic`), `probabilistic` (and
    `:deterministic`) or `any`."""
    load_command: str | None = None
    """Starts SBCL in the sandbox with the real host loaded, instead of a stand-in."""
