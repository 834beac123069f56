"""What waits for a person now, whenever it began."""

from collections.abc import Iterator

from selffix.core.wording import fix_by, proof_told, release_hint, unproven
from selffix.review.changes.drift import drifted
from selffix.review.quarantine import quarantined
from selffix.store.transaction import Ledger
from selffix.views.public import Public
from selffix.views.report.records import Need


def needs_of(ledger: Ledger, public: Public) -> list[Need]:
    return [
        need.but(file=need.file and public.mask(need.file), why=public.mask(need.why))
        for need in _needs(ledger, public)
    ]


def _needs(ledger: Ledger, public: Public) -> Iterator[Need]:
    for held in (holdings := quarantined(ledger)):
        ticket = ledger.tickets.get(held.incident)
        cause = public.ticket(ticket)["summary"] if ticket else "it kept failing"
        why = f"{cause}; {release_hint(held.file)}"
        yield Need(need="quarantine", id=held.incident, file=held.file, why=why)
    for proposal in drifted(ledger):
        yield Need(need="drift", id=proposal.id, file=proposal.fix.file, why=proposal.note)
    for proposal in ledger.proposals.all("pending"):
        shown = public.proposal(proposal)
        why = fix_by(shown["source"]) + " ({verdict}, proof {proof}) for {summary}".format_map(
            shown
        )
        if unproven(shown):
            why += f". {proof_told(shown)}"
        yield Need(need="review", id=proposal.id, file=proposal.fix.file, why=why)
    for ticket in sorted(ledger.tickets.all("stuck"), key=lambda t: -t.incident.count):
        incident = ticket.incident
        if all(held.incident != incident.id for held in holdings):
            why = "{note} ({summary})".format_map(public.ticket(ticket))
            yield Need(need="stuck", id=incident.id, file=incident.file, why=why)
