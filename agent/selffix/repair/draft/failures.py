"""Name the cause and the cure of a failed model call.

litellm's classes of error do not tell the causes apart: a spent quota is a rate limit there, and a
missing key an error of the server. So this goes by the status and the words of the provider.
"""

import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from selffix.core.errors import UnavailableError
from selffix.repair.draft.listing import load_litellm, provider_of
from selffix.repair.draft.responses import Responses

_NO_TOOLS = (
    r"(?:not|n't|that) support (?:tool|function)|--jinja|--enable-auto-tool-choice"
    r"|(?:tools?|function)\W*(?:calling|use)?\W*(?:is|are) (?:not |un)(?:supported|enabled)"
    r"|unsupported param\w*\W+tools"
)
_TOO_LONG = (
    r"context[ _](?:length|window|size|limit)|(?:prompt|input) is too long|input token count"
    r"|request too large"
)
_FILTERED = r"content[ _](?:filter|management policy|policy)|was flagged|usage policy"
_QUOTA = (
    r"insufficient[ _](?:quota|balance|credits)|credit balance|usage limits?\b|key limit exceeded"
    r"|per[ -]?day|limit: 0\b|budget has been exceeded|spend(?:ing)? (?:cap|limit)"
)
_KEY = r"api[ _]key (?:not valid|expired)|API_KEY_INVALID"
_NO_KEY = r"credentials|api[ _]key"
_UNKNOWN = (
    r"model identifier is invalid|not a valid model|invalid model|model_not_found"
    r"|inference profile|LLM Provider NOT provided"
)
_DELAY = r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"'
_KEYS = {
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK or your AWS credentials, and their access to the model",
    "vertex_ai": "GOOGLE_APPLICATION_CREDENTIALS",
    "": "its API key",
}
_NAMES = {
    "azure": "give --model azure/ and the name of your deployment, and check --api-base",
    "bedrock": "check AWS_REGION_NAME and --model, which may need a prefix such as `us.`",
    "ollama": "fetch it with `ollama pull`, or check --model",
    "": "give --model as PROVIDER/NAME",
}
_PACKAGES = {"google": "google-auth", "vertexai": "google-cloud-aiplatform"}


class NoToolsError(Exception):
    """The model or its server does not take tools."""

    code = "no-tools"


class TooLongError(Exception):
    """The request does not fit the model's context."""

    code = "too-long"


class TimedOutError(UnavailableError):
    """No reply came in time, though the model may have worked and charged."""

    def __init__(self, model: str) -> None:
        cure = "raise drafting.deadline_s if it is slow"
        super().__init__("model-timeout", f"{model} did not answer before the deadline; {cure}")


class DeclinedError(UnavailableError):
    """The model or a content filter would not answer. The same request would fare no better."""

    def __init__(self, model: str, said: str) -> None:
        problem = f"{model} refused to answer, or a content filter stopped it"
        cure = "use another model, or name one in drafting.fallback_models"
        super().__init__("model-refused", f"{problem}; {cure}" + (said and f" ({said})"))


class BusyError(UnavailableError):
    """The provider is rate-limiting or briefly down, so another try may work."""

    wait_s: float | None = None


def refuses_tools(said: str, explained: Exception, is_first: bool) -> bool:
    """Whether a request failed for its tools. After the first round, they are known to work."""
    unexplained = is_first and getattr(explained, "code", None) == "model-request"
    pattern = rf"{_NO_TOOLS}|\btool(s|_choice)\b" if unexplained else _NO_TOOLS
    return bool(re.search(pattern, said, re.IGNORECASE))


def explain(error: Exception, model: str, api_base: str | None, responses: Responses) -> Exception:
    """Return our error for one that litellm raised."""
    import httpx

    said = re.sub(r"^(?:(?:litellm\.)?\w+(?:Error:|Exception -) )+", "", str(error))
    causes = list(_causes(error))
    if responses.status is not None:
        return _turned_down(error, model, said, responses)
    if any(isinstance(it, httpx.ConnectError | httpx.ConnectTimeout) for it in causes):
        cure = "check that it is running, and --api-base" if api_base else "check the network"
        message = f"cannot reach {model} at {api_base or 'its provider'}; {cure}"
        return UnavailableError("model-unreachable", message)
    if any(isinstance(it, httpx.TimeoutException | load_litellm().Timeout) for it in causes):
        return TimedOutError(model)
    if any(isinstance(it, httpx.NetworkError | httpx.RemoteProtocolError) for it in causes):
        return BusyError("model-down", f"{model} dropped the connection; try again later ({said})")
    if missing := [it.name for it in causes if isinstance(it, ImportError) and it.name]:
        module = missing[-1].partition(".")[0]
        cure = f"install {_PACKAGES.get(module, module)} in selffix's environment"
        return UnavailableError("model-library", f"{model} needs a missing library; {cure}")
    if re.search(_NO_KEY, said, re.IGNORECASE):
        return _bad_key(model, said)
    return _bad_request(model, said, unknown=bool(re.search(_UNKNOWN, said)))


def _turned_down(error: Exception, model: str, said: str, responses: Responses) -> Exception:
    """The order matters: a quota, a filter and an overflow each come under several statuses."""
    # OpenRouter reports the errors of its providers in an HTTP 200.
    inner = getattr(error, "status_code", 0) if responses.is_json else 0
    status = inner if responses.status == 200 else responses.status
    status, words = status or 0, f"{said} {responses.complaint}"

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, words, re.IGNORECASE))

    if status == 402 or (status < 500 and says(_QUOTA)):
        cure = "add credit or raise the limit at its provider, or use another model"
        return UnavailableError("model-quota", f"{model} has no quota left; {cure} ({said})")
    if status == 413 or isinstance(error, load_litellm().ContextWindowExceededError):
        return TooLongError()
    if says(_TOO_LONG):
        return TooLongError()
    if status in (400, 403) and says(_FILTERED):
        return DeclinedError(model, said)
    if status in (401, 403) or says(_KEY):
        return _bad_key(model, said)
    if status in (408, 424, 429) or status >= 500:
        code = "model-rate-limited" if status == 429 else "model-down"
        busy = BusyError(code, f"{model} failed with HTTP {status}; try again later ({said})")
        busy.wait_s = _asked_wait_s(responses)
        return busy
    return _bad_request(model, said, unknown=status == 404 or says(_UNKNOWN))


def _bad_key(model: str, said: str) -> UnavailableError:
    provider = provider_of(model)
    variable = _KEYS.get(provider, f"{provider.upper()}_API_KEY")
    message = f"{model} has no API key that it accepts; check {variable} ({said})"
    return UnavailableError("model-key", message)


def _bad_request(model: str, said: str, unknown: bool) -> UnavailableError:
    usual = "check --model and --api-base"
    if unknown:
        cure = _NAMES.get(provider_of(model), usual)
        return UnavailableError("model-unknown", f"{model} was not found; {cure} ({said})")
    return UnavailableError("model-request", f"{model} did not take the request; {usual} ({said})")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = []
    while error is not None and error not in seen:
        seen.append(error)
        yield error
        error = error.__cause__ or error.__context__


def _asked_wait_s(responses: Responses) -> float | None:
    if delay := re.search(_DELAY, responses.complaint):  # Gemini sends no header.
        return float(delay[1])
    if re.fullmatch(r"\d+(\.\d+)?", responses.retry_after):
        return float(responses.retry_after)
    with contextlib.suppress(ValueError):
        date = parsedate_to_datetime(responses.retry_after)
        return max((date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
    return None
