"""Measure spending against the hourly and daily caps, and derive the budget step in force."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple, get_args

from selffix.core.records.base import Record
from selffix.core.records.drafts import Measure
from selffix.core.records.tickets import AUTO
from selffix.core.settings import Settings
from selffix.core.wording import DAY_S, HOUR_S
from selffix.store.spending import Charge
from selffix.store.transaction import Transaction
from selffix.store.values import Name

Step = Literal["normal", "fallback-model", "model-free", "review-only"]


class Use(NamedTuple):
    """An amount that counts against a cap, and when it was spent."""

    time: float
    amount: float
    under_way: bool = False


@dataclass(frozen=True)
class Gauge:
    """One cap with the uses in its window."""

    name: str
    measure: Measure | None
    limit: float
    window_s: float
    uses: list[Use]
    levels: dict[Step, float]
    """The step that is taken when each level has no room left, the mildest first."""
    least: float
    """Less room than this is of no use."""

    @property
    def used(self) -> float:
        """The total in the window, with what is reserved."""
        return sum(use.amount for use in self.uses)

    def has_room(self, level: float, needed: float) -> bool:
        """Whether `needed` fits under `level`. Reservations do not count: they may come back."""
        return sum(use.amount for use in self.uses if not use.under_way) + needed <= level

    def room_at(self, level: float, needed: float) -> float | None:
        """Return when enough of what was spent will have left the window."""
        settled = [use for use in self.uses if not use.under_way]
        for gone, use in enumerate(settled, 1):
            if sum(later.amount for later in settled[gone:]) + needed <= level:
                return use.time + self.window_s
        return None


def gauges(tx: Transaction, settings: Settings) -> list[Gauge]:
    """Build a gauge for each cap that all incidents share."""
    caps, today = settings.budget, tx.spending.of_today()
    found = [
        _of_models(settings, today, "calls", caps.calls_per_day, least=1),
        _of_models(settings, today, "tokens", caps.tokens_per_day, least=1),
    ]
    if caps.usd_per_day is not None:
        # A free model needs no room. What a priced one needs is known once it has been refused.
        found.append(_of_models(settings, today, "usd", caps.usd_per_day, least=0))
    limit, uses = caps.sandbox_s_per_day, _uses(today, "sandbox_s")
    sandbox = Gauge(
        "sandbox_s_per_day",
        "sandbox_s",
        limit,
        DAY_S,
        uses,
        {"review-only": limit},
        settings.limits.time_s,
    )
    return [*found, sandbox, *_hourly(tx, settings, today)]


def _of_models(
    settings: Settings, today: list[Charge], measure: Measure, limit: float, least: float
) -> Gauge:
    caps = settings.budget
    levels: dict[Step, float] = {"model-free": limit}
    if caps.fallback_model:
        levels = {"fallback-model": limit * caps.main_share, **levels}
    return Gauge(f"{measure}_per_day", measure, limit, DAY_S, _uses(today, measure), levels, least)


def _hourly(tx: Transaction, settings: Settings, today: list[Charge]) -> list[Gauge]:
    failed, swaps = [], []
    for entry in tx.trail.lately(HOUR_S, "model-call", "applying"):
        if entry.event == "applying" and entry.actor == AUTO:
            swaps.append(Use(entry.time.timestamp(), 1))
        elif entry.facts.get("charged") is False:
            failed.append(Use(entry.time.timestamp(), 1))
    failed += _uses(today, "failed_calls")
    tries, most = settings.budget.failed_calls_per_hour, settings.budget.swaps_per_hour
    return [
        Gauge(
            "failed_calls_per_hour", "failed_calls", tries, HOUR_S, failed, {"model-free": tries}, 1
        ),
        Gauge("swaps_per_hour", None, most, HOUR_S, swaps, {"review-only": most}, 1),
    ]


def _uses(charges: list[Charge], measure: Measure) -> list[Use]:
    uses = (Use(each.time, getattr(each.usage, measure), each.under_way) for each in charges)
    return [use for use in uses if use.amount]


class Cap(Record):
    """The state of one cap, as `status` shows it."""

    name: str
    """Its setting in `[budget]`."""
    used: float
    """With what a repair under way has reserved."""
    limit: float
    breached: bool = False
    step: Step = "normal"
    """The step that this cap forces."""
    recovers_at: datetime | None = None
    """When it leaves that step. None also for a cap that has no room even when nothing is spent."""

    def describe(self) -> str:
        """Say in one sentence how full the cap is, and until when it forces its step."""
        until = "it is raised"
        if self.recovers_at:
            until = f"{self.recovers_at:%Y-%m-%d %H:%M} UTC"
        used = f"{round(self.used, 4):.10g} of {self.limit:.10g}"
        return f"budget.{self.name} is at {used}, so the step is {self.step} until {until}"


class BudgetStatus(Record):
    """The state of every shared cap, and the step in force."""

    step: Step
    """The lowest that any cap forces."""
    caps: tuple[Cap, ...]

    def forcing(self, step: Step) -> Cap | None:
        """Return a cap that forces this step, if one does."""
        return next((cap for cap in self.caps if cap.step == step), None)

    @property
    def no_drafts(self) -> Cap | None:
        """The cap that bars every repair, if one does."""
        return next((c for c in self.caps if c.breached and c.name == "sandbox_s_per_day"), None)


class _Need(Record):
    """A call or job that did not fit, which breaches a cap though a little of it is left."""

    amount: float
    until: float


def budget_status(tx: Transaction, settings: Settings) -> BudgetStatus:
    """Compute the budget's status. It only reads."""
    needs = _needs(tx)
    caps = tuple(_cap(gauge, needs) for gauge in gauges(tx, settings))
    return BudgetStatus(step=max((cap.step for cap in caps), key=get_args(Step).index), caps=caps)


def note_need(tx: Transaction, gauge: Gauge, step: Step, amount: float) -> None:
    """Record an amount that did not fit, so that the cap counts as breached until it does."""
    need = _Need(amount=amount, until=tx.now + gauge.window_s)
    _put_needs(tx, _needs(tx) | {f"{gauge.name} {step}": need})


def forget_need(tx: Transaction, cap: str, step: str) -> None:
    """Drop the amount that `note_need` recorded for this cap and step."""
    needs = _needs(tx)
    if needs.pop(f"{cap} {step}", None):
        _put_needs(tx, needs)


def shift_needs(tx: Transaction, jump_s: float) -> None:
    """Move the recorded needs' deadlines by a jump of the clock."""
    stored = tx.values.parsed(Name.BUDGET_NEEDS, dict[str, _Need]) or {}
    _put_needs(tx, {key: need.but(until=need.until + jump_s) for key, need in stored.items()})


def _needs(tx: Transaction) -> dict[str, _Need]:
    stored = tx.values.parsed(Name.BUDGET_NEEDS, dict[str, _Need]) or {}
    return {key: need for key, need in stored.items() if need.until > tx.now}


def _put_needs(tx: Transaction, needs: dict[str, _Need]) -> None:
    tx.values.put(Name.BUDGET_NEEDS, {key: need.model_dump() for key, need in needs.items()})


def _cap(gauge: Gauge, needs: dict[str, _Need]) -> Cap:
    cap = Cap(name=gauge.name, used=gauge.used, limit=gauge.limit)
    for step, level in reversed(gauge.levels.items()):
        need = needs.get(f"{gauge.name} {step}")
        amount = max(gauge.least, need.amount if need else 0)
        if not gauge.has_room(level, amount):
            at = gauge.room_at(level, amount) or (need.until if need else None)
            recovers_at = datetime.fromtimestamp(at, UTC) if at else None
            return cap.but(breached=True, step=step, recovers_at=recovers_at)
    return cap
