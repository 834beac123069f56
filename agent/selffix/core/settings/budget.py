from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from selffix.core.settings.base import Section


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
