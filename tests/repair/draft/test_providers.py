"""The providers that people use, each in its own wire format, with default settings."""

import json
import os
import socket
import sys
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from selffix.core.errors import RefusedError, SelffixError
from selffix.core.masking.masker import Masker
from selffix.core.records.drafts import Usage
from selffix.core.settings import Settings
from selffix.repair.draft import client
from selffix.repair.draft.budget import RepairBudget
from selffix.repair.draft.client import try_model
from selffix.repair.draft.failures import NoToolsError, TooLongError
from selffix.repair.draft.listing import load_litellm
from selffix.repair.draft.provider import Request
from tests.support import wires

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydantic")  # Of litellm's own models.

CLAUDE, GPT, GEMINI = "anthropic/claude-sonnet-5-5", "openai/gpt-5.5", "gemini/gemini-3.8-flash"
BEDROCK, OLLAMA = "bedrock/us.anthropic.claude-sonnet-5-5", "ollama/qwen3"
ROUTED, AZURE, LOCAL = "openrouter/anthropic/claude-sonnet-5.5", "azure/my-prod", "openai/local"
CODEX = "openai/gpt-5.3-codex"
MODELS = [CLAUDE, GPT, GEMINI, BEDROCK, OLLAMA, ROUTED, AZURE, CODEX]
KEYS = [f"{it}_API_KEY" for it in ("ANTHROPIC", "OPENAI", "GEMINI", "OPENROUTER", "AZURE")]
KEYS += ["AWS_BEARER_TOKEN_BEDROCK"]
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
TOOLS = [{"type": "function", "function": {"name": "read", "parameters": SCHEMA}}]


@pytest.fixture(autouse=True)
def _dummy_keys(monkeypatch, tmp_path):
    for name in os.environ:
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "VERTEX", *KEYS)):
            monkeypatch.delenv(name)
    for name in KEYS:
        monkeypatch.setenv(name, "dummy-key")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def start(monkeypatch):
    """Start a provider. A connection to anything else is stopped, and fails the test."""
    ports, strays, resolve = [], [], socket.getaddrinfo

    def guarded(host, port, *rest, **options):
        if host != "127.0.0.1" or port not in ports:
            strays.append((host, port))
            raise OSError("not a provider of this test")
        return resolve(host, port, *rest, **options)

    def started():
        provider = stack.enter_context(closing(wires.Provider()))
        ports.append(int(provider.url.rpartition(":")[2]))
        return provider

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    with ExitStack() as stack:
        yield started
    assert strays == []


@pytest.fixture
def provider(start):
    return start()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    slept = []
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=slept.append)
    monkeypatch.setattr(client, "time", clock)
    return slept


class Conversation:
    def __init__(self, name, provider, **drafting):
        settings = Settings(model=name, api_base=provider and provider.url, drafting=drafting)
        self.budget = RepairBudget(Usage(calls=9, tokens=10**6))
        self.client = client.Client(settings, self.budget, Masker(settings), lambda _: None)
        self.messages = list(Request.single("Investigate.", "It fails.", 1).messages)

    def round(self):
        reply = self.client.ask(Request(self.messages, TOOLS, 2000), least_tokens=200)
        self.messages.append(reply.message)
        for call, result in zip(reply.tool_calls, ("x = 1", ""), strict=False):
            self.messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return reply


def error(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize("name", [*MODELS, "ollama_chat/qwen3", "azure/gpt-5.6", "claude-opus-5-5"])
def test_a_thinking_model_calls_tools_for_several_rounds(provider, name, capfd):
    conversation = Conversation(name, provider)
    for _ in range(4):
        calls = conversation.round().tool_calls
        assert [(it.name, json.loads(it.arguments)["path"]) for it in calls] == [
            ("read", "1.py"),
            ("read", "2.py"),
        ]
        assert len({it.id for it in calls}) == 2
    assert conversation.budget.spent.failed_calls == 0
    assert "x = 1" in json.dumps(provider.requests[-1])
    assert "ollama" in name or "dummy-key" in str(provider.headers[0])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *zip(MODELS, [*MODELS[1:], CLAUDE], strict=True),
        (GEMINI, GPT),
        (BEDROCK, CLAUDE),
        (CLAUDE, GEMINI),
    ],
)
def test_a_fallback_takes_over_in_the_middle(start, monkeypatch, first, second):
    one, other = start(), start()
    monkeypatch.setattr(client, "_api_base", lambda _, name: (other, one)[name == first].url)
    conversation = Conversation(first, one, fallback_models=second)
    conversation.round()
    one.error(401)
    assert [len(conversation.round().tool_calls) for _ in range(2)] == [2, 2]
    assert (len(one.requests), len(other.requests)) == (2, 2)
    assert "x = 1" in json.dumps(other.requests[0])
    assert one.signed[0] not in json.dumps(other.requests)


@pytest.mark.parametrize("name", MODELS)
def test_an_empty_reply_and_broken_arguments_do_not_spoil_the_conversation(provider, name):
    conversation = Conversation(name, provider)
    call = {"id": "c1", "type": "function", "function": {"name": "read", "arguments": '{"pa'}}
    conversation.messages += [
        {"role": "assistant", "content": ""},
        {"role": "user", "content": "Use a tool."},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "That is not JSON."},
    ]
    assert conversation.round().tool_calls


@pytest.mark.parametrize(
    ("name", "marks"), [(CLAUDE, 3), (BEDROCK, 3), (ROUTED, 3), (GPT, 0), (GEMINI, 0)]
)
def test_caching_is_asked_for_where_it_must_be(provider, name, marks):
    conversation = Conversation(name, provider)
    for _ in range(3):
        conversation.round()
    sent = json.dumps(provider.requests[-1])
    assert sent.count('"cache_control"') + sent.count('"cachePoint"') == marks
    assert "cache_control" not in json.dumps(conversation.messages)


@pytest.mark.parametrize(
    ("name", "listed", "written"),
    [
        (CLAUDE, "claude-sonnet-5-5", wires.WRITTEN),
        (BEDROCK, "us.anthropic.claude-sonnet-5-5", wires.WRITTEN),
        (GPT, "gpt-5.5", 0),
        (CODEX, "gpt-5.3-codex", 0),
        (GEMINI, GEMINI, 0),
    ],
)
def test_cached_tokens_have_their_own_price_and_count_a_tenth(provider, name, listed, written):
    conversation = Conversation(name, provider)
    conversation.round()
    price = load_litellm().model_cost[listed]
    usd = (wires.PROMPT - wires.READ - written) * price["input_cost_per_token"]
    usd += wires.READ * price["cache_read_input_token_cost"]
    usd += written * price.get("cache_creation_input_token_cost", 0)
    usd += wires.REPLY * price["output_cost_per_token"]
    assert conversation.budget.spent.usd == pytest.approx(usd)
    assert conversation.budget.spent.tokens == 2000 + 800 + wires.REPLY


def test_the_listed_output_limit_is_kept(provider):
    provider.reply("hello")
    Conversation("openai/gpt-4o-mini", provider, spare_tokens=25_000).round()
    assert provider.requests[0]["max_tokens"] == 16_384


@pytest.mark.parametrize(
    ("status", "said", "least", "most"),
    [
        (400, "max_tokens is too large: 18384. It supports at most 4096 tokens", 4096, 4096),
        (400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192, 8192),
        (400, "maxOutputTokens is 18384, but must be from 1 to 8193 (exclusive)", 8192, 8192),
        (400, "The maximum tokens you requested exceeds the model limit of 4096.", 4096, 4096),
        (
            400,
            "The maximum context length is 8192 tokens (90 input, 18384 in the output)",
            8000,
            8150,
        ),
        (
            413,
            "Request too large (TPM): Limit 6000. Input or output tokens must be less",
            5800,
            5950,
        ),
        (
            402,
            "This requires more credits, or fewer max_tokens. You can only afford 5000",
            5000,
            5000,
        ),
    ],
)
def test_an_unlisted_limit_is_learnt_once(provider, status, said, least, most):
    provider.error(status, said)
    provider.reply("hello")
    provider.reply("hello")
    conversation = Conversation(LOCAL, provider)
    assert [conversation.round().text for _ in range(2)] == ["hello"] * 2
    assert [least <= it["max_tokens"] <= most for it in provider.requests] == [False, True, True]


@pytest.mark.parametrize(
    ("name", "said", "gone"),
    [
        (LOCAL, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", "max_tokens"),
        (AZURE, "Unrecognized request argument: max_completion_tokens", "max_completion_tokens"),
        (AZURE, "Unsupported value: 'temperature' does not support 0.0", "temperature"),
        (ROUTED, "Your request did not allow prompt caching.", "cache_control"),
    ],
)
def test_a_refused_parameter_is_left_out(provider, name, said, gone):
    provider.error(400, said)
    provider.reply("hello")
    assert Conversation(name, provider).round().text == "hello"
    assert [f'"{gone}"' in json.dumps(it) for it in provider.requests] == [True, False]


def test_a_deployment_that_has_tools_only_in_the_responses_protocol_is_asked_there(provider):
    said = "Function tools with reasoning_effort are not supported. Please use /v1/responses."
    provider.error(400, said)
    conversation = Conversation(AZURE, provider)
    assert [len(conversation.round().tool_calls) for _ in range(2)] == [2, 2]
    assert ["/responses" in path for path in provider.paths] == [False, True, True]


def test_a_complaint_that_stays_ends_the_asking(provider):
    for _ in range(9):
        provider.error(400, "Unsupported value: 'temperature'")
    with pytest.raises(SelffixError, match="did not take the request"):
        Conversation(LOCAL, provider).round()
    assert len(provider.requests) == 2


DAILY = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}, {"retryDelay": "6s"}]
FAILURES = [
    (GPT, 429, error("Check your plan.", code="insufficient_quota"), "model-quota", "add credit"),
    (CLAUDE, 400, error("Your credit balance is too low."), "model-quota", "add credit"),
    (GEMINI, 429, error("You exceeded your quota.", details=DAILY), "model-quota", "add credit"),
    (ROUTED, 402, error("Use fewer max_tokens; you can afford 1200"), "model-quota", "add credit"),
    (BEDROCK, 429, {"message": "Too many tokens per day"}, "model-quota", "raise the limit"),
    (CLAUDE, 401, error("invalid x-api-key"), "model-key", "ANTHROPIC_API_KEY"),
    ("gpt-4o", 401, error("Incorrect API key"), "model-key", "OPENAI_API_KEY"),
    (GEMINI, 400, error("API key not valid."), "model-key", "GEMINI_API_KEY"),
    (BEDROCK, 403, {"message": "The token is invalid."}, "model-key", "AWS_BEARER_TOKEN_BEDROCK"),
    (AZURE, 404, error("No such thing.", code="DeploymentNotFound"), "model-unknown", "deployment"),
    (OLLAMA, 404, {"error": "model 'qwen3' not found"}, "model-unknown", "ollama pull"),
    (
        BEDROCK,
        400,
        {"message": "The provided model identifier is invalid."},
        "model-unknown",
        "us.",
    ),
    (ROUTED, 400, error("x/y is not a valid model ID"), "model-unknown", "--model"),
    (
        AZURE,
        400,
        error("It was filtered.", code="content_filter"),
        "model-refused",
        "another model",
    ),
    (ROUTED, 403, error("Your input was flagged for violence"), "model-refused", "another model"),
    (ROUTED, 200, error("Insufficient credits", code=402), "model-quota", "add credit"),
    (LOCAL, 200, b"<html>A login page</html>", "model-request", "--api-base"),
]


@pytest.mark.parametrize(("name", "status", "body", "code", "cure"), FAILURES)
def test_a_failure_that_no_retry_cures_is_named_at_once(provider, name, status, body, code, cure):
    provider.raw(body, status)
    conversation = Conversation(name, provider)
    with pytest.raises(SelffixError) as raised:
        conversation.round()
    assert (raised.value.code, cure in raised.value.message) == (code, True), raised.value
    assert (len(provider.requests), conversation.budget.spent) == (1, Usage(failed_calls=1))


@pytest.mark.parametrize(
    ("name", "status", "body", "headers", "wait_s"),
    [
        (GEMINI, 429, error("You exceeded your current quota.", details=DAILY[1:]), {}, 6),
        (CLAUDE, 429, error("Too many input tokens per minute"), {"Retry-After": "7"}, 7),
        (CLAUDE, 529, error("Overloaded"), {}, 0.5),
        (AZURE, 429, error("You exceeded the token rate limit."), {"Retry-After": "9"}, 9),
        (BEDROCK, 429, {"message": "Too many tokens, please wait."}, {}, 0.5),
        (ROUTED, 200, error("Provider returned error", code=502), {}, 0.5),
    ],
)
def test_a_busy_provider_is_waited_for(provider, waits, name, status, body, headers, wait_s):
    provider.raw(body, status, headers)
    assert Conversation(name, provider).round().tool_calls
    assert waits == [wait_s]


@pytest.mark.parametrize(
    ("name", "body"),
    [
        (CLAUDE, error("prompt is too long: 210000 tokens > 200000 maximum")),
        (GPT, error("Input tokens exceed the limit.", code="context_length_exceeded")),
        (GEMINI, error("The input token count (1200000) exceeds the maximum allowed (1048576).")),
        (BEDROCK, {"message": "Input is too long for requested model."}),
        (OLLAMA, {"error": "the input length exceeds the context length"}),
        (ROUTED, error("The maximum context length is 256 tokens (90 input, 9 in the output)")),
        (LOCAL, error("request (9000 tokens) exceeds the available context size (8192 tokens)")),
    ],
)
def test_an_overflow_is_told_as_one(provider, name, body):
    provider.raw(body, 400)
    with pytest.raises(TooLongError):
        Conversation(name, provider).round()
    assert len(provider.requests) == 1


def chat(finish_reason, **message):
    message |= {"role": "assistant", "content": None}
    choice = {"index": 0, "finish_reason": finish_reason, "message": message}
    return {"id": "c", "created": 1, "model": "m", "choices": [choice]}


COUNTS = {"usageMetadata": {"promptTokenCount": 9, "totalTokenCount": 9}}
NO = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
NO["content"] = [{"type": "refusal", "refusal": "I cannot."}]
REFUSALS = {
    "claude": (
        CLAUDE,
        {
            "content": [],
            "stop_reason": "refusal",
            "model": "m",
            "usage": {"input_tokens": 9, "output_tokens": 0},
        },
    ),
    "gpt": (GPT, chat("stop", refusal="I cannot.")),
    "responses": (CODEX, wires.response([NO])),
    "azure": (AZURE, chat("content_filter")),
    "gemini-reply": (GEMINI, {"candidates": [{"finishReason": "RECITATION"}]} | COUNTS),
    "gemini-prompt": (GEMINI, {"promptFeedback": {"blockReason": "SAFETY"}} | COUNTS),
    "bedrock": (
        BEDROCK,
        {
            "output": {"message": {"role": "assistant", "content": []}},
            "stopReason": "guardrail_intervened",
            "usage": {"inputTokens": 9, "outputTokens": 0, "totalTokens": 9},
        },
    ),
}


@pytest.mark.parametrize(("name", "body"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_is_charged_and_final(provider, name, body, caplog):
    provider.raw(body)
    conversation = Conversation(name, provider)
    with pytest.raises(RefusedError, match="refused to answer"):
        conversation.round()
    assert caplog.records == []
    assert [(it.result, it.charged) for it in conversation.budget.events] == [
        ("model-refused", True)
    ]


def test_a_fallback_answers_what_the_model_refused(provider):
    provider.raw(chat("content_filter"))
    assert Conversation(LOCAL, provider, fallback_models=GPT).round().tool_calls


UNFINISHED = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}


@pytest.mark.parametrize(
    ("name", "status", "body"),
    [
        (GPT, 400, error("Could not finish, as max_tokens or model output limit was reached.")),
        (
            CODEX,
            200,
            wires.response([{"type": "reasoning", "id": "r", "summary": []}], **UNFINISHED),
        ),
        (GEMINI, 200, {"candidates": [{"content": {}, "finishReason": "MAX_TOKENS"}]} | COUNTS),
    ],
)
def test_a_reply_that_is_all_thought_is_cut_off_and_charged(provider, name, status, body):
    provider.raw(body, status)
    conversation = Conversation(name, provider)
    assert conversation.round().cut_off
    assert conversation.budget.spent.calls == 1


@pytest.mark.parametrize(
    ("name", "status", "body"),
    [
        (OLLAMA, 400, {"error": "library/gemma3:latest does not support tools"}),
        (ROUTED, 404, error("No endpoints found that support tool use.")),
        (BEDROCK, 400, {"message": "This model doesn't support tool use."}),
        (GEMINI, 400, error("Function calling is not enabled for models/gemma")),
        (LOCAL, 400, error('"auto" tool choice requires --enable-auto-tool-choice')),
        (AZURE, 400, error("Unrecognized request argument supplied: tools")),
        (LOCAL, 422, {"detail": [{"loc": ["body", "tools"], "msg": "Extra inputs are forbidden"}]}),
    ],
)
def test_a_refusal_of_tools_is_told_as_one(provider, name, status, body):
    provider.raw(body, status)
    with pytest.raises(NoToolsError):
        Conversation(name, provider).round()


def test_a_model_that_is_listed_without_tools_is_not_offered_any(provider):
    with pytest.raises(NoToolsError):
        Conversation("bedrock/us.deepseek.r1-v1:0", provider).round()
    assert provider.requests == []


def test_bedrock_signs_with_aws_credentials(provider, monkeypatch):
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    Conversation(BEDROCK, provider).round()
    assert provider.headers[0]["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=dummy-id")


@pytest.mark.parametrize(
    ("name", "code", "cure"),
    [
        (CLAUDE, "model-key", "ANTHROPIC_API_KEY"),
        (GPT, "model-key", "OPENAI_API_KEY"),
        (GEMINI, "model-key", "GEMINI_API_KEY"),
        (BEDROCK, "model-key", "AWS credentials"),
        (AZURE, "model-key", "AZURE_API_KEY"),
        ("qwen9", "model-unknown", "PROVIDER/NAME"),
        ("vertex_ai/gemini-3.8-flash", "model-library", "install google-auth"),
    ],
)
@pytest.mark.usefixtures("start")
def test_what_is_missing_is_named_before_any_request(monkeypatch, waits, name, code, cure):
    for key in KEYS:
        monkeypatch.delenv(key)
    monkeypatch.setitem(sys.modules, "google.auth", None)
    with pytest.raises(SelffixError) as raised:
        Conversation(name, None).round()
    assert (raised.value.code, cure in raised.value.message, waits) == (code, True, []), (
        raised.value
    )


def test_the_trial_says_what_became_of_its_tool(provider):
    settings = Settings(model=LOCAL, api_base=provider.url)
    provider.call("confirm", word="OK")
    provider.reply("OK")
    provider.error(500, "tools param requires --jinja flag")
    provider.reply("OK")
    assert [try_model(settings) for _ in range(3)] == ["called", "unused", "refused"]
