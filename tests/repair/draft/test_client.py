import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from selffix.core.errors import UnavailableError
from selffix.core.masking.masker import Masker
from selffix.core.records.drafts import Usage
from selffix.core.settings import Settings
from selffix.repair.draft import client
from selffix.repair.draft.budget import OverBudgetError, RepairBudget
from selffix.repair.draft.client import try_model
from selffix.repair.draft.failures import NoToolsError
from selffix.repair.draft.provider import Request
from tests.support.drafting import settings_for


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(
        client, "time", SimpleNamespace(monotonic=time.monotonic, sleep=slept.append)
    )
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    return slept


@pytest.fixture
def allowance():
    return RepairBudget(Usage(calls=2, tokens=1000))


def ask(model, allowance, max_tokens=200, **drafting):
    settings = settings_for(model, drafting=drafting)
    asking = client.Client(settings, allowance, Masker(settings), lambda _: None)
    return asking.ask(Request.single("system", "user", max_tokens), least_tokens=50)


def test_a_local_server_needs_no_key_and_reported_usage_is_charged(model, allowance):
    model.reply("hello", usage=(30, 4))
    assert ask(model, allowance).text == "hello"
    assert allowance.spent == Usage(calls=1, tokens=34)


def test_usage_is_estimated_when_none_is_reported(model, allowance):
    model.reply("word " * 60, usage=None)
    ask(model, allowance)
    assert 60 < allowance.spent.tokens < 200


def test_the_reply_is_capped_at_what_is_left_and_then_no_call_is_made(model, allowance):
    model.reply("hello", usage=(20, 950))
    ask(model, allowance, max_tokens=5000)
    with pytest.raises(OverBudgetError, match="30 left"):
        ask(model, allowance)
    assert [900 < body["max_tokens"] < 1000 for body in model.requests] == [True]


def test_retry_after_is_honoured_in_seconds_and_as_a_date(model, allowance, waits):
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    model.error(429, headers={"Retry-After": "7"})
    model.error(429, headers={"Retry-After": later})
    model.reply("hello")
    assert ask(model, allowance, deadline_s=7200).text == "hello"
    assert waits == [7, pytest.approx(3600, abs=300)]
    assert allowance.spent.calls == 1


@pytest.mark.parametrize(
    ("status", "headers", "code", "requests"),
    [
        (401, {}, "model-key", 1),
        (403, {}, "model-key", 1),
        (400, {}, "model-request", 1),
        (404, {}, "model-unknown", 1),
        (429, {"Retry-After": "soon"}, "model-rate-limited", 3),
        (429, {"Retry-After": "9999"}, "model-rate-limited", 1),
        (500, {}, "model-down", 3),
        (503, {}, "model-down", 3),
    ],
)
def test_an_http_error_is_one_masked_line_and_free(
    model, allowance, monkeypatch, capfd, status, headers, code, requests
):
    monkeypatch.setenv("OPENAI_API_KEY", "swordfish")
    for _ in range(4):
        model.error(status, "no good:\nswordfish", headers)
    with pytest.raises(UnavailableError, match="no good: __MASKED_1__") as raised:
        ask(model, allowance)
    assert (raised.value.code, len(model.requests)) == (code, requests)
    assert allowance.spent == Usage(failed_calls=requests)
    assert model.headers[0]["Authorization"] == "Bearer swordfish"
    assert capfd.readouterr().out == ""


def test_a_refused_connection_is_free(served, allowance):
    served.close()
    with pytest.raises(UnavailableError, match=f"cannot reach .* at {served.url}"):
        ask(served, allowance)
    assert allowance.spent == Usage(failed_calls=1)


@pytest.mark.parametrize("stall", ["hang", "drip"])
def test_a_reply_that_never_ends_meets_the_deadline_and_is_charged(served, allowance, stall):
    getattr(served, stall)()
    with pytest.raises(UnavailableError, match="deadline"):
        ask(served, allowance, deadline_s=1)
    assert allowance.spent.calls == 1
    assert allowance.spent.tokens > 200


@pytest.mark.parametrize("fail", [lambda served: served.error(401), lambda served: served.hang()])
def test_a_fallback_answers_when_the_model_cannot(served, allowance, fail):
    served.reply("warm")
    try_model(settings_for(served))
    fail(served)
    served.reply("hello")
    assert ask(served, allowance, deadline_s=4, fallback_models="openai/spare").text == "hello"
    assert [body["model"] for body in served.requests[1:]] == ["scripted", "spare"]


def test_the_trial_call_is_small_and_does_not_hide_behind_a_fallback(model):
    model.error(401)
    model.reply("OK")
    with pytest.raises(UnavailableError, match="OPENAI_API_KEY"):
        try_model(settings_for(model, drafting={"fallback_models": "openai/spare"}))
    assert [body["max_tokens"] for body in model.requests] == [512]


def test_the_trial_needs_a_model():
    with pytest.raises(UnavailableError, match="--model"):
        try_model(Settings())


def test_importing_repair_does_not_import_litellm():
    code = "import sys, selffix.repair.ladder; sys.exit('litellm' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


TOOLS = [{"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}]


def offer_tools(model, allowance):
    settings = settings_for(model)
    asking = client.Client(settings, allowance, Masker(settings), lambda _: None)
    return asking.ask(Request([{"role": "user", "content": "Go."}], TOOLS, 200), least_tokens=50)


def test_a_tool_call_comes_back_with_its_raw_arguments(model, allowance):
    model.calls(("read", '{"path": '))
    assert offer_tools(model, allowance).tool_calls == (("call_1_0", "read", '{"path": '),)


def test_a_refusal_of_tools_is_free(model, allowance):
    model.takes_tools = False
    with pytest.raises(NoToolsError):
        offer_tools(model, allowance)
    assert allowance.spent.calls == 0
