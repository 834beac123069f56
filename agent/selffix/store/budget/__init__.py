"""Caps on what selffix spends, and the steps down that it takes when one is reached."""

from selffix.store.budget.caps import Cap, Standing, standing
from selffix.store.budget.gauges import Step

__all__ = ["Cap", "Standing", "Step", "standing"]
