"""The parts of a transcript's records that the sieve looks at. A decoder skips all others, such as
what a tool printed, and refuses a record in which one of these has another type.
"""

from typing import Any

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

_ABSENT = Raw()


class _Outline(Struct, gc=False, kw_only=True):
    """Nothing in JSON refers to itself, so the garbage collector need not follow these."""


class Text(_Outline):
    text: str = ""


class Part(_Outline):
    """Of a message of Claude Code or OpenClaw."""

    type: str
    id: str = ""
    name: str = ""
    input: Any = None
    arguments: Any = None
    tool_use_id: str = ""


class Message(_Outline):
    role: str = ""
    content: str | list[Part] | None = None
    tool_call_id: str = field(default="", name="toolCallId")


class Payload(_Outline):
    """Of Codex."""

    type: str = ""
    call_id: str = ""
    name: str = ""
    arguments: Any = None
    input: str = ""
    output: Raw = _ABSENT
    content: list[Text] | None = None
    item: dict[str, Any] | None = None
    command: Raw = _ABSENT
    cwd: str | None = None


class GeminiCall(_Outline):
    id: str
    name: str
    args: Any
    status: str
    result: list[Raw] | None = None


class GeminiChat(_Outline, forbid_unknown_fields=True):
    """A message with no calls. Under any other key there might be calls by a new name."""

    type: str
    content: str | list[Text]
    id: str = ""
    timestamp: Raw = _ABSENT
    thoughts: Any = None
    tokens: dict[str, Raw] | None = None
    model: str | None = None


class State(_Outline):
    """Of a call of opencode."""

    status: str
    input: Any


class Function(_Outline):
    name: str
    arguments: Any


class HermesCall(_Outline):
    id: str
    function: Function


class Record(_Outline):
    type: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    session_id: str | None = None
    message: Message | None = None
    uuid: Raw = _ABSENT
    claude_session: Raw = field(default=_ABSENT, name="sessionId")
    payload: Payload | None = None
    gemini_calls: list[GeminiCall] | None = field(default=None, name="toolCalls")
    gemini_set: Raw = field(default=_ABSENT, name="$set")
    call_id: str = field(default="", name="callID")
    tool: str = ""
    state: State | None = None
    role: str = ""
    tool_call_id: str | None = None
    tool_calls: list[HermesCall] | None = None
    # With a value for any of these, it may be a line of a log.
    level: None = None
    levelname: None = None
    severity: None = None
    log: None = None
    log_level: None = field(default=None, name="log.level")
    record: None = None
    meta: None = field(default=None, name="_meta")
    skill: None = None


RECORD = Decoder(Record)
GEMINI_CHAT = Decoder(GeminiChat)


def opens_with(start: str, content: str | list[Text] | None) -> bool:
    """Whether the first part of a message's content begins so."""
    return isinstance(content, list) and bool(content) and content[0].text.startswith(start)
