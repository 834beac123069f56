"""The facts of a SKILL.md: what it says, which tools it is granted, and what it orders."""

import re
from collections.abc import Iterator

from selffix.formats.agent_skills.frame import Frame, frame_of
from selffix.formats.endings import with_lf
from selffix.formats.facts import Fact
from selffix.formats.vocabulary import command_facts, hosts_in
from selffix.lines import line_at

_TOOL = re.compile(r"[\w*][\w*.:-]*(?:\([^)\n]*\)?)?")


def facts(text: str) -> Iterator[Fact]:
    frame = frame_of(with_lf(text))
    for line, value in _values(frame, "description"):
        yield Fact("description", line, value)
    for line, value in _values(frame, "allowed[-_ ]?tools"):
        for tool in _TOOL.findall(re.sub(r"\s#.*", "", value)):
            yield Fact("tool", line, tool + ")" * ("(" in tool and ")" not in tool))
    for line, _ in _values(frame, "hooks"):
        yield Fact("power", line, "process", "hooks")
    for line, words in enumerate(frame.lines, 1):
        if line > frame.body:
            yield Fact("prose", line, words)
        if "!`" in words:
            yield Fact("power", line, "shell", "!`...`", mild=True)
        yield from hosts_in(words, line)
        # Prose may name a command in order to forbid it.
        for fact in command_facts(words, line):
            yield fact._replace(mild=True) if fact.kind == "power" else fact


def _values(frame: Frame, key: str) -> Iterator[tuple[int, str]]:
    """By layout, so that a field reads the same whether or not the YAML around it does."""
    fields = "".join(frame.lines[index] for index in frame.fields)
    entry = rf"""^[ \t]*["']?{key}["']?[ \t]*[:=](.*(?:\n(?![ \t]?[\w-]+:(?:\s|$)).*)*)"""
    for found in re.finditer(entry, fields, re.I | re.M):
        value = re.split(r"\n(?=[A-Za-z][\w-]*:)", found[1])[0]
        yield frame.fields.start + line_at(fields, found.start()), value
