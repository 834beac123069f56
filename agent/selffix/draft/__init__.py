"""Where drafts come from. A rung takes the work so far, and yields drafts until one is taken."""

from selffix.draft.allowance import OverBudgetError
from selffix.draft.client import try_model
from selffix.draft.rungs import Rung, mechanical, model
from selffix.draft.work import Work

__all__ = ["OverBudgetError", "Rung", "Work", "mechanical", "model", "try_model"]
