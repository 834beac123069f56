"""The facts of a shell script."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from selffix.core.regexes import regex
from selffix.skills.outline import Fact, Kind
from selffix.skills.parse_trees import line_of, text_of
from selffix.skills.shell.capabilities import capabilities
from selffix.skills.shell.script import Command, Script, read, word_of
from selffix.skills.shell.syntax import as_unix
from selffix.skills.size import studied
from selffix.skills.vocabulary import hosts_in

# Matched against the start of a command's words, joined by spaces.
_SIGNS: dict[Kind, str] = {
    "catch-all": r"\|\| (?:true\b|:(?!\S)|(?:exit|return) 0)|set \+[a-z]*e|set \+o errexit"
    r"|trap :? ERR",
    "refusal": r"(?:\|\| )?(?:(?:exit|return) [1-9]|set -[a-z]*e|set -o errexit)",
    "alarm": r"(?:\|\| )?logger\b",
}
_EQUALITIES = ("=", "==", "!=", "-eq", "-ne")
_IDLE = regex(r"[{(]\s*(?::|true|return(?: +0)?)\s*;?\s*[})]")


def facts(text: str) -> Iterator[Fact]:
    """Yield the facts of a shell script."""
    script = read(studied(as_unix(text)))
    yield from reach(script)
    for command in script.commands:
        yield from _signs(command)
    for node in script.nodes:
        yield from _of_node(node, script)
    for line, code in enumerate(script.code_lines, 1):
        shape = re.sub(r"\b\d+\b|-(?:eq|ne|[lg][te])\b", "#", code.strip())
        yield Fact("setting", line, shape, code.strip())


def reach(script: Script) -> Iterator[Fact]:
    """Yield a script's capabilities, the hosts that it names, and lines that may hide either."""
    yield from capabilities(script)
    for command in filter(_may_use_its_words, script.commands):
        for word in (*command.words, *command.given):
            yield from hosts_in(word.text, command.line)
    for node in script.nodes:
        if node.type in ("variable_assignment", "for_statement"):
            for value in node.children_by_field_name("value"):
                yield from hosts_in(text_of(value), line_of(value))
    for line, code in enumerate(script.lines, 1):
        if line in script.unread and code.strip():
            yield Fact("unread", line, code.strip())


def _may_use_its_words(command: Command) -> bool:
    prints = [word.text for word in command.words[:1]] in (["echo"], ["printf"], ["cat"])
    return not prints or command.context.captured or command.context.pipeline is not None


def _signs(command: Command) -> Iterator[Fact]:
    said = "|| " * command.context.on_failure + " ".join(word.text for word in command.words)
    for kind, sign in _SIGNS.items():
        if found := re.match(sign, said):
            name = found[0] if kind == "catch-all" else found[0].removeprefix("|| ")
            yield _sign(kind, command.line, name)
    if re.match(r"set -.*\bpipefail\b", said):
        yield _sign("refusal", command.line, "pipefail")


def _sign(kind: Kind, line: int, name: str) -> Fact:
    # `grep ... || true` is how a script under `set -e` says that no match is no failure.
    return Fact(kind, line, name, f"`{name}`", mild=True)


def _of_node(node: Node, script: Script) -> Iterator[Fact]:
    line, child = line_of(node), node.child_by_field_name
    match node.type:
        case "file_redirect":
            yield from _of_redirect(node)
        case "expansion" if found := re.match(r"\$\{\w+:?\?", text_of(node)):
            yield _sign("refusal", line, found[0])
        case "binary_expression" if text_of(child("operator")) in _EQUALITIES:
            if not (value := word_of(child("right"))).computed:
                yield Fact("compared", line, value.text)
        case "if_statement" if text_of(child("condition")) in ("true", "false"):
            yield _sign("dead", line, f"if {text_of(child('condition'))}")
        case "function_definition" if (body := child("body")) and _IDLE.fullmatch(
            script.code(body)
        ):
            yield Fact("stub", line, text_of(child("name")))
        case "program":
            steps = [it for it in node.named_children if it.type != "comment"]
            for step in steps[:-1]:
                if text_of(step).split() in (["exit"], ["exit", "0"]):
                    yield _sign("dead", line_of(step), "exit 0")


def _of_redirect(node: Node) -> Iterator[Fact]:
    said = _spelt(node)
    if said in ("2>/dev/null", "2>>/dev/null", "&>/dev/null", "2>&-"):
        yield _sign("silence", line_of(node), said)
    elif said == "2>&1" and _spelt(node.prev_sibling) in (">/dev/null", "1>/dev/null"):
        yield _sign("silence", line_of(node), ">/dev/null 2>&1")
    elif said in (">&2", "1>&2", ">/dev/stderr"):
        yield _sign("alarm", line_of(node), ">&2")


def _spelt(redirect: Node | None) -> str:
    """Without spaces, quotes, or the arguments that follow it."""
    if not redirect or redirect.type != "file_redirect":
        return ""
    signs = (it for it in redirect.children if it.type == "file_descriptor" or not it.is_named)
    return "".join(map(text_of, signs)) + word_of(redirect.child_by_field_name("destination")).text
