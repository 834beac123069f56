"""Find the scripts that a shell command runs. Nothing here runs or expands anything."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from selffix.skills.command_lines import Command, commands_in
from selffix.skills.registry import owner_of, run_by
from selffix.skills.scripts import split_options

_OPERATORS = "();|&\n"
_HEREDOC = re.compile(r"<<-? *(['\"]?)(\w+)\1(.*)\n(?s:.*?)(?:^\s*\2$|\Z)", re.MULTILINE)
_REDIRECTION = re.compile(r"\d?>&\d|&(?=>)")
_WINDOWS_SCRIPT = re.compile(r"\w\\[\w.-]+\.(?:py|sh|[cm]?[jt]s)\b")
_HOME = re.compile(r"(?<!\S)~(?=/)")
_ROOTED = re.compile(r"[/~$]|[A-Za-z]:/")
_EXPANDS = re.compile(r"[$`<>*?\[{~\\]")
_QUOTED_TEXT = re.compile(r"""'[^']*'|"[^"$`\\]*["]""")
_PREFIX = re.compile(r"\w+=.*|env|exec|time|sudo|nohup|command|if|then|else|do|[!{]", re.DOTALL)
_LAUNCHERS = re.compile(r"uv|uvx|pipx|poetry|pdm|pipenv|conda|timeout|npx|bunx|pnpm|yarn|dlx")
_SHELLS = re.compile(r"(?:ba|da|z|k)?sh")
_OTHERS = re.compile(r"ruby|perl")
"""Interpreters of languages that have no format."""


class Invocation(NamedTuple):
    """One script that a command runs, with its arguments."""

    path: str
    args: tuple[str, ...] | None
    """None when the shell had a hand in the script's input."""
    alone: bool
    """No other program ran, so a failure is this one's."""
    decides: bool
    """The command exits 0 only if this one did."""
    words: tuple[str, ...] = ()
    """The arguments as they were typed."""
    folder: str = ""
    stdin: str | None = None
    """The file that it is given by `<`."""


def invocations(command: str, folder: str = "") -> list[Invocation]:
    """Return the scripts that a command runs, when it starts in `folder`."""
    command = command.replace("\\\n", " ")
    if _WINDOWS_SCRIPT.search(command):
        command = command.replace("\\", "/")
    typed = commands_in(command)
    steps = _steps(command)
    programs = [words for _, words, _ in steps if words[0] not in ("cd", "pushd", "export", "set")]
    alone = len(programs) == 1
    found = []
    for index, (before, words, _) in enumerate(steps):
        if words[0] in ("cd", "pushd"):
            folder = within(folder, words[-1])
            continue
        decides = before != "||" and all(after in ("&&", "") for _, _, after in steps[index:])
        for inner in _run_by(words, folder):
            inner = inner._replace(alone=alone and inner.alone, decides=decides and inner.decides)
            found.append(_with_its_input(inner, typed, command))
    return found


def within(folder: str, path: str) -> str:
    """Return a path as seen from `folder`, with forward slashes."""
    path = path.replace("\\", "/")
    return path if _ROOTED.match(path) else posixpath.join(folder.replace("\\", "/"), path)


def _steps(command: str) -> list[tuple[str, list[str], str]]:
    """The words of each simple command, between the operators around it."""
    text = _REDIRECTION.sub("", _HEREDOC.sub(r"<\3", command))
    lexer = shlex.shlex(re.sub(r"(?m)^\s*#.*", "", text), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        return []  # An open quote: the shell ran nothing either.
    steps: list[tuple[str, list[str], str]] = []
    before, words = "", list[str]()
    for token in [*tokens, ";"]:
        if not token or token.strip(_OPERATORS):
            words.append(token)
            continue
        operator = token.strip("()\n") or ";"
        if words:
            steps.append((before, words, operator))
        before, words = operator, []
    if steps and steps[-1][2] == ";":
        steps[-1] = (*steps[-1][:2], "")
    return steps


def _run_by(words: list[str], folder: str) -> Iterator[Invocation]:
    program, *rest = _unwrapped(words) or [""]
    name = posixpath.basename(program)
    options, operands = split_options(rest, ("-o",))
    if _SHELLS.fullmatch(name) and any(re.fullmatch(r"-\w*c\w*", it) for it in options):
        yield from invocations("".join(operands[:1]), folder)
    if format := run_by(name):
        rest = format.script_in([name, *rest])
    elif _OTHERS.fullmatch(name):
        rest = operands
    else:
        rest = [program, *rest] if "/" in program or owner_of(program) else []
    if rest and posixpath.basename(rest[0]):
        args = tuple(rest[1:])
        yield Invocation(
            within(folder, rest[0]), args, alone=True, decides=True, words=args, folder=folder
        )


def _unwrapped(words: list[str]) -> list[str]:
    """Without what only sets the scene: `FOO=1`, `env`, `timeout 5`, `uv run --with x`."""
    start = next((i for i, word in enumerate(words) if not _PREFIX.fullmatch(word)), len(words))
    words = words[start:]
    if not words or not _LAUNCHERS.fullmatch(posixpath.basename(words[0])):
        return words
    for index, word in enumerate(words[1:], 1):
        if _is_interpreter(posixpath.basename(word)) and words[index - 1] != "--python":
            return words[index:]
        if owner_of(word):
            return words[index:] if _follows_launcher(words[:index]) else []
    return []


def _is_interpreter(name: str) -> bool:
    return bool(run_by(name) or _OTHERS.fullmatch(name))


def _follows_launcher(words: list[str]) -> bool:
    """Not so in `uv run ruff check x.py`, where the file is another tool's input."""
    return all(
        re.match(r"-|run$|\d", word) or _LAUNCHERS.fullmatch(word) or last.startswith("-")
        for last, word in pairwise(words)
    )


def _with_its_input(call: Invocation, typed: list[Command], text: str) -> Invocation:
    """Give a call the arguments and file that it got, or none if the shell had a hand in them.

    Its command is taken out of `typed`, as the same script may be run again.
    """
    stem = posixpath.basename(call.path).partition(".")[0]
    command = next((it for it in typed if stem in re.split(r"[/.]", it.program)), None)
    if command is None:  # It is inside `sh -c`, and has been through here.
        plain = len(typed) == 1 and not (typed[0].variables or typed[0].stdin or typed[0].fed)
        return call if plain else call._replace(args=None)
    typed.remove(command)
    spelt = " ".join(text[it.start : it.end] for it in command.arguments)
    unquoted = _QUOTED_TEXT.sub("", _HOME.sub("", f"{spelt} {command.stdin or ''}"))
    fed = command.fed is not None or (command.before == "|" and not command.stdin)
    if (
        fed
        or command.variables
        or _EXPANDS.search(unquoted)
        or any(it.optional for it in command.words)
        or "<(" in text
    ):
        return call._replace(args=None)
    return call._replace(args=tuple(it.text for it in command.arguments), stdin=command.stdin)
