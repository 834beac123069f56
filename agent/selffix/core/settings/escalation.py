from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from selffix.core.settings.base import Section


class Escalation(Section):
    restart: str | None = None
    """A shell command that restarts the host. It gets `reload.timeout_s` to finish."""
    restarts_per_hour: NonNegativeInt = 2
    """Over all incidents."""
    restart_grace_s: NonNegativeFloat = 30
    """Failures this soon after a restart do not show that it was in vain."""
    quarantine: bool = False
    """Move a skill that still fails out of the host's sight, until `selffix release`."""
    change_probation_s: PositiveFloat = 86_400
    """A new incident is put down to another's change for this long."""
