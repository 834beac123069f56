"""Get a reply from the configured models, within the allowance and the deadline."""

import time
from collections.abc import Callable
from dataclasses import replace

from selffix.draft import provider
from selffix.draft.allowance import Allowance, estimate_tokens
from selffix.draft.provider import BusyError, Reply, Request, TimedOutError
from selffix.draft.work import one_line
from selffix.errors import UnavailableError
from selffix.masking import Masker
from selffix.records.drafts import Usage
from selffix.settings import Settings

_BACKOFF_S = (0.5, 2)


class Client:
    """Serves one repair. A model that has failed is not asked again."""

    def __init__(
        self,
        settings: Settings,
        allowance: Allowance,
        masker: Masker,
        progress: Callable[[str], None],
    ) -> None:
        self._settings = settings
        self._allowance = allowance
        self._masker = masker
        self._progress = progress
        self._models = [
            name for name in (settings.model, *settings.drafting.fallback_models) if name
        ]
        self._left_s = settings.drafting.deadline_s

    def ask(self, request: Request, least_tokens: int) -> Reply:
        """`least_tokens` is the shortest reply that could be of use."""
        failures = []
        while True:
            try:
                return self._ask_first_model(request, least_tokens)
            except UnavailableError as error:
                failures.append(one_line(self._masker.mask(error.message)))
                if len(self._models) == 1:
                    raise UnavailableError(error.code, "; then ".join(failures)) from None
                del self._models[0]
                self._progress(f"{failures[-1]}; falling back to {self._models[0]}")

    def _ask_first_model(self, request: Request, least_tokens: int) -> Reply:
        prompt_tokens = estimate_tokens(request.system) + estimate_tokens(request.user)
        room = self._allowance.room_for_reply(prompt_tokens, least_tokens)
        request = replace(request, max_tokens=min(request.max_tokens, room))
        provider.load_litellm()  # It takes seconds, which are not the model's.
        self._allowance.venture(prompt_tokens + request.max_tokens)
        started = time.monotonic()
        try:
            # A model that hangs must leave time for those after it.
            reply = self._persist(request, started + self._left_s / len(self._models))
        except TimedOutError:
            self._allowance.charge(prompt_tokens + request.max_tokens)
            raise
        finally:
            self._left_s -= time.monotonic() - started
        estimate = prompt_tokens + min(estimate_tokens(reply.text), request.max_tokens)
        self._allowance.charge(reply.tokens or estimate)
        return reply

    def _persist(self, request: Request, deadline: float) -> Reply:
        model, backoff = self._models[0], iter(_BACKOFF_S)
        while True:
            try:
                left_s = max(deadline - time.monotonic(), 0.001)
                return provider.complete(model, self._api_base(model), request, left_s)
            except BusyError as busy:
                usual_s = next(backoff, None)
                if usual_s is None:
                    raise
                wait_s = usual_s if busy.wait_s is None else busy.wait_s
                if time.monotonic() + wait_s >= deadline:
                    raise
                self._progress(f"{model} is busy; trying again in {wait_s:.1f} s")
                time.sleep(wait_s)

    def _api_base(self, model: str) -> str | None:
        """Another provider's requests, and its key, do not belong at the main model's address."""
        same = model.partition("/")[0] == (self._settings.model or "").partition("/")[0]
        unprefixed = "/" not in model + (self._settings.model or "")
        return self._settings.api_base if same or unprefixed else None


def try_model(settings: Settings) -> None:
    """Make one tiny call to the main model. Raises UnavailableError with the cause and the cure."""
    if not settings.model:
        raise UnavailableError("no-model", "no model is configured; name one with --model")
    brief = {"fallback_models": (), "deadline_s": min(settings.drafting.deadline_s, 60)}
    alone = settings.model_copy(update={"drafting": settings.drafting.model_copy(update=brief)})
    client = Client(alone, Allowance(Usage(calls=1, tokens=100)), Masker(settings), lambda _: None)
    try:
        client.ask(Request("Be brief.", "Say OK.", max_tokens=16), least_tokens=1)
    except provider.TooLongError:
        message = f"{settings.model} has no room for even a few words; give it a larger context"
        raise UnavailableError("model-request", message) from None
