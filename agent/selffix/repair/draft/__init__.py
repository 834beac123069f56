"""Write drafts. Each rung of the ladder is a function that yields drafts until one is taken.

Start at `rungs`. The model's rung picks a `scope`, renders a `prompt`, sends it through `client` to
the `provider` within the `budget`, and takes the file out of the `reply`.
"""

from selffix.repair.draft.budget import OverBudgetError
from selffix.repair.draft.client import try_model
from selffix.repair.draft.context import RepairContext
from selffix.repair.draft.rungs import Rung, mechanical, memory, model

__all__ = [
    "OverBudgetError",
    "RepairContext",
    "Rung",
    "mechanical",
    "memory",
    "model",
    "try_model",
]
