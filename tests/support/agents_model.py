"""The model behind a real coding agent: it follows a plan, in the wire format of the request."""

import json
import re
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count


@dataclass(frozen=True)
class Call:
    """A call of the tool whose name is `tool`, or ends in it as those of an MCP server do.

    `arguments` may be a function of the results so far.
    """

    tool: str
    arguments: dict | Callable[[list[str]], dict]


class PlannedModel:
    """Takes the next step of `plan` in each request that offers `shell_tool`, then says `answer`.

    A step is a list of calls, made in one turn. Other requests, as for a title, get only `answer`.
    """

    def __init__(self, listener, shell_tool, plan, answer):
        self.requests = []
        """Those that offered the shell tool."""
        self.results = []
        """The text that the agent returned for each call."""
        self.plan = deque(plan)
        self._shell_tool = shell_tool
        self._answer = answer
        self._server = ThreadingHTTPServer(listener.getsockname(), _Handler, False)
        self._server.socket.close()
        self._server.socket = listener.dup()
        self._server.model = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def events(self, wire, request):
        tools = wire.tools(request)
        calls = []
        if self._shell_tool in tools:
            self.requests.append(request)
            earlier = len(wire.results(self.requests[0]))  # Of a session that was resumed.
            self.results = [_text(result) for result in wire.results(request)[earlier:]]
            calls = [self._made(call, tools) for call in self.plan.popleft()] if self.plan else []
        return wire.reply(request, calls, self._answer)

    def _made(self, call, tools):
        endings = (name for name in tools if name.endswith(call.tool))
        name = call.tool if call.tool in tools else next(endings, call.tool)
        given = call.arguments(self.results) if callable(call.arguments) else call.arguments
        return _new_id("call"), name, given

    def close(self):
        self._server.shutdown()
        self._server.server_close()


_numbers = count(1)


def _new_id(kind):
    return f"{kind}_{next(_numbers):06}"


def _text(content):
    """The text of a string, or of a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content)


class _Chat:
    def tools(self, request):
        return [tool["function"]["name"] for tool in request.get("tools") or ()]

    def results(self, request):
        return [it["content"] for it in request["messages"] if it["role"] == "tool"]

    def reply(self, request, calls, answer):
        made = [
            {"index": n, "id": id, "type": "function"}
            | {"function": {"name": name, "arguments": json.dumps(given)}}
            for n, (id, name, given) in enumerate(calls)
        ]
        message = {"role": "assistant"} | ({"tool_calls": made} if calls else {"content": answer})
        chunk = {"id": _new_id("chat"), "object": "chat.completion.chunk", "created": 1}
        chunk["model"] = request["model"]
        end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
        usage = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}
        yield chunk | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]}
        yield chunk | {"choices": [end], "usage": usage}
        yield "[DONE]"


class _Anthropic:
    def tools(self, request):
        return [tool["name"] for tool in request.get("tools", ())]

    def results(self, request):
        lists = (it["content"] for it in request["messages"] if isinstance(it["content"], list))
        return [it["content"] for blocks in lists for it in blocks if it["type"] == "tool_result"]

    def reply(self, request, calls, answer):
        usage = {"input_tokens": 10, "output_tokens": 10}
        message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "content": []}
        message |= {"model": request["model"], "usage": usage}
        yield {"type": "message_start", "message": message}
        blocks = [
            (
                {"type": "tool_use", "id": id, "name": name, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(given)},
            )
            for id, name, given in calls
        ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": answer})]
        for index, (start, delta) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        end = {"stop_reason": "tool_use" if calls else "end_turn"}
        yield {"type": "message_delta", "delta": end, "usage": usage}
        yield {"type": "message_stop"}


class _Gemini:
    def tools(self, request):
        groups = request.get("tools", ())
        return [it["name"] for group in groups for it in group.get("functionDeclarations", ())]

    def results(self, request):
        parts = (part for content in request["contents"] for part in content["parts"])
        responses = (it["functionResponse"]["response"] for it in parts if "functionResponse" in it)
        return [it.get("output") or it.get("error", "") for it in responses]

    def reply(self, request, calls, answer):
        parts = [{"functionCall": {"name": name, "args": given}} for _, name, given in calls]
        content = {"role": "model", "parts": parts or [{"text": answer}]}
        usage = {"promptTokenCount": 10, "candidatesTokenCount": 10, "totalTokenCount": 20}
        yield {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


class _CodeMode:
    """The Responses protocol as Codex's default model uses it: JavaScript calls the tools."""

    def tools(self, request):
        offers = [it for it in request["input"] if it.get("type") == "additional_tools"]
        return re.findall(r"declare const tools: \{ (\w+)\(", json.dumps(offers))

    def results(self, request):
        items = request["input"]
        return [it["output"] for it in items if it.get("type") == "custom_tool_call_output"]

    def reply(self, request, calls, answer):
        text = [{"type": "output_text", "text": answer}]
        items = [
            {"type": "custom_tool_call", "call_id": id, "name": "exec"}
            | {"input": _CODE % (json.dumps(name), json.dumps(given))}
            for id, name, given in calls
        ] or [{"type": "message", "role": "assistant", "id": _new_id("msg"), "content": text}]
        response = {"id": _new_id("resp")}
        yield {"type": "response.created", "response": response}
        yield from ({"type": "response.output_item.done", "item": item} for item in items)
        usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
        yield {"type": "response.completed", "response": response | {"usage": usage}}


# A request leaves out the tools of MCP servers, which the code has to look up.
_CODE = """// @exec: {"yield_time_ms": 240000}
const tool = ALL_TOOLS.find(it => it.name.endsWith(%s));
text(await tools[tool.name](%s));"""

_WIRES = {
    "/chat/completions": _Chat(),
    "/v1/messages": _Anthropic(),
    ":streamGenerateContent": _Gemini(),
    "/responses": _CodeMode(),
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        wire = next((wire for end, wire in _WIRES.items() if path.endswith(end)), None)
        if not wire:
            self.send_error(404)
            return
        events = "".join(map(_event, self.server.model.events(wire, request)))
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(events.encode())

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
