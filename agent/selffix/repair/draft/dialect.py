"""How one model must be asked: its limits, the parameters that it takes, and its conversation.

A dialect starts from litellm's list. That knows nothing of a deployment's name or a local server,
so the rest is learnt from what the provider says when it turns a request down.
"""

import copy
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from selffix.core.regexes import regex
from selffix.repair.draft.listing import listed, provider_of

Message = dict[str, Any]
"""One entry of a conversation, in the shape of OpenAI's chat protocol."""

AUTHOR = "written_by"
"""The key of an assistant's message that names its model. It is never sent."""

_CACHING_IS_ASKED_FOR = ("anthropic", "bedrock", "openrouter", "vertex_ai", "azure_ai")
_REFUSED = r"unsupported|not support|unrecognized|deprecated|not permitted|not allow"
_REPLY_LIMIT = r"max_?(new_|completion_|output_?)?tokens|maximum tokens|in the (output|completion)"
_CONTEXT = regex(
    r"(?:context length (?:is|of)|exceed context limit: [\d +]+>|\(TPM\): Limit"
    r"|max_new_tokens` must be <=) (\d+)"
)
_OLLAMA_REPLY_TOKENS = 8192
"""The most that Ollama's context keeps for a reply. All of a context takes memory, used or not."""


@dataclass(frozen=True)
class Dialect:
    """What is known of the requests that a model takes."""

    model: str
    takes_tools: bool = True
    takes_temperature: bool = True
    asks_for_caching: bool = False
    limit_name: str = "max_tokens"
    output_limit: int | None = None
    shared_limit: int | None = None
    """Of prompt and `max_tokens` together, for a server that counts the room as if it were used."""
    route: str = ""

    @classmethod
    def of(cls, model: str) -> "Dialect":
        """Return the best first guess for a model."""
        entry, provider = listed(model), provider_of(model)
        claude = "claude" in model.lower() and provider in _CACHING_IS_ASKED_FOR
        return cls(
            model,
            takes_tools=entry.get("supports_function_calling") is not False,
            # Reasoning models refuse a temperature, or go round in circles at a low one.
            takes_temperature=not entry.get("supports_reasoning"),
            asks_for_caching=claude and entry.get("supports_prompt_caching", True),
            limit_name="max_completion_tokens" if provider == "azure" else "max_tokens",
            output_limit=entry.get("max_output_tokens"),
        )

    def room(self, wanted: int, prompt_tokens: int) -> int:
        """Return as many of the `wanted` reply tokens as the model may be asked for."""
        shared = self.shared_limit - prompt_tokens if self.shared_limit else wanted
        return min(wanted, self.output_limit or wanted, shared)

    def corrected(self, said: str, max_tokens: int) -> "Dialect":
        """Return the dialect that a provider's complaint asks for, or this one."""
        refused = re.search(_REFUSED, said, re.IGNORECASE)
        if refused and "/v1/responses" in said and provider_of(self.model) in ("azure", "openai"):
            return replace(self, route="responses/")
        if refused and "max_completion_tokens" in said:
            wanted = "max_completion_tokens" if "max_tokens" in said else "max_tokens"
            return replace(self, limit_name=wanted)
        if refused and "temperature" in said:
            return replace(self, takes_temperature=False)
        if refused and re.search("prompt caching|cache_control", said):
            return replace(self, asks_for_caching=False)
        if not re.search(f"{_REPLY_LIMIT}|output tokens must be", said, re.IGNORECASE):
            return self
        if context := _CONTEXT.search(said):
            return replace(self, shared_limit=int(context[1]))
        # Each provider has its own words for an output limit, but all give the number.
        numbers = [int(it) for it in re.findall(r"(?<![\w.-])\d{4,7}(?![\w-])", said)]
        if limit := max((it for it in numbers if it < max_tokens), default=None):
            return replace(self, output_limit=limit - ("exclusive" in said))
        return self

    def arguments(
        self, prompt_tokens: int, max_tokens: int, temperature: float
    ) -> dict[str, object]:
        """Return the model's name and limits, as litellm takes them."""
        provider, name = provider_of(self.model), self.model.split("/", 1)[-1]
        arguments: dict[str, object] = {"model": self.model, self.limit_name: max_tokens}
        if self.takes_temperature:
            arguments["temperature"] = temperature
        if self.route:
            arguments["model"] = f"{provider}/{self.route}{name}"
        if provider == "ollama":
            # litellm's `ollama/` only imitates tool calls; `ollama_chat/` has Ollama's own.
            arguments["model"] = f"ollama_chat/{name}"
            # Unless told, Ollama has a small context and silently drops what does not fit. Each
            # new size loads the model again, so sizes are powers of two.
            needed = prompt_tokens + min(max_tokens, _OLLAMA_REPLY_TOKENS)
            arguments["num_ctx"] = max(8192, 1 << needed.bit_length())
            arguments["extra_body"] = {"truncate": False}
        return arguments

    def conversation(self, messages: Sequence[Message], goes_on: bool) -> list[Message]:
        """Return a copy of the messages that this model takes, whichever model wrote them."""
        sent, new_ids = copy.deepcopy(list(messages)), dict[str, str]()
        for position, message in enumerate(sent):
            if message.pop(AUTHOR, self.model) != self.model:
                sent[position] = message = _unsigned(message, position, new_ids)
            if (old_id := message.get("tool_call_id")) in new_ids:
                message["tool_call_id"] = new_ids.pop(old_id)
            _make_valid(message)
        if self.asks_for_caching and goes_on:
            _mark_for_caching(sent)
        return sent


def _unsigned(message: Message, position: int, new_ids: dict[str, str]) -> Message:
    """Another model's thoughts have signatures that this one refuses, and so may its ids."""
    calls = []
    for index, call in enumerate(message.get("tool_calls", ())):
        new_ids[call["id"]] = f"c{position:04}{index:04}"  # Mistral takes nine letters or digits.
        calls.append({"id": new_ids[call["id"]], "type": "function", "function": call["function"]})
    plain = {"role": "assistant", "content": message["content"]}
    return plain | {"tool_calls": calls} if calls else plain


def _make_valid(message: Message) -> None:
    """Providers refuse an empty message and broken arguments, even those that they sent."""
    for call in message.get("tool_calls", ()):
        if not _is_json_object(call["function"]["arguments"]):
            call["function"]["arguments"] = "{}"
    if not (message.get("content") or "").strip():
        message["content"] = None if message.get("tool_calls") else "(empty)"


def _is_json_object(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(text), dict)
    return False


def _mark_for_caching(messages: list[Message]) -> None:
    """Mark the instructions, where the last request ended, and where this one ends."""
    replies = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    for at in (0, *(at - 1 for at in replies[-1:]), -1):
        messages[at]["cache_control"] = {"type": "ephemeral"}
