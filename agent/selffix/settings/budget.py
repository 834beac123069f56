from pydantic import NonNegativeInt

from selffix.settings.base import Section


class Budget(Section):
    calls_per_incident: NonNegativeInt = 6
    tokens_per_incident: NonNegativeInt = 100_000
    calls_per_day: NonNegativeInt = 50
    """A day is the last 24 hours."""
    tokens_per_day: NonNegativeInt = 500_000
