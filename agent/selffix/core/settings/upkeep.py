from pathlib import Path

from pydantic import Field, field_validator

from selffix.core.durations import seconds_in
from selffix.core.settings.base import Section

FEWEST_DAYS = 2
"""Budgets and trends look this far back, so nothing younger is ever pruned."""


class Keep(Section):
    days: float = Field(90, ge=FEWEST_DAYS, le=36_500)
    """How long closed incidents, counts, old versions and scheduled reports are kept."""
    megabytes: float = Field(200, gt=0, le=1_000_000)
    """Above this they go sooner, the oldest first. The audit trail is not counted."""


class Report(Section):
    every: str = "7d"
    """How often `watch` writes a report, or "off"."""
    folder: Path | None = None
    """Where it goes, relative to `workdir`. By default, `reports` in the state folder."""

    @field_validator("every")
    @classmethod
    def _is_a_period(cls, every: str) -> str:
        if every != "off" and seconds_in(every) is None:
            raise ValueError(
                f'{every!r} is not a period; write one such as "36h" or "7d", or "off"'
            )
        return every
