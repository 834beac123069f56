from typing import Literal

from pydantic import Field, field_validator

from selffix.core.settings.base import Section, Strings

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
