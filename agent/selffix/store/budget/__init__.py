"""Caps on what selffix spends, and the steps down that it takes when one is reached."""

from selffix.store.budget.caps import BudgetStatus, Cap, Step, budget_status

__all__ = ["BudgetStatus", "Cap", "Step", "budget_status"]
