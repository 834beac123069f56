"""Get a reply from the configured models, with retries and fallbacks, in budget and in time."""

import time
from collections.abc import Callable
from dataclasses import replace

from selffix.core.errors import UnavailableError
from selffix.core.masking.masker import Masker
from selffix.core.records.drafts import ModelCall, Usage
from selffix.core.settings import Settings
from selffix.repair.draft import provider
from selffix.repair.draft.budget import RepairBudget, estimate_tokens
from selffix.repair.draft.context import one_line
from selffix.repair.draft.provider import BusyError, Reply, Request, TimedOutError
from selffix.repair.draft.responses import Responses

_BACKOFF_S = (0.5, 2)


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
        self._left_s = settings.drafting.deadline_s

    def ask(self, request: Request, least_tokens: int, wanted: str = "a reply") -> Reply:
        """Return the first working model's reply. `least_tokens` is the shortest that is of use."""
        failures = []
        while True:
            try:
                return self._ask_first_model(request, least_tokens, wanted)
            except UnavailableError as error:
                failures.append(one_line(self._masker.mask(error.message)))
                if len(self._models) == 1:
                    raise UnavailableError(error.code, "; then ".join(failures)) from None
                del self._models[0]
                self._progress(f"{failures[-1]}; falling back to {self._models[0]}")

    def _ask_first_model(self, request: Request, least_tokens: int, wanted: str) -> Reply:
        request = self._within_budget(request, least_tokens)
        self._progress(f"asking {self._models[0]} for {wanted}")
        started = time.monotonic()
        try:
            # A model that hangs must leave time for those after it.
            return self._persist(request, least_tokens, started + self._left_s / len(self._models))
        finally:
            self._left_s -= time.monotonic() - started

    def _within_budget(self, request: Request, least_tokens: int) -> Request:
        model, prompt_tokens = self._models[0], request.prompt_tokens
        room: float = self._budget.room_for_reply(prompt_tokens, least_tokens)
        # This loads litellm, which takes seconds that are not the model's.
        if price := provider.price_of(model):
            room = min(room, self._budget.affordable(price, prompt_tokens, least_tokens))
        request = replace(request, max_tokens=min(request.max_tokens, int(room)))
        if usd := self._budget.expected_usd(model, prompt_tokens + request.max_tokens):
            self._budget.require("at its last price, a model call", "usd", usd)
        return request

    def _persist(self, request: Request, least_tokens: int, deadline: float) -> Reply:
        model, backoff = self._models[0], iter(_BACKOFF_S)
        while True:
            try:
                return self._call(model, request, max(deadline - time.monotonic(), 0.001))
            except BusyError as busy:
                usual_s = next(backoff, None)
                if usual_s is None:
                    raise
                wait_s = usual_s if busy.wait_s is None else busy.wait_s
                if time.monotonic() + wait_s >= deadline:
                    raise
                request = self._within_budget(request, least_tokens)
                self._progress(f"{model} is busy; trying again in {wait_s:.1f} s")
                time.sleep(wait_s)

    def _call(self, model: str, request: Request, timeout_s: float) -> Reply:
        """One request, charged however it ends."""
        api_base, responses = _api_base(self._settings, model), Responses()
        call = self._priced(model, "interrupted", request.prompt_tokens, request.max_tokens)
        self._budget.about_to_spend(call)
        started = time.monotonic()
        try:
            reply = provider.complete(model, api_base, request, timeout_s, responses)
            call = self._answered(model, request, reply)
        except TimedOutError as error:
            call = call.but(result=error.code)
            raise
        except provider.NoToolsError:
            call = ModelCall(model=model, result="no-tools", charged=False, usd=0)
            raise
        except (UnavailableError, provider.TooLongError) as error:
            result = error.code if isinstance(error, UnavailableError) else "too-long"
            call = ModelCall(model=model, result=result, charged=False, usd=0)
            raise
        finally:
            if (usd := responses.usd) or (usd == 0 and call.charged):
                call = call.but(charged=True, usd=usd, usd_reported=True)
            self._budget.charge(call.but(seconds=round(time.monotonic() - started, 3)))
        return reply

    def _answered(self, model: str, request: Request, reply: Reply) -> ModelCall:
        if reply.too_large:
            return self._priced(model, "too-large", request.prompt_tokens, request.max_tokens)
        prompt_tokens = reply.prompt_tokens or request.prompt_tokens
        estimate = prompt_tokens + min(estimate_tokens(reply.text), request.max_tokens)
        tokens = reply.tokens or estimate
        prompt_tokens = min(prompt_tokens, tokens)
        result = "cut-off" if reply.cut_off else "answered"
        return self._priced(model, result, prompt_tokens, tokens - prompt_tokens)

    def _priced(self, model: str, result: str, prompt_tokens: int, reply_tokens: int) -> ModelCall:
        """Price a call by litellm's list or by the last reported price, whichever is higher."""
        tokens = prompt_tokens + reply_tokens
        usd = self._budget.expected_usd(model, tokens)
        if price := provider.price_of(model):
            usd = max(usd or 0, price.of(prompt_tokens, reply_tokens))
        return ModelCall(model=model, result=result, tokens=tokens, usd=usd)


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


def try_model(settings: Settings) -> None:
    """Make one tiny call to the main model. Raises UnavailableError with the cause and the cure."""
    if not settings.model:
        raise UnavailableError("no-model", "no model is configured; name one with --model")
    brief = {"fallback_models": (), "deadline_s": min(settings.drafting.deadline_s, 60)}
    alone = settings.model_copy(update={"drafting": settings.drafting.model_copy(update=brief)})
    client = Client(
        alone, RepairBudget(Usage(calls=1, tokens=100)), Masker(settings), lambda _: None
    )
    try:
        client.ask(Request.single("Be brief.", "Say OK.", max_tokens=16), least_tokens=1)
    except provider.TooLongError:
        message = f"{settings.model} has no room for even a few words; give it a larger context"
        raise UnavailableError("model-request", message) from None
