"""selffix's own secrets: the tokens of its server, and the password of its database."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import unquote

from selffix.core.errors import UsageError
from selffix.core.regexes import regex
from selffix.core.settings import Settings

_TOKEN = "SELFFIX_TOKEN"
_SHORTEST_MASKED = 6  # A shorter token is likely to be an ordinary word too.
_PASSWORD = regex(r"://[^:/]*:(.+)@|[?&](?:ssl)?password=([^&]+)")
_withheld: dict[str, str] = {}


@contextmanager
def withheld() -> Iterator[None]:
    """Take selffix's secrets out of the environment, so that no command or editor inherits them."""
    taken = {n: os.environ.pop(n) for n in (_TOKEN, "SELFFIX_DATABASE") if n in os.environ}
    _withheld.update(taken)
    try:
        yield
    finally:
        _withheld.clear()
        os.environ.update(taken)


def operator_token() -> str | None:
    """Return the operator's token for the server. Only inside `withheld`."""
    return _withheld.get(_TOKEN, "").strip() or None


def generate_token() -> str:
    """Make up a token, which is the operator's until `withheld` ends."""
    _withheld[_TOKEN] = secrets.token_urlsafe(32)
    return _withheld[_TOKEN]


def own_secrets(settings: Settings) -> list[str]:
    """Return the server's tokens and the database's password, for masking."""
    tokens = [operator_token(), *_named_tokens(settings)]
    url = settings.database.get_secret_value() if settings.database else ""
    return [
        *(it for it in tokens if isinstance(it, str) and len(it) >= _SHORTEST_MASKED),
        *(unquote(found[1] or found[2]) for found in _PASSWORD.finditer(url)),
    ]


def _named_tokens(settings: Settings) -> Iterator[object]:
    if file := settings.web.tokens_file:
        from selffix.core.settings.load import read_toml

        with suppress(UsageError):  # The server tells of a broken file, and admits nobody by it.
            yield from read_toml(file).values()
