"""What the Agent Skills specification asks of a SKILL.md, whatever the host."""

import unicodedata
from collections.abc import Iterator

from selffix.core.text import ending_of
from selffix.skills.agent_skills.fields import Field, Fields, read_fields
from selffix.skills.agent_skills.frontmatter import Frontmatter, Violation

LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_REQUIRED = ("name", "description")
_KINDS = {"map": "a mapping", "seq": "a list"}


def violations_of(frontmatter: Frontmatter, folder: str) -> list[Violation]:
    """Return every way in which the SKILL.md in `folder` breaks the specification."""
    if not frontmatter.body:
        return frontmatter.violations
    fields, unreadable = read_fields(frontmatter)
    found = [
        *frontmatter.violations,
        *unreadable,
        *_missing(frontmatter, fields, folder),
        *_name(frontmatter, fields, folder),
    ]
    for key, field in fields.items():
        found += _text(key, field) if key in LONGEST else _other(key, field)
    return sorted(found, key=lambda violation: violation.index)


def is_name(name: str) -> bool:
    """Whether a skill may have this name: lower-case words joined by hyphens."""
    words = unicodedata.normalize("NFKC", name).split("-")
    return all(word.isalnum() and word == word.lower() for word in words)


def _missing(frontmatter: Frontmatter, fields: Fields, folder: str) -> Iterator[Violation]:
    for key in _REQUIRED:
        if key not in fields:
            index = max(frontmatter.fields.start - 1, 0)
            # A `Name` or the like is a slip to be put right, not to be left beside a second name.
            addable = key == "name" and is_name(folder) and key not in map(str.lower, fields)
            edits = _add_name(frontmatter, index, folder) if addable else {}
            yield Violation("missing-field", index, f"the frontmatter has no `{key}`", key, edits)
        elif not fields[key].text and fields[key].kind not in _KINDS:
            yield Violation("missing-field", fields[key].index, f"`{key}` is empty", key)


def _name(frontmatter: Frontmatter, fields: Fields, folder: str) -> Iterator[Violation]:
    field = fields.get("name")
    if not field or not field.text:
        return
    if unicodedata.normalize("NFKC", field.text) != unicodedata.normalize("NFKC", folder):
        message = f"`name` is {field.text[:80]!r}, which differs from its folder, {folder!r}"
        if is_name(folder):
            yield Violation(
                "name-mismatch", field.index, message, "name", _rename(frontmatter, field, folder)
            )
        else:
            message += ", which is not a valid name; rename the folder"
            yield Violation("name-mismatch", field.index, message, "name")
    elif not is_name(field.text):
        message = "`name` must be lowercase letters and digits with single hyphens between them"
        message = f"{message}; rename both the skill and its folder, {folder!r}"
        yield Violation("invalid-name", field.index, message, "name")


def _add_name(frontmatter: Frontmatter, opening: int, name: str) -> dict[int, str]:
    line, quote = frontmatter.lines[opening], '"' * name.isdigit()
    return {opening: f"{line}name: {quote}{name}{quote}{ending_of(line)}"}


def _rename(frontmatter: Frontmatter, field: Field, name: str) -> dict[int, str]:
    if not field.span:
        return {}
    line, (start, end) = frontmatter.lines[field.index], field.span
    quote = line[start] if line[start] in "\"'" else '"' * name.isdigit()
    return {field.index: line[:start] + quote + name + quote + line[end:]}


def _text(key: str, field: Field) -> Iterator[Violation]:
    if field.kind in _KINDS:
        message = f"`{key}` must be text, but YAML reads {_KINDS[field.kind]}"
        yield Violation("not-text", field.index, message, key)
    elif field.kind not in ("str", "null"):
        message = f"`{key}` should be text, but YAML reads {field.kind}; put it in quotes"
        yield Violation("ambiguous-value", field.index, message, key)
    if len(field.text) > LONGEST[key]:
        message = f"`{key}` is too long: {len(field.text)} characters, of at most {LONGEST[key]}"
        yield Violation("too-long", field.index, message, key)
    if key == "description" and field.tail.startswith("#"):
        message = "an unquoted ` #` starts a comment and cuts `description` short; put it in quotes"
        yield Violation("cut-by-comment", field.index, message, key)
    yield from _other(key, field)


def _other(key: str, field: Field) -> Iterator[Violation]:
    if key == "metadata" and field.kind not in ("map", "null"):
        yield Violation("not-a-mapping", field.index, "`metadata` must be a mapping", key)
    if "---" in field.text:
        message = f"some readers end the frontmatter at the `---` inside {key!r}"
        yield Violation("dashes-in-value", field.index, message, key)
