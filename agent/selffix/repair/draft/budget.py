"""Count what one repair spends, and stop it before it would pass its allowance."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from selffix.core.errors import RefusedError
from selffix.core.records.drafts import (
    Measure,
    ModelCall,
    SandboxRun,
    Shortfall,
    Usage,
    UsageEvent,
    cost_of,
)
from selffix.repair.sandboxes.base import Job, JobResult, Sandbox

Meter = Callable[[tuple[UsageEvent, ...]], None]
"""Told, before and after each call and job, the most that can have been done."""


class Price(NamedTuple):
    """A model's price, in dollars a token."""

    prompt: float
    reply: float

    def of(self, prompt_tokens: int, reply_tokens: int) -> float:
        """Return the price of a call, in dollars."""
        return prompt_tokens * self.prompt + reply_tokens * self.reply


class OverBudgetError(RefusedError):
    """The next model call or sandbox job might cost more than is left."""

    def __init__(self, problem: str, measure: Measure, needed: float) -> None:
        cure = f"raise budget.{measure}_per_incident or budget.{measure}_per_day"
        if measure == "failed_calls":
            cure = "check the model with `selffix doctor`"
        super().__init__("over-budget", f"{problem}; {cure}")
        self.shortfall = Shortfall(measure=measure, needed=needed)


class RepairBudget:
    """The allowance of one repair, and the model calls and sandbox runs charged to it."""

    def __init__(
        self,
        limit: Usage,
        capped: tuple[Measure, ...] = ("calls", "tokens"),
        meter: Meter | None = None,
        earlier_calls: tuple[ModelCall, ...] = (),
    ) -> None:
        self._limit = limit
        self._capped = capped
        self._meter = meter or (lambda _: None)
        self._earlier_calls = earlier_calls
        self.events: tuple[UsageEvent, ...] = ()

    @property
    def spent(self) -> Usage:
        return sum(map(cost_of, self.events), Usage())

    def room_for_reply(self, prompt_tokens: int, least: int) -> int:
        """Return the most tokens that a reply may take. Raises if under `least`."""
        if self._left("calls") < 1:
            raise OverBudgetError("the budget has no model call left", "calls", 1)
        if self._left("failed_calls") < 1:
            raise OverBudgetError("too many model calls have failed", "failed_calls", 1)
        return int(self.require("a model call", "tokens", prompt_tokens + least)) - prompt_tokens

    def affordable(self, price: Price, prompt_tokens: int, least: int) -> float:
        """Return the most reply tokens that the money pays for. Raises if under `least`."""
        left = self.require("a model call", "usd", price.of(prompt_tokens, least))
        return (left - price.of(prompt_tokens, 0)) / price.reply if price.reply else math.inf

    def expected_usd(self, model: str, tokens: int) -> float | None:
        """Estimate the price of a call of up to `tokens` from the last reported one."""
        for call in reversed(self.events):
            if isinstance(call, ModelCall) and call.model == model and call.usd_reported:
                return call.usd
        for call in self._earlier_calls:
            if call.model == model and call.usd is not None:
                # The price of a large file must not bar the repair of a small one.
                return call.usd * tokens / max(call.tokens, tokens)
        return None

    def require(self, what: str, measure: Measure, needed: float) -> float:
        """Return what is left of a measure. Raises OverBudgetError if `needed` is more."""
        if (left := self._left(measure)) < needed:
            unit = "s" if measure == "sandbox_s" else measure
            problem = f"{what} may take {needed:g} {unit} and the budget has {left:g} left"
            raise OverBudgetError(problem, measure, needed)
        return left

    def about_to_spend(self, at_worst: UsageEvent) -> None:
        """Tell the meter the most that the next step can cost, in case of a crash."""
        self._meter((*self.events, at_worst))

    def charge(self, event: UsageEvent) -> None:
        """Record a finished model call or sandbox run."""
        self.events += (event,)
        self._meter(self.events)

    def _left(self, measure: Measure) -> float:
        left: float = getattr(self._limit, measure) - getattr(self.spent, measure)
        return max(left, 0) if measure in self._capped else math.inf


class MeteredSandbox(Sandbox):
    """A sandbox that charges each job, and starts none that the budget could not pay for."""

    def __init__(self, sandbox: Sandbox, budget: RepairBudget, longest_s: float) -> None:
        self.name, self.runs_code = sandbox.name, sandbox.runs_code
        self._sandbox, self._budget, self._longest_s = sandbox, budget, longest_s

    def run(self, job: Job) -> JobResult:
        """Run the job, if there is budget for it to run until it is killed."""
        self._budget.require("a sandbox job", "sandbox_s", self._longest_s)
        run = SandboxRun(sandbox=self.name, result="interrupted", seconds=self._longest_s)
        self._budget.about_to_spend(run)
        started, ended = time.monotonic(), "unavailable"
        try:
            result = self._sandbox.run(job)
            ended = result.ended
        finally:
            # Starting and removing the sandbox are outside the job's own limit.
            seconds = min(round(time.monotonic() - started, 3), self._longest_s)
            self._budget.charge(run.but(result=ended, seconds=seconds))
        return result

    @contextmanager
    def shared(self) -> Iterator[Sandbox]:
        with self._sandbox.shared() as sandbox:
            yield MeteredSandbox(sandbox, self._budget, self._longest_s)


def estimate_tokens(text: str) -> int:
    """Estimate a text's tokens, on the high side, as each model has its own tokenizer."""
    return len(text.encode(errors="replace")) // 3 + 8
