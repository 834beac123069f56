import re
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from selffix.core.settings.base import Section

Event = Literal["proposed", "rolled-back", "budget", "report", "needs-a-person"]


def _split_at(separator: str) -> BeforeValidator:
    """So that one environment variable can hold a list."""
    return BeforeValidator(
        lambda value: re.split(separator, value.strip()) if isinstance(value, str) else value
    )


class Notify(Section):
    urls: Annotated[tuple[str, ...], _split_at(r"[\s,]+(?=\w+://)")] = Field((), repr=False)
    """Apprise URLs. They are secrets."""
    events: Annotated[tuple[Event, ...], _split_at(r"[\s,]+")] = get_args(Event)
    """The events of the audit trail that are sent."""
    digest_s: float = Field(10, ge=0, le=86_400)
    """How long news waits for more, to go out as one message."""
    repeat_s: float = Field(6 * 3600, ge=0)
    """The same news about an incident is not sent again for this long."""
    timeout_s: int = Field(30, ge=1, le=600)
    """How long one try to send may take."""
