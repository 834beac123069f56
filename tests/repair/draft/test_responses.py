"""The size and the price of what a provider sends."""

import gzip
import json
import tracemalloc
from functools import cache

import pytest

from selffix.core.errors import UnavailableError
from selffix.core.masking.masker import Masker
from selffix.core.records.drafts import ModelCall, Usage
from selffix.core.settings import Settings
from selffix.repair.draft.budget import OverBudgetError, RepairBudget
from selffix.repair.draft.client import Client
from selffix.repair.draft.listing import load_litellm
from selffix.repair.draft.provider import Request

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydantic")  # Of litellm's own models.
MB = 1024 * 1024
ROUTES = [
    "openai/scripted",
    "openrouter/some/model",
    "litellm_proxy/scripted",
    "anthropic/claude-haiku-4-5",
    "gemini/gemini-2.5-flash",
    "azure/scripted",
    "hosted_vllm/scripted",
]


@pytest.fixture(autouse=True)
def _proxy_key(monkeypatch):
    monkeypatch.setenv("LITELLM_PROXY_API_KEY", "dummy")


def ask(model, allowance, name="openrouter/some/model", prompt="user"):
    settings = Settings(model=name, api_base=model.url, drafting={"spare_tokens": 1})
    client = Client(settings, allowance, Masker(settings), lambda _: None)
    return client.ask(Request.single("system", prompt, 200), least_tokens=50)


def money(usd=10, earlier=()):
    return RepairBudget(
        Usage(calls=9, tokens=10**5, usd=usd), ("calls", "tokens", "usd"), None, earlier
    )


def priced(finish_reason="stop", **usage):
    message = {"role": "assistant", "content": "hello"}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    counts = {"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 150}
    return {"id": "1", "created": 1, "model": "m", "choices": [choice], "usage": counts | usage}


@cache
def bomb():
    return gzip.compress(b"x" * 100 * MB)


@pytest.mark.parametrize("route", ROUTES)
def test_an_endless_reply_is_cut_and_charged_on_each_route(served, route):
    served.flood()
    allowance = money()
    assert ask(served, allowance, route).too_large
    (call,) = allowance.events
    assert (call.result, call.charged, call.tokens > 200) == ("too-large", True, True)


@pytest.mark.parametrize("times", [1, 2])
def test_a_packed_reply_is_cut_while_it_is_unpacked(served, times):
    served.reply("This loads the route.")
    ask(served, money())
    body = bomb() if times == 1 else gzip.compress(bomb())
    served.raw(body, headers={"Content-Encoding": ", ".join(["gzip"] * times)})
    tracemalloc.start()
    try:
        assert ask(served, money()).too_large
        assert tracemalloc.get_traced_memory()[1] < 20 * MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("route", ROUTES[:4])
def test_an_endless_error_keeps_the_meaning_of_its_status(served, route):
    served.flood(status=401)
    with pytest.raises(UnavailableError) as raised:
        ask(served, money(), route)
    assert (raised.value.code, len(raised.value.message) < 1000) == ("model-key", True)


def test_the_largest_file_fits_a_reply_however_it_is_escaped(model):
    model.reply("\x01" * MB)
    assert len(ask(model, money()).text) == MB


@pytest.mark.parametrize(
    ("route", "body", "header", "usd"),
    [
        ("openrouter/some/model", priced(cost=0.5), None, 0.5),
        ("openai/gpt-4o", priced(cost=0.5), None, 0.5),
        ("openai/gpt-4o", priced(cost=0), None, 0),
        ("openai/gpt-4o", priced("length", cost=0.5), None, 0.5),
        ("openai/gpt-4o", priced(cost={"total_cost": 0.5}), None, 0.5),
        ("openai/gpt-4o", priced(), "0.25", 0.25),
        ("litellm_proxy/scripted", priced(), "2.5e-05", 0.000025),
        (
            "openrouter/some/model",
            priced(cost=0.25, is_byok=True, cost_details={"upstream_inference_cost": 5}),
            None,
            5.25,
        ),
    ],
)
def test_the_reported_price_is_charged(model, route, body, header, usd):
    model.raw(body, headers=header and {"x-litellm-response-cost": header})
    allowance = money()
    ask(model, allowance, route)
    assert allowance.spent.usd == usd


def test_a_reply_that_cannot_be_parsed_is_charged_its_price(model):
    model.raw({"error": {"message": "no", "code": 400}, "usage": {"cost": 0.5}})
    allowance = money(0.6)
    with pytest.raises((UnavailableError, OverBudgetError)):
        ask(model, allowance)
    assert (allowance.spent.calls, allowance.spent.usd, len(model.requests)) == (1, 0.5, 1)


@pytest.mark.parametrize("cost", [-1, float("nan"), float("inf"), "free", "0", False, [], 10**400])
def test_a_nonsense_price_leaves_the_listed_one(model, cost):
    model.raw(priced(cost=cost), headers={"x-litellm-response-cost": json.dumps(cost)[:9] + "x"})
    allowance = money()
    ask(model, allowance, "openai/gpt-4o")
    listed = load_litellm().model_cost["gpt-4o"]
    usd = 100 * listed["input_cost_per_token"] + 50 * listed["output_cost_per_token"]
    assert allowance.spent.usd == pytest.approx(usd)


def test_a_call_is_held_when_the_last_price_would_pass_the_cap(model):
    allowance = money(0.5)
    for cost in (0.2, -1):
        model.raw(priced(cost=cost))
        ask(model, allowance)
    with pytest.raises(OverBudgetError, match=r"0\.2 usd and the budget has 0\.1 left"):
        ask(model, allowance)
    assert len(model.requests) == 2


def test_the_price_of_an_earlier_repair_holds_only_a_call_of_its_size(model):
    large = ModelCall(model="openrouter/some/model", result="answered", tokens=5000, usd=0.5)
    with pytest.raises(OverBudgetError):
        ask(model, money(0.4, (large,)), prompt="x" * 15000)
    model.reply("hello")
    assert ask(model, money(0.4, (large,))).text == "hello"


@pytest.mark.parametrize("route", ["ollama/small", "ollama_chat/small"])
def test_ollama_is_asked_for_a_context_that_holds_the_prompt(model, route):
    for _ in range(5):  # litellm also asks what the model can do.
        model.raw({"response": "hi", "message": {"role": "assistant", "content": "hi"}})
    ask(model, money(), route, prompt="x" * 30000)
    assert [body["options"]["num_ctx"] for body in model.requests if "options" in body] == [16384]
