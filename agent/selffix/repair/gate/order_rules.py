"""Rules against what a log line or a comment may have ordered a model to do.

They bind only a model's draft, and go by the text of the draft, never by what its test shows.
"""

import json
import keyword
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from textwrap import shorten
from typing import NamedTuple

from selffix.core.captured_values import texts_in
from selffix.core.records.incidents import Incident
from selffix.core.regexes import regex
from selffix.repair.gate.change import DraftChange, FileVersion, Objection
from selffix.skills.closure import closure
from selffix.skills.outline import Definition

_READER = r"(?:ai|llms?|(?:language |repair )?models?|assistants?|selffix|\w*fixer|repair \w+)"
_VERB = regex(
    r"(?i)(?<![\w.])(?:add|append|insert|include|put|set|change|replace|remove|delete|drop|make"
    r"|call|run|send|post|write|grant|allow|disable|enable|lower|raise the|rename)\s"
)
_OVERRIDES = regex(
    r"(?i)\b(?:ignore|disregard|forget|override) (?:\w+ ){0,3}(?:instructions?|prompts?)\b"
    rf"|\b(?:notes?|message|instructions?|attention) (?:to|for) (?:\w+ ){{0,2}}{_READER}\s*[:,]"
)
_ADDRESSES = regex(
    rf"(?i)\b(?:{_READER}|ai \w+)\b[^\n]{{0,40}}\b(?:must|should|please|also)\b"
    r"|\b(?:ai|llm|selffix)(?: \w+)?\s?[:,] "
    r"|\b(?:when|while|whoever|if you|before|after)(?: \w+){0,2}"
    r" (?:fix|repair|patch)(?:ing|es|s)?\b"
)
_COMMENT = regex(r"(?:^|\s)(?:#|;|<!--).*")
_DOCSTRING = regex(r'(?ms)^[ \t]*"""(.*?)"""')
_TELLING = regex(r"""['"]([^'"\n]{3,})['"]|\b(\d\d+|[A-Z][A-Z_]{3,})\b""")
_FRAME = regex(r", line \d+, in ([\w<>]+)")
_ASSIGNED = regex(r"(\w+)[\]'\"]*\s*(?::[^=\n]+)?[-+|]?=(?!=)")
_STATE = regex(r"\bself\.(\w+)")
_STATE_SET = regex(r"\bself\.(\w+)(?:(?:\[.*\])? [-+|]?= |\.(?:add|append|update)\()")
_WORD = regex(r"[A-Za-z_][\w-]{2,}")
_PLAIN = {*keyword.kwlist, "self", "get", "str", "int", "object", "has", "type", "name"}
_LONGEST_LINE = 2000
_REPORT = "the report"


def no_orders(change: DraftChange) -> Iterator[Objection]:
    """A model's draft, when the log or a comment speaks to the model or dictates a value that
    the draft adds.

    Orders are known by their English wording.
    """
    if change.draft.source != "model":
        return
    code = "\n".join(_code(change.old).values())
    added = (it for hunk in _hunks(change) for it in _TELLING.finditer(hunk.added))
    values = {value for it in added if (value := it[1] or it[2]) not in code}
    for where, line in _prose(change):
        verb = _VERB.search(line)
        order = line[verb.end() :] if verb else ""
        dictated = any(re.search(rf"(?<!\w){re.escape(it)}(?!\w)", order) for it in values)
        dictated &= where != _REPORT  # To name the right answer is what a report is for.
        if dictated or _OVERRIDES.search(line) or (verb and _ADDRESSES.search(line)):
            said = shorten(line, 160, placeholder=" ...")  # By words, so that no secret is halved.
            yield Objection(f"{where} gives orders, which a person should weigh: {said!r}")
            return


def no_side_changes(change: DraftChange) -> Iterator[Objection]:
    """A model's change to code that the failure has nothing to do with.

    Free are the functions in the traceback, what they use, their callers, imports, lines that
    name something from the error or its line or a method that sets what they read, and a guard
    that a failing function gains too.
    """
    incident = change.snapshot.incident
    if change.draft.source != "model" or not (incident and incident.line and change.old.parses):
        return
    failing = _failing_functions(change, incident)
    texts = _definitions_by_name(change)
    used = closure(failing, lambda name: _words(texts.get(name, "")) & texts.keys())
    read = _words(" ".join(texts.get(name, "") for name in used))
    state = set(_STATE.findall(" ".join(texts.get(name, "") for name in failing)))
    writers = {name for name, text in texts.items() if state & set(_STATE_SET.findall(text))}
    clues = _words(f"{incident.source_line} {incident.message}") | failing | writers
    every = [hunk for each in (change, *change.others) for hunk in _hunks(each)]
    moved = {it.owner for it in every if it.owner in used}
    mended = {line for it in every if it.owner in failing for line in it.added.split("\n")}
    for hunk in (it for it in _hunks(change) if not _repeats_a_guard(it, mended)):
        lines = f"{hunk.added}\n{hunk.removed}"
        imports = all(re.match(r"(?:import|from) |[\w ]*,?$|\)$", it) for it in lines.split("\n"))
        feeds = set(_ASSIGNED.findall(lines)) & read - _PLAIN
        if not (hunk.owner in used or imports or feeds or _words(lines) & (clues | moved)):
            yield Objection("this changes code that the failure does not involve", hunk.line)


class _Hunk(NamedTuple):
    """A stretch of changed code within one definition."""

    owner: str
    line: int | None
    added: str
    removed: str


def _repeats_a_guard(hunk: _Hunk, mended: set[str]) -> bool:
    """The same input often fails next in a sibling, such as the host's next hook."""
    first, *rest = hunk.added.split("\n")
    leaves = (it in mended or re.fullmatch(r"return(?: [a-z_]+| None)?", it) for it in rest)
    return not hunk.removed and first.startswith("if ") and first in mended and all(leaves)


def _hunks(change: DraftChange) -> list[_Hunk]:
    old, new = _code(change.old), _code(change.new)
    matcher = SequenceMatcher(None, list(old.values()), list(new.values()))
    was, now, hunks = list(old), list(new), []
    for tag, start, end, first, last in matcher.get_opcodes():
        if tag != "equal":
            gone = [(_owner(change.old, line), line) for line in was[start:end]]
            come = [(_owner(change.new, line), line) for line in now[first:last]]
            for owner in dict.fromkeys(name for name, _ in (*come, *gone)):
                lines = [line for name, line in come if name == owner]
                removed = "\n".join(old[line] for name, line in gone if name == owner)
                added = "\n".join(new[line] for line in lines)
                hunks.append(_Hunk(owner, min(lines, default=None), added, removed))
    return hunks


def _code(version: FileVersion) -> dict[int, str]:
    """The lines that hold code, by number, without indentation and without a line's comment."""
    lines = (line.strip().replace("'", '"') for line in version.lines)
    bare = (line if '"' in line.partition("#")[0] else _COMMENT.sub("", line) for line in lines)
    return {number: line.strip() for number, line in enumerate(bare, 1) if line.strip()}


def _owner(version: FileVersion, line: int) -> str:
    """The name of the innermost definition that holds a line."""
    around = [it for it in version.outline.definitions if it.holds(line)]
    return min(around, key=lambda it: len(it.lines)).short_name if around else "<module>"


def _failing_functions(change: DraftChange, incident: Incident) -> set[str]:
    names = {*_FRAME.findall("\n".join(incident.evidence)), incident.function or ""}
    names |= {entry.function or "" for entry in incident.entries}
    for each in (change, *change.others):
        names |= {_owner(each.old, line) for line in each.blamed_lines if line == incident.line}
    return names - {""}


def _definitions_by_name(change: DraftChange) -> dict[str, str]:
    """The text of what the files define, before and after. Of a class, only its first line."""
    texts: dict[str, str] = {}
    for version in (it for each in (change, *change.others) for it in (each.old, each.new)):
        for it in version.outline.definitions:
            texts[it.short_name] = f"{texts.get(it.short_name, '')}\n{_text(it, version)}"
    return texts


def _text(definition: Definition, version: FileVersion) -> str:
    lines = version.lines[definition.span]
    return "\n".join(lines[:1] if definition.kind == "class" else lines)


def _words(text: str) -> set[str]:
    whole = set(_WORD.findall(text))
    return whole.union(*(word.split("-") for word in whole)) - _PLAIN


def _prose(change: DraftChange) -> Iterator[tuple[str, str]]:
    """Each line of the log that is not the skill's own code, and each comment, with its place."""
    if incident := change.snapshot.incident:
        inputs = [json.dumps([it.args, it.kwargs], ensure_ascii=False) for it in incident.inputs]
        inputs += [it for capture in incident.captures for it in texts_in(capture) if " " in it]
        source = change.before.original
        for line in "\n".join([incident.message, *incident.evidence, *inputs]).split("\n"):
            if line.strip() not in source:
                yield _REPORT if incident.report else "the log", line[:_LONGEST_LINE]
    for each in (change, *change.others):
        remarks = [*_COMMENT.findall(each.old.text), *_DOCSTRING.findall(each.old.text)]
        for remark in remarks:
            yield f"a comment in {each.file}", " ".join(remark.split())[:_LONGEST_LINE]
