"""Note what the log says about a skill on trial. It is stored with the log's cursor."""

from collections.abc import Iterable, Iterator

from selffix.records.incidents import Entry, Event, Incident
from selffix.records.proposals import Fix, Observed, Proposal, Seen, Sighting
from selffix.records.verdicts import at_least

_MOST_SIGHTINGS = 50


def observe(proposal: Proposal, events: Iterable[Event], elapsed_s: float) -> Observed:
    """Keep the first load and the latest of everything else: enough to tell what followed it."""
    observed = proposal.observed
    kept = {(s.kind, s.incident, s.log): s for s in observed.sightings}
    order = max((sighting.order for sighting in observed.sightings), default=0)
    for event in events:
        if event.position < proposal.journal.swapped_at.get(event.log, 0):
            continue
        for kind, summary in _meanings(proposal, event):
            order += 1
            incident = event.incident.id if event.incident else None
            if (kind, incident, event.log) not in kept or kind != "loaded":
                place = event.model_dump(include={"log", "position"})
                seen = Sighting(kind=kind, order=order, incident=incident, summary=summary, **place)
                kept[kind, incident, event.log] = seen
    clock = "probation_s" if proposal.state == "probation" else "waited_s"
    latest = sorted(kept.values(), key=lambda s: (s.kind != "loaded", -s.order))[:_MOST_SIGHTINGS]
    return observed.but(sightings=tuple(latest), **{clock: getattr(observed, clock) + elapsed_s})


def _meanings(proposal: Proposal, event: Event) -> Iterator[tuple[Seen, str]]:
    fix, entry, incident = proposal.fix, event.entry, event.incident
    if event.kind == "started" or (event.kind == "loaded" and entry and _brings_fix(fix, entry)):
        yield "loaded", ""
    elif event.kind == "success" and entry and _had_failed(fix, entry):
        if event.call and any(it.key == event.call.key for it in fix.incident.inputs):
            yield "loaded", ""  # The old code could not have answered it.
        yield "success", entry.function or entry.file
    elif incident and _counts_against(proposal, incident):
        yield "load-failure" if incident.stops_loading else "failure", incident.summary


def _brings_fix(fix: Fix, loaded: Entry) -> bool:
    """Reloading just any user of a shared file leaves the others on the old code."""
    return loaded.file in (fix.file, fix.skill_file, *(e.file for e in fix.incident.entries))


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
        # Of a draft that was seen to load, the old syntax error is from a read before the swap.
        return incident.kind != "syntax" or not at_least(fix.verdict.proof, "loads")
    if not _files(fix) & {incident.file, *(entry.file for entry in incident.entries)}:
        return False
    if incident.stops_loading and incident.file == fix.file:
        return True
    new = incident.id not in proposal.journal.known_incidents
    return new and (incident.repairable or incident.stops_loading)
