"""Find the messages that differ in one word only, and so are one fault with a value in it."""

from collections import Counter
from collections.abc import Container, Iterable

from selffix.core.records.incidents import (
    Incident,
)
from selffix.detect.diagnose import fingerprint

MIN_VARIANTS = 8
"""No skill has this many faults that are worded alike."""
_FEWEST_WORDS, _MOST_WORDS = 3, 40


def templates(incident: Incident) -> list[str]:
    """Return the ids that an incident would have if one word were a value, last word first."""
    if incident.line or incident.cause or incident.stops_loading:
        return []
    words = fingerprint.words(incident.message)
    if not _FEWEST_WORDS <= len(words) <= _MOST_WORDS:
        return []
    label = incident.error_type or incident.kind
    gaps = reversed(range(len(words)))
    return [fingerprint.of_template(incident.file, label, words, gap) for gap in gaps]


def common_ids(incidents: Iterable[Incident], settled: Container[str]) -> dict[str, str]:
    """Map each id to that of a template that is `settled` or that enough share, or to itself."""
    choices = {incident.id: templates(incident) for incident in incidents}
    shared = Counter(id for ids in choices.values() for id in ids)

    def best(own: str, ids: list[str]) -> str:
        fitting = [id for id in ids if id in settled] or [
            id for id in ids if shared[id] >= MIN_VARIANTS
        ]
        return own if own in ids else max(fitting, key=shared.__getitem__, default=own)

    return {own: best(own, ids) for own, ids in choices.items()}
