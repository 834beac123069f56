"""Read one record of any agent's transcript as the steps that it tells of. Chat gives none.

`sieve` must keep every record that gives a step which matters here.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from pydantic import JsonValue

from selffix.core.logtext.jsonlines import Fields
from selffix.hosts.hooks.agents import outputs
from selffix.hosts.hooks.agents.outputs import CommandResult, text_of

BOOKKEEPING = (
    *("attachment", "system", "progress", "summary", "queue-operation", "file-history-snapshot"),
    *("custom", "custom_message", "model_change", "thinking_level_change", "compaction"),
    *("compacted", "world_state", "token_usage_record", "info", "warning", "error"),
    *("step-start", "step-finish", "patch", "snapshot"),
)
PLAIN_PARTS = ("text", "thinking", "redacted_thinking", "reasoning", "image", "document", "file")
CODEX_CHAT = ("message", "reasoning", "custom_tool_call", "additional_tools")
CODEX_ANSWERS = ("function_call_output", "custom_tool_call_output")
CODEX_ECHOES = ("item_started", "exec_command_begin", "exec_command_end", "exec_approval_request")
_SKILL = re.compile(r"<skill>\n<name>(.{1,200})</name>\n<path>")
_WORKSPACE = re.compile(r"<session_context>(?s:.*?)Workspace Directories:\*\*\n  - (.+)")
_JOB_DONE = re.compile(
    r"<task-notification>\n.*\n<tool-use-id>(.+)</tool-use-id>\n.*\n<status>completed</status>\n"
    r"<summary>.*exit code 0\)?</summary>"
)


class Folder(NamedTuple):
    """The folder in which the session's commands start from here on."""

    path: str


class Call(NamedTuple):
    """The model has called a tool."""

    id: str
    tool: JsonValue
    arguments: JsonValue


class Answer(NamedTuple):
    """A tool has answered. Most tools are no shell, so `parse` is left to who knows the call."""

    id: str
    content: JsonValue
    parse: Callable[[JsonValue], CommandResult | None]
    stamp: JsonValue = None
    """When the tool ran, if a copy of the record would have a time of its own."""
    parse_job: Callable[[JsonValue], CommandResult | None] | None = None
    """In place of `parse`, if the call asked after a background job."""


class Activation(NamedTuple):
    """The agent has put a skill before the model, as the user named it."""

    name: str


class Cell(NamedTuple):
    """Codex has started a piece of JavaScript, which may run commands."""

    id: str
    code: str


class Execution(NamedTuple):
    """Codex's report of a whole command. `id` is that of its `Call`, if it had one."""

    id: str
    command: JsonValue
    folder: str
    result: CommandResult
    started_ms: JsonValue
    ended_ms: JsonValue


class Stranger(NamedTuple):
    """A record, or a part of one, in no known layout."""

    value: JsonValue


class Bookkeeping(NamedTuple):
    """A record that an agent writes even in a session in which nothing happens."""


Step = Folder | Call | Answer | Activation | Cell | Execution | Stranger | Bookkeeping


def steps_in(fields: Fields) -> Iterator[Step]:
    """Yield what a record tells."""
    match fields:
        case {"type": "session_meta" | "turn_context", "payload": {"cwd": str(cwd)}} | {
            "cwd": str(cwd)
        } if cwd:
            yield Folder(cwd)
        case {"type": "user", "content": [{"text": str(said)}]} if told := _WORKSPACE.match(said):
            yield Folder(told[1])  # Gemini CLI names it only to its model.
        case {"type": "queue-operation", "content": str(said)} if job := _JOB_DONE.match(said):
            yield Answer(job[1], None, lambda _: CommandResult("", 0))
    yield from _by_agent(fields)


def _by_agent(fields: Fields) -> Iterator[Step]:
    match fields:
        case {"type": "response_item", "payload": dict(item)}:
            yield from _codex_item(item)
        case {"type": "event_msg", "payload": dict(event)}:
            yield from _codex_event(event)
        case {"type": "user" | "assistant", "message": {"content": content}}:
            yield from _claude_code(content)
        case {"type": "message", "message": dict(message)}:
            yield from _openclaw(message)
        case {"toolCalls": list(calls)}:
            yield from _gemini(calls)
        case {"type": "user" | "gemini", "content": _, **rest}:
            yield from (Stranger(it) for it in rest.values() if it and isinstance(it, list))
        case {"type": "tool"}:
            yield from _opencode(fields)
        case {"role": "user" | "assistant" | "tool" | "system"}:
            yield from _hermes(fields)
        case _ if fields.get("type") not in PLAIN_PARTS:
            yield Bookkeeping() if _is_bookkeeping(fields) else Stranger(fields)


def _is_bookkeeping(fields: Fields) -> bool:
    match fields:
        case {"type": "session" | "session_meta" | "turn_context"} | {"role": "session_meta"}:
            return True
        case {"$set": _} | {"$rewindTo": _} | {"projectHash": _}:
            return True
        case {"type": _, "sessionId": _} | {"type": _, "agentId": _} if "uuid" not in fields:
            return True  # Claude Code's messages have one.
    return fields.get("type") in BOOKKEEPING


def _codex_item(item: Fields) -> Iterator[Step]:
    match item:
        case {"type": "function_call", "call_id": str(id), "name": name, "arguments": arguments}:
            yield Call(id, name, arguments)
        case {"type": "custom_tool_call", "call_id": str(id), "name": "exec", "input": str(code)}:
            yield Cell(id, code)
        case {"type": kind, "call_id": str(id)} if kind in CODEX_ANSWERS:
            yield Answer(id, item.get("output"), outputs.of_codex)
        case {"type": "message", "content": [{"text": str(text)}]} if named := _SKILL.match(text):
            yield Activation(named[1])
        case {"type": kind} if kind in CODEX_CHAT:
            pass
        case _:
            yield Stranger(item)


def _codex_event(event: Fields) -> Iterator[Step]:
    match event:
        case {"type": "item_completed", "item": {"type": "CommandExecution"} as item}:
            yield _execution(item, event)
        case {"type": "item_completed", "item": item}:
            yield Stranger(item)
        case {"type": kind} if kind in CODEX_ECHOES:
            pass
        case _:
            yield Stranger(event) if "item" in event or "command" in event else Bookkeeping()


def _execution(item: JsonValue, event: Fields) -> Step:
    match item:
        case {"id": str(id), "command": command, "cwd": str(cwd)}:
            folder = unquote(urlsplit(cwd).path) if cwd.startswith("file:///") else cwd
            if result := outputs.of_codex_execution(item):
                times = event.get("started_at_ms"), event.get("completed_at_ms")
                return Execution(id, command, folder, result, *times)
    return Stranger(item)


def _claude_code(content: JsonValue) -> Iterator[Step]:
    for part in content if isinstance(content, list) else ():
        match part:
            case {"type": "tool_use", "id": str(id), "name": name, "input": arguments}:
                yield Call(id, name, arguments)
            case {"type": "tool_result", "tool_use_id": str(id)}:
                yield Answer(id, part, outputs.of_claude_code, parse_job=outputs.of_claude_job)
            case _:
                yield from _other_part(part)


def _openclaw(message: Fields) -> Iterator[Step]:
    match message:
        case {"role": "assistant", "content": list(parts)}:
            for part in parts:
                match part:
                    case {"type": "toolCall", "id": str(id), "name": name, "arguments": arguments}:
                        yield Call(id, name, arguments)
                    case _:
                        yield from _other_part(part)
        case {"role": "toolResult", "toolCallId": str(id)}:
            yield Answer(id, message, outputs.of_openclaw)
        case {"role": "user" | "assistant"}:
            pass
        case _:
            yield Stranger(message)


def _other_part(part: JsonValue) -> Iterator[Step]:
    if not (isinstance(part, dict) and part.get("type") in PLAIN_PARTS):
        yield Stranger(part)


def _gemini(calls: list[JsonValue]) -> Iterator[Step]:
    for call in calls:
        match call:
            case {"id": str(id), "name": name, "args": arguments, "result": result} if result:
                yield Call(id, name, arguments)
                yield Answer(id, result, outputs.of_gemini, parse_job=outputs.of_gemini_job)
            case {"id": str(id), "name": name, "args": arguments, "status": str(status)} if (
                status != "success"
            ):
                yield Call(id, name, arguments)
            case _:
                yield Stranger(call)


def _opencode(part: Fields) -> Iterator[Step]:
    match part:
        case {"state": {"status": "pending" | "running"}}:
            pass
        case {"callID": str(id), "tool": name, "state": {"input": arguments} as state}:
            yield Call(id, name, arguments)
            times = state.get("time") if isinstance(state, dict) else None
            ended = times.get("end") if isinstance(times, dict) else None
            yield Answer(id, state, outputs.of_opencode, ended)
        case _:
            yield Stranger(part)


def _hermes(message: Fields) -> Iterator[Step]:
    match message:
        case {"role": "assistant", "tool_calls": list(calls)}:
            for call in calls:
                match call:
                    case {"id": str(id), "function": {"name": name, "arguments": arguments}}:
                        yield Call(id, name, arguments)
                    case _:
                        yield Stranger(call)
        case {"role": "tool", "tool_call_id": str(id), "content": content}:
            yield Answer(id, text_of(content), outputs.of_hermes)
        case {"role": "tool"} | {"tool_calls": str() | dict()}:
            yield Stranger(message)
