"""A reviewer's actions. Each acts at once, and repeating one changes nothing.

Those marked `singledispatch` touch files here, and so a fleet's workspace brings its own.
"""

from functools import singledispatch

from selffix.core.errors import RefusedError, UnavailableError, UsageError
from selffix.core.records.proposals import APPLIED, Proposal
from selffix.core.records.tickets import Ticket, fingerprint_of
from selffix.core.records.verdicts import Subject
from selffix.repair.gate.rules import unchangeable
from selffix.review import hints
from selffix.review.freshness import expire
from selffix.review.swap.apply import holding, swap_in, swap_out
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Ledger
from selffix.store.transitions import Move, advance, move
from selffix.store.values import Name
from selffix.store.workspace import Workspace


@singledispatch
def approve(workspace: Workspace, id: str, actor: str) -> Proposal:
    with holding(workspace, id) as proposal:
        if proposal.state in APPLIED:
            return proposal
        proposal = expire(workspace, proposal, Catalog(workspace.settings))
        if proposal.state == "pending":
            _still_changeable(workspace, proposal)
            proposal = swap_in(workspace, proposal, actor)
            if proposal.state == "rolled-back":
                raise UnavailableError("reload-failed", f"rolled back: {proposal.note}")
    if proposal.state not in APPLIED:
        raise cannot("approve", proposal)
    return proposal


@singledispatch
def reject(workspace: Workspace, id: str, actor: str, reason: str) -> Proposal:
    with holding(workspace, id) as proposal, workspace.store.write() as ledger:
        return turn_down(ledger, proposal, actor, reason)


@singledispatch
def roll_back(workspace: Workspace, id: str, actor: str, reason: str) -> Proposal:
    with holding(workspace, id) as proposal:
        if proposal.state in APPLIED:
            with workspace.store.read() as ledger:
                refuse_if_built_upon(ledger, proposal)
            proposal = swap_out(workspace, proposal, actor, reason or f"{actor} asked for it")
    if proposal.state != "rolled-back":
        raise cannot("roll back", proposal)
    return proposal


def retry(workspace: Workspace, id: str, actor: str, hint: str) -> Ticket | None:
    """Ask for another draft, with a fresh allowance. `id` is an incident's or a proposal's.

    Returns None for an incident that only `replay` has met: it just gets the allowance.
    """
    with workspace.store.write() as ledger:
        ticket = find_ticket(ledger, id)
        if ticket:
            return _reopen(workspace, ledger, ticket, actor, hints.safe_to_share(workspace, hint))
        if not ledger.spending.renew(id):
            raise _unknown(id)
        if hint:
            hints.refuse_in_vain(workspace, ledger, None)
        return None


def dismiss(workspace: Workspace, id: str, actor: str, reason: str) -> Ticket:
    """Close an incident of this machine on a person's word, until it recurs or is retried."""
    with workspace.local.store.write() as ledger:
        ticket = known_ticket(ledger, fingerprint_of(id))
        if ticket.state == "closed":
            return ticket
        _refuse_if_proposed(ticket)
        note = f"{actor} dismissed it" + (f": {reason}" if reason else "")
        return move(ledger, ticket.but(tried=None), Move.DISMISS, note, actor=actor)


@singledispatch
def redraft(workspace: Workspace, id: str, actor: str, hint: str) -> Proposal:
    """Turn a pending proposal down and `retry` with the hint: both happen, or neither."""
    with holding(workspace, id) as proposal, workspace.store.write() as ledger:
        return send_back(workspace, ledger, proposal, actor, hint)


def set_paused(workspace: Workspace, paused: bool, actor: str) -> None:
    """While paused nothing is drafted or applied unasked. Sensing and probation go on."""
    with workspace.store.write() as ledger:
        if ledger.paused != paused:
            ledger.values.put(Name.PAUSED, paused)
            ledger.trail.add("paused" if paused else "resumed", actor=actor)


def turn_down(ledger: Ledger, proposal: Proposal, actor: str, reason: str) -> Proposal:
    if proposal.state == "rejected":
        return proposal
    if proposal.state != "pending":
        raise cannot("reject", proposal)
    ledger.tickets.put(known_ticket(ledger, proposal.queued_id).with_hint(reason))
    return advance(ledger, proposal, "rejected", reason or "no reason was given", actor)


def send_back(
    workspace: Workspace, ledger: Ledger, proposal: Proposal, actor: str, hint: str
) -> Proposal:
    if proposal.state != "pending":
        raise cannot("redraft", proposal)
    note = "another draft was asked for" + (f": {hint}" if hint else "")
    proposal = advance(ledger, proposal, "rejected", note, actor)
    _reopen(workspace, ledger, known_ticket(ledger, proposal.queued_id), actor, hint)
    return proposal


def find_ticket(ledger: Ledger, id: str) -> Ticket | None:
    ids = {ticket.incident.id for ticket in ledger.tickets.starting(id)}
    ids |= {proposal.fix.incident.id for proposal in ledger.proposals.starting(id)}
    if len(ids) > 1:
        raise UsageError("unknown-id", f"{id!r} matches several incidents")
    return ledger.tickets.get(ids.pop()) if ids else None


def known_ticket(ledger: Ledger, id: str) -> Ticket:
    if ticket := find_ticket(ledger, id):
        return ticket
    raise _unknown(id)


def _unknown(id: str) -> UsageError:
    return UsageError("unknown-id", f"no incident {id!r}; `selffix status` lists them")


def _reopen(workspace: Workspace, ledger: Ledger, ticket: Ticket, actor: str, hint: str) -> Ticket:
    _refuse_needless_retry(ticket)
    if hint.strip():
        hints.refuse_in_vain(workspace, ledger, ticket)
    ledger.spending.renew(ticket.budget)
    ticket = ticket.with_hint(hint).but(insisted=True)
    if ticket.state == "drafting":
        ledger.tickets.put(ticket)
        ledger.trail.add("retry", hint, actor=actor, incident=ticket.incident.id)
        return ticket
    ticket, note = (
        ticket.but(tried=None, setbacks=0, retry_at=0),
        f"{actor} asked for another draft",
    )
    return move(ledger, ticket, Move.RETRY, note, detail=hint, actor=actor)


def _refuse_needless_retry(ticket: Ticket) -> None:
    incident = ticket.incident
    if not incident.repairable:
        why = incident.advice or "it belongs to no skill"
        raise RefusedError("not-repairable", f"no draft can mend incident {incident.id}: {why}")
    _refuse_if_proposed(ticket)


def _refuse_if_proposed(ticket: Ticket) -> None:
    if ticket.state == "proposed":
        id = ticket.incident.id
        message = f"incident {id} has a fix ({ticket.note}); reject or roll it back first"
        raise RefusedError("already-open", message)


def _still_changeable(workspace: Workspace, proposal: Proposal) -> None:
    fix = proposal.fix
    subject = Subject(file=fix.file, files={fix.file: fix.original})
    if why := unchangeable(subject, workspace.settings):
        raise RefusedError("protected", why)


def refuse_if_built_upon(ledger: Ledger, proposal: Proposal) -> None:
    applied = ledger.proposals.all(*APPLIED)
    # By the trail's order and not by date, as the clock may have been put back.
    applied.sort(
        key=lambda p: min((e.id for e in ledger.trail.of_proposal(p.queued_id)), default=0)
    )
    for later in applied[[p.id for p in applied].index(proposal.id) + 1 :]:
        if (later.fix.file, later.fix.original) == (proposal.fix.file, proposal.fix.content):
            message = f"proposal {later.id} was applied over {proposal.id}; roll that back first"
            raise RefusedError("built-upon", message)


def cannot(action: str, proposal: Proposal) -> RefusedError:
    why = f" ({proposal.note})" if proposal.note else ""
    return RefusedError(
        proposal.state, f"cannot {action} {proposal.id}: it is {proposal.state}{why}"
    )
