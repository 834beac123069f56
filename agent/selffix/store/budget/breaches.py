"""Write each breach of a cap to the trail once, and its end too."""

from pydantic import JsonValue

from selffix.core.records.incidents import Incident
from selffix.core.settings import Settings
from selffix.store.budget.caps import BudgetStatus, budget_status, forget_need
from selffix.store.budget.reserve import since_renewal
from selffix.store.transaction import Store, Transaction
from selffix.store.values import Name


def known_breaches(tx: Transaction) -> dict[str, str]:
    """Return the step of each cap whose breach is in the trail."""
    return tx.values.parsed(Name.BUDGET_BREACHES, dict[str, str]) or {}


def reported_status(store: Store, settings: Settings) -> BudgetStatus:
    """Return the budget's status, opening a write only if a change has to be reported."""
    with store.read() as tx:
        status = budget_status(tx, settings)
        if _breaches(status) == known_breaches(tx):
            return status
    with store.write() as tx:
        return report_breaches(tx, settings)


def report_breaches(tx: Transaction, settings: Settings) -> BudgetStatus:
    """Write new breaches and recoveries to the trail, and return the budget's status."""
    status, before = budget_status(tx, settings), known_breaches(tx)
    breaches = _breaches(status)
    for name, was in before.items():
        step = breaches.get(name, "normal")
        if step == "normal" or (was, step) == ("model-free", "fallback-model"):
            forget_need(tx, name, was)
            detail = f"budget.{name} has room again, and the step is {status.step}"
            tx.trail.add("budget-recovered", detail, facts={"cap": name, "step": status.step})
    for cap in status.caps:
        if cap.breached and before.get(cap.name) not in (cap.step, "model-free"):
            tx.trail.add("budget", cap.describe(), facts={"cap": cap.name, "step": cap.step})
    if breaches != before:
        tx.values.put(Name.BUDGET_BREACHES, breaches)
    return status


def report_own_cap(tx: Transaction, incident: Incident, budget: str, cap: str) -> None:
    """Write the breach of an incident's own cap to the trail, once until it is renewed."""
    step = "model-free" if cap.startswith(("calls", "tokens", "usd")) else "review-only"
    facts: dict[str, JsonValue] = {"cap": cap, "step": step, "budget": budget}
    if not any(entry.facts == facts for entry in since_renewal(tx, budget, "budget")):
        tx.trail.add(
            "budget",
            f"budget.{cap} is spent; `selffix retry {incident.id}` renews it",
            incident=incident.id,
            file=incident.file,
            correlation_id=incident.correlation_id,
            facts=facts,
        )


def report_unpriced(tx: Transaction, model: str) -> None:
    """Write to the trail, once for each model, that its price is unknown."""
    told = tx.values.parsed(Name.UNPRICED_MODELS, list[str]) or []
    if model not in told:
        tx.values.put(Name.UNPRICED_MODELS, [*told[-19:], model])
        tx.trail.add("price-unknown", unpriced(model), facts={"model": model})


def unpriced(model: str) -> str:
    """Word the warning for a model with no known price."""
    return f"the price of {model} is unknown, so only the caps on calls and tokens hold it"


def _breaches(status: BudgetStatus) -> dict[str, str]:
    return {cap.name: cap.step for cap in status.caps if cap.breached}
