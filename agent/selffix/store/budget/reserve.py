"""Set a repair's allowance aside, within the incident's caps and the day's."""

import math

from selffix.core.records.base import Record
from selffix.core.records.drafts import Measure, ModelCall, Shortfall, Usage
from selffix.core.records.tickets import Ticket, TrailEntry
from selffix.core.settings import Settings
from selffix.core.wording import DAY_S
from selffix.store.budget.caps import BudgetStatus, Gauge, Step, gauges, note_need
from selffix.store.transaction import Transaction

_FAILED_CALLS_PER_REPAIR = 10
_LONGEST_JOBS_PER_REPAIR = 10
"""A crash forfeits no more sandbox time than these would take."""


class Reservation(Record):
    """The allowance set aside for one repair. It counts as spent until it is settled."""

    id: int
    allowance: Usage
    capped: tuple[Measure, ...]
    shared: tuple[Measure, ...]
    """Where a cap that all incidents share made it smaller than the incident's own would have."""
    use_fallback: bool


def reserve(tx: Transaction, settings: Settings, status: BudgetStatus, budget: str) -> Reservation:
    """Reserve the most that both the incident's caps and the shared ones allow a repair."""
    use_fallback = status.forcing("fallback-model") is not None
    wanted = _own_share(tx, settings, budget)
    left = {
        gauge.measure: max(gauge.levels[_step_ahead(gauge, use_fallback)] - gauge.used, 0)
        for gauge in gauges(tx, settings)
        if gauge.measure
    }
    left["sandbox_s"] = min(left["sandbox_s"], _LONGEST_JOBS_PER_REPAIR * settings.limits.time_s)
    if status.forcing("model-free"):
        left["calls"] = 0
    amounts = {measure: min(most, left.get(measure, math.inf)) for measure, most in wanted.items()}
    shared = {measure for measure in wanted if amounts[measure] < wanted[measure]}
    capped = {measure: amount for measure, amount in amounts.items() if amount < math.inf}
    whole = {m: int(capped[m]) for m in capped if m in ("calls", "tokens", "failed_calls")}
    allowance = Usage.model_validate(capped | whole)
    return Reservation(
        id=tx.spending.reserve(budget, allowance),
        allowance=allowance,
        capped=tuple(capped),
        shared=tuple(shared | {"failed_calls"}),
        use_fallback=use_fallback,
    )


def reserve_job(tx: Transaction, settings: Settings, budget: str) -> Reservation:
    """Reserve the time of one sandbox job, or as much of it as the caps have left."""
    own = _own_share(tx, settings, budget)["sandbox_s"]
    today = max(settings.budget.sandbox_s_per_day - tx.spending.today().sandbox_s, 0)
    allowance = Usage(sandbox_s=min(settings.limits.time_s, own, today))
    return Reservation(
        id=tx.spending.reserve(budget, allowance),
        allowance=allowance,
        capped=("sandbox_s",),
        shared=("sandbox_s",) if today < own else (),
        use_fallback=False,
    )


def last_priced_calls(tx: Transaction) -> tuple[ModelCall, ...]:
    """Return each model's latest call of the day whose price the provider reported."""
    calls = (entry.facts for entry in tx.trail.lately(DAY_S, "model-call"))
    latest = {call["model"]: call for call in calls if call.get("usd_reported")}
    return tuple(map(ModelCall.model_validate, latest.values()))


def note_shortfall(
    tx: Transaction, settings: Settings, reservation: Reservation, short: Shortfall
) -> None:
    """Mark a shared cap that could not pay for the next call as breached until it can."""
    for gauge in gauges(tx, settings):
        step = _step_ahead(gauge, reservation.use_fallback)
        if gauge.measure == short.measure and not gauge.has_room(gauge.levels[step], short.needed):
            # A dead model is left alone for the hour, and not tried as each failure leaves it.
            needed = gauge.limit if short.measure == "failed_calls" else short.needed
            note_need(tx, gauge, step, needed)


def renew_if_held(tx: Transaction, ticket: Ticket) -> None:
    """Renew the incident's allowance if a fix healed and then held for a day."""
    if charges := tx.spending.of(ticket.budget):
        healed = tx.trail.between(charges[-1].time, tx.now - DAY_S, "healed")
        if any(entry.file == ticket.incident.file for entry in healed):
            tx.spending.renew(ticket.budget)


def since_renewal(tx: Transaction, budget: str, event: str) -> list[TrailEntry]:
    """List this event's entries, of any incident, since the budget was last renewed."""
    charges = tx.spending.of(budget)
    since = math.nextafter(charges[0].time, 0) if charges else tx.now
    return tx.trail.between(since, tx.now, event)


def proposals_made(tx: Transaction, budget: str) -> int:
    """Count the proposals charged to this budget since it was last renewed."""
    entries = since_renewal(tx, budget, "proposed")
    tickets = (tx.tickets.get(entry.incident or "") for entry in entries)
    return sum(ticket is not None and ticket.budget == budget for ticket in tickets)


def _step_ahead(gauge: Gauge, use_fallback: bool) -> Step:
    steps = list(gauge.levels)
    return steps[-1] if use_fallback else steps[0]


def _own_share(tx: Transaction, settings: Settings, budget: str) -> dict[Measure, float]:
    """A repair's calls, with their share of the tokens that the incident has left."""
    caps, drafting = settings.budget, settings.drafting
    spent = sum((charge.usage for charge in tx.spending.of(budget)), Usage())
    calls_left = max(caps.calls_per_incident - spent.calls, 0)
    calls = min(drafting.steps if settings.model else 0, calls_left)
    usd = math.inf if caps.usd_per_incident is None else caps.usd_per_incident
    return {
        "calls": calls,
        "tokens": max(caps.tokens_per_incident - spent.tokens, 0) * calls // max(calls_left, 1),
        "usd": max(usd - spent.usd, 0),
        "sandbox_s": max(caps.sandbox_s_per_incident - spent.sandbox_s, 0),
        "failed_calls": _FAILED_CALLS_PER_REPAIR,
    }
