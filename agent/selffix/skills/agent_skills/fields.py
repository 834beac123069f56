"""The fields of a frontmatter: as YAML reads them, or else as their author meant them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import yaml

from selffix.core.regexes import regex
from selffix.skills.agent_skills.frontmatter import Frontmatter, Violation, edited
from selffix.skills.agent_skills.quoting import entries_in, unquoted_values
from selffix.skills.agent_skills.safe_yaml import CONTROL, TooComplexError, compose


@dataclass(frozen=True)
class Field:
    """One key of the frontmatter, with its value and its place."""

    index: int
    kind: str
    """`str`, `map`, `seq`, `null`, `int` and so on, as YAML names them."""
    text: str = ""
    tail: str = ""
    """What follows an unquoted value on its last line."""
    span: tuple[int, int] | None = None
    """The columns of a value that lies wholly on the line of its key."""


Fields = dict[str, Field]

_MOST_CHARACTERS, _RECOVERED_LINES = 100_000, 100
_HARD_SPACE = regex(r"\A( *[\w.-]+:)[\u00a0\u202f]")


def read_fields(frontmatter: Frontmatter) -> tuple[Fields, list[Violation]]:
    """Return the frontmatter's fields, and the violations that keep YAML from reading them."""
    if sum(len(frontmatter.lines[index]) for index in frontmatter.fields) > _MOST_CHARACTERS:
        error = TooComplexError(f"it has over {_MOST_CHARACTERS} characters")
        first = frontmatter.fields[:_RECOVERED_LINES]
        return _recovered(frontmatter.lines, first), [_unreadable(error, frontmatter.lines, first)]
    fields, violations = _read(frontmatter.lines, frontmatter.fields)
    if violations or ("description" in fields and fields["description"].kind == "map"):
        slips = list(_hard_spaces(frontmatter)) if violations else []
        slips += unquoted_values(edited(frontmatter.lines, slips), frontmatter.fields)
        fields, violations = _read(edited(frontmatter.lines, slips), frontmatter.fields)
        violations = slips + violations
    return fields, violations


def _hard_spaces(frontmatter: Frontmatter) -> Iterator[Violation]:
    """Text that was pasted from a web page has them, and they look like any space."""
    message = "invalid YAML: a non-breaking space follows the key's colon; use a plain space"
    for index in frontmatter.fields:
        if (plain := _HARD_SPACE.sub(r"\1 ", frontmatter.lines[index])) != frontmatter.lines[index]:
            yield Violation("invalid-yaml", index, message, edits={index: plain})


def _read(lines: Sequence[str], span: range) -> tuple[Fields, list[Violation]]:
    # Blank lines stand for those above, so that YAML's line numbers are the file's.
    own = ["\n"] * span.start + [_one_line(lines[index]) for index in span]
    try:
        root = compose("".join(own))
    except yaml.YAMLError as error:
        return _recovered(lines, span), [_unreadable(error, lines, span)]
    if root is None:
        return {}, []
    if not isinstance(root, yaml.MappingNode):
        message = "invalid YAML: the frontmatter must be `key: value` lines"
        return _recovered(lines, span), [Violation("invalid-yaml", span.start, message)]
    fields = {
        key.value: _field(key, value, own)
        for key, value in root.value
        if isinstance(key, yaml.ScalarNode)
    }
    return fields, list(_repeated_keys(root))


def _one_line(line: str) -> str:
    """PyYAML alone takes these characters for line breaks."""
    return line.rstrip("\r\n").translate(dict.fromkeys((0x85, 0x2028, 0x2029), " ")) + "\n"


def _field(key: yaml.Node, value: yaml.Node, lines: Sequence[str]) -> Field:
    index, kind = key.start_mark.line, value.tag.rpartition(":")[2]
    if not isinstance(value, yaml.ScalarNode):
        return Field(index, "map" if isinstance(value, yaml.MappingNode) else "seq")
    start, end = value.start_mark, value.end_mark
    tail = "" if value.style else "".join(lines[end.line : end.line + 1])[end.column :]
    span = (start.column, end.column) if start.line == end.line == index and value.value else None
    return Field(index, kind, "" if kind == "null" else value.value.strip(), tail.strip(), span)


def _repeated_keys(node: yaml.Node) -> Iterator[Violation]:
    seen: dict[str, int] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        yield from _repeated_keys(value)
        if not isinstance(key, yaml.ScalarNode):
            continue
        if key.value in seen:
            message = f"duplicate key: {key.value!r} was already given on line {seen[key.value]}"
            yield Violation("duplicate-key", key.start_mark.line, message, key.value)
        seen[key.value] = key.start_mark.line + 1


def _recovered(lines: Sequence[str], span: range) -> Fields:
    return {
        entry.key: Field(
            entry.index,
            "map" if entry.key == "metadata" else "str",
            " ".join(entry.rest.split()).strip("\"'>| "),
        )
        for entry in entries_in(lines, span)
    }


def _unreadable(error: yaml.YAMLError, lines: Sequence[str], span: range) -> Violation:
    if isinstance(error, TooComplexError):
        return Violation(
            "yaml-bomb", span.start, f"the frontmatter is too complex to load: {error}"
        )
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        index = next((at for at in span if CONTROL.search(lines[at])), span.start)
        return Violation("invalid-yaml", index, "invalid YAML: the line holds a control character")
    index = error.problem_mark.line
    if index in span and lines[index].lstrip(" ").startswith("\t"):
        return Violation("invalid-yaml", index, "invalid YAML: a tab indents this line; use spaces")
    # Of something left unfinished, YAML reports where it gave up; the cause is where it began.
    if error.context_mark and (index not in span or "simple key" in str(error.context)):
        index = error.context_mark.line
    cause = " ".join(filter(None, (error.problem, error.context)))
    return Violation("invalid-yaml", min(index, span.stop - 1), f"invalid YAML: {cause}")
