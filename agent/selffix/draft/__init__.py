"""Where drafts come from. A rung takes the work so far, and yields drafts until one is taken."""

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
