"""Merge the occurrences of each fault into one incident, in bounded space."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import TypeVar, get_args

from selffix.core.records.incidents import (
    TRENDS,
    Call,
    Channel,
    Diagnosis,
    Event,
    Incident,
    Severity,
    Tally,
)
from selffix.detect.diagnose.latest_calls import LatestCalls, is_replayable
from selffix.detect.diagnose.variants import common_ids

MAX_EVIDENCE = 3
MAX_INPUTS = 5
MAX_CAPTURES = 2
MAX_ENTRIES = 20
MAX_TALLIES = 16
_FOLD_EVERY = 500

T = TypeVar("T")


def impact(incident: Incident) -> tuple[int, int, int]:
    """Return a sort key that puts the worst incident first."""
    return get_args(Severity).index(incident.severity), -len(incident.affected), -incident.count


def summarise(events: Iterable[Event], good: LatestCalls | None = None) -> Diagnosis:
    """Return the events' incidents, in the order they first appear, and their good calls.

    Those are kept in `good`, to which the caller may add others meanwhile.
    """
    incidents: dict[str, Incident] = {}
    good = good or LatestCalls()
    room = _FOLD_EVERY
    for event in events:
        if new := event.incident:
            incidents[new.id] = merge(incidents.get(new.id), new)
            if len(incidents) > room:
                incidents = {incident.id: incident for incident in _folded(incidents)}
                room = 2 * len(incidents) + _FOLD_EVERY
        elif event.kind == "success" and (call := event.call) and is_replayable(call):
            good.add(call.file, call.key, call)
    return Diagnosis(incidents=_folded(incidents), calls=good.calls())


def _folded(incidents: Mapping[str, Incident]) -> list[Incident]:
    return regrouped(incidents.values(), common_ids(incidents.values(), settled=incidents))


def regrouped(incidents: Iterable[Incident], ids: Mapping[str, str]) -> list[Incident]:
    """Merge the incidents that `ids` maps to the same id."""
    alike: dict[str, list[Incident]] = defaultdict(list)
    for incident in incidents:
        alike[ids[incident.id]].append(incident)
    return [merge_variants(id, variants) for id, variants in alike.items()]


def merge_all(occurrences: Iterable[Incident]) -> list[Incident]:
    """Merge the occurrences that have the same id."""
    incidents: dict[str, Incident] = {}
    for new in occurrences:
        incidents[new.id] = merge(incidents.get(new.id), new)
    return list(incidents.values())


def merge_variants(id: str, variants: Sequence[Incident]) -> Incident:
    """Merge incidents that were taken for different faults into one with this id."""
    if len(variants) == 1:
        return variants[0].but(id=id)
    tallies = _summed_tallies(variants)
    return repairable_if_recurred(
        reduce(merge, variants).but(id=id, tallies=tallies, count=_count(tallies))
    )


def merge(known: Incident | None, new: Incident) -> Incident:
    """Merge two incidents with the same id. Either may hold many occurrences."""
    if known is None:
        return new.but(inputs=_inputs((), new.inputs)) if new.inputs else new
    tallies = _tallies(known, new)
    times = [t for t in (known.first_seen, known.last_seen, new.first_seen, new.last_seen) if t]
    folded = {
        "count": _count(tallies),
        "tallies": tallies,
        "entries": _union(known.entries, new.entries, MAX_ENTRIES),
        "affected": tuple(sorted({*known.affected, *new.affected})),
        "succeeded": (),
        "parts": _union(known.parts, new.parts, MAX_ENTRIES),
        "correlation_id": known.correlation_id or new.correlation_id,
        "evidence": _union(known.evidence, new.evidence, MAX_EVIDENCE),
        "inputs": _inputs(known.inputs, new.inputs),
        "first_seen": min(times, default=None),
        "last_seen": max(times, default=None),
    }
    if new.stale and new.stale.worked:  # Its evidence is the one that a drafter needs most.
        folded |= {"stale": new.stale, "evidence": new.evidence}
    elif known.stale and known.stale.worked:
        folded |= {"stale": known.stale, "evidence": known.evidence}
    return repairable_if_recurred(
        _fuller(known, new).but(**folded, repairable_at=new.repairable_at or _disputed(known))
    )


def _disputed(known: Incident) -> int | None:
    """A person's word that it is the skill's fault holds for its later occurrences."""
    return known.repairable_at if known.is_disputable else None


def repairable_if_recurred(incident: Incident) -> Incident:
    """Mark an incident as repairable, if it only had to happen this often."""
    if incident.repairable_at and incident.count >= incident.repairable_at:
        return incident.but(repairable=True, advice=None)
    return incident


def _fuller(known: Incident, new: Incident) -> Incident:
    """The one whose description to keep. On a tie the later knows best where the line is now."""
    if (known.kind == "rejection") != (new.kind == "rejection"):
        # Arguments show whose mistake it was, and a caller's does not excuse the skill's own.
        return max(known, new, key=lambda it: (bool(it.inputs), it.repairable))
    if _detail(known) != _detail(new):
        return max(known, new, key=_detail)
    moved = known.line != new.line or new.kind in TRENDS  # A trend's words hold its figures.
    older = known.last_seen and new.last_seen and new.last_seen < known.last_seen
    return new if moved and not older else known


def _detail(incident: Incident) -> tuple[bool, ...]:
    return bool(incident.source_line), incident.while_loading, bool(incident.function)


def _union(known: tuple[T, ...], new: tuple[T, ...], limit: int) -> tuple[T, ...]:
    if len(known) >= limit:
        return known
    return (*known, *(item for item in new if item not in known))[:limit]


def _inputs(known: tuple[Call, ...], new: tuple[Call, ...]) -> tuple[Call, ...]:
    for call in new:
        if (capture := call.capture) and call.has_values:  # Of a newer text, whose lines differ.
            known = tuple(
                it for it in known if not it.capture or it.capture.sha256 == capture.sha256
            )
        # A host may log arguments as well, and neither kind is to crowd out the other.
        alike = sum(bool(it.capture) == bool(call.capture) for it in known)
        if alike < (MAX_CAPTURES if call.capture else MAX_INPUTS) and is_replayable(call):
            known += (call,) * all(it.key != call.key for it in known)
    return known


def _tallies(*incidents: Incident) -> tuple[Tally, ...]:
    tallies: dict[tuple[Channel, str], Tally] = {}
    for incident in incidents:
        for tally in incident.tallies or [Tally(channel="text", log="", count=incident.count)]:
            key = tally.channel, tally.log
            tallies[key] = _add(tallies[key], tally) if key in tallies else tally
    kept = tuple(tallies.values())
    if len(kept) <= MAX_TALLIES:
        return kept
    old, recent = kept[: -MAX_TALLIES // 2], kept[-MAX_TALLIES // 2 :]
    return (*(Tally(channel=c, log="", count=n) for c, n in _totals(old).items()), *recent)


def _add(a: Tally, b: Tally) -> Tally:
    """Spans of one log that overlap were read twice."""
    count, span = a.count + b.count, None
    if a.span and b.span:
        span = min(a.span[0], b.span[0]), max(a.span[1], b.span[1])
        if a.span[0] <= b.span[1] and b.span[0] <= a.span[1]:
            count = max(a.count, b.count)
    first = min((tally.first_seen for tally in (a, b) if tally.first_seen), default=None)
    return Tally(channel=a.channel, log=a.log, count=count, span=span, first_seen=first)


def _count(tallies: tuple[Tally, ...]) -> int:
    """Channels tell of the same failures, so the one that saw the most is right."""
    return tallies[0].count if len(tallies) == 1 else max(_totals(tallies).values())


def _totals(tallies: tuple[Tally, ...]) -> Counter[Channel]:
    """Logs add up, but those that first tell of a failure at one instant are copies."""
    sources: dict[tuple[Channel, object], int] = {}
    for tally in tallies:
        key = tally.channel, tally.first_seen or tally.log
        sources[key] = max(sources.get(key, 0), tally.count)
    totals: Counter[Channel] = Counter()
    for (channel, _), count in sources.items():
        totals[channel] += count
    return totals


def _summed_tallies(variants: Sequence[Incident]) -> tuple[Tally, ...]:
    """Add up counts whose spans overlap: the records lie among each other, but are distinct."""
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
