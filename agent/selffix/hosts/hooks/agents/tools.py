"""Tell what a call of an agent's tool asks for, whichever agent it is."""

import re
import shlex
from typing import Literal, NamedTuple

from pydantic import JsonValue

from selffix.core.logtext.jsonlines import Fields, parse_object
from selffix.hosts.hooks.agents.outputs import text_of
from selffix.skills.command_lines import Command

MAX_CHARS = 16 * 1024
"""So much is kept of a command, a cell, or a job's output so far."""

_SHELLS = (
    *("exec_command", "shell", "shell_command", "run_shell_command"),
    *("exec", "terminal", "Bash", "bash"),
)
_USUAL_SHELLS = (["/bin/bash", "-lc"], ["/bin/zsh", "-lc"], ["bash", "-lc"])
_POLLS = ("write_stdin", "process", "read_background_output", "TaskOutput", "BashOutput")
_SKILL_TOOLS = ("activate_skill", "Skill", "skill", "skill_view")
_JOB_OUTPUT = re.compile(r"(?:(?:cat|tail)(?: -?\w+)* )?\S*/tasks/(\w+)\.output")
_IN_A_CELL = re.compile(r"""\bcmd"?: *(["'`])(.*?)\1""")


class Request(NamedTuple):
    """A call of a tool, by what it is for."""

    kind: Literal["job", "command", "skill", "other"]
    text: str
    """The name of the job that it asks after, the command, or the name of the skill."""
    given: Fields

    @property
    def folder(self) -> str:
        """Where a command is to run, from the session's folder."""
        return text_of(_first(self.given, "workdir", "dir_path", "directory"))


def request_of(tool: JsonValue, arguments: JsonValue) -> Request:
    """Read a call. What an MCP server is given is none of the agent's own commands."""
    given = parse_object(arguments) if isinstance(arguments, str) else arguments
    given = given if isinstance(given, dict) else {}
    if tool in _POLLS:
        job = _first(given, "session_id", "sessionId", "pid", "task_id", "bash_id")
        return Request("job", str(job), given)
    # Claude Code has no tool for it any more, and reads the file that has the job's output.
    read = text_of(given.get("file_path") or given.get("command") or "")
    if read.endswith(".output") and (found := _JOB_OUTPUT.fullmatch(read)):
        return Request("job", found[1], given)
    if tool in _SHELLS and (command := given.get("cmd") or given.get("command")):
        return Request("command", command_text(command), given)
    if tool in _SKILL_TOOLS and not given.get("file_path"):
        return Request("skill", text_of(_first(given, "name", "skill")).removeprefix("/"), given)
    return Request("other", "", {} if str(tool).startswith("mcp") else given)


def command_text(given: JsonValue) -> str:
    """Return a command. Codex gives words, in which a shell is told to run what the model wrote."""
    if given and isinstance(given, list):
        is_usual = given[:-1] in _USUAL_SHELLS and str(given[-1])[:1].isalnum()
        given = given[-1] if is_usual else Command.of(given).inline or shlex.join(map(str, given))
    return given[:MAX_CHARS] if isinstance(given, str) else ""


def commands_in_cell(code: str) -> list[str]:
    """Return the commands that a piece of Codex's JavaScript spells out."""
    return [command for _, command in _IN_A_CELL.findall(code, 0, MAX_CHARS)]


def _first(arguments: Fields, *names: str) -> JsonValue:
    return next(filter(None, map(arguments.get, names)), None)
