import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from selffix.core.settings.base import Section, Strings


def _origin(url: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?/?", url):
        raise ValueError("give a scheme and a host, with no path: https://selffix.example.com")
    return url.rstrip("/").lower()


class Web(Section):
    url: Annotated[str, AfterValidator(_origin)] | None = None
    """Where people reach the page, if not at `listen`: behind a proxy, or outside a container."""
    hosts: Strings = ()
    """More names that the server answers to."""
    tokens_file: Path | None = None
    """A TOML file with one line `name = "token"` for each reviewer."""
    session_s: int = Field(default=14 * 86400, gt=0)
    """How long a browser stays signed in."""
