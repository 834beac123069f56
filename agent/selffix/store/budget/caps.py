"""How the hourly and daily caps stand, and so which step is in force."""

from datetime import UTC, datetime
from typing import get_args

from selffix.core.records.base import Record
from selffix.core.settings import Settings
from selffix.store.budget.gauges import Gauge, Step, gauges
from selffix.store.transaction import Ledger
from selffix.store.values import Name


class Cap(Record):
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
        until = "it is raised"
        if self.recovers_at:
            until = f"{self.recovers_at:%Y-%m-%d %H:%M} UTC"
        used = f"{round(self.used, 4):.10g} of {self.limit:.10g}"
        return f"budget.{self.name} is at {used}, so the step is {self.step} until {until}"


class Standing(Record):
    step: Step
    """The lowest that any cap forces."""
    caps: tuple[Cap, ...]

    def forcing(self, step: Step) -> Cap | None:
        return next((cap for cap in self.caps if cap.step == step), None)

    @property
    def no_drafts(self) -> Cap | None:
        """The cap that bars every repair, if one does."""
        return next((c for c in self.caps if c.breached and c.name == "sandbox_s_per_day"), None)


class _Need(Record):
    """A call or job that did not fit, which breaches a cap though a little of it is left."""

    amount: float
    until: float


def standing(ledger: Ledger, settings: Settings) -> Standing:
    needs = _needs(ledger)
    caps = tuple(_cap(gauge, needs) for gauge in gauges(ledger, settings))
    return Standing(step=max((cap.step for cap in caps), key=get_args(Step).index), caps=caps)


def note_need(ledger: Ledger, gauge: Gauge, step: Step, amount: float) -> None:
    need = _Need(amount=amount, until=ledger.now + gauge.window_s)
    _put_needs(ledger, _needs(ledger) | {f"{gauge.name} {step}": need})


def forget_need(ledger: Ledger, cap: str, step: str) -> None:
    needs = _needs(ledger)
    if needs.pop(f"{cap} {step}", None):
        _put_needs(ledger, needs)


def shift_needs(ledger: Ledger, jump_s: float) -> None:
    stored = ledger.values.parsed(Name.BUDGET_NEEDS, dict[str, _Need]) or {}
    _put_needs(ledger, {key: need.but(until=need.until + jump_s) for key, need in stored.items()})


def _needs(ledger: Ledger) -> dict[str, _Need]:
    stored = ledger.values.parsed(Name.BUDGET_NEEDS, dict[str, _Need]) or {}
    return {key: need for key, need in stored.items() if need.until > ledger.now}


def _put_needs(ledger: Ledger, needs: dict[str, _Need]) -> None:
    ledger.values.put(Name.BUDGET_NEEDS, {key: need.model_dump() for key, need in needs.items()})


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
