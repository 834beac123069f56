"""What an attempt at a repair does to its ticket, on one machine or on a fleet's worker."""

from selffix import repairs
from selffix.budget import Standing
from selffix.budget.news import report_own_cap
from selffix.budget.reserve import proposals_made, renew_if_held
from selffix.durations import DAY_S, HOUR_S
from selffix.records.drafts import Outcome
from selffix.records.proposals import Fix, Proposal
from selffix.records.tickets import Means, Ticket
from selffix.repairs import Order, Repair
from selffix.settings import Settings
from selffix.store import Ledger
from selffix.store.transitions import Move, move

_HOURLY_SETBACKS = 30
"""After these, which take about a day, a repair is tried only once a day."""
_KEPT_REFUSALS = 10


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
    ticket = move(ledger, ticket.but(tried=None), Move.DRAFT, f"repairing {order.case.file}")
    return repairs.fund(ledger, settings, ticket, order)


def conclude(
    ledger: Ledger, settings: Settings, repair: Repair, outcome: Outcome, rival: Proposal | None
) -> Fix | None:
    """Settle, and move the ticket as the outcome demands. A fix is returned, for the queue.

    `rival` is an open proposal for the same skill, which a fix has to wait for.
    """
    now = repairs.settle(ledger, settings, repair, outcome)
    ticket = ledger.tickets.get(repair.case.incident.id)
    if ticket is None or ticket.state != "drafting":
        return None  # It was settled in another way meanwhile.
    refused = (*ticket.refused, *outcome.refused)[-_KEPT_REFUSALS:]
    ticket, how = ticket.but(refused=refused, note=outcome.reason), Move.DEFER
    if repair.short_of_shared_cap(outcome):
        ticket = _held_up(now, ticket, repair) or _set_back(ledger, settings, ticket)
    elif outcome.result == "unavailable":
        ticket = _set_back(ledger, settings, ticket)
    elif outcome.offer is None:
        ticket, how = _without_offer(settings, ticket, repair, outcome)
    elif rival:
        ticket = ticket.but(setbacks=0, note=f"the skill already has proposal {rival.id}")
    else:
        ledger.tickets.put(ticket.but(setbacks=0))
        return repair.fix(outcome.offer, outcome)
    move(ledger, ticket, how, ticket.note, event=None if outcome.offer else outcome.result)
    return None


def _give_up(ledger: Ledger, ticket: Ticket) -> None:
    cap = "proposals_per_incident"
    why = f"budget.{cap} is spent, and no fix has lasted; `selffix retry` allows more"
    move(ledger, ticket, Move.GIVE_UP, why, event="over-budget")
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


def _without_offer(
    settings: Settings, ticket: Ticket, repair: Repair, outcome: Outcome
) -> tuple[Ticket, Move]:
    tried = repairs.means(settings, repair.digest)
    if outcome.result == "gone":
        # After an edit, the failure coming back is news, and earns a repair.
        return ticket.but(tried=None if repair.case.edited_since else tried), Move.GONE
    return ticket.but(tried=tried, setbacks=0), Move.GIVE_UP


def _without_model(digest: str | None) -> Means:
    return Means(sha256=digest, model_free=True)
