"""Put an incident aside, for a time or for good, and bring it back.

A dismissed incident is still counted. Nothing is drafted for it, and nobody is told of it.
"""

from datetime import UTC, datetime

from pydantic import JsonValue

from selffix.core.errors import RefusedError, UsageError
from selffix.core.records.proposals import OPEN
from selffix.core.records.tickets import SELFFIX, Dismissal, Ticket, fingerprint_of
from selffix.core.wording import WEEK_S, clauses, dated, seconds_in, stamp
from selffix.store.transaction import Transaction
from selffix.store.transitions import Move, move_ticket

_LONGEST_S = 520 * WEEK_S


def dismissal_for(length: str | None, actor: str, reason: str, now: float) -> Dismissal:
    """Build a dismissal that lasts for a `length` such as "7d", or with none for good."""
    if length is None:
        return Dismissal(by=actor, reason=reason)
    seconds = seconds_in(length)
    if seconds is None or seconds > _LONGEST_S:
        cure = "give one such as 90m, 36h, 7d or 2w, or none to dismiss it for good"
        raise UsageError("usage", f"{length!r} is no length of up to ten years; {cure}")
    return Dismissal(by=actor, reason=reason, until=now + seconds)


def dismiss(tx: Transaction, ticket: Ticket, dismissal: Dismissal) -> Ticket:
    """Put an incident aside, on new terms if it is dismissed already.

    A fleet has a ticket for each version of the skill, and the dismissal is for all of them.
    """
    if ticket.state == "proposed":
        raise RefusedError("already-open", _has_a_fix(tx, ticket))
    for other in _other_versions(tx, ticket):
        if other.state not in ("proposed", "closed"):
            _put_aside(tx, other, dismissal)
    return _put_aside(tx, ticket, dismissal)


def bring_back(tx: Transaction, ticket: Ticket, why: str, actor: str = SELFFIX) -> Ticket:
    """End an incident's dismissal. What was tried on the same bytes is not tried again."""
    for other in _other_versions(tx, ticket):
        if other.dismissal:
            _return(tx, other, other.dismissal, why, actor)
    return _return(tx, ticket, ticket.dismissal, why, actor) if ticket.dismissal else ticket


def lapsed(tx: Transaction) -> list[tuple[Ticket, Dismissal]]:
    """List the dismissed incidents whose time is over."""
    tickets = tx.tickets.all("dismissed")
    return [(it, it.dismissal) for it in tickets if it.dismissal and not it.dismissal.holds(tx.now)]


def end_lapsed(tx: Transaction) -> None:
    """Bring back the incidents whose time is over, and tell of those that wait for a person."""
    why = "the time of its dismissal is over"
    for ticket, dismissal in lapsed(tx):
        back, id = _return(tx, ticket, dismissal, why, SELFFIX), ticket.incident.id
        if back.state == "stuck" and "person" in back.escalated:
            tx.trail.add("needs-a-person", clauses(why, back.note), incident=id)


def in_force(tx: Transaction, id: str) -> Dismissal | None:
    """Return the dismissal that holds for this incident, in whichever version of its skill."""
    found = (ticket.dismissal for ticket in reversed(tx.tickets.starting(fingerprint_of(id))))
    return next((it for it in found if it and it.holds(tx.now)), None)


def _has_a_fix(tx: Transaction, ticket: Ticket) -> str:
    id = ticket.incident.id
    fix = next((it for it in tx.proposals.all(*OPEN) if it.fix.incident.id == id), None)
    if fix is None:
        return f"incident {id} has a fix ({ticket.note})"
    if fix.state == "pending":
        cure = f"`selffix reject {fix.id} --dismiss` turns that down and dismisses it"
        return f"incident {id} has a fix that waits for review; {cure}"
    cure = f"first `selffix confirm {fix.id}`, or `selffix rollback {fix.id}`"
    return f"incident {id} has a fix on trial; {cure}"


def _other_versions(tx: Transaction, ticket: Ticket) -> list[Ticket]:
    id = ticket.incident.id
    return [it for it in tx.tickets.starting(fingerprint_of(id)) if it.incident.id != id]


def _put_aside(tx: Transaction, ticket: Ticket, terms: Dismissal) -> Ticket:
    if earlier := ticket.dismissal:
        terms = terms.but(stuck_because=earlier.stuck_because, over=earlier.over)
    else:
        stuck_because = ticket.note if ticket.state == "stuck" else ""
        terms = terms.but(stuck_because=stuck_because, over=ticket.state == "closed")
    if terms == earlier:
        return ticket
    until = terms.until and dated(datetime.fromtimestamp(terms.until, UTC))
    note = f"{terms.by} dismissed it {f'until {until}' if until else 'for good'}"
    note += f": {terms.reason}" if terms.reason else ""
    facts: dict[str, JsonValue] = {"until": terms.until and stamp(terms.until)}
    ticket = ticket.but(dismissal=terms)
    return move_ticket(tx, ticket, Move.DISMISS, note, actor=terms.by, facts=facts)


def _return(tx: Transaction, ticket: Ticket, dismissal: Dismissal, why: str, actor: str) -> Ticket:
    incident = ticket.incident
    if dismissal.over:
        how, note = Move.RETURN_CLOSED, f"{why}, and it has not happened since it ended"
    elif not incident.repairable:
        how, note = Move.RETURN_STUCK, incident.advice or "it is no skill's fault"
    elif dismissal.stuck_because and _all_was_tried(ticket):
        how, note = Move.RETURN_STUCK, dismissal.stuck_because
    else:
        how, note = Move.RETURN, why
    return move_ticket(tx, ticket, how, note, detail=why, actor=actor)


def _all_was_tried(ticket: Ticket) -> bool:
    return bool(ticket.tried and ticket.tried.sha256 == ticket.failed_sha256 and not ticket.edited)
