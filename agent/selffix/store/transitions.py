"""Every change of an incident's state. Each is one of `Move`, and is written to the trail.

The tickets table refuses a change of state that does not come through here.
"""

from enum import Enum
from typing import NamedTuple, get_args

from pydantic import JsonValue

from selffix.core.records.base import sha256
from selffix.core.records.incidents import Incident
from selffix.core.records.proposals import Fix, Proposal, State
from selffix.core.records.tickets import SELFFIX, UNSOLVED, WITHOUT_A_FIX, Ticket, TicketState
from selffix.core.wording import fix_by, proof_told
from selffix.store.tickets import IllegalMoveError
from selffix.store.transaction import Transaction

_ANY: tuple[TicketState, ...] = get_args(TicketState)


class _Rule(NamedTuple):
    event: str
    sources: tuple[TicketState, ...]
    target: TicketState


class Move(_Rule, Enum):
    """The legal moves: the trail's usual event, the states it may start from, and the next."""

    OPEN = "incident", ("closed",), "open"
    OPEN_STUCK = "incident", ("closed",), "stuck"
    """No draft can mend it, or all was tried on these bytes."""
    REOPEN = "reopened", ("stuck",), "open"
    RECHECK = "edited", ("stuck",), "open"
    """Its file has changed, so it may be mended, or have become mendable."""
    RETRY = "retry", ("open", "stuck", "dismissed", "closed"), "open"
    REPORT = "reported", (*WITHOUT_A_FIX, "dismissed"), "open"
    """A person has reported it again. A repair that is under way lacks what they have added."""
    DRAFT = "drafting", WITHOUT_A_FIX, "drafting"
    DEFER = "waiting", ("open", "drafting"), "open"
    GIVE_UP = "no-fix", WITHOUT_A_FIX, "stuck"
    HAND_OVER = "needs-a-person", _ANY, "stuck"
    PROPOSE = "proposed", _ANY, "proposed"
    LOSE_FIX = "rejected", _ANY, "open"
    """Its proposal was rejected or rolled back, or went stale, or was superseded."""
    SHELVE_FIX = "rolled-back", _ANY, "stuck"
    """Its fix was taken back for a reason that says nothing against the draft."""
    WITHDRAW = "rejected", _ANY, "closed"
    """Its proposal has ended, and there never was a failure to draft another for."""
    KEEP_FIX = "healed", _ANY, "closed"
    GONE = "gone", WITHOUT_A_FIX, "closed"
    RECOVER = "recovered", UNSOLVED, "closed"
    ABSORB = "absorbed", UNSOLVED, "closed"
    UNDO = "undone", WITHOUT_A_FIX, "closed"
    """It came with a fix, and that was rolled back."""
    DISMISS = "dismissed", (*WITHOUT_A_FIX, "dismissed", "closed"), "dismissed"
    RETURN = "returned", ("dismissed",), "open"
    """Its dismissal has ended."""
    RETURN_STUCK = "returned", ("dismissed",), "stuck"
    RETURN_CLOSED = "returned", ("dismissed",), "closed"
    """Its dismissal has ended, and so had the incident."""
    VACATE = "vacated", ("open", "stuck"), "closed"
    """In a fleet's store: no node has these bytes any longer."""


def move_ticket(
    tx: Transaction,
    ticket: Ticket,
    how: Move,
    note: str,
    *,
    event: str | None = None,
    detail: str | None = None,
    actor: str = SELFFIX,
    proposal: str | None = None,
    facts: dict[str, JsonValue] | None = None,
) -> Ticket:
    """Store `ticket` in its next state with this note, and write that to the trail.

    The entry's `detail` is the note unless it is given. `event` replaces the move's usual one.
    """
    id = ticket.incident.id
    if ticket.state not in how.sources:
        raise IllegalMoveError(f"incident {id} is {ticket.state}, which rules out {how.name}")
    moved = ticket.but(
        state=how.target,
        note=note,
        suggests_retry=ticket.suggests_retry and how.target in ("stuck", "dismissed"),
        dismissal=ticket.dismissal if how.target == "dismissed" else None,
    )
    if moved.state == "closed":
        detail = (detail or note) + "; no model has read the hint" if ticket.hint else detail
        moved = moved.but(hint="", edited=False, insisted=False, passed=())
    tx.tickets.put_moved(moved, was=ticket.state)
    tx.trail.add(
        event or how.event,
        note if detail is None else detail,
        actor=actor,
        incident=id,
        proposal=proposal,
        facts={**(facts or {}), "incident_state": moved.state},
    )
    return moved


def move_ticket_if_legal(tx: Transaction, id: str, how: Move, note: str, **changes: object) -> None:
    """Move the ticket as it is stored, unless there is none or it has moved out of reach."""
    ticket = tx.tickets.get(id)
    if ticket and ticket.state in how.sources:
        move_ticket(tx, ticket.but(**changes), how, note)


def ticket_for(tx: Transaction, incident: Incident, digest: str | None = None) -> Ticket:
    """Return the incident's stored ticket, or else one that is yet to be opened.

    `digest` is the hash of the bytes that failed: a fix of a fix spends the first one's budget.
    """
    if known := tx.tickets.get(incident.id):
        return known
    budget = _inherited(tx, incident, digest) or incident.id
    return Ticket(incident=incident, budget=budget, state="closed")


def _inherited(tx: Transaction, incident: Incident, digest: str | None) -> str | None:
    if not (digest and incident.repairable):
        return None
    for proposal in reversed(tx.proposals.ever("applying")):
        fix = proposal.fix
        if any((it.file, sha256(it.content)) == (incident.file, digest) for it in fix.edits):
            return ticket_for(tx, fix.incident).budget
    return None


def enqueue(tx: Transaction, fix: Fix) -> Proposal:
    """Queue a fix for review, and mark its ticket `proposed`."""
    return announce(tx, tx.proposals.add(fix))


def announce(tx: Transaction, proposal: Proposal) -> Proposal:
    """Tell the ticket and the trail of a proposal that has just been stored."""
    fix, verdict = proposal.fix, proposal.fix.verdict
    what = f"{fix_by(fix.source, fix.agent)} of {', '.join(fix.files)}"
    told = f"{what}: {verdict.verdict}, proof {verdict.proof}"
    source = fix.model_dump(include={"source", "agent"}, exclude_none=True)
    digest = fix.hashes.get(fix.blamed) or sha256(fix.original)
    ticket = ticket_for(tx, fix.incident, digest)
    move_ticket(
        tx,
        ticket.but(insisted=False, failed_sha256=ticket.failed_sha256 or digest),
        Move.PROPOSE,
        f"see proposal {proposal.id}",
        detail=f"{told}. {proof_told(verdict.model_dump())}" if verdict.unproven else told,
        proposal=proposal.id,
        facts=source | verdict.model_dump(include={"verdict", "proof"}),
    )
    return proposal


def move_proposal(
    tx: Transaction, proposal: Proposal, state: State, note: str, actor: str = SELFFIX
) -> Proposal:
    """Move a proposal, and its incident with it. One entry in the trail tells of both."""
    moved = tx.proposals.set_state(proposal, state, note)
    fix, id = moved.fix, moved.id
    ticket = tx.tickets.get(fix.incident.id)
    if ticket is None or (how := _move_after(moved, ticket)) is None:
        facts: dict[str, JsonValue] = {}
        if state == "applying":
            facts["rollback"] = proposal.state != "pending"
        tx.trail.add(state, note, actor=actor, incident=fix.incident.id, proposal=id, facts=facts)
        return moved
    ticket = ticket.but(tried=None, retry_at=0)
    if state in ("rejected", "rolled-back") and how is Move.LOSE_FIX:
        # The original is in place, and it is what failed.
        ticket = ticket.but(failed_sha256=fix.hashes[fix.blamed], edited=False)
    why = f"proposal {id} is {state}: {note}"
    move_ticket(tx, ticket, how, why, event=state, detail=note, actor=actor, proposal=id)
    return moved


def _move_after(proposal: Proposal, ticket: Ticket) -> Move | None:
    match proposal.state:
        case _ if ticket.dismissal:
            return None
        case "rejected" | "rolled-back" | "stale" | "superseded" if ticket.incident.never_seen:
            return Move.WITHDRAW
        case "rolled-back" if not proposal.journal.blames_draft:
            return Move.SHELVE_FIX
        case "rejected" | "rolled-back" | "stale":
            return Move.LOSE_FIX
        case "superseded" if ticket.state == "proposed":
            return Move.LOSE_FIX  # Whoever overwrote the fix may not have mended the fault.
        case "healed" | "unverified":
            return Move.KEEP_FIX
        case _:
            return None
