"""File what a reading of the logs found."""

from collections.abc import Sequence

from selffix.catalog import Catalog
from selffix.diagnose import merge, summarise
from selffix.probation.observe import observe
from selffix.records.incidents import Event, Incident
from selffix.records.proposals import ON_TRIAL
from selffix.records.tickets import Ticket
from selffix.repairs import means
from selffix.settings import Settings
from selffix.store import Ledger


def take_in(
    ledger: Ledger, settings: Settings, catalog: Catalog, events: Sequence[Event], elapsed_s: float
) -> None:
    found = summarise(events)
    ledger.calls.add(found.calls)
    for incident in found.incidents:
        file_incident(ledger, settings, catalog, incident)
    # `applying` too: the host may load the file before whoever swapped it has said so.
    for proposal in ledger.proposals.all("applying", *ON_TRIAL):
        ledger.proposals.put_observed(proposal, observe(proposal, events, elapsed_s))


def file_incident(ledger: Ledger, settings: Settings, catalog: Catalog, new: Incident) -> None:
    known = ledger.tickets.get(new.id)
    incident = merge(known.incident if known else None, new)
    digest = catalog.digest(incident.file) if incident.file else None
    ticket = known or Ticket(incident=incident, budget=incident.id, state="closed")
    ticket = ticket.but(incident=incident, failed_sha256=digest)
    if ticket.state in ("closed", "stuck"):
        ticket = _revived(ticket, means(settings, digest))
    ledger.tickets.put(ticket)
    if known is None or known.state == "closed":
        where = incident.file or "no skill"
        detail = f"{where}: {incident.summary}" + (f" ({ticket.note})" if ticket.note else "")
        ledger.trail.add("incident", detail, incident=incident.id)


def _revived(ticket: Ticket, means_now: str) -> Ticket:
    incident = ticket.incident
    if not incident.repairable:
        return ticket.but(state="stuck", note=incident.advice or "it is no skill's fault")
    if ticket.tried == means_now:
        return ticket.but(state="stuck")
    return ticket.but(state="open", note="")
