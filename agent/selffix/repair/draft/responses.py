"""Limit the HTTP responses of a model call while they are read, and note what litellm loses.

litellm builds a client of its own for each provider and has no limit on a response. All of those
clients read through httpx, so the limit is put there, for the calling thread only.
"""

import functools
import json
import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from selffix.core.files import MAX_FILE_BYTES

if TYPE_CHECKING:
    from httpx import Response

MAX_BODY_BYTES = 8 * MAX_FILE_BYTES
"""Room for the largest file with every character escaped, and for the model's reasoning."""
_MAX_ERROR_BYTES = 16 * 1024
_SLICE_BYTES = 1024
"""Unpacked at a time: gzip can make a thousand times as much of it."""
_COST_HEADER = "x-litellm-response-cost"

_current: ContextVar["Responses | None"] = ContextVar("responses", default=None)


class Responses:
    """Watches the HTTP responses of one model call for their size, price and complaint."""

    def __init__(self) -> None:
        self.too_large = False
        self.usd: float | None = None
        """The price that the provider reported, if it makes sense."""
        self.status: int | None = None
        """Of the last response; None if none came."""
        self.complaint = ""
        """The body of the last response, if that was an error."""
        self.retry_after = ""
        self.is_json = False
        self.has_refusal = False
        """It holds a refusal in OpenAI's Responses protocol, which litellm drops."""

    @contextmanager
    def limited(self) -> Iterator[None]:
        """Inside, this thread's httpx responses are read through `read`."""
        _hook_httpx()
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def read(self, response: "Response", chunks: Iterator[bytes]) -> bytes:
        """Read a body up to its limit. A long error is only shortened: its status says enough."""
        limit = MAX_BODY_BYTES if response.is_success else _MAX_ERROR_BYTES
        body = bytearray()
        # Packed twice, a single slice could fill the memory.
        is_cut = "," in response.headers.get("content-encoding", "")
        with closing(response):
            while not is_cut and (chunk := next(chunks, None)) is not None:
                body += chunk
                is_cut = len(body) > limit
        if is_cut and response.is_success:
            self.too_large = True
            body.clear()
        prices = (_dollars(response.headers.get(_COST_HEADER)), _cost_in(body))
        self.usd = max((usd for usd in (self.usd, *prices) if usd is not None), default=None)
        if not response.url.path.endswith("/api/show"):  # litellm's own question to Ollama.
            self.status = response.status_code
            self.complaint = "" if response.is_success else body[:limit].decode(errors="replace")
            self.retry_after = response.headers.get("retry-after", "")
            self.is_json = body.lstrip().startswith(b"{")
            self.has_refusal = bool(re.search(rb'"type":\s*"refusal"', body))
        return bytes(body[:limit])


@functools.cache
def _hook_httpx() -> None:
    from httpx import ByteStream, Response

    iter_raw, iter_bytes = Response.iter_raw, Response.iter_bytes

    def sliced(response: Response, chunk_size: int | None = None) -> Iterator[bytes]:
        return iter_raw(response, _SLICE_BYTES if _current.get() else chunk_size)

    def limited(response: Response, chunk_size: int | None = None) -> Iterator[bytes]:
        responses, chunks = _current.get(), iter_bytes(response, chunk_size)
        is_made_up = isinstance(response.stream, ByteStream)  # litellm's errors each hold one.
        if responses is None or response.is_stream_consumed or is_made_up:
            return chunks
        return iter([responses.read(response, chunks)])

    Response.iter_raw, Response.iter_bytes = sliced, limited  # type: ignore[method-assign,assignment]


def _cost_in(body: bytearray) -> float | None:
    """`usage.cost`. With the user's own key, OpenRouter gives the provider's bill beside it."""
    try:
        usage = json.loads(body)["usage"]
        cost = usage["cost"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    usd = _dollars(cost.get("total_cost") if isinstance(cost, dict) else cost)
    if usd is not None and usage.get("is_byok") and isinstance(usage.get("cost_details"), dict):
        usd += _dollars(usage["cost_details"].get("upstream_inference_cost")) or 0
    return usd


def _dollars(value: Any) -> float | None:
    """Only the number 0 means free: a LiteLLM proxy's header says "0.0" of any unlisted model."""
    with suppress(ValueError, TypeError, OverflowError):
        if not isinstance(value, bool) and (0 < float(value) < math.inf or value == 0):
            return float(value)
    return None
