"""Load litellm, and look models up in its bundled list. Its own look-ups may ask a server."""

import functools
import logging
import os
from typing import Any, NamedTuple

from selffix.repair.draft.budget import Price
from selffix.repair.draft.quick_import import import_quickly

_ROUTES = ("converse/", "invoke/", "responses/", "gpt5_series/", "o_series/")
"""Words in a model's name that choose an endpoint, and are no part of the listed name."""


class Prices(NamedTuple):
    """Dollars for a token of each kind."""

    prompt: float
    reply: float
    cache_read: float
    cache_write: float

    def at_most(self, caching: bool) -> Price:
        """Return the price of a call whose prompt is not in the cache yet."""
        return Price(max(self.prompt, self.cache_write) if caching else self.prompt, self.reply)


@functools.cache
def load_litellm() -> Any:
    """Import litellm, which takes seconds, set up to be quiet and to fetch nothing."""
    # Without these, the import fetches a price list and reads a .env file.
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION"
    )
    litellm: Any = import_quickly("litellm", indexes_of="openai")
    litellm.suppress_debug_info = True  # Or each error prints a banner on stdout.
    litellm.disable_hf_tokenizer_download = True
    logging.getLogger("LiteLLM").disabled = True  # Its warnings reach stderr unmasked.
    # We send no files. To look for their ids, each first call would import litellm's proxy.
    litellm.main.update_messages_with_model_file_ids = lambda messages, **_: messages
    return litellm


def provider_of(model: str) -> str:
    """Return the prefix of a model's name, or else the provider that it is listed under."""
    provider, slash, _ = model.partition("/")
    if not slash:
        provider = listed(model).get("litellm_provider", "")
    return {"ollama_chat": "ollama", "bedrock_converse": "bedrock"}.get(provider, provider)


def listed(model: str) -> dict[str, Any]:
    """Return what litellm's list says of a model, which is nothing for most local ones."""
    entries = load_litellm().model_cost
    provider, _, name = model.partition("/")
    if provider.startswith("ollama"):
        return {}  # A name is whatever its owner pulled or made, and the listed limits are old.
    name = functools.reduce(str.removeprefix, _ROUTES, name)
    unprefixed = entries.get(name, {})
    theirs = unprefixed if unprefixed.get("litellm_provider", "").startswith(provider) else {}
    entry: dict[str, Any] = entries.get(model) or entries.get(f"{provider}/{name}") or theirs
    return entry


def prices_of(model: str) -> Prices | None:
    """Return a model's listed prices, if it has any."""
    entry = listed(model)
    prompt, reply = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
    if prompt is None or reply is None:
        return None
    read = entry.get("cache_read_input_token_cost") or prompt
    return Prices(prompt, reply, read, entry.get("cache_creation_input_token_cost") or prompt)
