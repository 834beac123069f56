"""Where drafts come from. A rung takes the work so far, and yields drafts until one is taken.

Start at `rungs`. The model's rung picks one of the `views`, renders a `prompt`, sends it through
`client` to the `provider` within the `allowance`, and takes the file out of the `reply`.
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
