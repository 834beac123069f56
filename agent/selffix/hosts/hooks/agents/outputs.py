"""Take a command's output and exit code out of each agent's tool result."""

import re
from typing import NamedTuple

from pydantic import JsonValue

from selffix.core.logtext.jsonlines import Fields, parse_object

_CODEX_HEADER = re.compile(r"(?s)(.*?)^Output:\n?(.*)", re.MULTILINE)
_CODEX_STATUS = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_CODEX_SESSION = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)
_GEMINI_OUTPUT = re.compile(r"^(?:Output|Stdout): ", re.MULTILINE)
_GEMINI_FOOTER = re.compile(
    r"(?:Error|Exit Code|Signal|Background PIDs|Process Group PGID): .*|</untrusted\w*>"
)
_OPENCLAW_STATUS = re.compile(r"\(?(?:Command|Process) exited with code (\d{1,10})[.)]?\s*$")


class CommandResult(NamedTuple):
    """A command's output so far, and its exit code if that is known."""

    output: str
    status: int | None
    session: str | None = None
    """The command runs on, and the agent will ask after it by this name."""


def of_codex(text: str) -> CommandResult | None:
    """Parse a tool result of Codex CLI."""
    if fields := parse_object(text):
        return _of_object(fields)
    parts = _CODEX_HEADER.match(text)
    if parts and (status := _CODEX_STATUS.search(parts[1])):
        return CommandResult(parts[2], int(status[1]))
    if parts and (session := _CODEX_SESSION.search(parts[1])):
        return CommandResult(parts[2], None, session[1])
    return None


def of_hermes(text: str) -> CommandResult | None:
    """Parse a tool result of Hermes.

    Advice for the model may follow the object. A background start exits 0 at once.
    """
    fields = parse_object(text.partition("\n")[0])
    return _of_object(fields) if fields and "pid" not in fields else None


def _of_object(fields: Fields) -> CommandResult | None:
    match fields:
        case {"exit_code": int(status)} | {"metadata": {"exit_code": int(status)}} if status >= 0:
            texts = (fields.get("output"), fields.get("error"))
            return CommandResult("\n".join(filter(None, map(text_of, texts))), status)
    return None


def of_gemini(text: str) -> CommandResult | None:
    """Parse a tool result of Gemini CLI, which gives an exit code only when that is not 0."""
    start = _GEMINI_OUTPUT.search(text)
    if not start or text.startswith("Command was "):  # cancelled, by a person or the clock
        return None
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
        return None
    output = "\n".join(lines).replace("\nStderr: ", "\n").replace("(empty)", "")
    return CommandResult(output, int(status))


def of_openclaw(message: Fields) -> CommandResult | None:
    """Parse a tool result of OpenClaw."""
    text = text_of(message.get("content"))
    said = _OPENCLAW_STATUS.search(text)
    output = text[: said.start()] if said else text
    match message.get("details"):
        case {"status": "running", "sessionId": str(session)}:
            return CommandResult("", None, session)
        case {"exitCode": int(status)}:
            return CommandResult(output, status)
        case {"status": "error", "error": str(error)}:
            return CommandResult(error, None)
    if said:
        return CommandResult(output, int(said[1]))
    return CommandResult(output, None) if message.get("isError") else None


def text_of(content: JsonValue) -> str:
    """Return the text of a message's content, which is a string or a list of parts."""
    match content:
        case str(text) | {"text": str(text)}:
            return text
        case {"functionResponse": {"response": {"output": inner} | {"error": inner}}}:
            return text_of(inner)
        case list(parts):
            return "\n".join(map(text_of, parts))
    return ""
