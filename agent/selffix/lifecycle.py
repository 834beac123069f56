"""What a proposal's change of state means for its incident. Both change in one transaction."""

from selffix.records.proposals import Fix, Proposal, State
from selffix.records.tickets import Ticket
from selffix.store import Ledger
from selffix.store.trail import SELFFIX


def enqueue(ledger: Ledger, fix: Fix) -> Proposal:
    proposal = ledger.proposals.add(fix)
    incident = fix.incident
    ticket = ledger.tickets.get(incident.id) or Ticket(incident=incident, budget=incident.id)
    ledger.tickets.put(ticket.but(state="proposed", note=f"see proposal {proposal.id}", hint=""))
    detail = f"a {fix.source} fix of {fix.file}: {fix.verdict.verdict}, proof {fix.verdict.proof}"
    ledger.trail.add("proposed", detail, incident=incident.id, proposal=proposal.id)
    return proposal


def advance(
    ledger: Ledger, proposal: Proposal, state: State, note: str, actor: str = SELFFIX
) -> Proposal:
    moved = ledger.proposals.move(proposal, state, note)
    incident = moved.fix.incident.id
    ledger.trail.add(state, note, actor=actor, incident=incident, proposal=moved.id)
    if ticket := ledger.tickets.get(incident):
        ledger.tickets.put(_after(ticket, moved))
        if state == "healed":
            ledger.spending.renew(ticket.budget)
    return moved


def _after(ticket: Ticket, proposal: Proposal) -> Ticket:
    note = f"proposal {proposal.id} is {proposal.state}: {proposal.note}"
    reopened = ticket.but(state="open", note=note, tried=None, retry_at=0)
    match proposal.state:
        case "stale":
            return reopened
        case "rolled-back" if not proposal.journal.blames_draft:
            return reopened.but(state="stuck")
        case "rejected" | "rolled-back":
            # The original is in place, and it is what failed.
            failed = proposal.fix.hashes[proposal.fix.file]
            return reopened.but(failed_sha256=failed)
        case "healed" | "unverified" | "superseded":
            return reopened.but(state="closed")
        case _:
            return ticket
