"""A model server on loopback whose replies come from whoever reads a folder.

relay.py serve DIR -- COMMAND...   run COMMAND --api-base URL, and relay its requests to DIR
relay.py next DIR [--page N]       wait for a request, and print what is new in it
relay.py reply DIR < reply.toml    answer that request, then do as `next`

It needs only the standard library, so a copy of this file is all that an answerer needs.
"""

import argparse
import json
import select
import socket
import subprocess
import sys
import threading
import time
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_PAGE_CHARS = 28_000
_POLL_S = 0.1
_HOW_TO_REPLY = """\
A reply is TOML on the standard input of `reply`: `text`, a [[call]] for each tool call, or both.
text = '''Words for the reader.'''
[[call]]
tool = "the tool's name"
an_argument = '''
Taken as it is, without escapes.
'''"""


class Relay(ThreadingHTTPServer):
    """Writes each request to CONVERSATION/N.json and N.txt, and waits for N.reply beside them."""

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._folder = folder
        self._lock = threading.Lock()
        self._heard: dict[Path, list[str]] = {}
        self._rules = ""
        folder.mkdir(parents=True, exist_ok=True)
        for left_over in (folder / "done", *folder.glob("*/*.waiting")):
            left_over.unlink(missing_ok=True)

    def post(self, request: Json) -> Path:
        """Put a request before the answerer, and return the file that marks it as waiting."""
        messages = [_shown(message) for message in request["messages"]]
        with self._lock:
            conversation = self._conversation_of(messages)
            heard = self._heard.get(conversation, [])
            new = [it for n, it in enumerate(messages) if heard[n : n + 1] != [it]]
            parts = [f"##### Conversation {conversation.name}{'' if heard else ', a new one'}"]
            parts += [it for it in new if not it.startswith(("=== system", "=== assistant"))]
            if (rules := _rules_of(request, messages)) != self._rules:
                parts = [parts[0], rules, *parts[1:]]
            self._heard[conversation], self._rules = messages, rules
            stem = conversation / f"{len(list(self._folder.glob('*/*.json'))) + 1:04}"
            stem.with_suffix(".json").write_text(json.dumps(request), "utf-8")
            stem.with_suffix(".txt").write_text("\n\n".join(parts), "utf-8", "replace")
            stem.with_suffix(".waiting").touch()
        return stem.with_suffix(".waiting")

    def _conversation_of(self, messages: list[str]) -> Path:
        for conversation, heard in reversed(self._heard.items()):
            if len(messages) > len(heard) and messages[:2] == heard[:2]:
                return conversation
        conversation = self._folder / f"{len(list(self._folder.glob('[0-9]*/'))) + 1:03}"
        conversation.mkdir()
        return conversation


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if request.get("stream"):
                raise ValueError("the relay does not stream")
            waiting = self.server.post(request)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            self._send(400, {"error": {"message": f"bad chat request: {error!r}"}})
            return
        reply = waiting.with_suffix(".reply")
        while not reply.exists():
            if self._caller_left():
                waiting.unlink(missing_ok=True)
                return
        self._send(200, _completion(request, json.loads(reply.read_text("utf-8"))))

    def _caller_left(self) -> bool:
        readable = select.select([self.connection], [], [], _POLL_S)[0]
        return bool(readable) and not self.connection.recv(1, socket.MSG_PEEK)

    def _send(self, status: int, body: Json) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        """Keep the terminal for the command."""


def _shown(message: Json) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(part.get("text", "") for part in content)
    return f"=== {message['role']} {message.get('tool_call_id', '')}".strip() + f"\n{content}"


def _rules_of(request: Json, messages: list[str]) -> str:
    """The system prompt and the tools, which are printed only when they change."""
    rules = [it for it in messages if it.startswith("=== system")]
    tools = [json.dumps(tool["function"]) for tool in request.get("tools") or ()]
    rules.append("\n".join(["=== tools", *(tools or ["None."])]))
    return "\n\n".join([*rules, f"=== how to reply\n{_HOW_TO_REPLY}"])


def _completion(request: Json, message: Json) -> Json:
    """Tokens are estimated, at four characters each, so that caps on them still bind."""
    prompt, reply = (len(json.dumps(it)) // 4 for it in (request, message))
    ending = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "id": "relay",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": reply,
            "total_tokens": prompt + reply,
        },
    }


def serve(folder: Path, command: list[str]) -> int:
    with Relay(folder) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            address = f"http://127.0.0.1:{relay.server_port}/v1"
            return subprocess.run([*command, "--api-base", address]).returncode
        finally:
            (folder / "done").touch()
            relay.shutdown()


def _oldest_waiting(folder: Path) -> Path | None:
    return min(folder.glob("*/*.waiting"), key=lambda it: int(it.stem), default=None)


def show_next(folder: Path, page: int = 1) -> None:
    while not (folder / "done").exists():
        if waiting := _oldest_waiting(folder):
            text = waiting.with_suffix(".txt").read_text("utf-8")
            print(text[(page - 1) * _PAGE_CHARS : page * _PAGE_CHARS])
            if len(text) > page * _PAGE_CHARS:
                print(f"##### There is more. Before you reply, run `next` with --page {page + 1}.")
            return
        time.sleep(_POLL_S)
    print("##### All is done. No more requests will come.")


def send_reply(folder: Path, toml: str) -> None:
    """Answer the oldest request. Raises ValueError, and sends nothing, if the reply is unfit."""
    waiting = _oldest_waiting(folder)
    if waiting is None:
        raise ValueError("no request is waiting; run `next`")
    reply = tomllib.loads(toml.removeprefix("\ufeff"))
    text, calls = reply.pop("text", ""), reply.pop("call", [])
    well_formed = isinstance(calls, list) and all("tool" in call for call in calls)
    if reply or not (text or calls) or not well_formed:
        raise ValueError(_HOW_TO_REPLY)
    message = {"role": "assistant", "content": text}
    for number, call in enumerate(calls, 1):
        function = {"name": call.pop("tool"), "arguments": json.dumps(call, default=str)}
        made = {"id": f"call_{waiting.stem}_{number}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(made)
    waiting.write_text(json.dumps(message), "utf-8")
    waiting.rename(waiting.with_suffix(".reply"))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["serve", "next", "reply"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("command", nargs="*")
    parser.add_argument("--page", type=int, default=1, help="of a long request")
    options = parser.parse_args()
    if options.action == "serve":
        if not options.command:
            parser.error("name the command that asks the model, after --")
        return serve(options.folder, options.command)
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder; start `serve` first")
    if options.action == "reply":
        try:
            send_reply(options.folder, sys.stdin.read())
        except ValueError as error:
            print(f"Nothing was sent: {error}", file=sys.stderr)
            return 2
    show_next(options.folder, options.page)
    return 0


if __name__ == "__main__":
    sys.exit(main())
