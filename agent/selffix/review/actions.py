"""A reviewer's actions. Each acts at once, and repeating one changes nothing.

Those on a proposal lock this machine's files, so commands and the server reach them through a
`ReviewQueue`, of which a fleet has its own.
"""

from typing import NamedTuple

from selffix.core.errors import RefusedError, UnavailableError, UsageError
from selffix.core.records.base import sha256
from selffix.core.records.proposals import APPLIED, OPEN, Proposal
from selffix.core.records.tickets import Ticket
from selffix.core.records.verdicts import Snapshot
from selffix.review import dismissals, hints
from selffix.review.freshness import expire
from selffix.review.swap.apply import locked_proposal, swap_in, swap_out
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.transitions import Move, move_proposal, move_ticket
from selffix.store.values import Name
from selffix.store.workspace import Workspace


class Dismiss(NamedTuple):
    """The wish to dismiss a rejected proposal's incident: for a `length`, or for good."""

    length: str | None = None


def approve(workspace: Workspace, id: str, actor: str) -> Proposal:
    """Swap a pending proposal in, unless its files have changed or are protected."""
    with locked_proposal(workspace, id) as proposal:
        if proposal.state in APPLIED:
            return proposal
        proposal = expire(workspace, proposal, Catalog(workspace.settings))
        if proposal.state == "pending":
            _still_changeable(workspace, proposal)
            proposal = swap_in(workspace, proposal, actor)
            if proposal.state == "rolled-back":
                raise UnavailableError("reload-failed", f"rolled back: {proposal.note}")
    if proposal.state not in APPLIED:
        raise wrong_state("approve", proposal)
    return proposal


def reject(
    workspace: Workspace, id: str, actor: str, reason: str, also: Dismiss | None = None
) -> Proposal:
    """Reject a pending proposal, and keep the reason for the next draft."""
    with locked_proposal(workspace, id) as proposal, workspace.store.write() as tx:
        return reject_pending(tx, proposal, actor, reason, also)


def roll_back(workspace: Workspace, id: str, actor: str, reason: str) -> Proposal:
    """Put back the files that an applied proposal replaced."""
    with locked_proposal(workspace, id) as proposal:
        if proposal.state in APPLIED:
            with workspace.store.read() as tx:
                refuse_if_built_upon(tx, proposal)
            proposal = swap_out(workspace, proposal, actor, reason or f"{actor} asked for it")
    if proposal.state != "rolled-back":
        raise wrong_state("roll back", proposal)
    return proposal


def retry(workspace: Workspace, id: str, actor: str, hint: str) -> Ticket | None:
    """Ask for another draft, with a fresh allowance. `id` is an incident's or a proposal's.

    A dismissed incident is brought back, even one that no draft can mend. Returns None for an
    incident that only `replay` has met: it just gets the allowance.
    """
    with workspace.store.write() as tx:
        ticket = find_ticket(tx, id)
        if ticket and ticket.dismissal:
            ticket = dismissals.bring_back(tx, ticket, f"{actor} brought it back", actor)
            if not (ticket.incident.repairable or hint):
                return ticket
        if ticket:
            return _reopen(workspace, tx, ticket, actor, hints.safe_to_share(workspace, hint))
        if not tx.spending.renew(id):
            raise _unknown(id)
        if hint:
            hints.refuse_unread_hint(workspace, tx, None)
        return None


def dismiss(workspace: Workspace, id: str, actor: str, reason: str, length: str | None) -> Ticket:
    """Put an incident aside for a `length` such as "7d", or with none for good."""
    reason = hints.safe_to_share(workspace, reason)
    with workspace.store.write() as tx:
        terms = dismissals.dismissal_for(length, actor, reason, tx.now)
        return dismissals.dismiss(tx, known_ticket(tx, id), terms)


def confirm(workspace: Workspace, id: str, actor: str) -> Proposal:
    """Call an applied fix healed, on the word of a person who has seen it work."""
    with locked_proposal(workspace, id) as proposal:
        catalog = Catalog(workspace.settings)
        for edit in proposal.fix.edits if proposal.state in APPLIED else ():
            if catalog.digest(edit.file) != sha256(edit.content):
                why = f"{edit.file} has been edited since, so what you saw may not be this fix"
                raise RefusedError("edited", f"cannot confirm {proposal.id}: {why}")
        with workspace.store.write() as tx:
            return confirm_applied(tx, proposal, actor)


def redraft(workspace: Workspace, id: str, actor: str, hint: str) -> Proposal:
    """Reject a pending proposal and `retry` with the hint: both happen, or neither."""
    with locked_proposal(workspace, id) as proposal, workspace.store.write() as tx:
        return redraft_pending(workspace, tx, proposal, actor, hint)


def set_paused(workspace: Workspace, paused: bool, actor: str) -> None:
    """Pause or resume drafting and automatic swaps. Detection and probation go on."""
    with workspace.store.write() as tx:
        if tx.paused != paused:
            tx.values.put(Name.PAUSED, paused)
            tx.trail.add("paused" if paused else "resumed", actor=actor)


def reject_pending(
    tx: Transaction, proposal: Proposal, actor: str, reason: str, also: Dismiss | None = None
) -> Proposal:
    """Do the store's part of `reject`, which is the same in a fleet."""
    if proposal.state == "pending":
        tx.tickets.put(known_ticket(tx, proposal.queued_id).with_hint(reason))
        proposal = move_proposal(tx, proposal, "rejected", reason or "no reason was given", actor)
    if proposal.state != "rejected":
        raise wrong_state("reject", proposal)
    if also is not None:
        terms = dismissals.dismissal_for(also.length, actor, reason, tx.now)
        dismissals.dismiss(tx, known_ticket(tx, proposal.queued_id), terms)
    return proposal


def confirm_applied(tx: Transaction, proposal: Proposal, actor: str) -> Proposal:
    """Do the store's part of `confirm`, which is the same in a fleet."""
    if proposal.state == "healed":
        return proposal
    if proposal.state not in APPLIED:
        error = wrong_state("confirm", proposal)
        error.message += "; only a fix that is in place can be confirmed"
        raise error
    for other in tx.proposals.all(*OPEN):
        if other.id != proposal.id and other.fix.incident.id == proposal.fix.incident.id:
            why = f"its incident came back, and has proposal {other.id}; decide on that first"
            raise RefusedError("already-open", f"cannot confirm {proposal.id}: {why}")
    confirmed = proposal.but(journal=proposal.journal.but(confirmed_by=actor))
    return move_proposal(tx, confirmed, "healed", f"{actor} confirmed that it works", actor)


def redraft_pending(
    workspace: Workspace, tx: Transaction, proposal: Proposal, actor: str, hint: str
) -> Proposal:
    """Do the store's part of `redraft`, which is the same in a fleet."""
    if proposal.state != "pending":
        raise wrong_state("redraft", proposal)
    note = "another draft was asked for" + (f": {hint}" if hint else "")
    proposal = move_proposal(tx, proposal, "rejected", note, actor)
    _reopen(workspace, tx, known_ticket(tx, proposal.queued_id), actor, hint)
    return proposal


def find_ticket(tx: Transaction, id: str) -> Ticket | None:
    """Find a ticket by the start of its incident's id, or of a proposal's."""
    ids = {ticket.incident.id for ticket in tx.tickets.starting(id)}
    ids |= {proposal.fix.incident.id for proposal in tx.proposals.starting(id)}
    if len(ids) > 1 and id not in ids:
        raise UsageError("unknown-id", f"{id!r} matches several incidents")
    return tx.tickets.get(id if id in ids else ids.pop()) if ids else None


def known_ticket(tx: Transaction, id: str) -> Ticket:
    """Like `find_ticket`, but raise a usage error if there is none."""
    if ticket := find_ticket(tx, id):
        return ticket
    raise _unknown(id)


def _unknown(id: str) -> UsageError:
    return UsageError("unknown-id", f"no incident {id!r}; `selffix status` lists them")


def _reopen(workspace: Workspace, tx: Transaction, ticket: Ticket, actor: str, hint: str) -> Ticket:
    if ticket.incident.is_disputable:  # Only a person can tell that a check or an address is wrong.
        ticket = ticket.but(incident=ticket.incident.disputed())
    _refuse_needless_retry(ticket)
    if hint.strip():
        hints.refuse_unread_hint(workspace, tx, ticket)
    tx.spending.renew(ticket.budget)
    ticket = ticket.with_hint(hint).but(insisted=True)
    if ticket.state == "drafting":
        tx.tickets.put(ticket)
        tx.trail.add("retry", hint, actor=actor, incident=ticket.incident.id)
        return ticket
    ticket = ticket.but(tried=None, setbacks=0, retry_at=0)
    note = f"{actor} asked for another draft"
    return move_ticket(tx, ticket, Move.RETRY, note, detail=hint, actor=actor)


def _refuse_needless_retry(ticket: Ticket) -> None:
    incident = ticket.incident
    if not incident.repairable:
        why = incident.advice or "it belongs to no skill"
        raise RefusedError("not-repairable", f"no draft can mend incident {incident.id}: {why}")
    if ticket.state == "proposed":
        message = f"incident {incident.id} has a fix ({ticket.note}); reject or roll it back first"
        raise RefusedError("already-open", message)


def _still_changeable(workspace: Workspace, proposal: Proposal) -> None:
    from selffix.repair.gate.rules import unchangeable  # Idle, the sidecar needs no gate.

    originals = proposal.fix.originals
    for file in originals:
        if why := unchangeable(Snapshot(file=file, files=originals), workspace.settings):
            raise RefusedError("protected", why)


def refuse_if_built_upon(tx: Transaction, proposal: Proposal) -> None:
    """Refuse to roll back a fix that a later one was applied on top of."""
    applied = tx.proposals.all(*APPLIED)
    # By the trail's order and not by date, as the clock may have been put back.
    applied.sort(key=lambda p: min((e.id for e in tx.trail.of_proposal(p.queued_id)), default=0))
    for later in applied[[p.id for p in applied].index(proposal.id) + 1 :]:
        if later.fix.originals.items() & proposal.fix.changes.items():
            message = f"proposal {later.id} was applied over {proposal.id}; roll that back first"
            raise RefusedError("built-upon", message)


def wrong_state(action: str, proposal: Proposal) -> RefusedError:
    """Build the error for an action that the proposal's state rules out."""
    why = f" ({proposal.note})" if proposal.note else ""
    return RefusedError(
        proposal.state, f"cannot {action} {proposal.id}: it is {proposal.state}{why}"
    )
