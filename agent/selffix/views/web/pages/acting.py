"""What the forms of all pages share: the words that they take, and how a refusal is shown."""

from typing import Annotated, NamedTuple

from fastapi import Form, Request

from selffix.core.errors import RefusedError, SelffixError
from selffix.views.public_json import PublicJson
from selffix.views.web.errors import http_error

Text = Annotated[str, Form()]
_MOST_CHARS = 4000


class Refusal(NamedTuple):
    """An action that failed, with the words that were typed for it, so that none are lost."""

    status: int
    code: str
    message: str
    action: str
    typed: str
    chosen: str
    """The value of its dialog's select box."""


def refusal(
    request: Request, error: SelffixError, action: str, typed: str = "", chosen: str = ""
) -> Refusal:
    """Describe a failed action, with its message masked."""
    status, code, message = http_error(error)
    masked = PublicJson(request.app.state.workspace.settings).mask(message)
    return Refusal(status, code, masked, action, typed, chosen)


def as_typed(text: str) -> str:
    """Return a reason or hint. One that is too long is refused, where a field would cut it."""
    words = text.replace("\r\n", "\n").strip()
    if len(words) > _MOST_CHARS:
        message = f"your text has {len(words):,} characters; shorten it to {_MOST_CHARS:,}"
        raise RefusedError("too-long", message)
    return words


def dismissal_length(choice: str) -> str | None:
    """Return the length that a dialog's choice stands for. None is for good."""
    return None if choice == "good" else choice
