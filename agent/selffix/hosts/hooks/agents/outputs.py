"""Take a command's output and exit code out of each agent's tool result."""

import re
from typing import NamedTuple

from pydantic import JsonValue

from selffix.core.logtext.jsonlines import Fields, parse_object
from selffix.skills.registry import FORMATS

_CODEX_HEADER = re.compile(r"(?s)(.*?)^Output:\n?(.*)", re.MULTILINE)
_CODEX_STATUS = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_CODEX_SESSION = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)
_GEMINI_OUTPUT = re.compile(r"^(?:Output|Stdout): ", re.MULTILINE)
_GEMINI_UNFINISHED = re.compile(r"(?:<untrusted\w*>\n)?Command (?:was|is) ")
_GEMINI_BACKGROUND = re.compile(r"(?:<untrusted\w*>\n)?Command [\w ]+ background\W+PID: (\d+)")
_GEMINI_FOOTER = re.compile(
    r"(?:Error|Exit Code|Signal|Background PIDs|Process Group PGID): .*|</untrusted\w*>"
)
_OPENCLAW_STATUS = re.compile(r"\(?(?:Command|Process) exited with code (\d{1,10})[.)]?\s*$")
_CLAUDE_STATUS = re.compile(r"(?:Error: )?Exit code (\d{1,10})\n?")
_CLAUDE_BACKGROUND = re.compile(
    r"Command (?:running in|was|did not).{0,100}?background.{0,20}?ID: (\w+)"
)
_CLAUDE_GAP = re.compile(r"\.\.\. \[(\d{1,10}) characters truncated\] \.\.\.")
_CLAUDE_MOST_CHARS = 30_000
"""It takes in so much of a failed command's output, and then leaves out the middle of that."""
_TIMED_OUT = 124
_CLAUDE_JOB_END = re.compile(r"^\[exited with code (\d{1,10})\]$", re.MULTILINE)
_LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)
_CLAUDE_TASK = re.compile(r"(?s)<exit_code>(\d{1,10})</exit_code>(?:.*?<output>\n?(.*)</output>)?")
_OUTPUTS = ("output", "output_preview")


class CommandResult(NamedTuple):
    """A command's output so far, and its exit code if that is known."""

    output: str
    status: int | None
    session: str | None = None
    """The command runs on, and the agent will ask after it by this name."""
    cut: bool = False
    """The agent dropped the end of the output."""


NO_RUN = CommandResult("", None, "")
"""The command was refused, cancelled or cut off. A parser gives None for an unknown layout."""


def of_codex(content: JsonValue) -> CommandResult | None:
    """Parse a tool result of Codex CLI."""
    text = text_of(content)
    if fields := parse_object(text):
        return _of_object(fields)
    parts = _CODEX_HEADER.match(text)
    if parts and (status := _CODEX_STATUS.search(parts[1])):
        return CommandResult(parts[2], int(status[1]))
    if parts and (session := _CODEX_SESSION.search(parts[1])):
        return CommandResult(parts[2], None, session[1])
    return NO_RUN


def of_codex_execution(item: JsonValue) -> CommandResult | None:
    """Parse the end of a `CommandExecution` of Codex CLI."""
    match item:
        case {"exit_code": int(status), "aggregated_output": str() | None as output} if status >= 0:
            return CommandResult(output or "", status)
        case {"exit_code": 0}:
            return CommandResult("", 0)
        case {"exit_code": None | -1} | {"status": "declined" | "in_progress"}:
            return NO_RUN
    return None


def of_hermes(content: JsonValue) -> CommandResult | None:
    """Parse a tool result of Hermes.

    Advice for the model may follow the object. A background start exits 0 at once.
    """
    match fields := parse_object(text_of(content).partition("\n")[0]):
        case None:
            return NO_RUN
        case {"status": "exited", "exit_code": int()}:
            return _of_object(fields)
        case {"pid": _, "session_id": str(session)}:
            return CommandResult("", None, session)
        case {"status": str()} if "exit_code" not in fields:
            return NO_RUN
    return _of_object(fields)


def _of_object(fields: Fields) -> CommandResult | None:
    match fields:
        case {"exit_code": int(status)} | {"metadata": {"exit_code": int(status)}}:
            texts = map(fields.get, (*_OUTPUTS, "error"))
            output = "\n".join(filter(None, map(text_of, texts)))
            if status < 0:
                return NO_RUN
            return CommandResult(output, status) if output or fields.keys() & _OUTPUTS else None
        case {"error": str()}:
            return NO_RUN
    return None


def of_gemini(content: JsonValue) -> CommandResult | None:
    """Parse a tool result of Gemini CLI, which gives an exit code only when that is not 0."""
    text = text_of(content)
    if background := _GEMINI_BACKGROUND.match(text):
        return CommandResult("", None, background[1])
    start = _GEMINI_OUTPUT.search(text)
    if not start or _GEMINI_UNFINISHED.match(text):
        return NO_RUN if text else None
    lines = text[start.end() :].rstrip().split("\n")
    footer: dict[str, str] = {}
    while lines and _GEMINI_FOOTER.fullmatch(lines[-1]):
        label, _, value = lines[-1].partition(": ")
        if label == "Error" and value != "(none)":
            break  # The script may have said it.
        footer[label] = value
        lines.pop()
    status = footer.get("Exit Code", "0")
    if footer.get("Signal", "(none)") != "(none)" or not re.fullmatch(r"\d{1,10}", status):
        return NO_RUN
    output = "\n".join(lines).replace("\nStderr: ", "\n").replace("(empty)", "")
    return CommandResult(output, int(status))


def of_gemini_job(content: JsonValue) -> CommandResult:
    """Parse what Gemini CLI reads of a background job. Only a crash shows that it has ended."""
    output = text_of(content).partition("\n")[2]
    stacks = filter(None, (format.stack_in(output) for format in FORMATS))
    return CommandResult(output, None) if any(stack.is_fatal for stack in stacks) else NO_RUN


def of_openclaw(message: JsonValue) -> CommandResult | None:
    """Parse a tool result of OpenClaw."""
    message = message if isinstance(message, dict) else {}
    text = text_of(message.get("content"))
    said = _OPENCLAW_STATUS.search(text)
    output = text[: said.start()] if said else text
    match message.get("details"):
        case {"status": "running", "sessionId": str(session)}:
            return CommandResult("", None, session)
        case {"timedOut": True}:
            return CommandResult(output.partition("\n\nCommand timed out")[0], _TIMED_OUT)
        case {"exitCode": int(status)}:
            return CommandResult(output, status)
        case {"status": "error", "error": str(error)}:
            return CommandResult(error, None)
    if said:
        return CommandResult(output, int(said[1]))
    if message.get("isError"):
        return CommandResult(output, None)
    match message.get("details"):
        case {"status": str(state)} if state != "completed":
            return NO_RUN
    return None


def of_claude_code(part: JsonValue) -> CommandResult | None:
    """Parse a tool result of Claude Code, which gives an exit code only when that is not 0."""
    if not isinstance(part, dict) or "content" not in part:
        return None
    text = text_of(part["content"])
    if part.get("is_error"):
        said, gap = _CLAUDE_STATUS.match(text), _CLAUDE_GAP.search(text)
        cut = bool(gap and len(text) + int(gap[1]) >= _CLAUDE_MOST_CHARS)
        return CommandResult(text[said.end() :], int(said[1]), cut=cut) if said else NO_RUN
    if background := _CLAUDE_BACKGROUND.match(text):
        return CommandResult("", None, background[1])
    return None if _CLAUDE_STATUS.match(text) else CommandResult(text, 0)


def of_claude_job(part: JsonValue) -> CommandResult:
    """Parse what Claude Code reads of a background job: its file of output, or a tool's report."""
    text = _LINE_NUMBER.sub("", text_of(part))
    if ended := _CLAUDE_JOB_END.search(text):
        return CommandResult(text[: ended.start()], int(ended[1]))
    task = _CLAUDE_TASK.search(text)
    return CommandResult(task[2] or "", int(task[1])) if task else NO_RUN


def of_opencode(state: JsonValue) -> CommandResult | None:
    """Parse the state of a finished tool call of opencode."""
    match state:
        case {"status": "completed", "output": str(output), "metadata": {"exit": int(status)}}:
            return CommandResult(output, status)
        case {"status": "error"} | {"metadata": {"exit": None}}:
            return NO_RUN
    return None


def text_of(content: JsonValue) -> str:
    """Return the text of a message's content, which is a string or a list of parts."""
    if isinstance(content, str):
        return content
    match content:
        case {"text": str(text)}:
            return text
        case {"functionResponse": {"response": inner}}:
            return text_of(inner)
        case {"content": inner} | {"output": inner} | {"error": inner}:
            return text_of(inner)
        case list(parts):
            return "\n".join(map(text_of, parts))
    return ""
