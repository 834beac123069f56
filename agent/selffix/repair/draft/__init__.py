"""Write drafts. Each rung of the ladder is a function that has its drafts checked in a `context`.

Start at `rungs`. The model's rung is the loop in `investigator`:

- `opening` picks a `scope` of the file and renders a `prompt`;
- `conversation` masks it and sends it through `client` to the `provider`, within the `budget`;
- `workbench` carries out calls of the `tools` on the `working_copy`, the `masked_copy` and the
  host's `library`, and `reply` finds the code in an answer that calls none.
"""

from selffix.repair.draft.budget import OverBudgetError
from selffix.repair.draft.client import try_model
from selffix.repair.draft.context import RepairContext
from selffix.repair.draft.rungs import Rung, mechanical, memory, model, revert
from selffix.repair.draft.workbench import StoppedError

__all__ = [
    "OverBudgetError",
    "RepairContext",
    "Rung",
    "StoppedError",
    "mechanical",
    "memory",
    "model",
    "revert",
    "try_model",
]
