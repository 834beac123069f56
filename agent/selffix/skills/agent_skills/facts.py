"""The facts of a SKILL.md: what it says, which tools it is granted, and what it orders."""

import re
from collections.abc import Iterator

from selffix.core.regexes import regex
from selffix.core.text import line_at
from selffix.skills.agent_skills.frontmatter import Frontmatter, find_frontmatter
from selffix.skills.agent_skills.markdown import SESSIONS, SHELLS, blocks
from selffix.skills.endings import with_lf
from selffix.skills.outline import Fact
from selffix.skills.shell.capabilities import capabilities
from selffix.skills.shell.facts import reach
from selffix.skills.shell.script import Script
from selffix.skills.vocabulary import command_facts, hosts_in

_TOOL = regex(r"[\w*][\w*.:-]*(?:\([^)\n]*\)?)?")
_SPAN = regex(r"(?P<run>!)?(?<!`)(?P<ticks>``?)(?P<code>[^`](?:.{0,2000}?[^`])??)(?P=ticks)(?!`)")
_PROMPT = regex(r"(?m)^[ \t]*\$ ")
_PLACEHOLDER = regex(
    r"(?<!<)<\w(?:[\w./ -]{0,80}\w)?>|(?<![$\w])\{\w+\}(?=/)"
    # Anywhere but at the end of a line, a shell reads `<json|text>` as a pipe, and runs it.
    r"|(?<= )<\w[\w|-]{0,80}>(?=[ \t\r]*(?:\n|\Z))"
)


def facts(text: str) -> Iterator[Fact]:
    """Yield the facts of a SKILL.md."""
    frontmatter = find_frontmatter(with_lf(text))
    for line, value in _values(frontmatter, "description"):
        yield Fact("description", line, value)
    for line, value in _values(frontmatter, "allowed[-_ ]?tools"):
        for tool in _TOOL.findall(re.sub(r"\s#.*", "", value)):
            yield Fact("tool", line, tool + ")" * ("(" in tool and ")" not in tool))
    for line, _ in _values(frontmatter, "hooks"):
        yield Fact("capability", line, "process", "hooks")
    for line, words in enumerate(frontmatter.lines[frontmatter.body :], frontmatter.body + 1):
        yield Fact("prose", line, words)
    yield from _orders(frontmatter)


def _orders(frontmatter: Frontmatter) -> Iterator[Fact]:
    """Shell in blocks and spans is parsed. What is not shell is judged by its words."""
    rest = dict(enumerate(frontmatter.lines, 1))
    for language, inside in blocks(frontmatter.lines, frontmatter.body):
        if not (is_shell := language in SHELLS) and language:
            continue
        script = _script(
            "".join(frontmatter.lines[index] for index in inside), language in SESSIONS
        )
        for fact in reach(script) if is_shell else _if_shell(script):
            yield fact._replace(line=fact.line + inside.start)
        for index in inside:
            if index + 1 - inside.start not in script.unread:
                del rest[index + 1]
    for line, words in rest.items():
        yield from (fact._replace(line=line) for fact in _in_prose(words))


def _in_prose(words: str) -> Iterator[Fact]:
    for span in _SPAN.finditer(words):
        script = _script(span["code"])
        if span["run"]:  # The host runs it when it loads the skill.
            yield Fact("capability", 1, "shell", "!`...`", mild=True)
        yield from reach(script) if span["run"] else _if_shell(script)
        if not script.unread:
            words = words.replace(span[0], "...", 1)
    yield from hosts_in(words, 1)
    yield from map(_mentioned, command_facts(words, 1))


def _script(code: str, is_session: bool = False) -> Script:
    """Without prompts and placeholders such as `<file>`, and without what a session printed."""
    if is_session and _PROMPT.search(code):
        code = re.sub(r"(?m)(?<!\\\n)^(?![ \t]*\$ ).*", "", code)
    return Script(_PLACEHOLDER.sub("_", _PROMPT.sub("", code.replace("\r\n", "\n"))))


def _if_shell(script: Script) -> Iterator[Fact]:
    """Of code that may as well be a path, a variable or another language."""
    for fact in capabilities(script):
        if fact.kind == "download" or (fact.kind == "capability" and fact.name != "write"):
            yield _mentioned(fact)
    for line, code in enumerate(script.lines, 1):
        yield from hosts_in(code, line)


def _mentioned(fact: Fact) -> Fact:
    """Prose may name a command in order to forbid it."""
    return fact._replace(mild=True) if fact.kind == "capability" else fact


def _values(frontmatter: Frontmatter, key: str) -> Iterator[tuple[int, str]]:
    """By layout, so that a field reads the same whether or not the YAML around it does."""
    fields = "".join(frontmatter.lines[index] for index in frontmatter.fields)
    entry = rf"""^[ \t]*["']?{key}["']?[ \t]*[:=](.*(?:\n(?![ \t]?[\w-]+:(?:\s|$)).*)*)"""
    for found in re.finditer(entry, fields, re.I | re.M):
        value = re.split(r"\n(?=[A-Za-z][\w-]*:)", found[1])[0]
        yield frontmatter.fields.start + line_at(fields, found.start()), value
