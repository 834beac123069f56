"""Note what the log says about a skill on trial. It is stored with the log's cursor."""

from collections.abc import Iterable

from selffix.records.incidents import Entry, Event, Incident
from selffix.records.proposals import Fix, Observed, Proposal, Sighting

_MOST_SIGHTINGS = 50


def observe(proposal: Proposal, events: Iterable[Event], elapsed_s: float) -> Observed:
    """Keep the first load and the latest of everything else: enough to tell what followed it."""
    observed = proposal.observed
    kept = {(s.kind, s.incident, s.log): s for s in observed.sightings}
    order = max((sighting.order for sighting in observed.sightings), default=0)
    for event in events:
        after_swap = event.position >= proposal.journal.swapped_at.get(event.log, 0)
        if after_swap and (sighting := _sighting(proposal, event, order + 1)):
            order += 1
            key = (sighting.kind, sighting.incident, sighting.log)
            if key not in kept or sighting.kind != "loaded":
                kept[key] = sighting
    clock = "probation_s" if proposal.state == "probation" else "waited_s"
    latest = sorted(kept.values(), key=lambda s: (s.kind != "loaded", -s.order))[:_MOST_SIGHTINGS]
    return observed.but(sightings=tuple(latest), **{clock: getattr(observed, clock) + elapsed_s})


def _sighting(proposal: Proposal, event: Event, order: int) -> Sighting | None:
    fix, entry, incident = proposal.fix, event.entry, event.incident
    seen = Sighting(kind="loaded", order=order, log=event.log, position=event.position)
    if event.kind == "started" or (event.kind == "loaded" and entry and entry.file in _files(fix)):
        return seen
    if event.kind == "success" and entry and _had_failed(fix, entry):
        return seen.but(kind="success", summary=entry.function or entry.file)
    if incident and _counts_against(proposal, incident):
        kind = "load-failure" if incident.stops_loading else "failure"
        return seen.but(kind=kind, incident=incident.id, summary=incident.summary)
    return None


def _files(fix: Fix) -> set[str]:
    return {fix.file, fix.skill_file, *fix.dependents}


def _had_failed(fix: Fix, entry: Entry) -> bool:
    if fix.incident.stops_loading:
        return entry.file in _files(fix)
    return any(
        failed.file == entry.file
        and (None in (failed.function, entry.function) or failed.function == entry.function)
        for failed in fix.incident.entries or (Entry(file=fix.file),)
    )


def _counts_against(proposal: Proposal, incident: Incident) -> bool:
    fix = proposal.fix
    if incident.id == fix.incident.id:
        # The draft parses, so its old syntax error is from a read that began before the swap.
        return incident.kind != "syntax"
    if not _files(fix) & {incident.file, *(entry.file for entry in incident.entries)}:
        return False
    if incident.stops_loading and incident.file == fix.file:
        return True
    new = incident.id not in proposal.journal.known_incidents
    return new and (incident.repairable or incident.stops_loading)
