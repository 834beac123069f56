"""Find the values that YAML cannot read for want of quotes, and quote them where they stand."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from selffix.core.regexes import regex
from selffix.core.text import any_lines
from selffix.skills.agent_skills.frontmatter import Violation
from selffix.skills.agent_skills.safe_yaml import CONTROL, is_well_formed
from selffix.skills.endings import with_lf

_KEY = regex(r"( *)([\w.-]+) *:(?:[ \t]+|(?=\r?$))")
_COLON = regex(r":(?:\s|$)")
_BLOCK_HEADER = regex(r"[|>][\d+-]*(?:\s+#.*)?$", re.MULTILINE)
_MISPLACED_FIELD = regex(r"\s+(?:name|description|license|compatibility|metadata|allowed-tools):")


@dataclass(frozen=True)
class KeyValue:
    """A key and its value, told by indentation alone."""

    key: str
    index: int
    head: str
    """The first line up to the value."""
    lines: Sequence[str]

    @property
    def rest(self) -> str:
        """The text after the key."""
        return "".join(self.lines)[len(self.head) :]


def entries_in(lines: Sequence[str], span: range) -> list[KeyValue]:
    """Return the outermost keys in these lines, each with the lines of its value."""
    keys = [(index, found) for index in span if (found := _KEY.match(lines[index]))]
    level = [(index, found) for index, found in keys if len(found[1]) <= len(keys[0][1][1])]
    entries = []
    for number, (index, found) in enumerate(level, 1):
        end = level[number][0] if number < len(level) else span.stop
        while not lines[end - 1].strip() or lines[end - 1].startswith("#"):
            end -= 1
        entries.append(KeyValue(found[2], index, found[0], lines[index:end]))
    return entries


def unquoted_values(lines: Sequence[str], span: range, nested: bool = False) -> Iterator[Violation]:
    """Yield a violation for each value that YAML would misread unless it is quoted."""
    for entry in entries_in(lines, span):
        below = not entry.lines[0][len(entry.head) :].strip()
        prose = entry.key == "description" and not nested
        if below and not prose:
            if not nested:
                inner = range(entry.index + 1, entry.index + len(entry.lines))
                yield from unquoted_values(lines, inner, nested=True)
        elif _is_bare_text(entry) and _is_misread(entry, below):
            yield _quoted(entry)


def _is_misread(entry: KeyValue, below: bool) -> bool:
    """A colon in a text that starts below its key makes it a mapping, with no error."""
    return not is_well_formed("".join(entry.lines)) or (
        below and entry.rest.strip()[0] not in "\"'" and bool(_COLON.search(entry.rest))
    )


def _is_bare_text(entry: KeyValue) -> bool:
    """Not so a list, a block or a quoted text that is broken, nor a key that has slipped."""
    value = entry.rest.strip()
    indent = entry.head[: -len(entry.head.lstrip())] + " "
    further = [line for line in entry.lines[1:] if line.strip()]
    if not value or entry.key == "metadata" or CONTROL.search(value):
        return False
    if _BLOCK_HEADER.match(with_lf(value)):
        return False
    if any(not line.startswith(indent) or _MISPLACED_FIELD.match(line) for line in further):
        return False
    if value[0] in "\"'":
        return value[-1] != value[0] and value.count(value[0]) > 1
    if value[0] == "[":
        return value.count("[") == value.count("]")
    return not value.startswith(("{", "- "))


def _quoted(entry: KeyValue) -> Violation:
    value = entry.rest.strip()
    quoted = "'" + value.replace("'", "''") + "'" if set(value) & set('"\\') else f'"{value}"'
    text = entry.head + entry.rest.replace(value, quoted, 1)
    edits = dict(enumerate(any_lines(text), entry.index))
    colon = _COLON.search(value)
    cause = "holds an unquoted colon" if colon else f"starts with an unquoted {value[0]!r}"
    code = (
        "unquoted-lines"
        if "\n" in with_lf(value)
        else "unquoted-colon"
        if colon
        else "unquoted-sign"
    )
    message = f"invalid YAML: the value of `{entry.key}` {cause}; put it in quotes"
    return Violation(code, entry.index, message, entry.key, edits)
