"""Phrases and formats that the pages, the terminal, reports, notifications and commits share."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from shlex import quote
from typing import TYPE_CHECKING, Any

from selffix.core.errors import UsageError

if TYPE_CHECKING:
    from selffix.core.records.proposals import Fix

MINUTE_S = 60
HOUR_S = 60 * MINUTE_S
DAY_S = 24 * HOUR_S
WEEK_S = 7 * DAY_S
_UNIT_S = {"s": 1, "m": MINUTE_S, "h": HOUR_S, "d": DAY_S, "w": WEEK_S}

Json = dict[str, Any]

UNITS = (("d", DAY_S), ("h", HOUR_S), ("min", MINUTE_S))
SOURCES = {
    "mechanical": "Mechanical fix",
    "model": "Model draft",
    "agent": "Coding agent's draft",
    "memory": "Remembered fix",
    "revert": "Revert",
    "person": "Written by a person",
}
APPROVED, ROLLING_BACK = "approved", "rolling back: "
"""How the detail of an `applying` entry starts, for a swap and for a rollback."""
NO_CORRELATION_ID = "; the host gave no correlation id"


def seconds_in(duration: str) -> float | None:
    """Parse a duration such as "90m", "36h", "7d" or "2w". None for other text, and for zero."""
    found = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([smhdw])", duration.strip())
    return (float(found[1]) * _UNIT_S[found[2]] or None) if found else None


def seconds_since(since: str, now: float) -> float:
    """Return how long ago `since`, a duration or a date, is. Raises UsageError if not past."""
    seconds = seconds_in(since) or 0
    with suppress(ValueError, OverflowError):
        seconds = now - datetime.fromisoformat(since).timestamp()
    if seconds <= 0:
        cure = "give a length such as 90m, 36h, 7d or 2w, or a past date such as 2025-03-01"
        raise UsageError("usage", f"{since!r} names no time in the past; {cure}")
    return min(seconds, now)


def files_told(proposal: Json) -> str:
    """Name the files that a proposal changes, from its public JSON."""
    return some([edit["file"] for edit in proposal["edits"]], 3)


def cause(fix: "Fix") -> str:
    """Return the draft's explanation, or else say what fails, where and on what. Not masked."""
    if fix.explanation:
        return fix.explanation
    incident, example = fix.incident, fix.verdict.failing_input
    if incident.never_seen or incident.report:
        shown = (it for it in fix.verdict.cases if it.role == "reproduces")
        told = (f"In the test's case `{it.name}`, the original {it.before}." for it in shown)
        untested = "A person reported it" if incident.report else "No failure was logged"
        return next(told, f"{untested}, and no test shows {'it' if incident.report else 'one'}.")
    loading = incident.stops_loading
    what = f"`{fix.blamed if loading else incident.function or fix.blamed}`"
    how = "fails to load" if loading else "fails"
    error = f" with {incident.error_type}" if incident.error_type else ""
    line = f" at line {incident.line}" if incident.line else ""
    given = f", on `{example.input}`" if example and not loading else ""
    return f"{what} {how}{error}{line}{given}."


def unproven(verdict: Json) -> str:
    """Return why a verdict falls short of proof, and what would prove it. Empty if proven."""
    return next((it["message"] for it in verdict["findings"] if it["rule"] == "unproven"), "")


def showing_cases(verdict: Json) -> list[str]:
    """Return the names of the test's cases in which the original has the failure."""
    return [case["name"] for case in verdict["cases"] if case["role"] == "reproduces"]


def own_example(verdict: Json) -> Json | None:
    """Return the failing input, unless it only repeats a case of the test."""
    example: Json | None = verdict["failing_input"]
    return example if example and example["input"] not in showing_cases(verdict) else None


def proof_told(verdict: Json) -> str:
    """Say what was shown of a fix that was not rejected, quoting no skill and no log."""
    if why := unproven(verdict):
        cure = why.rpartition(". ")[2]
        return f"The fix is unproven: it was not shown to end the failure. {cure}"
    if verdict["proof"] == "reproduced" and showing_cases(verdict):
        return "The test shows the failure in the original, and not in the fix."
    if verdict["proof"] == "reproduced":
        return "The original fails as it did in the log, and the fix does not."
    ran = "loads" if verdict["proof"] == "loads" else "was not run"
    found = any(it["name"] == "static check" for it in verdict["checks"])
    if found:
        return f"A static check finds the fault in the original and not in the fix, which {ran}."
    return f"The fix {ran}. It was not shown to end the failure."


def story(timeline: Sequence[Json]) -> list[Json]:
    """Reword trail entries for a timeline, with each decision as one entry by whoever made it."""
    told: list[Json] = []
    for entry in timeline:
        event, detail = entry["event"], entry["detail"].removesuffix(NO_CORRELATION_ID)
        actor = entry["actor"]
        if event == "applying" and entry["facts"]["rollback"]:
            event, detail = "rolling-back", detail.removeprefix(ROLLING_BACK)
        elif event == "applying":
            event, detail = "approved", detail.removeprefix(APPROVED).lstrip(";,: ")
        elif event == "rolled-back" and told and told[-1]["event"] == "rolling-back":
            actor = told.pop()["actor"]
        told.append(entry | {"event": event, "detail": detail, "actor": actor})
    return told


def fixes_held(skill: Json, proposals: Sequence[Json]) -> str:
    """Say how many of a skill's fixes held: `2 of 3, 1 on trial`."""
    on_trial = sum(
        it["skill"] == skill["name"] and it["state"] in ("awaiting-reload", "probation")
        for it in proposals
    )
    ended = skill["fixes_applied"] - on_trial
    held = f"{skill['fixes_held']} of {ended}" if ended > 0 else ""
    return ", ".join(filter(None, (held, f"{on_trial} on trial" if on_trial else "")))


def fix_by(source: str, agent: str | None = None) -> str:
    """Name a fix by its source: `a mechanical fix`."""
    whose = {"person": "a person's", "agent": "an agent's"}.get(source, f"a {source}")
    return with_agent(f"{whose} fix", agent)


def with_agent(source: str, agent: str | None) -> str:
    """Add to the words for a source the name of the coding agent, if one wrote the fix."""
    return f"{source} ({agent})" if agent else source


def without_a_model(id: str) -> str:
    """Say what can be done about a reported wrong answer that no model will look into."""
    return (
        "no model is configured to look into it; start `watch` with --model, give it to your coding"
        f" agent through `selffix mcp`, or send a fix with `selffix propose DRAFT --incident {id}`"
    )


def release_hint(file: str) -> str:
    """Say how to release a file from quarantine."""
    return f"`selffix release {quote(file)}` puts it back"


def times(count: int) -> str:
    """Spell how often: `once` or `3 times`."""
    return "once" if count == 1 else f"{count:,} times"


def span(seconds: float) -> str:
    """Format a duration for a table: `90 s`."""
    if 0 < seconds < 1:
        return f"{seconds * 1000:.3g} ms"
    unit, size = next(((unit, size) for unit, size in UNITS if seconds >= 2 * size), ("s", 1))
    return f"{seconds / size:.3g} {unit}"


def local_url(listen: str) -> str:
    """Return the URL at which a browser on this machine reaches a server on `listen`."""
    host, _, port = listen.rpartition(":")
    loopback = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}
    return f"http://{loopback.get(host, host)}:{port}"


def counted(number: int, noun: str, plural: str = "") -> str:
    """Spell a number with its noun: `1 call`, `2 calls`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def lasting(seconds: float) -> str:
    """Format a duration for a sentence: `90 seconds`."""
    for unit, unit_s in (("day", DAY_S), ("hour", HOUR_S), ("minute", MINUTE_S)):
        if seconds >= 2 * unit_s:
            return f"{round(seconds / unit_s, 1):g} {unit}s"
    return counted(round(seconds), "second")


def dated(time: datetime) -> str:
    """Format a time for people, in the local zone."""
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}"


def stamp(seconds: float) -> str:
    """Format a Unix time for JSON, as a record writes one."""
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def some(names: Sequence[str], most: int = 3) -> str:
    """List the first few names, and count the rest: `a, b, c and 2 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def clauses(*parts: str) -> str:
    """Join notes into one sentence, whether or not each ends in a full stop."""
    told = list(filter(None, parts))
    return "; ".join([*(re.sub(r"(?<!\.)\.$", "", it) for it in told[:-1]), *told[-1:]])


def shortened(text: str, most: int = 600) -> str:
    """Cut a text after `most` characters, and mark the cut."""
    return text if len(text) <= most else f"{text[:most]}..."


def printable_line(text: str) -> str:
    """Make text one line, escaping whatever could move a cursor or reverse its direction."""
    words = " ".join(text.split())
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in words)
