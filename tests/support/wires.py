"""Providers on loopback, each with its own wire format and the rules that it enforces.

Each plays a model that thinks, and then calls the tool `read` twice. A request that breaks a rule
gets an HTTP 400. The formats and rules follow the providers' documentation; none was recorded.
"""

import json
import re
from itertools import pairwise

from tests.support.model import ScriptedModel

THOUGHT_TOKENS = 3000
PROMPT, READ, WRITTEN, REPLY = 10_000, 8000, 1500, THOUGHT_TOKENS + 40
"""The usage that is reported. The prompt includes what the cache read and wrote."""


class Provider(ScriptedModel):
    """Queued answers come first, as in any scripted model."""

    def __init__(self):
        super().__init__()
        self.url = self.url.removesuffix("/v1")
        self.paths = []
        self.signed = []
        """The signatures that it gave, and wants back."""

    def answer(self, headers, body, handler):
        if handler.path.endswith("/api/show"):
            return handler.send(200, {"template": "", "capabilities": ["completion", "tools"]})
        self.paths.append(handler.path)
        if self._script:
            return super().answer(headers, body, handler)
        self.headers.append(headers)
        self.requests.append(request := json.loads(body))
        wire = next(wire for end, wire in _WIRES.items() if end in handler.path)
        signature = f"U2lnbmVk{self.url[-4:]}{len(self.signed):04}"
        try:
            reply = wire(request, self.signed, signature)
        except (AssertionError, LookupError, TypeError) as error:
            return handler.send(400, {"error": {"message": f"broke a rule: {error!r}"}})
        self.signed.append(signature)
        return handler.send(200, reply)


def _calls(signature):
    return [(f"call_{signature[-8:]}{n}", {"path": f"{n}.py"}) for n in (1, 2)]


def _alternate(messages, second):
    assert all(m["role"] == ("user", second)[n % 2] for n, m in enumerate(messages)), "roles"
    assert messages[-1]["role"] == "user", "a reply cannot be begun for the model"


def _anthropic(request, signed, signature):
    messages = request["messages"]
    _alternate(messages, "assistant")
    assert "temperature" not in request, "temperature"
    assert THOUGHT_TOKENS < request["max_tokens"] <= 128_000, "limit"
    assert json.dumps(request).count('"cache_control"') <= 4, "cache marks"
    assert all(tool["input_schema"]["type"] == "object" for tool in request["tools"]), "tools"
    for said, heard in zip(messages[1::2], messages[2::2], strict=True):
        used = [it["id"] for it in said["content"] if it["type"] == "tool_use"]
        assert [it.get("tool_use_id") for it in heard["content"]][: len(used)] == used, "results"
        assert all(re.fullmatch(r"[\w-]+", it) for it in used), "ids"
    blocks = [block for message in messages for block in message["content"]]
    assert all(it["text"].strip() for it in blocks if it["type"] == "text"), "empty text"
    firsts = [m["content"][0] for m in messages]
    assert [it["signature"] for it in firsts if it["type"] == "thinking"] == signed, "thoughts"
    content = [{"type": "thinking", "thinking": "", "signature": signature}]
    content += [
        {"type": "tool_use", "id": id, "name": "read", "input": given}
        for id, given in _calls(signature)
    ]
    usage = {"input_tokens": PROMPT - READ - WRITTEN, "output_tokens": REPLY}
    usage |= {"cache_read_input_tokens": READ, "cache_creation_input_tokens": WRITTEN}
    reply = {"id": "m", "type": "message", "role": "assistant", "model": request["model"]}
    return reply | {"content": content, "stop_reason": "tool_use", "usage": usage}


def _bedrock(request, signed, signature):
    messages = request["messages"]
    _alternate(messages, "assistant")
    assert THOUGHT_TOKENS < request["inferenceConfig"]["maxTokens"] <= 128_000, "limit"
    assert json.dumps(request).count('"cachePoint"') <= 4, "cache marks"
    assert all(it["toolSpec"]["inputSchema"]["json"] for it in request["toolConfig"]["tools"])
    for said, heard in zip(messages[1::2], messages[2::2], strict=True):
        used = [it["toolUse"]["toolUseId"] for it in said["content"] if "toolUse" in it]
        answered = [it["toolResult"]["toolUseId"] for it in heard["content"] if "toolResult" in it]
        assert answered == used, "results"
        assert all(re.fullmatch(r"[\w-]{1,64}", it) for it in used), "ids"
    blocks = [block for message in messages for block in message["content"]]
    assert all(it["text"].strip() for it in blocks if "text" in it), "empty text"
    thoughts = [it["reasoningContent"] for it in blocks if "reasoningContent" in it]
    assert [it["reasoningText"]["signature"] for it in thoughts] == signed, "thoughts"
    content = [{"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": signature}}}]
    content += [
        {"toolUse": {"toolUseId": id, "name": "read", "input": given}}
        for id, given in _calls(signature)
    ]
    usage = {"inputTokens": PROMPT - READ - WRITTEN, "outputTokens": REPLY}
    usage |= {"cacheReadInputTokens": READ, "cacheWriteInputTokens": WRITTEN}
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "tool_use",
        "usage": usage | {"totalTokens": PROMPT + REPLY},
    }


def _gemini(request, signed, signature):
    contents, config = request["contents"], request["generationConfig"]
    assert THOUGHT_TOKENS < config.get("maxOutputTokens", config.get("max_output_tokens")) <= 65_536
    assert len(request["tools"][0]["function_declarations"]) == 1, "tools"
    given = []
    for said, heard in pairwise(contents):
        if calls := [it for it in said["parts"] if {"function_call", "functionCall"} & set(it)]:
            answers = [
                it for it in heard["parts"] if {"function_response", "functionResponse"} & set(it)
            ]
            assert len(answers) == len(calls), "results"
            given.append(calls[0]["thoughtSignature"])
    assert [it for it in given if not it.startswith("c2tpcF90")] == signed, "thoughts"  # "skip_t"
    parts = [{"functionCall": {"name": "read", "args": args}} for _, args in _calls(signature)]
    parts[0]["thoughtSignature"] = signature
    usage = {"promptTokenCount": PROMPT, "cachedContentTokenCount": READ}
    usage |= {"candidatesTokenCount": REPLY - THOUGHT_TOKENS, "thoughtsTokenCount": THOUGHT_TOKENS}
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": usage | {"totalTokenCount": PROMPT + REPLY},
    }


def _ollama(request, signed, signature):
    options, messages = request["options"], request["messages"]
    assert options["num_predict"] > THOUGHT_TOKENS, "limit"
    assert options["num_ctx"] > len(json.dumps(messages)) / 4 + THOUGHT_TOKENS, "context"
    assert request["truncate"] is False, "it would be cut without a word"
    assert request["tools"][0]["function"]["name"] == "read", "tools"
    made = [call for message in messages for call in message.get("tool_calls", ())]
    assert all(isinstance(it["function"]["arguments"], dict) for it in made), "arguments"
    assert len(made) == [m["role"] for m in messages].count("tool"), "results"
    assert [m["thinking"] for m in messages if "thinking" in m] == signed, "thoughts"
    calls = [{"function": {"name": "read", "arguments": args}} for _, args in _calls(signature)]
    message = {"role": "assistant", "content": "", "thinking": signature, "tool_calls": calls}
    counts = {"prompt_eval_count": PROMPT, "eval_count": REPLY}
    return {"model": request["model"], "message": message, "done_reason": "stop"} | counts


def _chat(request, signed, signature):
    """OpenAI, Azure and OpenRouter. Only OpenRouter's names hold a slash."""
    messages, routed = request["messages"], "/" in request["model"]
    assert THOUGHT_TOKENS < request["max_tokens" if routed else "max_completion_tokens"] <= 128_000
    assert request["tools"][0]["function"]["name"] == "read", "tools"
    known, waiting = {"role", "content", "tool_calls", "tool_call_id"}, []
    for message in messages:
        assert set(message) <= known | ({"reasoning_details"} if routed else set()), set(message)
        assert message.get("content") or message["tool_calls"], "empty message"
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0), "results"
            continue
        assert not waiting, "results"
        for call in message.get("tool_calls", ()):
            assert set(call) == {"id", "type", "function"} and len(call["id"]) <= 40, call
            assert isinstance(json.loads(call["function"]["arguments"]), dict), "arguments"
            waiting.append(call["id"])
    calls = [
        {"id": id, "type": "function", "function": {"name": "read", "arguments": json.dumps(args)}}
        for id, args in _calls(signature)
    ]
    message = {"role": "assistant", "content": None, "refusal": None, "tool_calls": calls}
    usage = {"prompt_tokens": PROMPT, "completion_tokens": REPLY, "total_tokens": PROMPT + REPLY}
    usage["prompt_tokens_details"] = {"cached_tokens": READ}
    if routed:
        details = [it for m in messages for it in m.get("reasoning_details", ())]
        assert [it["data"] for it in details] == signed, "thoughts"
        message["reasoning_details"] = [{"type": "reasoning.encrypted", "data": signature}]
        usage["cost"] = 0.04
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    reply = {"id": "c", "object": "chat.completion", "created": 1, "model": request["model"]}
    return reply | {"choices": [choice], "usage": usage}


def _responses(request, signed, signature):
    """OpenAI's other protocol, the only one in which its later models call tools."""
    items = request["input"]
    assert THOUGHT_TOKENS < request["max_output_tokens"] <= 128_000, "limit"
    assert request["tools"][0]["name"] == "read", "tools"

    def of(kind, field):
        return [item[field] for item in items if item.get("type") == kind]

    assert of("function_call", "call_id") == of("function_call_output", "call_id"), "results"
    assert of("reasoning", "encrypted_content") == signed, "thoughts"
    thought = {"type": "reasoning", "id": f"rs_{signature}", "summary": []}
    call = {"type": "function_call", "name": "read", "status": "completed"}
    output = [thought | {"encrypted_content": signature}]
    output += [
        call | {"id": f"fc_{id}", "call_id": id, "arguments": json.dumps(args)}
        for id, args in _calls(signature)
    ]
    return response(output, model=request["model"])


def response(output, **fields):
    """A whole reply in OpenAI's Responses protocol."""
    usage = {"input_tokens": PROMPT, "output_tokens": REPLY, "total_tokens": PROMPT + REPLY}
    usage["input_tokens_details"] = {"cached_tokens": READ}
    usage["output_tokens_details"] = {"reasoning_tokens": THOUGHT_TOKENS}
    reply = {"id": "resp_1", "object": "response", "created_at": 1, "status": "completed"}
    return reply | {"model": "m", "output": output, "usage": usage} | fields


_WIRES = {
    "/v1/messages": _anthropic,
    "/converse": _bedrock,
    ":generateContent": _gemini,
    "/api/chat": _ollama,
    "/chat/completions": _chat,
    "/responses": _responses,
}
