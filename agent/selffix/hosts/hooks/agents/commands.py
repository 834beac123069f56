"""Find the programs and scripts that an agent's shell command runs."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from selffix.skills.command_lines import Command, commands_in

_WINDOWS_SCRIPT = re.compile(r"\w\\[\w.-]+\.(?:py|sh|[cm]?[jt]s)\b")
_SETUP = re.compile(r"(?:set|mkdir -p) .*|(?:source|\.) \S*/activate")
_PATTERN = re.compile(r"[$`*?]")


class Invocation(NamedTuple):
    """One script that a command runs, with its arguments."""

    path: str
    args: tuple[str, ...] | None
    """None when the shell had a hand in the script's input."""
    alone: bool
    """No other program ran, so a failure is this one's."""
    decides: bool
    """The command exits 0 only if this one did."""
    command: Command | None = None
    """None where only the output was logged."""

    @property
    def words(self) -> tuple[str, ...]:
        """The arguments as they were typed."""
        return tuple(it.text for it in self.command.arguments) if self.command else ()


@lru_cache(maxsize=256)
def programs(text: str, folder: str = "") -> tuple[Command, ...]:
    """Return the simple commands that a text runs in `folder`, but for silent preparations."""
    if _WINDOWS_SCRIPT.search(text):
        text = re.sub(r"\\(?!\r?\n)", "/", text)
    commands = (it for it in commands_in(text, folder=folder) if not _SETUP.fullmatch(str(it)))
    return tuple(inner for it in commands for inner in _unwrapped(it))


@lru_cache(maxsize=16)
def invocations(text: str, folder: str = "") -> list[Invocation]:
    """Return those of its `programs` that are scripts."""
    commands = programs(text, folder)
    return [
        Invocation(it.path_of(script), _literal_arguments(it), len(commands) == 1, it.decides, it)
        for it in commands
        if posixpath.basename(script := _script_of(it))
    ]


def _unwrapped(shell: Command) -> Iterator[Command]:
    """The commands inside `sh -c` get what the shell was given."""
    if shell.inline is None:
        yield shell
        return
    for it in programs(shell.inline, shell.folder):
        yield replace(
            it,
            variables=shell.variables + it.variables,
            stdin=it.stdin or shell.stdin,
            fed=it.fed or shell.fed,
            before=it.before or shell.before,
            then=it.then or shell.then,
            decides=it.decides and shell.decides,
        )


def _script_of(command: Command) -> str:
    if command.interpreted:
        return command.interpreted[0]
    return command.program if command.runs_script else ""


def _literal_arguments(command: Command) -> tuple[str, ...] | None:
    fed = command.fed is not None or (command.before == "|" and not command.stdin)
    expands = any(it.expands for it in command.arguments) or _PATTERN.search(command.stdin or "")
    if fed or expands or command.variables or command.words[0].text == "xargs":
        return None
    return tuple(it.text for it in command.arguments)
