"""What an attempt at a repair does to its ticket, on one machine or on a fleet's worker."""

from selffix import repairs
from selffix.budget import Standing
from selffix.budget.news import report_own_cap
from selffix.budget.reserve import proposals_made, renew_if_held
from selffix.changes import with_way_back
from selffix.durations import DAY_S, HOUR_S
from selffix.records.drafts import Outcome
from selffix.records.proposals import Fix
from selffix.records.tickets import Ticket
from selffix.repairs import Order, Repair
from selffix.settings import Settings
from selffix.store import Ledger

_HOURLY_SETBACKS = 30
"""After these, which take about a day, a repair is tried only once a day."""
_KEPT_REFUSALS = 10


def note(ledger: Ledger, ticket: Ticket, event: str) -> None:
    ledger.tickets.put(with_way_back(ticket))
    ledger.trail.add(event, ticket.note, incident=ticket.incident.id)


def amend(ledger: Ledger, ticket: Ticket, event: str, **changes: object) -> None:
    """Change the ticket as it is now: more failures may have been counted since it was read."""
    if now := ledger.tickets.get(ticket.incident.id):
        note(ledger, now.but(**changes), event)


def awaits_a_model(ticket: Ticket, now: Standing, digest: str | None) -> bool:
    """All that costs no model call was tried on these bytes, and the budget allows no more."""
    return ticket.tried == _without_model(digest) and bool(now.forcing("model-free"))


def barred(now: Standing) -> str | None:
    if cap := now.no_drafts:
        return f"budget.{cap.name} is spent, so nothing is drafted until it recovers"
    return None


def start(ledger: Ledger, settings: Settings, ticket: Ticket, order: Order) -> Repair | None:
    """None when the incident has had all its proposals."""
    renew_if_held(ledger, ticket)
    if proposals_made(ledger, ticket.budget) >= settings.budget.proposals_per_incident:
        _give_up(ledger, ticket.but(tried=repairs.means(settings, order.digest)))
        return None
    ticket = ticket.but(state="drafting", note=f"repairing {order.case.file}", tried=None)
    note(ledger, ticket, "drafting")
    return repairs.fund(ledger, settings, ticket, order)


def conclude(ledger: Ledger, settings: Settings, repair: Repair, outcome: Outcome) -> Fix | None:
    """Settle, and leave the ticket open unless the outcome ends it. The fix is yet to be queued."""
    now = repairs.settle(ledger, settings, repair, outcome)
    ticket = ledger.tickets.get(repair.case.incident.id)
    assert ticket is not None
    refused = (*ticket.refused, *outcome.refused)[-_KEPT_REFUSALS:]
    ticket = ticket.but(state="open", refused=refused, note=outcome.reason)
    if repair.short_of_shared_cap(outcome):
        ticket = _held_up(now, ticket, repair) or _set_back(ledger, settings, ticket)
    elif outcome.result == "unavailable":
        ticket = _set_back(ledger, settings, ticket)
    elif outcome.offer is None:
        ticket = _without_offer(settings, ticket, repair, outcome)
    else:
        ledger.tickets.put(with_way_back(ticket.but(setbacks=0)))
        return repair.fix(outcome.offer, outcome)
    note(ledger, ticket, outcome.result)
    return None


def _give_up(ledger: Ledger, ticket: Ticket) -> None:
    cap = "proposals_per_incident"
    why = f"budget.{cap} is spent, and no fix has lasted; `selffix retry` allows more"
    ledger.tickets.put(with_way_back(ticket.but(state="stuck", note=why)))
    report_own_cap(ledger, ticket.incident, ticket.budget, cap)


def _held_up(now: Standing, ticket: Ticket, repair: Repair) -> Ticket | None:
    """It waits, without another try, for the cap that all incidents share to recover.

    None when no cap is breached, and so another repair holds what is left.
    """
    if cap := now.no_drafts:
        return ticket.but(note=cap.describe())
    if cap := now.forcing("model-free"):
        return ticket.but(note=cap.describe(), tried=_without_model(repair.digest))
    if repair.yields_to_fallback(now):
        return ticket.but(note="the fallback model takes over")
    return None


def _set_back(ledger: Ledger, settings: Settings, ticket: Ticket) -> Ticket:
    wait_s: float = DAY_S
    if ticket.setbacks < _HOURLY_SETBACKS:
        wait_s = min(settings.watch.retry_s * 2**ticket.setbacks, HOUR_S)
    why = f"{ticket.note} (trying again in {wait_s:g} s)"
    return ticket.but(note=why, setbacks=ticket.setbacks + 1, retry_at=ledger.now + wait_s)


def _without_offer(settings: Settings, ticket: Ticket, repair: Repair, outcome: Outcome) -> Ticket:
    tried = repairs.means(settings, repair.digest)
    if outcome.result == "gone":
        # After an edit, the failure coming back is news, and earns a repair.
        return ticket.but(state="closed", tried=None if repair.case.edited_since else tried)
    return ticket.but(state="stuck", tried=tried, setbacks=0)


def _without_model(digest: str | None) -> str:
    """What a repair had to work with, when the budget allowed it no model."""
    return f"{digest} model-free"
