"""What a proposal's change of state means for its incident. Both change in one transaction."""

from selffix.changes import with_way_back
from selffix.records.base import sha256
from selffix.records.incidents import Incident
from selffix.records.proposals import Fix, Proposal, State
from selffix.records.tickets import SELFFIX, Ticket
from selffix.store import Ledger
from selffix.wording import fix_by


def ticket_for(ledger: Ledger, incident: Incident, digest: str | None = None) -> Ticket:
    """The stored ticket, or else a new one. `digest` is the hash of the bytes that failed.

    A fix of a fix spends the first incident's budget.
    """
    if known := ledger.tickets.get(incident.id):
        return known
    return Ticket(incident=incident, budget=_inherited(ledger, incident, digest) or incident.id)


def _inherited(ledger: Ledger, incident: Incident, digest: str | None) -> str | None:
    if not (digest and incident.repairable):
        return None
    for proposal in reversed(ledger.proposals.ever("applying")):
        fix = proposal.fix
        if fix.file == incident.file and sha256(fix.content) == digest:
            return ticket_for(ledger, fix.incident).budget
    return None


def enqueue(ledger: Ledger, fix: Fix) -> Proposal:
    return announce(ledger, ledger.proposals.add(fix))


def announce(ledger: Ledger, proposal: Proposal) -> Proposal:
    """Tell the ticket and the trail of a proposal that has just been stored."""
    fix, incident = proposal.fix, proposal.fix.incident
    ticket = ticket_for(ledger, incident, sha256(fix.original))
    ticket = ticket.but(state="proposed", note=f"see proposal {proposal.id}", hint="")
    ledger.tickets.put(with_way_back(ticket))
    verdict = fix.verdict
    detail = f"{fix_by(fix.source)} of {fix.file}: {verdict.verdict}, proof {verdict.proof}"
    facts = {"source": fix.source, **fix.verdict.model_dump(include={"verdict", "proof"})}
    ledger.trail.add("proposed", detail, incident=incident.id, proposal=proposal.id, facts=facts)
    return proposal


def advance(
    ledger: Ledger, proposal: Proposal, state: State, note: str, actor: str = SELFFIX
) -> Proposal:
    moved = ledger.proposals.move(proposal, state, note)
    incident = moved.fix.incident.id
    ledger.trail.add(state, note, actor=actor, incident=incident, proposal=moved.id)
    if ticket := ledger.tickets.get(incident):
        ledger.tickets.put(with_way_back(_after(ticket, moved)))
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
