from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from selffix.core.settings.base import Section


class Trends(Section):
    min_calls: Annotated[int, Field(ge=5)] = 15
    """The fewest calls in each half of a window."""
    p95_factor: Annotated[float, Field(gt=1)] = 1.5
    """A p95 must grow by this factor, and by `p95_rise_ms`."""
    p95_rise_ms: NonNegativeFloat = 10
    error_rise: Annotated[float, Field(gt=0, le=1)] = 0.05
    """An error rate must grow by this share of all calls, and double."""
    accept_after_s: PositiveFloat = 7 * 86_400
    """A rise that lasts this long becomes the new normal."""
    silence_s: NonNegativeFloat | None = None
    """How long the logs may be silent. Unset, it is learned from the host; 0 turns it off."""
