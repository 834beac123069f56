"""Make one call to one model through litellm, and turn its failures into our errors."""

import contextlib
import copy
import functools
import os
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from selffix.core.errors import UnavailableError
from selffix.repair.draft.budget import Price, estimate_tokens
from selffix.repair.draft.responses import Responses

Message = dict[str, Any]
"""One entry of a conversation, in the shape of OpenAI's chat protocol."""


@dataclass(frozen=True)
class Request:
    """The conversation, the tools on offer and the limits of one model call."""

    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]] = ()
    """Each is `{"type": "function", "function": {"name", "description", "parameters"}}`."""
    max_tokens: int = 4096
    """Room for the answer. The client adds room for thinking."""
    temperature: float = 0

    @classmethod
    def single(cls, system: str, user: str, max_tokens: int, temperature: float = 0) -> "Request":
        """Return a request of one question, without tools."""
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        return cls(messages, (), max_tokens, temperature)

    @property
    def prompt_tokens(self) -> int:
        """An estimate of the tokens in the messages and the tools."""
        parts = [message.get("content") or "" for message in self.messages]
        parts += [call["function"] for m in self.messages for call in m.get("tool_calls", ())]
        return sum(estimate_tokens(str(part)) for part in (*parts, *self.tools))


class ToolCall(NamedTuple):
    """A model's wish to use a tool. It is answered by a `tool` message with its `id`."""

    id: str
    name: str
    arguments: str
    """As the model wrote them: meant to be a JSON object."""


@dataclass(frozen=True)
class Reply:
    """A model's answer, and the tokens that the provider counted."""

    text: str
    cut_off: bool
    tokens: int | None
    """Of prompt and reply together, if the provider said."""
    prompt_tokens: int | None = None
    too_large: bool = False
    """It was not read to its end, and has no text."""
    tool_calls: tuple[ToolCall, ...] = ()
    message: Message = field(default_factory=lambda: {"role": "assistant", "content": ""})
    """To append to the conversation as it is: providers want their signed thoughts back."""


class NoToolsError(Exception):
    """The model or its server does not take tools."""


class TooLongError(Exception):
    """The request does not fit the model's context."""


class TimedOutError(UnavailableError):
    """No reply came in time, though the model may have worked and charged."""


class BusyError(UnavailableError):
    """The provider is rate-limiting or briefly down, so another try may work."""

    wait_s: float | None = None


@functools.cache
def load_litellm() -> Any:
    """Import litellm, which takes seconds, set up to be quiet and to fetch nothing."""
    # Without these, the import fetches a price list and reads a .env file.
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION"
    )
    import litellm

    litellm.suppress_debug_info = True  # Or each error prints a banner on stdout.
    return litellm


def price_of(model: str) -> Price | None:
    """Look a model up in litellm's bundled price list. Its own functions may ask a server."""
    listed = load_litellm().model_cost
    provider, _, name = model.partition("/")
    unprefixed = listed.get(name, {})
    theirs = unprefixed.get("litellm_provider", "").startswith(provider)
    entry = listed.get(model) or (unprefixed if theirs else {})
    prompt, reply = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
    return None if prompt is None or reply is None else Price(prompt, reply)


def complete(
    model: str, api_base: str | None, request: Request, timeout_s: float, responses: Responses
) -> Reply:
    """Call the model, and give up after `timeout_s` in all.

    litellm's timeout is for each read, so the call runs in a thread that we can leave.
    """
    future: Future[Reply] = Future()

    def call() -> None:
        try:
            with responses.limited():
                future.set_result(_call(model, api_base, request, timeout_s))
        except Exception as error:  # noqa: BLE001 - litellm also raises bare Exceptions.
            future.set_exception(_explain(error, model, api_base))

    threading.Thread(target=call, daemon=True).start()
    try:
        future.exception(timeout_s)
    except TimeoutError:
        raise _timed_out(model) from None
    return Reply("", True, None, too_large=True) if responses.too_large else future.result()


def _call(model: str, api_base: str | None, request: Request, timeout_s: float) -> Reply:
    litellm = load_litellm()
    # A local server needs no key, but the client will not start without one.
    keyless = api_base and litellm.validate_environment(model)["missing_keys"]
    response = litellm.completion(
        model=model,
        api_base=api_base,
        api_key="none" if keyless else None,
        messages=copy.deepcopy(list(request.messages)),
        tools=copy.deepcopy(list(request.tools)) or None,
        max_tokens=request.max_tokens,
        temperature=request.temperature,
        drop_params=True,
        timeout=timeout_s,
        max_retries=0,
        **_context_size(model, request),
    )
    usage = getattr(response, "usage", None)
    counts = _count(usage, "total_tokens"), _count(usage, "prompt_tokens")
    if not response.choices:
        return Reply("", False, *counts)
    choice = response.choices[0]
    text = choice.message.content or ""
    calls = tuple(
        ToolCall(call.id, call.function.name or "", call.function.arguments or "{}")
        for call in choice.message.tool_calls or ()
    )
    message = choice.message.model_dump(exclude_none=True) | {"content": text}
    return Reply(text, choice.finish_reason == "length", *counts, tool_calls=calls, message=message)


def _context_size(model: str, request: Request) -> dict[str, int]:
    """Ollama silently drops what does not fit its context, which is small unless one is asked for.

    Each new size loads the model again, so sizes are powers of two.
    """
    if model.partition("/")[0] not in ("ollama", "ollama_chat"):
        return {}
    return {"num_ctx": max(8192, 1 << (request.prompt_tokens + request.max_tokens).bit_length())}


def _count(usage: object, name: str) -> int | None:
    tokens = getattr(usage, name, None)
    return tokens if isinstance(tokens, int) and tokens > 0 else None


def _explain(error: Exception, model: str, api_base: str | None) -> Exception:
    import httpx

    litellm = load_litellm()
    status = getattr(error, "status_code", 0)
    said = re.sub(r"^(?:(?:litellm\.)?\w+(?:Error:|Exception -) )+", "", str(error))
    if isinstance(error, litellm.ContextWindowExceededError) or status == 413:
        return TooLongError()
    if re.search(r"not support tools|tools param requires|support tool use", said):
        return NoToolsError()
    # litellm reports a refused connection and a missing key as HTTP 500.
    if any(isinstance(e, httpx.ConnectError | httpx.ConnectTimeout) for e in _causes(error)):
        cure = "check that it is running, and --api-base" if api_base else "check the network"
        message = f"cannot reach {model} at {api_base or 'its provider'}; {cure}"
        return UnavailableError("model-unreachable", message)
    if isinstance(error, litellm.Timeout):
        return _timed_out(model)
    if status in (401, 403) or "Missing credentials" in said:
        variable = model.partition("/")[0].upper() + "_API_KEY" if "/" in model else "its API key"
        message = f"{model} has no API key that it accepts; check {variable} ({said})"
        return UnavailableError("model-key", message)
    if status == 429 or status >= 500:
        code = "model-rate-limited" if status == 429 else "model-down"
        busy = BusyError(code, f"{model} failed with HTTP {status}; try again later ({said})")
        busy.wait_s = _retry_after(error)
        return busy
    message = f"{model} did not take the request; check --model and --api-base ({said})"
    return UnavailableError("model-request", message)


def _timed_out(model: str) -> TimedOutError:
    message = f"{model} did not answer before the deadline; raise drafting.deadline_s if it is slow"
    return TimedOutError("model-timeout", message)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = []
    while error is not None and error not in seen:
        seen.append(error)
        yield error
        error = error.__cause__ or error.__context__


def _retry_after(error: Exception) -> float | None:
    header = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    with contextlib.suppress(ValueError):
        date = parsedate_to_datetime(header)
        return max((date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
    return None
