"""What one repair may spend, and has."""

from collections.abc import Callable

from selffix.errors import RefusedError
from selffix.records.drafts import Usage

Meter = Callable[[Usage], None]
"""Told, before and after each call, the most that can have been spent."""


class OverBudgetError(RefusedError):
    def __init__(self, shortfall: str, setting: str) -> None:
        cure = f"raise budget.{setting}_per_incident or budget.{setting}_per_day"
        super().__init__("over-budget", f"{shortfall}; {cure}")


class Allowance:
    def __init__(self, limit: Usage, meter: Meter | None = None) -> None:
        self._limit = limit
        self._meter = meter or (lambda _: None)
        self.spent = Usage()

    def room_for_reply(self, prompt_tokens: int, least: int) -> int:
        """The most that one more reply may take. Raises if that is less than it needs."""
        if self.spent.calls >= self._limit.calls:
            raise OverBudgetError("the budget has no model call left", "calls")
        left = max(self._limit.tokens - self.spent.tokens, 0)
        if left < (needed := prompt_tokens + least):
            shortfall = f"a model call needs about {needed} tokens and the budget has {left} left"
            raise OverBudgetError(shortfall, "tokens")
        return left - prompt_tokens

    def venture(self, most_tokens: int) -> None:
        self._meter(self._plus(most_tokens))

    def charge(self, tokens: int) -> None:
        self.spent = self._plus(tokens)
        self._meter(self.spent)

    def _plus(self, tokens: int) -> Usage:
        return Usage(calls=self.spent.calls + 1, tokens=self.spent.tokens + tokens)


def estimate_tokens(text: str) -> int:
    """On the high side for code and English, as each model has a tokenizer of its own."""
    return len(text.encode(errors="replace")) // 3 + 8
