"""Caps on what selffix spends, and the steps down that it takes when one is reached."""

from selffix.budget.caps import Cap, Standing, standing
from selffix.budget.gauges import Step

__all__ = ["Cap", "Standing", "Step", "standing"]
