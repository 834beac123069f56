"""Read command lines as people write them, placeholders and all. Nothing here runs anything.

A shell's parser will not do: to it `<file>` is two redirections, and `[--all]` a pattern.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from selffix.skills.registry import owner_of, run_by

_ANGLED = r"<[A-Za-z](?:[\w./|:,=@ -]{0,80}[\w.])?>"
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
_PART = rf"""{_QUOTED}|\$\([^()\n]*\)|\{{[\w|, -]+\}}|{_ANGLED}|\\[^\r\n]|[^\s'"|&;<>()\\]"""
_TOKEN = re.compile(
    rf"""(?P<blank>[ \t\r]+|\\\r?\n|\#.*)
    | \[(?P<optional>(?:[^\[\]\n"']|\[[^\[\]\n]*\]|(?<=[ =])(?:{_QUOTED}))+)\](?:\.\.\.)?(?!\S)
    | <<-?[ ]*['"]?(?P<heredoc>[A-Za-z_]\w*)['"]?
    | (?P<merge>\d?>&\d) | (?P<redirect>[\d&]?>>?|<<<|(?!{_ANGLED})<)
    | (?P<word>(?:{_PART})+) | (?P<operator>\|\||&&|[|;&()\n]) | (?P<unread>.)""",
    re.VERBOSE,
)
_UNQUOTED = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)""", re.DOTALL)
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_OPTION = re.compile(r"(--?[A-Za-z][\w-]*)(?:=(.*))?", re.DOTALL)
_PREFIXES = {"env", "exec", "time", "sudo", "nohup", "command", "export", "then", "else", "do"}
_LAUNCHERS = {"uv", "poetry", "pdm", "pipenv", "conda", "timeout"}
_ROOTED = re.compile(r"[/~$<{]|[A-Za-z]:/")
_MOST_VALUE_CHARS = 1000


class Word(NamedTuple):
    """One word of a command, without its quotes, and where it stands in the text."""

    text: str
    start: int = 0
    end: int = 0
    optional: bool = False
    """It is in square brackets."""

    @property
    def option(self) -> str | None:
        """The name of the option that it is: `--in` for `--in=FILE`."""
        found = _OPTION.fullmatch(self.text)
        return found[1] if found else None

    @property
    def value(self) -> str | None:
        """What it gives the program: the word itself, or the `FILE` of `--in=FILE`."""
        found = _OPTION.fullmatch(self.text)
        return found[2] if found else self.text


class Operand(NamedTuple):
    """A value among a command's arguments."""

    word: Word
    text: str
    after: str | None
    """The option just before it, whose value it may be."""


@dataclass(frozen=True)
class Command:
    """A simple command: one program and its arguments."""

    words: tuple[Word, ...]
    folder: str = ""
    """Where it runs, as far as the text tells."""
    variables: tuple[tuple[str, str], ...] = ()
    """Those that are set for it alone."""
    stdin: str | None = None
    """The file that it reads, by `<` or from `cat`."""
    fed: str | None = None
    """The text that it reads, from a here-document or `echo`."""
    before: str = ""
    then: str = ""
    """With `before`, the operators around it."""

    @classmethod
    def of(cls, words: Sequence[object], folder: str = "", stdin: str | None = None) -> Self:
        """Make one of words that are already split."""
        return cls(tuple(Word(str(it)) for it in words), folder, stdin=stdin)

    def __str__(self) -> str:
        """On one line, and the same however it was quoted or wrapped."""
        spelt = (f'"{it.text}"' if " " in it.text else it.text for it in self.words)
        pairs = zip(spelt, self.words, strict=True)
        return " ".join(f"[{text}]" if word.optional else text for text, word in pairs)

    @cached_property
    def at(self) -> int:
        """The index of its script, past any launcher and interpreter, or else of its program."""
        texts, start = [it.text for it in self.words], 0
        if texts[0] in _LAUNCHERS:
            runs = (n for n, it in enumerate(texts) if run_by(_name(it)) or owner_of(it))
            start = next((n for n in runs if texts[n - 1] != "--python"), 0)
        format = run_by(name := _name(texts[start]))
        script = format.script_in([name, *texts[start + 1 :]]) if format else []
        return len(texts) - len(script) if script else start

    @property
    def program(self) -> str:
        """Its script, or else its program, as written."""
        return self.words[self.at].text

    @property
    def runs_script(self) -> bool:
        """It names a file to run, and not a program of the machine's."""
        return bool(owner_of(self.program)) or "/" in self.program.removeprefix("/usr/bin/")

    @property
    def launched(self) -> tuple[Word, ...]:
        """Its words from the interpreter on, or from the script if it names none."""
        if self.words[0].text not in _LAUNCHERS:
            return self.words
        interpreters = (n for n in range(self.at) if run_by(_name(self.words[n].text)))
        return self.words[max(interpreters, default=self.at) :]

    @property
    def arguments(self) -> tuple[Word, ...]:
        return self.words[self.at + 1 :]

    def options(self, *, optional: bool = True) -> list[str]:
        """Return the names of its options, by default with those in square brackets."""
        return [it.option for it in self.arguments if it.option and (optional or not it.optional)]

    def operands(self, *, optional: bool = True) -> list[Operand]:
        """Return the values among its arguments."""
        found, after = [], None
        for word in self.arguments:
            if word.value is not None and (optional or not word.optional):
                found.append(Operand(word, word.value, word.option or after))
            after = word.option if word.value is None else None
        return found

    def path_of(self, text: str) -> str:
        """Return one of its words as a path from where the text begins."""
        return _within(self.folder, text)


def commands_in(
    text: str, span: range | None = None, folder: str = "", known: dict[str, str] | None = None
) -> list[Command]:
    """Return the simple commands in a text, or in a `span` of it, that starts in `folder`.

    Variables that the text sets are put in, and are kept in `known` for a later text.
    """
    known = {} if known is None else known
    found: list[Command] = []
    for command in _split(text, range(len(text)) if span is None else span):
        words, variables = _without_setup(command.words, known)
        if not words:
            known |= variables
        elif words[0].text in ("cd", "pushd"):
            folder = _within(folder, words[-1].text)
        else:
            piped = _piped(found[-1]) if command.before == "|" and found else (None, None)
            stdin, fed = command.stdin or piped[0], command.fed or piped[1]
            found.append(
                Command(
                    words, folder, (*variables.items(),), stdin, fed, command.before, command.then
                )
            )
    return found


def _split(text: str, span: range) -> Iterator[Command]:
    words, given = list[Word](), dict[str, str]()
    before, redirect, position, body = "", "", span.start, range(0)
    while token := _TOKEN.match(text, position, span.stop):
        position = token.end()
        if token["word"] and redirect:
            given[redirect], redirect = _unquoted(token["word"]), ""
        elif token["word"]:
            words.append(Word(_unquoted(token["word"]), *token.span()))
        elif token["optional"]:
            first = next(_split(text, range(*token.span("optional"))), Command(()))
            words += [it._replace(optional=True) for it in first.words]
        elif token["heredoc"]:
            given["<<<"], body = _here_document(text, range(position, span.stop), token["heredoc"])
        elif token["redirect"]:
            redirect = token["redirect"]
        elif operator := token["operator"]:
            position = body.stop if position == body.start else position
            if words:
                then = operator.strip("()\n")
                yield Command((*words,), "", (), given.get("<"), given.get("<<<"), before, then)
                words, given, before = [], {}, then
    if words:
        yield Command((*words,), "", (), given.get("<"), given.get("<<<"), before)


def _here_document(text: str, rest: range, marker: str) -> tuple[str, range]:
    """Return its text, and the span from the next line to the end of its marker."""
    pattern = re.compile(rf".*\n((?s:.*?))(?:^\s*{marker}\s*$|\Z)", re.MULTILINE)
    found = pattern.match(text, rest.start, rest.stop)
    return (found[1], range(found.start(1), found.end())) if found else ("", range(0))


def _without_setup(
    words: Sequence[Word], known: dict[str, str]
) -> tuple[tuple[Word, ...], dict[str, str]]:
    """Return the words from the program on, and the variables that were set before it."""
    variables = {}
    for index, word in enumerate(words):
        text = _expanded(word.text, known)
        if assigned := _ASSIGNMENT.fullmatch(text):
            # What a command prints is not known, and so stays a placeholder.
            if "$(" not in text and len(text) <= _MOST_VALUE_CHARS:
                variables[assigned[1]] = assigned[2]
        elif text not in _PREFIXES:
            # A variable may hold both an interpreter and its script.
            first = text.split() if _VARIABLE.fullmatch(word.text) else [text]
            rest = (it._replace(text=_expanded(it.text, known)) for it in words[index + 1 :])
            return (*(word._replace(text=it) for it in first), *rest), variables
    return (), variables


def _piped(source: Command) -> tuple[str | None, str | None]:
    """The file or the text that a command writes into a pipe, where that is plain."""
    given = [it.text for it in source.operands()]
    if source.program == "cat" and len(given) == 1:
        return given[0], None
    if source.program == "echo":
        return None, " ".join(given) + "\n"
    return source.stdin, source.fed


def _expanded(text: str, known: dict[str, str]) -> str:
    return _VARIABLE.sub(lambda it: known.get(it[1] or it[2], it[0]), text)


def _unquoted(word: str) -> str:
    def inside(part: re.Match[str]) -> str:
        return part[1] or part[3] or re.sub(r'\\(["\\$`])', r"\1", part[2] or "")

    return _UNQUOTED.sub(inside, word)


def _within(folder: str, path: str) -> str:
    return posixpath.normpath(path if _ROOTED.match(path) else posixpath.join(folder, path))


def _name(path: str) -> str:
    return posixpath.basename(path)
