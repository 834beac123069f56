"""Where drafts come from. A rung takes the work so far, and yields drafts until one is taken.

Start at `rungs`. The model's rung picks one of the `views`, renders a `prompt`, sends it through
`client` to the `provider` within the `allowance`, and takes the file out of the `reply`.
"""

from selffix.draft.allowance import OverBudgetError
from selffix.draft.client import try_model
from selffix.draft.revert import revert
from selffix.draft.rungs import Rung, mechanical, memory, model
from selffix.draft.work import Work

__all__ = [
    "OverBudgetError",
    "Rung",
    "Work",
    "mechanical",
    "memory",
    "model",
    "revert",
    "try_model",
]
