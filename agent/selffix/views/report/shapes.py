"""The most frequent failures across skills, and whether the ladder has an answer to them."""

from collections import defaultdict

from selffix.core.records.incidents import Incident
from selffix.core.records.tickets import Ticket, TrailEntry
from selffix.detect.diagnose.fingerprint import shape
from selffix.views.public import Public
from selffix.views.report.records import Coverage, Shape
from selffix.views.report.window import Window, name_in

_SHOWN = 5


def commonest_shapes(window: Window, public: Public) -> list[Shape]:
    failures, alike = window.failures, defaultdict(list)
    for id in sorted(failures, key=lambda id: (-failures[id], id)):
        if ticket := window.ledger.tickets.get(id):
            # Masked first: in lower case, or cut up, a secret would no longer be recognised.
            masked = ticket.incident.but(summary=public.ticket(_typical(window, ticket))["summary"])
            alike[shape(masked.summary) or masked.kind].append(masked)
    ranked = sorted(alike, key=lambda name: (-sum(failures[i.id] for i in alike[name]), name))
    return [_shape(window, name, alike[name], public) for name in ranked[:_SHOWN]]


def _typical(window: Window, ticket: Ticket) -> Ticket:
    """An outage has the shape of the failures that it stands for."""
    members = ticket.incident.members
    if not members:
        return ticket
    return window.ledger.tickets.get(max(members, key=members.__getitem__)) or ticket


def _shape(window: Window, name: str, incidents: list[Incident], public: Public) -> Shape:
    story = [entry for i in incidents for entry in window.ledger.trail.of_incident(i.id)]
    rungs = _rungs(story)
    files = {file for i in incidents for file in ([i.file] if i.file else i.affected)}
    return Shape(
        shape=name,
        example=incidents[0].summary,
        failures=sum(window.failures[incident.id] for incident in incidents),
        incidents=len(incidents),
        files=sorted(map(public.mask, files)),
        coverage="covered" if rungs else _why_not_covered(incidents, story),
        rungs=rungs,
    )


def _rungs(story: list[TrailEntry]) -> list[str]:
    """Those whose fix was neither turned down nor taken back, nor still waits under a caution."""
    fallen = {entry.proposal for entry in story if entry.event in ("rejected", "rolled-back")}
    applied = {entry.proposal for entry in story if entry.event == "applying"}
    offers = (e for e in story if e.event == "proposed" and e.proposal not in fallen)
    standing = (e for e in offers if e.proposal in applied or name_in(e, "verdict") != "caution")
    return sorted({rung for e in standing if (rung := name_in(e, "source"))} - {"person"})


def _why_not_covered(incidents: list[Incident], story: list[TrailEntry]) -> Coverage:
    if not any(incident.repairable for incident in incidents):
        return "not-repairable"
    tried = any(entry.event in ("no-fix", "proposed") for entry in story)
    return "not-covered" if tried else "not-tried"
