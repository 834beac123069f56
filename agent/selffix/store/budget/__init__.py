"""Caps on what selffix spends, and the steps down that it takes when one is reached."""

from selffix.store.budget.caps import Cap, Standing, Step, standing

__all__ = ["Cap", "Standing", "Step", "standing"]
