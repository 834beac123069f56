"""File the incidents found in the logs or by a scan: open a ticket, or add to the one there is."""

from collections.abc import Sequence

from pydantic import JsonValue

from selffix.core.records.incidents import TRENDS, Event, Incident
from selffix.core.records.tickets import Ticket
from selffix.core.settings import Settings
from selffix.core.wording import NO_CORRELATION_ID
from selffix.detect.diagnose.failures import failures_in
from selffix.detect.diagnose.grouping import merge, merge_all, summarise
from selffix.detect.diagnose.locate import PathResolver
from selffix.detect.diagnose.outages import OutageTracker
from selffix.detect.diagnose.recovery import RecoveryTracker
from selffix.review.changes.tracking import blame
from selffix.review.probation.judge import host_has_loaded
from selffix.sidecar.attempts import repair_inputs
from selffix.sidecar.merging import merge_as_part, merge_outage, merge_stored_variants
from selffix.sidecar.triage import note_successes
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.transitions import Move, move_ticket, ticket_for

_ONLY_IN_THE_HOST = (
    "it fails in the host, though a check of the file found no fault; reload the skill, or ask"
    " for a draft with `selffix retry --hint`"
)


def take_in(tx: Transaction, settings: Settings, catalog: Catalog, events: Sequence[Event]) -> None:
    """File the failures among a batch of log events, and close what its successes show is over."""
    outages, recovery = OutageTracker(settings.triage), RecoveryTracker()
    found = summarise(outages.collect(map(recovery.see, events)))
    tx.calls.add(found.calls)
    for group in outages.groups():
        _file_by_cause(tx, settings, catalog, group)
    for incident in merge_stored_variants(tx, found.incidents):
        file_incident(tx, settings, catalog, incident)
    if any(event.kind != "failure" for event in events):
        note_successes(tx, settings, catalog, recovery)


def file_incident(tx: Transaction, settings: Settings, catalog: Catalog, new: Incident) -> None:
    """File one incident, as part of an outage if its cause is one."""
    if new.cause:
        _file_by_cause(tx, settings, catalog, [new])
    elif not merge_as_part(tx, catalog, new):
        _file_alone(tx, settings, catalog, _naming_a_deletion(tx, catalog, new))


def _naming_a_deletion(tx: Transaction, catalog: Catalog, new: Incident) -> Incident:
    """A failure in no skill's file may be in one that was deleted since the host read it."""
    if new.file or not new.evidence:
        return new
    gone = PathResolver(sorted(tx.versions.latest().keys() - set(catalog.files)), catalog.root)
    file = next((it.file for it in failures_in(new.evidence[0], gone, None) if it.file), None)
    cure = "Restart the host, or put the file back."
    return (
        new.but(advice=f"{file} was deleted, but the host still runs it. {cure}") if file else new
    )


def file_condition(tx: Transaction, settings: Settings, catalog: Catalog, new: Incident) -> None:
    """File an incident that describes a state, replacing the figures of the last time."""
    if known := tx.tickets.get(new.id):
        worded = known.incident.but(summary=new.summary, message=new.message)
        tx.tickets.put(known.but(incident=worded))
    _file_alone(tx, settings, catalog, new)


def _file_by_cause(
    tx: Transaction, settings: Settings, catalog: Catalog, failures: Sequence[Incident]
) -> None:
    alone = [it for it in failures if (known := tx.tickets.get(it.id)) and known.disputes(it)]
    others = [it for it in failures if it not in alone]
    if others and (outage := merge_outage(tx, settings.triage, others)):
        _enter(tx, settings, tx.tickets.get(outage.id), outage, None)
        failures = alone
    for incident in merge_all(failures):
        _file_alone(tx, settings, catalog, incident)


def _file_alone(tx: Transaction, settings: Settings, catalog: Catalog, new: Incident) -> None:
    digest = _failing_version(tx, catalog, new)
    known = tx.tickets.get(new.id) or _known_by_another_id(tx, new, digest)
    incident = merge(known.incident, new.but(id=known.incident.id)) if known else new
    if known and known.state == "closed":
        incident = incident.but(affected=new.affected, correlation_id=new.correlation_id)
        if new.kind == known.incident.kind == "environment":  # See `Ticket.disputes`.
            incident = incident.but(repairable=False, repairable_at=None, advice=new.advice)
    if incident.file and digest and incident.repairable:
        tx.versions.condemn(incident.file, digest)
    if incident.kind not in TRENDS:
        tx.occurrences.add(incident.id, incident.count - (known.incident.count if known else 0))
    replaced = incident.file and incident.repairable and digest != catalog.digest(incident.file)
    if replaced and (known is None or (known.state == "stuck" and known.edited)):
        _enter_replaced(tx, incident, digest)
    else:
        _enter(tx, settings, known, incident, digest)


def _enter_replaced(tx: Transaction, incident: Incident, digest: str | None) -> None:
    """Code that a fix has replaced on disk has failed. The new code is not known to fail so."""
    ticket = ticket_for(tx, incident, digest).but(
        incident=incident,
        failed_sha256=digest,
        seen_at=tx.now,
        edited=True,
        note="it failed before the host loaded a fix of the file; it is repaired if it fails again",
    )
    if ticket.state == "closed":
        _open(tx, ticket, Move.OPEN_STUCK)
    else:
        tx.tickets.put(ticket)


def _enter(
    tx: Transaction,
    settings: Settings,
    known: Ticket | None,
    incident: Incident,
    digest: str | None,
) -> None:
    ticket = known or ticket_for(tx, incident, digest)
    opens = ticket.state == "closed"
    ripens = incident.repairable and not ticket.incident.repairable
    if _workaround(incident) and not _workaround(ticket.incident):
        ticket = ticket.but(tried=None, insisted=ticket.insisted or ticket.state == "drafting")
    ticket = _failed_again(tx, ticket, incident, digest)
    at_rest = ticket.state in ("closed", "stuck")
    worth_a_repair = incident.repairable and ticket.tried != repair_inputs(settings, digest)
    if at_rest and not incident.repairable:
        ticket = ticket.but(note=incident.advice or "it is no skill's fault")
    elif opens and not worth_a_repair:
        ticket = ticket.but(note=_ONLY_IN_THE_HOST, suggests_retry=True)
    elif at_rest and worth_a_repair:
        ticket = ticket.but(note="")
    if opens or ripens:
        ticket = blame(tx, settings, ticket)
    if opens:
        _open(tx, ticket, Move.OPEN if worth_a_repair else Move.OPEN_STUCK)
    elif at_rest and worth_a_repair:
        move_ticket(
            tx, ticket, Move.REOPEN, ticket.note, detail=f"{incident.file} has failed again"
        )
    else:
        tx.tickets.put(ticket)


def _workaround(incident: Incident) -> bool:
    """Whether the agent has found a command that works, which may give the fix that was lacking."""
    return bool(incident.stale and incident.stale.worked)


def _failed_again(
    tx: Transaction, ticket: Ticket, incident: Incident, digest: str | None
) -> Ticket:
    if ticket.dismissal:
        ticket = ticket.but(dismissal=ticket.dismissal.but(over=False))
    if ticket.edited:  # The edit has not mended it.
        ticket = ticket.but(edited=False, insisted=True)
    return ticket.but(incident=incident, failed_sha256=digest, seen_at=tx.now, passed=())


def _open(tx: Transaction, ticket: Ticket, how: Move) -> None:
    incident, note = ticket.incident, ticket.but(state=how.target).full_note
    detail = f"{incident.file or ', '.join(incident.affected) or 'no skill'}: {incident.summary}"
    detail += f" ({note})" if note else ""
    detail += "" if incident.correlation_id else NO_CORRELATION_ID
    facts: dict[str, JsonValue] = {"kind": incident.kind, "severity": incident.severity}
    move_ticket(tx, ticket, how, ticket.note, detail=detail, facts=facts)


def _failing_version(tx: Transaction, catalog: Catalog, incident: Incident) -> str | None:
    """Return the hash of the code that failed.

    Until the host reloads, that is not the file on disk, though Python quotes the new lines and so
    gives an old fault a new fingerprint.
    """
    if incident.file is None:
        return None
    if not incident.stops_loading:
        for proposal in tx.proposals.all("applying", "awaiting-reload"):
            if incident.file in proposal.fix.files and not host_has_loaded(proposal):
                return proposal.fix.all_hashes[incident.file]
    return catalog.digest(incident.file)


def _known_by_another_id(tx: Transaction, new: Incident, digest: str | None) -> Ticket | None:
    if not new.repairable:
        return None
    for ticket in tx.tickets.unsolved():
        same_bytes = (ticket.incident.file, ticket.failed_sha256) == (new.file, digest)
        if same_bytes and ticket.incident.repairable and _is_same_fault(ticket.incident, new):
            return ticket
    return None


def _is_same_fault(known: Incident, new: Incident) -> bool:
    """The same bytes fail to load for one reason, however differently a scan and a host put it.
    And once a file is moved, as into quarantine, Python quotes none of its lines; once it is
    swapped, the wrong ones.
    """
    if known.stops_loading or new.stops_loading:
        return known.stops_loading and new.stops_loading
    same_place = new.line and (known.line, known.error_type) == (new.line, new.error_type)
    return bool(same_place) and (not new.source_line or known.message == new.message)
