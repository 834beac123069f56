"""Merge incidents that turn out to be one: an outage, variants of a message, or one change."""

from collections.abc import Sequence

from selffix.core.records.incidents import Incident
from selffix.core.records.proposals import ON_TRIAL
from selffix.core.records.tickets import Ticket
from selffix.core.settings.sidecar import TriageSettings
from selffix.detect.diagnose import fingerprint
from selffix.detect.diagnose.grouping import merge, merge_all, merge_variants, regrouped
from selffix.detect.diagnose.outages import apart_s, is_systemic, systemic
from selffix.detect.diagnose.shared_data import is_part_of, with_part
from selffix.detect.diagnose.variants import common_ids, templates
from selffix.review.probation.judge import host_has_loaded
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.transitions import Move, move_ticket, ticket_for


def merge_outage(
    tx: Transaction, triage: TriageSettings, failures: Sequence[Incident]
) -> Incident | None:
    """Return the systemic incident that these failures begin or prolong, or None.

    The failures share one cause. The tickets that it takes in are closed.
    """
    id = fingerprint.of_outage(failures[0].cause)
    ticket = tx.tickets.get(id)
    lone = _leading_up_to(tx, failures, triage.window_s)
    lasts = (
        ticket and ticket.state != "closed" and _is_near(tx.now, ticket, failures, triage.quiet_s)
    )
    if not (lasts or is_systemic([*lone, *failures], triage)):
        return None
    members = {incident.id: incident for incident in lone}
    for new in merge_all(failures):
        known = members.get(new.id) or _without_affected(tx.tickets.get(new.id))
        members[new.id] = merge(known, new)
        tx.occurrences.add(id, members[new.id].count - (known.count if known else 0))
    for member in members.values():
        _absorb(tx, member, id)
    earlier = ticket.incident if ticket and lasts else _without_affected(ticket)
    return systemic(list(members.values()), earlier)


def merge_stored_variants(tx: Transaction, found: list[Incident]) -> list[Incident]:
    """Return `found`, merged with the stored incidents that differ only in a word."""
    shapes = {id for incident in found for id in templates(incident)}
    if not shapes:
        return found
    stored = [ticket.incident for ticket in tx.tickets.all("open", "stuck")]
    own = {incident.id for incident in found}
    settled = {id for id in shapes if id in own or tx.tickets.get(id)}
    ids = common_ids([*stored, *found], settled)
    for id in {ids[incident.id] for incident in found}:
        if variants := [it for it in stored if ids[it.id] == id != it.id]:
            _gather(tx, id, variants)
    return regrouped(found, ids)


def merge_as_part(tx: Transaction, catalog: Catalog, part: Incident) -> bool:
    """Add a failure to the unsolved incident that it is part of, and return whether there is one.

    What still fails once the host runs a fix or an edit was not mended by it, and stands alone.
    """
    own = tx.tickets.get(part.id)
    if not (part.repairable and part.source_line) or (own and own.state != "closed"):
        return False
    for ticket in tx.tickets.unsolved():
        if is_part_of(ticket.incident, part, catalog) and not _was_mended(tx, catalog, ticket):
            tx.tickets.put(ticket.but(incident=with_part(ticket.incident, part), seen_at=tx.now))
            return True
    return False


def _was_mended(tx: Transaction, catalog: Catalog, ticket: Ticket) -> bool:
    for proposal in tx.proposals.all("applying", *ON_TRIAL):
        if proposal.fix.incident.id == ticket.incident.id:
            return host_has_loaded(proposal)
    return catalog.digest(ticket.incident.file or "") != ticket.failed_sha256


def _gather(tx: Transaction, id: str, variants: list[Incident]) -> None:
    known = tx.tickets.get(id)
    whole = merge_variants(id, [known.incident, *variants] if known else variants)
    ticket = ticket_for(tx, whole).but(incident=whole)
    for variant in variants:
        ticket = ticket.with_hint(ticket_for(tx, variant).hint)
        _absorb(tx, variant, id)
    tx.tickets.put(ticket)


def _leading_up_to(
    tx: Transaction, failures: Sequence[Incident], window_s: float
) -> list[Incident]:
    """List single skills' incidents of this cause that run, close in time, up to `failures`."""
    chain: list[Incident] = []
    then = tx.now
    for ticket in sorted(tx.tickets.all("stuck"), key=lambda ticket: -ticket.seen_at):
        is_lone = ticket.incident.kind == "environment" and not ticket.incident.repairable
        if is_lone and _is_near(then, ticket, [*failures, *chain], window_s):
            chain.insert(0, ticket.incident)
            then = ticket.seen_at
    return chain


def _is_near(then: float, ticket: Ticket, failures: Sequence[Incident], within_s: float) -> bool:
    """Compare by the store's clock and by the log's, since a backlog is read all at once."""
    incident = ticket.incident
    if incident.cause != failures[0].cause or then - ticket.seen_at > within_s:
        return False
    return any(apart_s(incident, failure) <= within_s for failure in failures)


def _without_affected(ticket: Ticket | None) -> Incident | None:
    return ticket.incident.but(affected=(), correlation_id=None) if ticket else None


def _absorb(tx: Transaction, part: Incident, whole: str) -> None:
    note = f"part of incident {whole}"
    ticket = ticket_for(tx, part).but(incident=part, hint="", seen_at=tx.now)
    if ticket.state in ("dismissed", "closed"):
        tx.tickets.put(ticket if ticket.dismissal else ticket.but(note=note))
        return
    openings = [e.time for e in tx.trail.of_incident(part.id) if e.event == "incident"]
    tx.occurrences.reassign(part.id, whole, openings[-1].timestamp() if openings else 0)
    move_ticket(tx, ticket, Move.ABSORB, note, facts={"into": whole})
