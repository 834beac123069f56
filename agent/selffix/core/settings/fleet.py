from pydantic import Field, PositiveFloat

from selffix.core.settings.base import Section


class Fleet(Section):
    # As a counted repeat in the pattern, the length would cost each process 6 MB.
    node: str | None = Field(None, pattern=r"^[\w.-]+$", max_length=64)
    """This sidecar's name in the fleet. By default, its host's name and a few random letters."""
    absent_s: PositiveFloat = 60
    """A node or worker that has been silent for this long is absent."""
    forget_s: PositiveFloat = 86_400
    """A node that has been silent for this long is no longer listed, and holds up no rollout."""
