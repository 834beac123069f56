"""A scripted model that speaks OpenAI's chat protocol, through respx or on a loopback socket."""

import contextlib
import json
import re
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest


def fenced(text, tag="python"):
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{tag}\n{text.removesuffix(chr(10))}\n{fence}\n"


class Script:
    """Each request takes the next queued answer. With none left it gets an HTTP 400."""

    name = "openai/scripted"

    def __init__(self):
        self.requests = []
        self.headers = []
        self.takes_tools = True
        """If not, a request with tools is refused as by llama.cpp, and is not kept."""
        self._script = deque()

    @property
    def prompts(self):
        """The text of each request's messages, tool results included."""
        return [
            "\n".join(m.get("content") or "" for m in body["messages"]) for body in self.requests
        ]

    def reply(self, text, finish_reason="stop", usage=(100, 50), calls=()):
        """`text` may be a function of the prompt. `usage` is tokens in and out, or None.

        `calls` are pairs of a tool's name and its arguments: a dict, raw text, or a function of
        the prompt.
        """

        def made(value):
            return value(self.prompts[-1]) if callable(value) else value

        def answer(handler):
            message = {"role": "assistant", "content": made(text)}
            for index, (name, given) in enumerate(calls):
                arguments = made(given)
                raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
                call = {"id": f"call_{len(self.requests)}_{index}", "type": "function"}
                call["function"] = {"name": name, "arguments": raw}
                message.setdefault("tool_calls", []).append(call)
            choice = {"index": 0, "message": message, "finish_reason": finish_reason}
            body = {"id": "1", "object": "chat.completion", "created": 1, "choices": [choice]}
            if usage:
                counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
                body["usage"] = counts | {"total_tokens": sum(usage)}
            return handler.send(200, body | {"model": "scripted"})

        self._script.append(answer)

    def call(self, tool, /, **arguments):
        """Reply with one call of a tool."""
        self.calls((tool, arguments))

    def calls(self, *calls, text=None, **options):
        self.reply(text, "tool_calls", calls=calls, **options)

    def fix(self, file_text, **options):
        self.reply(fenced(file_text), **options)

    def cut_off(self, file_text):
        self.fix(file_text, finish_reason="length")

    def raw(self, body, status=200, headers=None):
        self._script.append(lambda handler: handler.send(status, body, headers))

    def error(self, status, message="scripted failure", headers=None):
        self.raw({"error": {"message": message}}, status, headers)

    def overflow(self):
        self.error(400, "This model's maximum context length is 2048 tokens.")

    def answer(self, headers, body, handler):
        if not self.takes_tools and json.loads(body).get("tools"):
            return handler.send(500, {"error": {"message": "tools param requires --jinja flag"}})
        self.headers.append(headers)
        self.requests.append(json.loads(body))
        if not self._script:
            self.error(400, "the scripted model has no reply left")
        return self._script.popleft()(handler)


class MockedModel(Script):
    """Answers this process's requests through respx, so that no socket is opened."""

    url = "http://model.invalid/v1"

    def __init__(self, router):
        super().__init__()
        route = router.post(url__startswith=self.url)
        route.side_effect = lambda request: self.answer(request.headers, request.content, self)

    def send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | (headers or {})
        return httpx.Response(status, headers=headers, content=data)


class ScriptedModel(Script):
    """Answers on a loopback socket: for other processes, and for what only a socket can do."""

    def __init__(self):
        super().__init__()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def flags(self):
        return ["--model", self.name, "--api-base", self.url]

    def hang(self):
        self._script.append(lambda _: self._closed.wait())

    def drip(self):
        """Send a byte now and then for ever, so that no read times out."""

        def answer(handler):
            handler.send_response(200)
            handler.send_header("Content-Type", "application/json")
            handler.end_headers()
            while not self._closed.wait(0.05):
                handler.wfile.write(b" ")

        self._script.append(answer)

    def flood(self, status=200):
        """Send a chunked body that never ends."""

        def answer(handler):
            handler.protocol_version = "HTTP/1.1"
            handler.send_response(status)
            handler.send_header("Content-Type", "application/json")
            handler.send_header("Transfer-Encoding", "chunked")
            handler.end_headers()
            for _ in range(1000):  # A reader that has no limit must fail, not fill the memory.
                handler.wfile.write(b"10000\r\n" + b"x " * 0x8000 + b"\r\n")
            self._closed.wait()

        self._script.append(answer)

    def close(self):
        """From now on, connections are refused."""
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with contextlib.suppress(ConnectionError):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.server.model.answer(self.headers, body, self)

    def send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    scripted = ScriptedModel()
    yield scripted
    scripted.close()
