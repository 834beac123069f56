"""Read shell code into its commands, with tree-sitter.

The grammar errs in a few known ways without saying so. Each is made up for here, or else counts
as unread.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from selffix.core.regexes import regex
from selffix.skills.parse_trees import line_of, lines_of, text_of, unread_lines

_EXPANSIONS = {"simple_expansion", "expansion", "arithmetic_expansion"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
# The grammar leaves substitutions in these as text.
_RAW = {"word", "regex", "extglob_pattern", "string_content"}
_SUBSTITUTION = regex(r"(?s)\\.|`(?P<code>(?:\\.|[^\\`])*)`|\$\(")
# Past any of these, a substitution that was left as text counts as unread.
_LONGEST_SUBSTITUTION, _MOST_BRACKETS, _MOST_SUBSTITUTIONS, _DEEPEST = 2000, 20, 1000, 8


class Word(NamedTuple):
    """A word without its quotes. It is `computed` if it holds an expansion or a substitution."""

    text: str
    """Without its quotes. Expansions stand as they are written."""
    computed: bool = False


@dataclass(eq=False)
class Command:
    """A simple command, with its words and its redirections."""

    line: int
    words: list[Word]
    context: "Context"
    given: list[Word] = field(default_factory=list)
    """The text of its here-documents and here-strings."""
    redirected: list[str] = field(default_factory=list)
    """The files of its redirections."""


class Context(NamedTuple):
    """Where a command stands: in a pipeline, a substitution, or after another's failure."""

    pipeline: int | None = None
    """Equal for commands of one pipeline."""
    piped: bool = False
    """It reads what the command before it prints."""
    feeds: Command | None = None
    """The command among whose words it is substituted."""
    captured: bool = False
    on_failure: bool = False
    """It follows `||`."""


class Script:
    """A parsed shell script."""

    def __init__(self, text: str, depth: int = 0) -> None:
        # The grammar lacks `for x do`, and `<>`, which opens a file for writing as `>>` does.
        known = re.sub(r"\b(for \w+) do\b", r"\1;do", text).replace("<>", ">>")
        self._source = known.encode(errors="replace") + b"\n"
        self._depth = depth
        self.lines = text.split("\n")
        self.root = _parser().parse(self._source).root_node
        self.unread = unread_lines(self.root)
        """Lines whose commands may be missing."""
        self.commands: list[Command] = []
        self.nodes: list[Node] = []
        self._redirects: dict[int, list[Node]] = {}
        waiting = [(self.root, Context())]
        while waiting:
            node, context = waiting.pop()
            self.nodes.append(node)
            waiting += reversed(list(self._visit(node, context)))

    @cached_property
    def code_lines(self) -> list[str]:
        """Its lines, without their comments."""
        return self._uncommented.decode(errors="replace").split("\n")[: len(self.lines)]

    def code(self, node: Node) -> str:
        """Return a node's text, without its comments."""
        return self._uncommented[node.start_byte : node.end_byte].decode(errors="replace")

    @cached_property
    def _uncommented(self) -> bytearray:
        source = bytearray(self._source)
        for node in self.nodes:
            if node.type == "comment":
                source[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
        return source

    def _visit(self, node: Node, context: Context) -> Iterator[tuple[Node, Context]]:
        """Note what the node holds, and yield the children that are still to be read."""
        if node.type == "redirected_statement":
            self._redirects[_last_command(node).id] = node.children_by_field_name("redirect")
        elif node.type == "command":
            context = Context(feeds=self._add_commands(node, context))
        elif node.type == "comment":
            self._check_comment(node)
        elif node.type == "heredoc_redirect" and not _is_quoted(node):
            for body in (child for child in node.children if child.type == "heredoc_body"):
                self._add_substitutions(body, context)
        elif node.type in _RAW or _is_in_backticks(node):
            self._add_substitutions(node, context)
            return
        elif node.type in _SUBSTITUTIONS:
            context = Context(feeds=context.feeds, captured=True)
        yield from _children(node, context)

    def _add_commands(self, node: Node, context: Context) -> Command:
        """Its words are told by the gaps between its parts. The grammar splits a word at a
        backslash and newline, joins a line to the one above it if it starts with a backslash, and
        takes the arguments after a redirection for part of that."""
        command = Command(line_of(node), [], context)
        self.commands.append(command)
        end, children = node.start_byte, [*node.children, *self._redirects.get(node.id, ())]
        targets = (it.child_by_field_name("destination") for it in children)
        command.redirected = [word_of(target).text for target in targets if target]
        for part in _parts(children):
            written = self._source[part.start_byte : part.end_byte]
            start = part.end_byte - len(written.lstrip())
            gap, end = self._source[end:start].replace(b"\\\n", b""), part.end_byte
            line = part.end_point.row + 1 - written.lstrip().count(b"\n")
            if part.type in ("heredoc_body", "herestring_redirect"):
                command.given.append(_given(part))
            elif b"\n" in gap and command.words:
                self.commands.append(command := Command(line, [word_of(part)], Context()))
            elif not gap and command.words:
                command.words[-1] = _joined([command.words[-1], word_of(part)])
            elif part.type != "variable_assignment":
                command.line = command.line if command.words else line
                command.words.append(word_of(part))
        return command

    def _check_comment(self, node: Node) -> None:
        """A `#` after a backslash and newline is in the middle of a word."""
        before = self._source[max(node.start_byte - 3, 0) : node.start_byte]
        if re.fullmatch(rb"[^\s;&|(]\\\n", before):
            self.unread.add(line_of(node))

    def _add_substitutions(self, node: Node, context: Context) -> None:
        text, start, count = text_of(node), 0, 0
        while found := _SUBSTITUTION.search(text, start):
            start = found.end()
            if found[0].startswith("\\") or found["code"] == "":
                continue
            if found["code"] is not None:
                code = re.sub(r"\\([\\`$])", r"\1", found["code"])
            elif code := _first_substitution(text[found.start() :][:_LONGEST_SUBSTITUTION]):
                code, start = f": {code}", found.start() + len(code)
            if not code or self._depth == _DEEPEST or (count := count + 1) > _MOST_SUBSTITUTIONS:
                self.unread.update(lines_of(node))
                return
            above = node.start_point.row + text.count("\n", 0, found.start())
            self._adopt(Script(code, self._depth + 1), above, context)

    def _adopt(self, inner: "Script", lines_above: int, context: Context) -> None:
        self.unread.update(lines_above + line for line in inner.unread)
        for command in inner.commands:
            command.line += lines_above
            feeds = command.context.feeds or context.feeds
            command.context = command.context._replace(feeds=feeds, captured=True)
            self.commands.append(command)


@lru_cache(maxsize=2)  # A file and its draft.
def read(text: str) -> Script:
    """Parse a shell script."""
    return Script(text)


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _parser() -> Parser:
    return Parser(_language())


def _children(node: Node, context: Context) -> Iterator[tuple[Node, Context]]:
    if _pipes(node):
        context = context._replace(pipeline=context.pipeline or node.id)
    for child in node.children:
        if child.type in ("|", "|&"):
            context = context._replace(piped=True)
        elif child.type == "||":
            context = context._replace(on_failure=True)
        elif child.is_named and child.type != "heredoc_body":
            yield child, context
            context = context._replace(on_failure=context.on_failure and child.type == "comment")


def _first_substitution(text: str) -> str:
    """The `$(...)` that the text starts with; empty if its end is not found."""
    for closer in islice(re.finditer(r"\)", text), _MOST_BRACKETS):
        code = text[: closer.end()]
        if not _parser().parse(f": {code}\n".encode()).root_node.has_error:
            return code
    return ""


def _last_command(node: Node) -> Node:
    """The grammar hangs the redirections of `a | b > c` on the whole pipeline."""
    node = node.child_by_field_name("body") or node
    while node.type in ("pipeline", "list", "negated_command"):
        node = node.children[-1]
    return node


def _pipes(node: Node) -> bool:
    """The rest of the line after `<<END`, a pipe included, lies inside the redirection."""
    inner = (it for child in node.children_by_field_name("redirect") for it in child.children)
    return any(it.type == "pipeline" for it in (node, *inner))


def _parts(children: list[Node]) -> Iterator[Node]:
    for child in children:
        if child.type == "file_redirect":
            yield from child.children_by_field_name("destination")[1:]
        elif child.type == "heredoc_redirect":
            yield from child.children_by_field_name("argument")
            yield from _parts(child.children_by_field_name("redirect"))
            yield from (it for it in child.children if it.type == "heredoc_body")
        elif child.type != "comment":
            yield child


def _is_in_backticks(node: Node) -> bool:
    """Escaped ones may nest inside, which the grammar does not follow."""
    return node.type == "command_substitution" and text_of(node).startswith("`")


def _is_quoted(heredoc: Node) -> bool:
    start = next((it for it in heredoc.children if it.type == "heredoc_start"), None)
    return bool({"'", '"', "\\"} & set(text_of(start)))


def _given(node: Node) -> Word:
    return Word(text_of(node)) if node.type == "heredoc_body" else word_of(node.children[-1])


def word_of(node: Node | None) -> Word:
    """Return the word that a node of the parse tree spells."""
    if node is None:
        return Word("")
    text = text_of(node)
    match node.type:
        case "command_name" | "concatenation" | "translated_string":
            return _joined([word_of(child) for child in node.named_children])
        case "string":
            computed = any(it.type in _EXPANSIONS | _SUBSTITUTIONS for it in node.children)
            return Word(re.sub(r'\\(?:\n|([$`"\\]))', r"\1", text[1:-1]), computed)
        case "raw_string":
            return Word(text[1:-1])
        case "ansi_c_string":
            return Word(text[2:-1].encode().decode("unicode_escape", errors="replace"))
    if node.type in _EXPANSIONS | _SUBSTITUTIONS:
        return Word(text, computed=True)
    return Word(re.sub(r"\\(?:\n|(.))", r"\1", text.lstrip()))


def _joined(words: list[Word]) -> Word:
    return Word("".join(word.text for word in words), any(word.computed for word in words))
