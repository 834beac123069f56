"""Failures in words alone that differ in one bare word. With many of them, that word is a value."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from selffix.core.records.incidents import Channel, Incident, Tally
from selffix.detect.diagnose import fingerprint

ENOUGH = 8
"""No skill has this many faults that are worded alike."""
_FEWEST_WORDS, _MOST_WORDS = 3, 40


def templates(incident: Incident) -> list[str]:
    """The ids that it would have if one of its words were a value, from the last word back."""
    if incident.line or incident.cause or incident.stops_loading:
        return []
    words = fingerprint.words(incident.message)
    if not _FEWEST_WORDS <= len(words) <= _MOST_WORDS:
        return []
    label = incident.error_type or incident.kind
    gaps = reversed(range(len(words)))
    return [fingerprint.of_template(incident.file, label, words, gap) for gap in gaps]


def common_ids(incidents: Iterable[Incident], settled: Container[str]) -> dict[str, str]:
    """For each id: that of a template that is `settled` or that enough share, or else itself."""
    choices = {incident.id: templates(incident) for incident in incidents}
    shared = Counter(id for ids in choices.values() for id in ids)

    def best(own: str, ids: list[str]) -> str:
        fitting = [id for id in ids if id in settled] or [id for id in ids if shared[id] >= ENOUGH]
        return own if own in ids else max(fitting, key=shared.__getitem__, default=own)

    return {own: best(own, ids) for own, ids in choices.items()}


def added_up(variants: Sequence[Incident]) -> tuple[Tally, ...]:
    """Their records lie among each other in a log, yet none was read twice."""
    by_source: dict[tuple[Channel, str], list[Tally]] = {}
    for tally in (tally for variant in variants for tally in variant.tallies):
        by_source.setdefault((tally.channel, tally.log), []).append(tally)
    return tuple(map(_sum, by_source.values()))


def _sum(tallies: Sequence[Tally]) -> Tally:
    ends = [end for tally in tallies for end in tally.span or ()]
    return tallies[0].but(
        count=sum(tally.count for tally in tallies),
        span=(min(ends), max(ends)) if ends else None,
        first_seen=min((it.first_seen for it in tallies if it.first_seen), default=None),
    )
