"""Read command lines as people and agents write them. Nothing here runs anything.

A shell's parser will not do: to it `<file>` is two redirections, and `[--all]` a pattern.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

from selffix.core.regexes import regex
from selffix.skills.registry import owner_of, run_by
from selffix.skills.scripts import split_options

_ANGLED = r"<[A-Za-z](?:[\w./|:,=@ -]{0,80}[\w.])?>"
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
_INNER = r"[$<]\(([^()\n]*)\)"
_PART = rf"""{_QUOTED}|{_INNER}|<(?=\()|\{{[\w|, -]+\}}|{_ANGLED}|\\[^\r\n]|[^\s'"|&;<>()\\]"""
_TOKEN = regex(
    rf"""(?P<blank>[ \t\r]+|\\\r?\n|\#.*)
    | \[(?P<optional>(?:[^\[\]\n"']|\[[^\[\]\n]*\]|(?<=[ =])(?:{_QUOTED}))+)\](?:\.\.\.)?(?!\S)
    | <<-?[ ]*['"]?(?P<heredoc>[A-Za-z_]\w*)['"]?
    | (?P<merge>\d?>&\d) | (?P<redirect>[\d&]?>>?|<<<|(?!{_ANGLED})<(?!\())
    | (?P<word>(?:{_PART})+) | (?P<operator>\|\||&&|[|;&()\n]) | (?P<unclosed>['"].*) | .""",
    re.VERBOSE,
)
_FIRST_WORD = regex(r"[|;&()\n][ \t\r]*([^ \t\r\n|;&()]+)")
_UNQUOTED = regex(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)""", re.DOTALL)
_SUBSTITUTION = regex(rf"""'[^']*'|\\.|{_INNER}""")
_LITERAL = regex(r"""(?:~/)?(?:'[^']*'|"[^"$`\\]*"|[^'"$`<>*?\[{~\\])*""")
_VARIABLE = regex(r"\$\{(\w+)\}|\$(\w+)")
_ASSIGNMENT = regex(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_OPTION = regex(r"(--?[A-Za-z][\w-]*)(?:=(.*))?", re.DOTALL)
_CHOICES = regex(r"[<{][\w.-]+ ?[|,][\w.|, -]+[>}]")
_PREFIX = regex(r"env|exec|time|sudo|nohup|command|export|if|then|else|do|[!{]")
_RUNNERS = {"npx", "bunx", "uvx", "timeout", "xargs"}
_LAUNCHERS = {*_RUNNERS, "uv", "pipx", "poetry", "pdm", "pipenv", "conda", "npm", "pnpm", "yarn"}
_RUN = {"run", "exec", "dlx"}
_TAKES_A_VALUE = regex(r"(?!-[yq]$|--yes|--quiet|--no-)-[\w-]*")
_OTHER_INTERPRETERS = ("ruby", "perl")
"""Of languages that have no format."""
_SHELL = regex(r"(?:ba|da|z|k)?sh")
_ROOTED = regex(r"[/~$<{]|[A-Za-z]:/")
_MOST_VALUE_CHARS = 1000


class Word(NamedTuple):
    """One word of a command, without its quotes, and where it stands in the text."""

    text: str
    start: int = 0
    end: int = 0
    optional: bool = False
    """It is in square brackets."""
    expands: bool = False
    """A shell would put something else in its place."""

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

    @property
    def choices(self) -> list[str]:
        """The values that it offers, as `<json|text>` and `{json,text}` do."""
        found = _CHOICES.fullmatch(self.value or "")
        return re.findall(r"[\w.-]+", found[0]) if found else []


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
    writes: tuple[str, ...] = ()
    """The files that its output is sent to."""
    before: str = ""
    then: str = ""
    """With `before`, the operators around it."""
    decides: bool = True
    """The whole text exits with 0 only if this command does."""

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
    def launched(self) -> tuple[Word, ...]:
        """Its words past any launcher, such as `uv run --with rich` or `timeout 5`."""
        texts = [it.text for it in self.words]
        if _name(texts[0]) not in _LAUNCHERS:
            return self.words
        for index, (last, text) in enumerate(pairwise(texts), 1):
            if last != "--python" and text != "." and (_is_interpreter(text) or owner_of(text)):
                return self.words[index:]
            is_setting = _TAKES_A_VALUE.fullmatch(last) or re.match(r"[-\d]", text)
            if not (is_setting or text in _LAUNCHERS or text in _RUN):
                runs = {*map(_name, texts[:index])} & (_RUNNERS | _RUN)
                return self.words[index:] if runs else self.words
        return self.words

    @cached_property
    def interpreted(self) -> list[str]:
        """The path of the script that it gives to an interpreter, and the script's arguments."""
        program, *rest = (it.text for it in self.launched)
        if format := run_by(name := _name(program)):
            return format.script_in([name, *rest])
        return split_options(rest, ())[1] if name in _OTHER_INTERPRETERS else []

    @property
    def inline(self) -> str | None:
        """The text that it has a shell run, as `sh -c` does."""
        if not _SHELL.fullmatch(_name(self.launched[0].text)):
            return None
        options, operands = split_options([it.text for it in self.launched[1:]], ("-o",))
        runs = any(re.match(r"-\w*c", it) for it in options)
        return operands[0] if runs and operands else None

    @cached_property
    def at(self) -> int:
        """The index of its script, past any launcher and interpreter, or else of its program."""
        return len(self.words) - len(self.interpreted or self.launched)

    @cached_property
    def program(self) -> str:
        """Its script, or else its program, as written."""
        return self.words[self.at].text

    @cached_property
    def name(self) -> str:
        """Its `program`, without the folders."""
        return _name(self.program)

    @cached_property
    def runs_script(self) -> bool:
        """It names a file to run, and not a program of the machine's."""
        is_path = "/" in self.program.removeprefix("/usr/bin/") and self.program[0] != "@"
        return is_path or bool(owner_of(self.program))

    @cached_property
    def arguments(self) -> tuple[Word, ...]:
        return self.words[self.at + 1 :]

    def options(self, *, optional: bool = True) -> list[str]:
        """Return the names of its options, by default with those in square brackets."""
        return [it.option for it in self.arguments if it.option and (optional or not it.optional)]

    def operands(self, *, optional: bool = True) -> list[Operand]:
        """Return the values among its arguments."""
        return [it for it in self._operands if optional or not it.word.optional]

    @cached_property
    def _operands(self) -> list[Operand]:
        found, after = [], None
        for word in self.arguments:
            option, value = word.option, word.value
            if value is not None:
                found.append(Operand(word, value, option or after))
            after = option if value is None else None
        return found

    def path_of(self, text: str) -> str:
        """Return one of its words as a path from where the text begins."""
        return within(self.folder, text)


def commands_in(
    text: str, span: range | None = None, folder: str = "", known: dict[str, str] | None = None
) -> list[Command]:
    """Return the simple commands in a text, or in a `span` of it, that starts in `folder`.

    Variables that the text sets are put in, and are kept in `known` for a later text.
    """
    known = {} if known is None else known
    typed = [*_split(text, range(len(text)) if span is None else span)]
    # From here on, only `&&` joins them.
    chain = max((n for n, it in enumerate(typed[:-1], 1) if it.then != "&&"), default=0)
    found, last = list[Command](), Command.of([""])
    for index, command in enumerate(typed):
        for inner in _substitutions(text, command):
            found += (replace(it, decides=False) for it in commands_in(text, inner, folder, known))
        words, variables = _without_setup(command.words, known)
        if not words:
            known |= variables
        elif words[0].text in ("cd", "pushd"):
            folder = within(folder, words[-1].text)
        else:
            stdin, fed = _piped(last) if command.before == "|" else (None, None)
            last = replace(
                command,
                words=words,
                folder=folder,
                variables=(*variables.items(),),
                stdin=command.stdin or stdin,
                fed=fed if command.fed is None else command.fed,
                decides=index >= chain and command.before != "||" and typed[-1].then != "&",
            )
            found.append(last)
    return found


def where_programs_stand(text: str) -> str:
    """Return the parts of a text that may name a program or script, far sooner than it is split."""
    parts: list[str] = []
    for first in _FIRST_WORD.finditer(text := f"\n{text}"):
        if not _is_the_program(first[1]):
            return " ".join([*parts, text[first.start(1) :]])
        parts.append(first[1])
    return " ".join(parts)


@lru_cache(maxsize=256)
def _is_the_program(first: str) -> bool:
    """Whether a command's first word is plain, and starts no other program."""
    starts = first in _LAUNCHERS or _PREFIX.fullmatch(first) or _SHELL.fullmatch(first)
    return bool(re.fullmatch(r"[\w.+-]+", first)) and not (starts or _is_interpreter(first))


@lru_cache(maxsize=256)
def within(folder: str, path: str) -> str:
    """Return a path as seen from `folder`, with forward slashes."""
    folder, path = folder.replace("\\", "/"), path.replace("\\", "/")
    whole = path if _ROOTED.match(path) else posixpath.join(folder, path)
    return whole and posixpath.normpath(whole)


def _split(text: str, span: range) -> Iterator[Command]:
    words, given = list[Word](), dict[str, str]()
    before, redirect, position, body = "", "", span.start, range(0)
    while token := _TOKEN.match(text, position, span.stop):
        position = token.end()
        if token["word"] and redirect:
            given[redirect] = _unquoted(token["word"])
        elif token["word"]:
            expands = not _LITERAL.fullmatch(token["word"])
            words.append(Word(_unquoted(token["word"]), *token.span(), expands=expands))
        elif token["unclosed"]:
            words = []  # A shell runs nothing of it either.
        elif token["optional"]:
            first = next(_split(text, range(*token.span("optional"))), Command(()))
            words += [it._replace(optional=True, expands=True) for it in first.words]
        elif token["heredoc"] and position > body.start:
            given["<<<"], body = _here_document(text, range(position, span.stop), token["heredoc"])
        elif operator := token["operator"]:
            position = body.stop if position == body.start else position
            if words:
                then = operator.strip("()\n")
                yield _command(words, given, before, then)
                words, given, before = [], {}, then
        redirect = redirect if token["blank"] else token["redirect"]
    if words:
        yield _command(words, given, before, "")


def _command(words: Sequence[Word], redirects: dict[str, str], before: str, then: str) -> Command:
    writes = tuple(file for how, file in redirects.items() if ">" in how)
    return Command(
        (*words,), "", (), redirects.get("<"), redirects.get("<<<"), writes, before, then
    )


def _substitutions(text: str, command: Command) -> Iterator[range]:
    """The span inside each `$(...)` of a command."""
    for word in (it for it in command.words if it.expands):
        found = _SUBSTITUTION.finditer(text, word.start, word.end)
        yield from (range(*it.span(1)) for it in found if it[1])


def _here_document(text: str, rest: range, marker: str) -> tuple[str, range]:
    """Return its text, and the span from the next line to the end of its marker."""
    pattern = re.compile(rf".*\n?((?s:.*?))(?:^[ \t]*{marker}[ \t\r]*$|\Z)", re.MULTILINE)
    found = pattern.match(text, rest.start, rest.stop)
    return (found[1], range(found.start(1), found.end())) if found else ("", range(0))


def _without_setup(
    words: Sequence[Word], known: dict[str, str]
) -> tuple[tuple[Word, ...], dict[str, str]]:
    """Return the words from the program on, and the variables that were set before it."""
    variables = {}
    for index, word in enumerate(words):
        text = _expanded(word, known)
        if assigned := _ASSIGNMENT.fullmatch(text):
            # What a command prints is not known, and so stays a placeholder.
            if "$(" not in text and len(text) <= _MOST_VALUE_CHARS:
                variables[assigned[1]] = assigned[2]
        elif not _PREFIX.fullmatch(text):
            # A variable may hold both an interpreter and its script.
            first = text.split() if _VARIABLE.fullmatch(word.text) else [text]
            rest = (it._replace(text=_expanded(it, known)) for it in words[index + 1 :])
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


def _expanded(word: Word, known: dict[str, str]) -> str:
    if not word.expands:
        return word.text
    return _VARIABLE.sub(lambda it: known.get(it[1] or it[2], it[0]), word.text)


def _unquoted(word: str) -> str:
    def inside(part: re.Match[str]) -> str:
        return part[1] or part[3] or re.sub(r'\\(["\\$`])', r"\1", part[2] or "")

    return _UNQUOTED.sub(inside, word)


def _is_interpreter(program: str) -> bool:
    return bool(run_by(_name(program))) or _name(program) in _OTHER_INTERPRETERS


def _name(path: str) -> str:
    return path.rpartition("/")[2]
