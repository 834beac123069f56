import re
from urllib.parse import parse_qsl, urlencode

from pydantic import Field, PositiveFloat

from selffix.settings.base import Section


class Fleet(Section):
    node: str | None = Field(None, pattern=r"^[\w.-]{1,64}$")
    """This sidecar's name in the fleet. By default, its host's name and a few random letters."""
    absent_s: PositiveFloat = 60
    """A node or worker that has been silent for this long is absent."""
    forget_s: PositiveFloat = 86_400
    """A node that has been silent for this long is no longer listed, and holds up no rollout."""


def without_password(url: str) -> str:
    address, _, query = re.sub(r"(://[^:/]*):.*@", r"\1@", url).partition("?")
    kept = [(name, value) for name, value in parse_qsl(query) if "password" not in name]
    return f"{address}?{urlencode(kept)}" if kept else address
