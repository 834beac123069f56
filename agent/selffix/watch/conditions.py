"""Incidents that tell of a state, not of a failure, and so begin and end by themselves."""

from selffix.catalog import Catalog
from selffix.records.incidents import Incident
from selffix.settings import Settings
from selffix.store import Ledger
from selffix.watch.intake import file_incident


def begin(ledger: Ledger, settings: Settings, catalog: Catalog, incident: Incident) -> None:
    if known := ledger.tickets.get(incident.id):
        # A merge would keep the figures of the last time.
        worded = known.incident.but(summary=incident.summary, message=incident.message)
        ledger.tickets.put(known.but(incident=worded))
    file_incident(ledger, settings, catalog, incident)


def end(ledger: Ledger, id: str, event: str, detail: str) -> None:
    ticket = ledger.tickets.get(id)
    if ticket and ticket.state != "closed":
        ledger.tickets.put(ticket.but(state="closed", note=detail))
        ledger.trail.add(event, detail, incident=id)
