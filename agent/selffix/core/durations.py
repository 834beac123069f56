"""Units of time in seconds, and lengths of time as people write them."""

import re
from contextlib import suppress
from datetime import datetime

from selffix.core.errors import UsageError

MINUTE_S = 60
HOUR_S = 60 * MINUTE_S
DAY_S = 24 * HOUR_S
WEEK_S = 7 * DAY_S
_UNIT_S = {"m": MINUTE_S, "h": HOUR_S, "d": DAY_S, "w": WEEK_S}


def seconds_in(duration: str) -> float | None:
    """Of "90m", "36h", "7d" or "2w". None for any other text, and for no time at all."""
    found = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([mhdw])", duration.strip())
    return (float(found[1]) * _UNIT_S[found[2]] or None) if found else None


def seconds_since(since: str, now: float) -> float:
    seconds = seconds_in(since) or 0
    with suppress(ValueError, OverflowError):
        seconds = now - datetime.fromisoformat(since).timestamp()
    if seconds <= 0:
        cure = "give a length such as 90m, 36h, 7d or 2w, or a past date such as 2025-03-01"
        raise UsageError("usage", f"{since!r} names no time in the past; {cure}")
    return min(seconds, now)
