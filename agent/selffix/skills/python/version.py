"""Find out which version of Python the host runs."""

import sys
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from selffix.core.errors import UsageError
from selffix.core.interpreter import image_version, inspect_python
from selffix.core.settings import Settings

Version = tuple[int, int]
OLDEST, NEWEST = (3, 9), (3, 14)
"""The versions whose differences selffix knows."""
OURS: Version = sys.version_info[:2]
# A host may be upgraded under a running sidecar.
_BELIEVED_S = 300


def host_version(settings: Settings) -> Version | None:
    """Return it, or None if the settings do not tell or name something that does not answer."""
    if settings.host_python_version:
        major, minor = settings.host_python_version.split(".")
        return int(major), int(minor)
    image = settings.image if settings.sandbox in ("auto", "docker") else None
    return _asked(settings.host_python, image, time.monotonic() // _BELIEVED_S)


@lru_cache(maxsize=4)
def _asked(python: Path | None, image: str | None, _period: float) -> Version | None:
    if python:
        with suppress(UsageError):  # The sandbox reports it, and `scan` needs no sandbox.
            return inspect_python(python).version
    return image_version(image) if image else None
