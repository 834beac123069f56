"""Compile each section of a report: what broke, what healed, needs, shapes and advice."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from selffix.core.records.incidents import Incident
from selffix.core.records.tickets import SELFFIX, Ticket, TrailEntry
from selffix.core.wording import (
    DAY_S,
    WEEK_S,
    files_told,
    fix_by,
    lasting,
    proof_told,
    release_hint,
    unproven,
)
from selffix.detect.diagnose.fingerprint import shape
from selffix.review.changes.drift import drifted
from selffix.review.quarantine import quarantined
from selffix.store.transaction import Transaction
from selffix.views.public_json import PublicJson
from selffix.views.report.records import Advice, Broke, Coverage, Healed, Need, Shape
from selffix.views.report.window import Window, name_in

_OFTEN = 3
_OWN_FAULTS = ("syntax", "load", "runtime", "timeout", "bad-output")

_SHOWN = 5


def what_broke(window: Window, public: PublicJson) -> list[Broke]:
    """Return the window's incidents, those with the most failures first."""
    return sorted(_broken(window, public), key=lambda it: (-(it.failures or 0), it.incident))


def what_healed(window: Window, public: PublicJson) -> list[Healed]:
    """Return the fixes that healed in the window."""
    healings = (entry for entry in window.endings if entry.event == "healed")
    return [_healing(window.tx, entry, public) for entry in healings]


def _broken(window: Window, public: PublicJson) -> Iterator[Broke]:
    opened = Counter(entry.incident for entry in window.openings)
    openings = {entry.incident: entry for entry in window.openings if entry.incident}
    kind: str | None
    severity: str | None
    for id in openings.keys() | window.failures.keys():
        if ticket := window.tx.tickets.get(id):
            incident, summary = ticket.incident, public.ticket(ticket)["summary"]
            file, kind, severity = incident.file, incident.kind, incident.severity
        elif entry := openings.get(id):  # Pruned, so the trail is all that is left.
            summary = public.mask(entry.detail.removeprefix(f"{entry.file}: "))
            file, kind, severity = entry.file, name_in(entry, "kind"), name_in(entry, "severity")
        else:
            continue
        yield Broke(
            incident=id,
            file=file and public.mask(file),
            kind=kind,
            severity=severity,
            summary=summary,
            opened=opened[id],
            failures=None if window.pruned else window.failures.get(id, 0),
            state=ticket.state if ticket else "closed",
        )


def _healing(tx: Transaction, healed: TrailEntry, public: PublicJson) -> Healed:
    story = tx.trail.of_incident(healed.incident or "")
    mine = [entry for entry in story if entry.proposal == healed.proposal]
    proposed = next((entry for entry in mine if entry.event == "proposed"), healed)
    openings = [entry for entry in story if entry.event == "incident" and entry.id < proposed.id]

    def after_opening(entry: TrailEntry) -> float | None:
        return round((entry.time - openings[-1].time).total_seconds(), 3) if openings else None

    return Healed(
        incident=healed.incident,
        proposal=healed.proposal,
        file=healed.file and public.mask(healed.file),
        source=name_in(proposed, "source"),
        time=healed.time,
        to_proposal_s=after_opening(proposed),
        to_healed_s=after_opening(healed),
        confirmed_by=None if healed.actor == SELFFIX else healed.actor,
        rolled_back=any(entry.event == "rolled-back" for entry in mine),
    )


def keep_breaking(window: Window) -> Iterator[Advice]:
    """Yield advice about each file that broke several times."""
    files = (entry.file for entry in window.openings if name_in(entry, "kind") in _OWN_FAULTS)
    for file, times in Counter(filter(None, files)).most_common():
        if times >= _OFTEN:
            why = f"broke {times} times; it may need tests or a rewrite more than another fix"
            yield Advice(advice="keeps-breaking", file=file, why=why)


def gone_unused(window: Window, skills: Path) -> Iterator[Advice]:
    """Yield advice about each skill that is no longer called.

    Where no call is seen to succeed, silence says nothing about any one skill.
    """
    quiet_s = min(max(window.until - window.since, DAY_S), WEEK_S)
    traffic, since = window.tx.traffic, window.until - quiet_s
    if any(used.calls > used.failures for used in traffic.between(since, window.until).values()):
        for file, last in sorted(traffic.last_called().items()):
            if last <= since and (skills / file).exists():
                why = f"not called for {lasting(window.until - last)}, while other skills were"
                yield Advice(advice="unused", file=file, why=why)


def what_needs_a_person(tx: Transaction, public: PublicJson) -> list[Need]:
    """Return the quarantines, lost fixes, pending proposals and stuck incidents."""
    return [
        need.but(file=need.file and public.mask(need.file), why=public.mask(need.why))
        for need in _needs(tx, public)
    ]


def _needs(tx: Transaction, public: PublicJson) -> Iterator[Need]:
    for held in (holdings := quarantined(tx)):
        ticket = tx.tickets.get(held.incident)
        cause = public.ticket(ticket)["summary"] if ticket else "it kept failing"
        why = f"{cause}; {release_hint(held.file)}"
        yield Need(need="quarantine", id=held.incident, file=held.file, why=why)
    for proposal in drifted(tx):
        yield Need(need="drift", id=proposal.id, file=proposal.fix.file, why=proposal.note)
    for proposal in tx.proposals.all("pending"):
        shown = public.proposal(proposal)
        why = fix_by(shown["source"])
        why += " ({verdict}, proof {proof}) for {summary}".format_map(shown)
        if proposal.fix.others:
            why += f". It changes {files_told(shown)}"
        if unproven(shown):
            why += f". {proof_told(shown)}"
        yield Need(need="review", id=proposal.id, file=proposal.fix.file, why=why)
    for ticket in sorted(tx.tickets.all("stuck"), key=lambda t: -t.incident.count):
        incident = ticket.incident
        if not ticket.recovering and all(held.incident != incident.id for held in holdings):
            why = "{note} ({summary})".format_map(public.ticket(ticket))
            yield Need(need="stuck", id=incident.id, file=incident.file, why=why)


def commonest_shapes(window: Window, public: PublicJson) -> list[Shape]:
    """Group the window's failures by their message without values, and return the top few."""
    failures, alike = window.failures, defaultdict(list)
    for id in sorted(failures, key=lambda id: (-failures[id], id)):
        if ticket := window.tx.tickets.get(id):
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
    return window.tx.tickets.get(max(members, key=members.__getitem__)) or ticket


def _shape(window: Window, name: str, incidents: list[Incident], public: PublicJson) -> Shape:
    story = [entry for i in incidents for entry in window.tx.trail.of_incident(i.id)]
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
    return sorted({rung for e in standing if (rung := name_in(e, "source"))} - {"person", "agent"})


def _why_not_covered(incidents: list[Incident], story: list[TrailEntry]) -> Coverage:
    if not any(incident.repairable for incident in incidents):
        return "not-repairable"
    tried = any(entry.event in ("no-fix", "proposed") for entry in story)
    return "not-covered" if tried else "not-tried"
