"""What an attempt at a repair does to its ticket, on one machine or on a fleet's worker."""

from selffix.core.records.drafts import Outcome
from selffix.core.records.proposals import Fix, Proposal
from selffix.core.records.tickets import RepairInputs, Ticket, fingerprint_of
from selffix.core.settings import Settings
from selffix.core.wording import DAY_S, HOUR_S
from selffix.sidecar import cases
from selffix.sidecar.cases import Attempt
from selffix.store.budget import BudgetStatus
from selffix.store.budget.news import report_own_cap
from selffix.store.budget.reserve import proposals_made, renew_if_held
from selffix.store.transaction import Store, Transaction
from selffix.store.transitions import Move, move
from selffix.store.values import Name

_HOURLY_SETBACKS = 30
"""After these, which take about a day, a repair is tried only once a day."""
_KEPT_REFUSALS = 10


def declare_model(store: Store, settings: Settings) -> None:
    """Tell reviewers whether their hints have a reader."""
    with store.write() as tx:
        tx.values.put(Name.HAS_MODEL, bool(settings.model))


def awaits_a_model(ticket: Ticket, now: BudgetStatus, digest: str | None) -> bool:
    """All that costs no model call was tried on these bytes, and the budget allows no more."""
    return ticket.tried == _without_model(digest) and bool(now.forcing("model-free"))


def barred(now: BudgetStatus) -> str | None:
    if cap := now.no_drafts:
        return f"budget.{cap.name} is spent, so nothing is drafted until it recovers"
    return None


def start(tx: Transaction, settings: Settings, ticket: Ticket, attempt: Attempt) -> Attempt | None:
    """None when the incident has had all its proposals, and no edit is to be checked."""
    renew_if_held(tx, ticket)
    spent = proposals_made(tx, ticket.budget) >= settings.budget.proposals_per_incident
    if spent and (ticket.insisted or not attempt.case.edited_since):
        _give_up(tx, ticket.but(tried=cases.means(settings, attempt.digest), insisted=False))
        return None
    ticket = ticket.but(tried=None, edited=attempt.case.edited_since)
    ticket = move(tx, ticket, Move.DRAFT, f"repairing {attempt.case.file}")
    return cases.fund(tx, settings, ticket, attempt.but(case=attempt.case.but(check_only=spent)))


def conclude(
    tx: Transaction, settings: Settings, attempt: Attempt, outcome: Outcome, rival: Proposal | None
) -> Fix | None:
    """Settle, and move the ticket as the outcome demands. A fix is returned, for the queue.

    `rival` is an open proposal for the same skill, which a fix has to wait for.
    """
    now = cases.settle(tx, settings, attempt, outcome)
    ticket = tx.tickets.get(attempt.case.incident.id)
    if ticket is None or ticket.state != "drafting":
        return None  # It was settled in another way meanwhile.
    case, how = attempt.case, Move.DEFER
    event: str | None = outcome.result
    ticket = ticket.but(
        refused=(*ticket.refused, *outcome.refused)[-_KEPT_REFUSALS:],
        note=outcome.reason,
        reproduced=outcome.reproduced or (ticket.reproduced and case.edited_since),
    )
    if attempt.short_of_shared_cap(outcome):
        ticket = _held_up(now, ticket, attempt) or _set_back(tx, settings, ticket)
    elif outcome.result == "unavailable":
        ticket = _set_back(tx, settings, ticket)
    elif why := _why_start_again(ticket, attempt, outcome, rival):
        ticket, event = ticket.but(setbacks=0, note=why), None
    else:
        ticket = ticket.but(
            setbacks=0, insisted=False, hint="" if outcome.spent.calls else case.hint
        )
        if outcome.offer:
            tx.tickets.put(ticket)
            return attempt.fix(outcome.offer, outcome)
        ticket, how = _without_offer(settings, ticket, attempt, outcome)
    move(tx, ticket, how, ticket.note, event=event)
    return None


def _why_start_again(
    ticket: Ticket, attempt: Attempt, outcome: Outcome, rival: Proposal | None
) -> str | None:
    """What happened during the repair, that its outcome does not answer."""
    if ticket.hint != attempt.case.hint:
        return "a hint came during the draft, so another is made"
    if outcome.offer:
        return f"the skill already has proposal {rival.id}" if rival else None
    if ticket.insisted and not attempt.case.insisted:
        return "it failed again, or a draft was asked for, during the repair"
    if ticket.edited and not attempt.case.edited_since:
        return f"{attempt.case.file} was edited during the repair"
    return None


def _give_up(tx: Transaction, ticket: Ticket) -> None:
    cap = "proposals_per_incident"
    why = f"budget.{cap} is spent, and no fix has lasted; `selffix retry` allows more"
    move(tx, ticket.but(suggests_retry=True), Move.GIVE_UP, why, event="over-budget")
    report_own_cap(tx, ticket.incident, ticket.budget, cap)


def _held_up(now: BudgetStatus, ticket: Ticket, attempt: Attempt) -> Ticket | None:
    """It waits, without another try, for the cap that all incidents share to recover.

    None when no cap is breached, and so another repair holds what is left.
    """
    if cap := now.no_drafts:
        return ticket.but(note=cap.describe())
    if cap := now.forcing("model-free"):
        return ticket.but(note=cap.describe(), tried=_without_model(attempt.digest))
    if attempt.yields_to_fallback(now):
        return ticket.but(note="the fallback model takes over")
    return None


def _set_back(tx: Transaction, settings: Settings, ticket: Ticket) -> Ticket:
    wait_s: float = DAY_S
    if ticket.setbacks < _HOURLY_SETBACKS:
        wait_s = min(settings.watch.retry_s * 2**ticket.setbacks, HOUR_S)
    why = f"{ticket.note} (trying again in {wait_s:g} s)"
    return ticket.but(note=why, setbacks=ticket.setbacks + 1, retry_at=tx.now + wait_s)


def _without_offer(
    settings: Settings, ticket: Ticket, attempt: Attempt, outcome: Outcome
) -> tuple[Ticket, Move]:
    id, tried = fingerprint_of(ticket.incident.id), cases.means(settings, attempt.digest)
    if outcome.result == "gone":
        # After an edit, the failure coming back is news, and earns a repair.
        return ticket.but(tried=None if attempt.case.edited_since else tried), Move.GONE
    if outcome.result == "edited" and not outcome.reproduced:
        advice = f"it is repaired if it fails again, and `selffix dismiss {id}` ends it"
        ticket = ticket.but(edited=True, note=f"{outcome.reason}; {advice}")
        tried = RepairInputs(sha256=attempt.digest, check_only=True)
    elif ticket.hint:
        ticket = ticket.but(note=f"{outcome.reason}; the reviewer's words are kept for a model")
    out_of_proposals = outcome.result == "edited" and outcome.reproduced
    return ticket.but(tried=tried, suggests_retry=out_of_proposals), Move.GIVE_UP


def _without_model(digest: str | None) -> RepairInputs:
    return RepairInputs(sha256=digest, model_free=True)
