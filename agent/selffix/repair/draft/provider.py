"""Make one call to one model through litellm."""

import copy
import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from selffix.repair.draft.budget import estimate_tokens
from selffix.repair.draft.dialect import AUTHOR, Dialect, Message
from selffix.repair.draft.failures import (
    NoToolsError,
    TimedOutError,
    explain,
    refuses_tools,
)
from selffix.repair.draft.listing import load_litellm, provider_of
from selffix.repair.draft.responses import Responses

_THOUGHTS = ("thinking_blocks", "reasoning_content", "reasoning_items")
_ALL_SPENT_ON_THINKING = "model output limit was reached"
"""OpenAI tells some replies that are cut off as an HTTP 400."""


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
    def single(cls, system: str, user: str, max_tokens: int) -> "Request":
        """Return a request of one question, without tools."""
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        return cls(messages, max_tokens=max_tokens)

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
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    """Both are parts of `prompt_tokens`."""
    refusal: str | None = None
    """Set if the model or a content filter would not answer, to its words if it had any."""


def complete(
    dialect: Dialect, api_base: str | None, request: Request, timeout_s: float, responses: Responses
) -> Reply:
    """Call the model, and give up after `timeout_s` in all.

    litellm's timeout is for each read, so the call runs in a thread that we can leave.
    """
    future: Future[Reply] = Future()

    def call() -> None:
        try:
            with responses.limited():
                future.set_result(_call(dialect, api_base, request, timeout_s, responses))
        except Exception as error:  # noqa: BLE001 - litellm also raises bare Exceptions.
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    try:
        error = future.exception(timeout_s)
    except TimeoutError:
        raise TimedOutError(dialect.model) from None
    if responses.too_large:
        return Reply("", True, None, too_large=True)
    if _ALL_SPENT_ON_THINKING in responses.complaint:
        return Reply("", True, request.prompt_tokens + request.max_tokens)
    if isinstance(error, Exception):
        failure = explain(error, dialect.model, api_base, responses)
        is_first = all(message["role"] != "assistant" for message in request.messages)
        if request.tools and refuses_tools(f"{error} {responses.complaint}", failure, is_first):
            raise NoToolsError
        raise failure
    return future.result()


def _call(
    dialect: Dialect, api_base: str | None, request: Request, timeout_s: float, responses: Responses
) -> Reply:
    def send(api_key: str | None) -> Any:
        return load_litellm().completion(
            **dialect.arguments(request.prompt_tokens, request.max_tokens, request.temperature),
            messages=dialect.conversation(request.messages, goes_on=bool(request.tools)),
            tools=copy.deepcopy(list(request.tools)) or None,
            api_base=api_base,
            api_key=api_key,
            drop_params=True,
            timeout=timeout_s,
            max_retries=0,
        )

    try:
        response = send("none" if api_base and _lacks_openai_key(dialect.model) else None)
    except Exception as error:
        # A local server needs no key, but litellm will not start without one. Only litellm knows
        # all the places where a real key may be, so it is left to look first.
        code = getattr(explain(error, dialect.model, api_base, responses), "code", None)
        if not api_base or responses.status is not None or code != "model-key":
            raise
        response = send("none")
    reply = _reply(response, dialect.model)
    return replace(reply, refusal=reply.refusal or "") if responses.has_refusal else reply


def _lacks_openai_key(model: str) -> bool:
    """The usual local server is known without a failed call, for which litellm imports much."""
    return provider_of(model) == "openai" and not os.environ.get("OPENAI_API_KEY")


def _reply(response: Any, model: str) -> Reply:
    usage = getattr(response, "usage", None)
    counts = _count(usage, "total_tokens") or None, _count(usage, "prompt_tokens") or None
    if not response.choices:
        return Reply("", False, *counts)
    choice, cache = response.choices[0], getattr(usage, "prompt_tokens_details", None)
    given = choice.message.model_dump(exclude_none=True)
    message: Message = {**_to_send_back(given), AUTHOR: model}
    refusal = given.get("refusal") or given.get("provider_specific_fields", {}).get("refusal")
    return Reply(
        message["content"],
        choice.finish_reason == "length",
        *counts,
        tool_calls=tuple(
            ToolCall(it["id"], **it["function"]) for it in message.get("tool_calls", ())
        ),
        message=message,
        cache_read_tokens=_count(cache, "cached_tokens"),
        cache_write_tokens=_count(cache, "cache_write_tokens")
        or _count(cache, "cache_creation_tokens"),
        refusal=refusal or ("" if choice.finish_reason == "content_filter" else None),
    )


def _to_send_back(given: Message) -> Message:
    """Keep the text, the calls and the thoughts. A strict server refuses litellm's other fields."""
    message: Message = {"role": "assistant", "content": given.get("content", "")}
    message |= {name: given[name] for name in _THOUGHTS if given.get(name)}
    extra = given.get("provider_specific_fields", {})
    if details := extra.get("reasoning_details"):  # OpenRouter's form of thoughts.
        message["reasoning_details"] = details
    if signatures := extra.get("thought_signatures"):  # Gemini's.
        message["provider_specific_fields"] = {"thought_signatures": signatures}
    for call in given.get("tool_calls", ()):
        function = call.get("function", {})
        name, arguments = function.get("name") or "unnamed", function.get("arguments") or "{}"
        call.pop("index", None)
        call["function"] = {"name": name, "arguments": arguments}
        message.setdefault("tool_calls", []).append(call)
    return message


def _count(usage: object, name: str) -> int:
    tokens = getattr(usage, name, None)
    return tokens if isinstance(tokens, int) and tokens > 0 else 0
