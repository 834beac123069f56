from pydantic import Field, PositiveFloat

from selffix.core.settings.base import Section


class Triage(Section):
    systemic_skills: int = Field(default=2, ge=2)
    """How many skills must suffer from one outside cause at once to make it systemic."""
    window_s: PositiveFloat = 300
    """Failures no further apart than this are "at once"."""
    quiet_s: PositiveFloat = 900
    """Trouble that is no skill's fault is over when it has not shown for this long."""
