"""Join the calls in an agent's JSONL transcript to their results. Chat is never read."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from pydantic import JsonValue
from pydantic_core import from_json

from selffix.core.latest import keep_latest
from selffix.core.logtext.jsonlines import Fields, parse_object
from selffix.core.records.signals import Signal
from selffix.hosts.hooks.agents import outputs
from selffix.hosts.hooks.agents.commands import within
from selffix.hosts.hooks.agents.observations import CommandRun, SkillActivation
from selffix.hosts.hooks.agents.outputs import CommandResult, text_of

MOST_REMEMBERED = 512
_MAX_CHARS = 16 * 1024
_MARKS = frozenset({"type", "role", "$set", "$rewindTo", "sessionId", "session_id"})
_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "run_shell_command", "exec", "terminal")
_POLLS = ("write_stdin", "process")

Key = tuple[str, str]
"""A log, and an id in it."""
T = TypeVar("T")

_HERMES = re.compile(r"Tool (?P<tool>\S+) returned error \([\d.]+s\): (?P<rest>.*)", re.DOTALL)
_OPENCLAW = re.compile(r"(?:\[tools\] )?(?P<tool>\w+) failed: (?P<rest>.*)", re.DOTALL)
_CODEX = re.compile(r"(?:\S+: )?error=(?P<rest>Exit code: .*)", re.DOTALL)


class _Started(NamedTuple):
    position: int
    command: str
    folder: str
    output: str = ""


def is_transcript(signal: Signal) -> bool:
    """Whether a record is a line of an agent's transcript, and not of its log."""
    if signal.fields is None:
        return signal.text.startswith('{"')  # A line that was cut, which may quote anything.
    return not (signal.level or "skill" in signal.fields or _MARKS.isdisjoint(signal.fields))


class Transcripts:
    """Remembers each tool call until its result comes."""

    def __init__(self) -> None:
        self._folders: dict[Key, str] = {}
        self._calls: dict[Key, _Started] = {}
        self._sessions: dict[Key, _Started] = {}
        self._read_already: dict[Key, bool] = {}

    def read(self, signal: Signal) -> Iterator[CommandRun | SkillActivation]:
        """Yield the commands and skill activations that this record completes."""
        match signal.fields:
            case {"type": "session", "cwd": str(cwd)}:
                _remember(self._folders, (signal.log, ""), cwd)
            case {"type": "session_meta" | "turn_context", "payload": {"cwd": str(cwd)}}:
                _remember(self._folders, (signal.log, ""), cwd)
            case {"type": "response_item", "payload": dict(item)}:
                yield from self._codex(signal, item)
            case {"toolCalls": list(calls)}:
                yield from self._gemini(signal, calls)
            case {"type": "message", "message": dict(message)}:
                yield from self._openclaw(signal, message)
            case dict(message):
                yield from self._hermes(signal, message)

    def _codex(self, signal: Signal, item: Fields) -> Iterator[CommandRun]:
        match item:
            case {"type": "function_call", "call_id": str(id)}:
                self._start(signal, id, item.get("name"), item.get("arguments"))
            case {"type": "function_call_output", "call_id": str(id), "output": output}:
                yield from self._end(signal, id, outputs.of_codex(text_of(output)))

    def _gemini(
        self, signal: Signal, calls: list[JsonValue]
    ) -> Iterator[CommandRun | SkillActivation]:
        for index, call in enumerate(calls):
            match call:
                case {"id": str(id), "name": name, "args": dict(args), "result": result} if result:
                    # A message is written anew, whole, each time it changes.
                    if (signal.log, id) in self._read_already:
                        continue
                    _remember(self._read_already, (signal.log, id), True)
                    text = text_of(result)
                    if name == "activate_skill":
                        yield from _activation(signal, text_of(args.get("name")), text)
                    self._start(signal, id, name, args, index)
                    yield from self._end(signal, id, outputs.of_gemini(text))

    def _openclaw(self, signal: Signal, message: Fields) -> Iterator[CommandRun]:
        match message:
            case {"role": "assistant", "content": list(parts)}:
                for index, part in enumerate(parts):
                    match part:
                        case {"type": "toolCall", "id": str(id), "name": name, "arguments": args}:
                            self._start(signal, id, name, args, index)
            case {"role": "toolResult", "toolCallId": str(id)}:
                yield from self._end(signal, id, outputs.of_openclaw(message))

    def _hermes(self, signal: Signal, message: Fields) -> Iterator[CommandRun]:
        match message:
            case {"role": "assistant", "tool_calls": list(calls)}:
                for index, call in enumerate(calls):
                    match call:
                        case {"id": str(id), "function": {"name": name, "arguments": args}}:
                            self._start(signal, id, name, args, index)
            case {"role": "tool", "tool_call_id": str(id), "content": content}:
                yield from self._end(signal, id, outputs.of_hermes(text_of(content)))

    def _start(
        self, signal: Signal, id: str, tool: JsonValue, arguments: JsonValue, index: int = 0
    ) -> None:
        """`index` keeps apart the calls of one record, which would count as one read twice."""
        given = parse_object(arguments) if isinstance(arguments, str) else arguments
        if not isinstance(given, dict):
            return
        started = None
        if tool in _POLLS:
            session = given.get("session_id", given.get("sessionId"))
            started = self._sessions.pop((signal.log, str(session)), None)
        elif tool in _SHELL_TOOLS:
            folder = given.get("workdir") or given.get("dir_path") or given.get("directory")
            folder = within(self._folders.get((signal.log, ""), ""), text_of(folder))
            started = _Started(signal.position + index, _command(given)[:_MAX_CHARS], folder)
        if started:
            _remember(self._calls, (signal.log, id), started)

    def _end(self, signal: Signal, id: str, ended: CommandResult | None) -> Iterator[CommandRun]:
        started = self._calls.pop((signal.log, id), None)
        if not started or not ended:
            return
        output = started.output + ended.output
        if ended.session:
            waiting = started._replace(output=output[-_MAX_CHARS:])
            _remember(self._sessions, (signal.log, ended.session), waiting)
            return
        # A run that began before a swap says nothing of the new file, however late it ends.
        begun = signal.but(position=started.position)
        yield CommandRun(begun, started.command, started.folder, output, ended.status)


def _activation(signal: Signal, name: str, result: str) -> Iterator[SkillActivation]:
    if "<activated_skill" in result:
        yield SkillActivation(signal, name, found=True)
    elif f'Skill "{name}" not found' in result:
        yield SkillActivation(signal, name, found=False)


def _command(arguments: Fields) -> str:
    command = arguments.get("cmd") or arguments.get("command")
    return shlex.join(map(str, command)) if isinstance(command, list) else text_of(command)


def _remember(memory: dict[Key, T], key: Key, value: T) -> None:
    keep_latest(memory, key, value, MOST_REMEMBERED)


def runs_in(signal: Signal) -> list[CommandRun] | None:
    """Return the commands in a line of an agent's log, or None if it is not about a tool."""
    text = signal.text or outputs.text_of((signal.fields or {}).get("0"))
    if found := _HERMES.match(text):
        return _hermes(signal, found["rest"]) if found["tool"] == "terminal" else []
    if (found := _OPENCLAW.match(text)) and (text[0] == "[" or signal.logger == "tools"):
        return (
            [CommandRun(signal, None, "", found["rest"], None)] if found["tool"] == "exec" else []
        )
    if (found := _CODEX.match(text)) and (ended := outputs.of_codex(found["rest"])):
        return [CommandRun(signal, None, "", ended.output, ended.status)]
    return None


def _hermes(signal: Signal, preview: str) -> list[CommandRun]:
    """Hermes logs the first 200 characters of the tool's JSON."""
    if ended := outputs.of_hermes(preview):
        return [CommandRun(signal, None, "", ended.output, ended.status)]
    for partial in ("on", "trailing-strings"):
        try:
            fields = from_json(preview.partition("\n")[0], allow_partial=partial)
        except ValueError:
            return []
        if isinstance(fields, dict) and isinstance(output := fields.get("output"), str):
            return [CommandRun(signal, None, "", output, None, cut=partial != "on")]
    return []
