"""The JSON's names and figures, as a page says them."""

import re
from datetime import UTC, datetime

from markupsafe import Markup

from selffix.web.pages.highlight import visible

_TONES = {
    "good": "pass passed held healed healthy ok running normal reproduced",
    "warn": "caution inconclusive stuck degraded degrading drifted outage paused high",
    "bad": "critical reject failed broken rolled-back down dead stalled failing quarantined",
    "busy": "pending proposed applying awaiting-reload probation drafting",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}
_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))

STATES = {
    "pending": "Waits for review",
    "rejected": "Rejected",
    "stale": "Stale",
    "applying": "Being written",
    "awaiting-reload": "Awaiting reload",
    "probation": "On probation",
    "healed": "Healed",
    "unverified": "Applied, unverified",
    "rolled-back": "Rolled back",
    "superseded": "Superseded",
    "open": "Waits for a draft",
    "drafting": "Being drafted",
    "proposed": "Has a fix",
    "stuck": "Needs a person",
    "closed": "Closed",
}
SOURCES = {
    "mechanical": "Mechanical fix",
    "model": "Model draft",
    "memory": "Remembered fix",
    "revert": "Revert",
    "person": "Edited by hand",
}
PROOFS = {
    "parsed": "The fix parses. It was not shown to load, or to end the failure.",
    "loads": "The fix loads. It was not shown to end the failure.",
    "reproduced": "The original fails as it did in the log, and the fix does not.",
}


def tone(word: str) -> str:
    return _TONE_OF.get(word, "plain")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def unquoted(outcome: str) -> str:
    """Without the failing line at its end, which the diff shows."""
    return re.sub(r"(?<=\d) \(`.*`\)$", "", outcome) if outcome.startswith("fails") else outcome


def span(seconds: float) -> str:
    if 0 < seconds < 1:
        return f"{seconds * 1000:.3g} ms"
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= 2 * size), ("s", 1))
    return f"{seconds / size:.3g} {unit}"


def moment(time: str | float) -> datetime:
    if isinstance(time, str):
        return datetime.fromisoformat(time).astimezone(UTC)
    return datetime.fromtimestamp(time, UTC)


def ago(time: str, now: float) -> str:
    age_s = now - moment(time).timestamp()
    told = (f"{age_s // size:.0f} {unit} ago" for unit, size in _UNITS if age_s >= size)
    return next(told, "just now")


def figure(amount: float) -> str:
    return f"{round(amount, 4 if amount < 1 else 1):,.10g}"


def prose(text: str) -> Markup:
    """What is between backticks is set as code. Nothing else in it means anything."""
    parts = enumerate(re.split("`([^`\n]+)`", visible(text)))
    return Markup().join(Markup("<code>{}</code>").format(it) if n % 2 else it for n, it in parts)


def titled(names: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(name, name.capitalize()) for name in names]
