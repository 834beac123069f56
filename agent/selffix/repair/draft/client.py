"""Get a reply from the configured models, with retries and fallbacks, in budget and in time."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from selffix.core.errors import RefusedError, UnavailableError
from selffix.core.masking.masker import Masker
from selffix.core.records.drafts import ModelCall, Usage
from selffix.core.settings import Settings
from selffix.repair.draft.budget import RepairBudget, estimate_tokens
from selffix.repair.draft.context import one_line
from selffix.repair.draft.dialect import Dialect
from selffix.repair.draft.failures import (
    BusyError,
    DeclinedError,
    NoToolsError,
    TimedOutError,
    TooLongError,
)
from selffix.repair.draft.listing import prices_of
from selffix.repair.draft.provider import Reply, Request, complete
from selffix.repair.draft.responses import Responses

_BACKOFF_S = (0.5, 2)
_MOST_CORRECTIONS = 4
_CACHED_WEIGHT = 0.1
"""What a token that is read from a cache counts towards the caps: about its share of the price."""
_TRIAL_TOOL = {
    "name": "confirm",
    "description": "Confirm that you can call tools.",
    "parameters": {"type": "object", "properties": {"word": {"type": "string"}}},
}


class Client:
    """Asks the models on behalf of one repair. A model that has failed is not asked again."""

    def __init__(
        self,
        settings: Settings,
        budget: RepairBudget,
        masker: Masker,
        progress: Callable[[str], None],
    ) -> None:
        self._settings = settings
        self._budget = budget
        self._masker = masker
        self._progress = progress
        self._models = [
            name for name in (settings.model, *settings.drafting.fallback_models) if name
        ]
        self._dialects: dict[str, Dialect] = {}
        self._left_s = settings.drafting.deadline_s

    def ask(self, request: Request, least_tokens: int, wanted: str = "a reply") -> Reply:
        """Return the first working model's reply. `least_tokens` is the shortest that is of use.

        After NoToolsError or TooLongError, the same model can be asked for less.
        """
        failures = []
        while True:
            try:
                return self._ask_first_model(request, least_tokens, wanted)
            except UnavailableError as error:
                failures.append(one_line(self._masker.mask(error.message)))
                if len(self._models) == 1:
                    # What is unavailable is tried again later, which cures no refusal.
                    is_final = isinstance(error, DeclinedError) and len(failures) == 1
                    kind = RefusedError if is_final else UnavailableError
                    raise kind(error.code, "; then ".join(failures)) from None
                del self._models[0]
                self._progress(f"{failures[-1]}; falling back to {self._models[0]}")

    def _ask_first_model(self, request: Request, least_tokens: int, wanted: str) -> Reply:
        model = self._models[0]
        self._budget.room_for_reply(request.prompt_tokens, least_tokens)
        if model not in self._dialects:
            # This loads litellm, which takes seconds that are not the model's.
            self._dialects[model] = Dialect.of(model)
        self._fitted(request, least_tokens)  # A call that cannot be made is not announced.
        self._progress(f"asking {model} for {wanted}")
        started = time.monotonic()
        try:
            # A model that hangs must leave time for those after it.
            return self._persist(request, least_tokens, started + self._left_s / len(self._models))
        finally:
            self._left_s -= time.monotonic() - started

    def _fitted(self, request: Request, least_tokens: int) -> Request:
        """Add room for thinking, as far as the model's limits and the budget allow."""
        dialect, prompt_tokens = self._dialects[self._models[0]], request.prompt_tokens
        if request.tools and not dialect.takes_tools:
            raise NoToolsError
        wanted = request.max_tokens + self._settings.drafting.spare_tokens
        room = dialect.room(wanted, prompt_tokens)
        if room < min(least_tokens, wanted):
            raise TooLongError
        left: float = self._budget.room_for_reply(prompt_tokens, least_tokens)
        if prices := prices_of(dialect.model):
            price = prices.at_most(caching=bool(request.tools))
            left = min(left, self._budget.affordable(price, prompt_tokens, least_tokens))
        answer = int(min(request.max_tokens, left))
        # A model that hangs is charged all its room, and must leave some for those after it.
        room = min(room, answer + int((left - answer) / len(self._models)))
        if usd := self._budget.expected_usd(dialect.model, prompt_tokens + answer):
            self._budget.require("at its last price, a model call", "usd", usd)
        return replace(request, max_tokens=room)

    def _persist(self, request: Request, least_tokens: int, deadline: float) -> Reply:
        """Ask again while the provider is busy, or says how the request should have been put."""
        model, backoff, corrections = self._models[0], iter(_BACKOFF_S), 0
        while True:
            dialect, responses = self._dialects[model], Responses()
            sent, timeout_s = self._fitted(request, least_tokens), deadline - time.monotonic()
            try:
                return self._call(dialect, sent, max(timeout_s, 0.001), responses)
            except BusyError as busy:
                usual_s = next(backoff, None)
                if usual_s is None:
                    raise
                wait_s = usual_s if busy.wait_s is None else busy.wait_s
                if time.monotonic() + wait_s >= deadline:
                    raise
                self._fitted(request, least_tokens)  # Nor is it waited for.
                self._progress(f"{model} is busy; trying again in {wait_s:.1f} s")
                time.sleep(wait_s)
            except (UnavailableError, TooLongError, NoToolsError) as error:
                corrected = dialect.corrected(responses.complaint, sent.max_tokens)
                if corrected == dialect or corrections == _MOST_CORRECTIONS:
                    raise
                # OpenRouter gives as the limit what the credit pays for.
                if (
                    error.code == "model-quota"
                    and (corrected.output_limit or 0) < request.max_tokens
                ):
                    raise
                self._dialects[model], corrections = corrected, corrections + 1

    def _call(
        self, dialect: Dialect, request: Request, timeout_s: float, responses: Responses
    ) -> Reply:
        """One request, charged however it ends."""
        model, at_worst = dialect.model, Reply("", True, request.prompt_tokens + request.max_tokens)
        call = self._priced(model, "interrupted", request, at_worst)
        self._budget.about_to_spend(call)
        started = time.monotonic()
        try:
            reply = complete(
                dialect, _api_base(self._settings, model), request, timeout_s, responses
            )
            call = self._priced(
                model, _result(reply), request, at_worst if reply.too_large else reply
            )
        except TimedOutError as error:
            call = call.but(result=error.code)
            raise
        except (UnavailableError, TooLongError, NoToolsError) as error:
            call = ModelCall(model=model, result=error.code, charged=False, usd=0)
            raise
        finally:
            if (usd := responses.usd) or (usd == 0 and call.charged):
                call = call.but(charged=True, usd=usd, usd_reported=True)
            self._budget.charge(call.but(seconds=round(time.monotonic() - started, 3)))
        if reply.refusal is not None:
            raise DeclinedError(model, reply.refusal)
        return reply

    def _priced(self, model: str, result: str, request: Request, reply: Reply) -> ModelCall:
        """Price a call by litellm's list or by the last reported price, whichever is higher."""
        prompt = reply.prompt_tokens or request.prompt_tokens
        written = reply.text + "".join(call.arguments for call in reply.tool_calls)
        tokens = reply.tokens or prompt + min(estimate_tokens(written), request.max_tokens)
        prompt = min(prompt, tokens)
        read = min(reply.cache_read_tokens, prompt)
        stored = min(reply.cache_write_tokens, prompt - read)
        counted = tokens - read + round(read * _CACHED_WEIGHT)
        usd = self._budget.expected_usd(model, counted)
        if prices := prices_of(model):
            listed = (prompt - read - stored) * prices.prompt + (tokens - prompt) * prices.reply
            usd = max(usd or 0, listed + read * prices.cache_read + stored * prices.cache_write)
        return ModelCall(model=model, result=result, tokens=counted, usd=usd)


def _result(reply: Reply) -> str:
    if reply.too_large:
        return "too-large"
    if reply.refusal is not None:
        return "model-refused"
    return "cut-off" if reply.cut_off else "answered"


def _api_base(settings: Settings, model: str) -> str | None:
    """Another provider's requests, and its key, do not belong at the main model's address."""
    same = model.partition("/")[0] == (settings.model or "").partition("/")[0]
    unprefixed = "/" not in model + (settings.model or "")
    return settings.api_base if same or unprefixed else None


def on_fallback(settings: Settings) -> Settings:
    """Return the settings with the budget's fallback as the only model."""
    model = settings.budget.fallback_model or ""
    api_base = settings.budget.fallback_api_base or _api_base(settings, model)
    drafting = settings.drafting.but(fallback_models=())
    return settings.model_copy(update={"model": model, "api_base": api_base, "drafting": drafting})


def try_model(settings: Settings) -> Literal["called", "unused", "refused"]:
    """Offer the main model a tool in a small call, and return what became of the tool.

    Raises SelffixError with the cause and the cure.
    """
    if not settings.model:
        raise UnavailableError("no-model", "no model is configured; name one with --model")
    deadline_s = min(settings.drafting.deadline_s, 60)
    drafting = settings.drafting.but(fallback_models=(), deadline_s=deadline_s, spare_tokens=448)
    alone = settings.model_copy(update={"drafting": drafting})
    budget = RepairBudget(Usage(calls=1, tokens=1000))
    client = Client(alone, budget, Masker(settings), lambda _: None)
    request = Request.single("Be brief.", "Call the tool `confirm` with the word OK.", 64)
    try:
        try:
            tools = [{"type": "function", "function": _TRIAL_TOOL}]
            reply = client.ask(replace(request, tools=tools), least_tokens=1)
        except NoToolsError:
            client.ask(Request.single("Be brief.", "Say OK.", 64), least_tokens=1)
            return "refused"
    except TooLongError:
        message = f"{settings.model} has no room for even a few words; give it a larger context"
        raise UnavailableError("model-request", message) from None
    return "called" if reply.tool_calls else "unused"
