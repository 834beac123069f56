"""The outline of a SKILL.md. Its fields and sections count as definitions."""

import hashlib
import re
import zlib
from collections.abc import Iterator, Sequence

from selffix.core.regexes import regex
from selffix.skills.agent_skills.fields import Fields, read_fields
from selffix.skills.agent_skills.frontmatter import Frontmatter, find_frontmatter
from selffix.skills.agent_skills.markdown import prose_lines
from selffix.skills.endings import with_lf
from selffix.skills.outline import Definition, Outline, Statement

FRONTMATTER = "frontmatter"
_HEADING = regex(r" {0,3}#{1,6}\s+\S")
_GENERATED = regex(r"^(?:#|<!--).*(?:@generated|generated\b.{0,200}do not edit)", re.I | re.M)
_OPENING_WORDS = 3


def outline(text: str) -> Outline:
    """Return the outline of a SKILL.md."""
    frontmatter = find_frontmatter(text)
    fields, _ = read_fields(frontmatter)
    lines = frontmatter.tidied
    sections = _sections(lines, frontmatter.body)
    last = sections[-1].first_line - 1 if sections else frontmatter.body
    return Outline(
        identity=(fields["name"].text,) if "name" in fields and fields["name"].text else (),
        definitions=(*_frontmatter(frontmatter, fields), *sections),
        generated=bool(
            _GENERATED.search(with_lf("".join(frontmatter.lines[: frontmatter.body + 3])))
        ),
        # Layout is meaning here: a blank line or a pair of quotes decides whether it loads.
        digest=hashlib.sha256(text.rstrip().encode()).hexdigest(),
        statements=(
            Statement(line=max(frontmatter.body, 1), digest=FRONTMATTER),
            *_words(lines, last),
        ),
    )


def _frontmatter(frontmatter: Frontmatter, fields: Fields) -> Iterator[Definition]:
    if frontmatter.body:
        # A function is what a model may be asked to replace alone.
        yield Definition(
            name=FRONTMATTER, kind="function", first_line=1, last_line=frontmatter.body
        )
    for key, field in fields.items():
        # A capital, or the lack of a description, suggests a slip that the fix will rename.
        meant = key == "name" or (key.islower() and "description" in fields)
        line = field.index + 1
        yield Definition(name=key, kind="value", first_line=line, last_line=line, public=meant)


def _sections(lines: Sequence[str], body: int) -> list[Definition]:
    """Each is named by its heading; text above the first heading, by its first words."""
    prose = [(index, line) for index, line in prose_lines(lines, body) if line.strip()]
    names = {index: " ".join(line.split()) for index, line in prose if _HEADING.match(line)}
    if body and prose and prose[0][0] not in names:
        names[prose[0][0]] = " ".join(prose[0][1].split()[:_OPENING_WORDS])
    starts = sorted(names)
    return [
        Definition(
            name=names[start], kind="value", first_line=start + 1, last_line=end, public=True
        )
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=False)
    ]


def _words(lines: Sequence[str], start: int) -> Iterator[Statement]:
    """Of the last section; a cut above it loses a section. A word is known by its first letter
    and all before it on the line, so that one which was cut in half is still recognised."""
    for index in range(start, len(lines)):
        before = 0
        for word in lines[index].split():
            yield Statement(line=index + 1, digest=f"{before:x}{word[0]}")
            before = zlib.crc32(word.encode(), before)
