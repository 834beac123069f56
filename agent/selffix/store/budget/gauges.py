"""How much of each hourly and daily cap is used, and at what level it forces which step."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from selffix.core.durations import DAY_S, HOUR_S
from selffix.core.records.drafts import Measure
from selffix.core.records.tickets import AUTO
from selffix.core.settings import Settings
from selffix.store.spending import Charge
from selffix.store.transaction import Ledger

Step = Literal["normal", "fallback-model", "model-free", "review-only"]


class Use(NamedTuple):
    time: float
    amount: float
    under_way: bool = False


@dataclass(frozen=True)
class Gauge:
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
        return sum(use.amount for use in self.uses)

    def has_room(self, level: float, needed: float) -> bool:
        """A repair under way breaches nothing, as it may give its reservation back."""
        return sum(use.amount for use in self.uses if not use.under_way) + needed <= level

    def room_at(self, level: float, needed: float) -> float | None:
        """When enough of what was spent has left the window."""
        settled = [use for use in self.uses if not use.under_way]
        for gone, use in enumerate(settled, 1):
            if sum(later.amount for later in settled[gone:]) + needed <= level:
                return use.time + self.window_s
        return None


def gauges(ledger: Ledger, settings: Settings) -> list[Gauge]:
    caps, today = settings.budget, ledger.spending.of_today()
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
    return [*found, sandbox, *_hourly(ledger, settings, today)]


def _of_models(
    settings: Settings, today: list[Charge], measure: Measure, limit: float, least: float
) -> Gauge:
    caps = settings.budget
    levels: dict[Step, float] = {"model-free": limit}
    if caps.fallback_model:
        levels = {"fallback-model": limit * caps.main_share, **levels}
    return Gauge(f"{measure}_per_day", measure, limit, DAY_S, _uses(today, measure), levels, least)


def _hourly(ledger: Ledger, settings: Settings, today: list[Charge]) -> list[Gauge]:
    failed, swaps = [], []
    for entry in ledger.trail.lately(HOUR_S, "model-call", "applying"):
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
