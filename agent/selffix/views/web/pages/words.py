"""The functions by which templates word the JSON's names and figures."""

import re
from datetime import UTC, datetime
from urllib.parse import urlencode

from markupsafe import Markup

from selffix.core.wording import UNITS, Json, counted, unproven
from selffix.views.web.pages.highlight import visible

_TONES = {
    "good": "pass passed held healed healthy ok running normal reproduced",
    "warn": "caution unproven inconclusive stuck degraded degrading drifted outage paused high",
    "bad": "critical reject failed broken rolled-back down dead stalled failing quarantined",
    "busy": "pending proposed approved applying awaiting-reload probation drafting recovering",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}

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
    "dismissed": "Dismissed",
    "closed": "Closed",
}
DISMISSALS = {"1d": "for a day", "7d": "for a week", "30d": "for 30 days", "good": "for good"}


def link(path: str, **query: object) -> str:
    """Return an address, without the parameters that are empty."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def proof_labels(proposal: Json) -> dict[str, str]:
    """Return the badges of a proposal that waits: each one's text, and the word for its tone."""
    cautions = sum(it["rule"] != "unproven" for it in proposal["findings"])
    proof = "unproven" if unproven(proposal) else proposal["proof"]
    labels = {counted(cautions, "caution"): proposal["verdict"]} if cautions else {}
    return labels | {proof.capitalize(): proof}


def tone(word: str) -> str:
    """Return the CSS class that colours a state or result."""
    return _TONE_OF.get(word, "plain")


def unquoted(outcome: str) -> str:
    """Return an outcome without the failing line at its end, which the diff shows."""
    return re.sub(r"(?<=\d) \(`.*`\)$", "", outcome) if outcome.startswith("fails") else outcome


def moment(time: str | float) -> datetime:
    """Return an ISO time or a timestamp as a time in UTC."""
    if isinstance(time, str):
        return datetime.fromisoformat(time).astimezone(UTC)
    return datetime.fromtimestamp(time, UTC)


def dated(time: str | float) -> str:
    """Write a time to the minute, with its zone."""
    return f"{moment(time):%d %b %Y %H:%M} UTC"


def ago(time: str, now: float) -> str:
    """Say how long ago a time was, in its largest unit."""
    age_s = now - moment(time).timestamp()
    told = (f"{age_s // size:.0f} {unit} ago" for unit, size in UNITS if age_s >= size)
    return next(told, "just now")


def figure(amount: float) -> str:
    """Write a number with separators and few decimals."""
    return f"{round(amount, 4 if amount < 1 else 1):,.10g}"


def percent(share: float) -> str:
    """Write a share as a percentage, and never a tiny one as 0."""
    return "under 0.1%" if 0 < share < 0.001 else f"{round(share * 100, 1):g}%"


def cap_title(name: str) -> str:
    """Write the name of a budget's cap as words."""
    spelt = name.replace("sandbox_s", "sandbox seconds").replace("usd", "dollars")
    return re.sub("^calls", "model calls", spelt).replace("_", " ").capitalize()


def prose(text: str) -> Markup:
    """Return text as HTML, with what is between backticks as code. Nothing else is markup."""
    parts = enumerate(re.split("`([^`\n]+)`", visible(text)))
    return Markup().join(Markup("<code>{}</code>").format(it) if n % 2 else it for n, it in parts)


def titled(names: tuple[str, ...]) -> list[tuple[str, str]]:
    """Pair each name with its title, for a select box."""
    return [(name, name.capitalize()) for name in names]
