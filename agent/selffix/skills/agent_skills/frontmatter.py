"""Find the frontmatter of a SKILL.md, also when its `---` lines are not in order."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import yaml

from selffix.core.regexes import regex
from selffix.core.text import BOM, any_lines, ending_of
from selffix.skills.agent_skills.safe_yaml import compose, is_well_formed

_DASHES = "---"
_FENCE = regex(r"\s*(`{3,}|~{3,})[\w .-]*+\s*")
_MISTYPED = regex(r"\s*(?:-{2,}|[\u2013\u2014]+-*|\.\.\.)\s*")
_REQUIRED_KEY = regex(r"(?:name|description):\s")
_FIELD_LINE = regex(r"[A-Za-z_][\w-]*:(?:\s|$)|[ \t]+\S|- |[}\]]")
_FIELD_AFTER_GAP = regex(r"[a-z_][\w-]*:(?:\s|$)|[ \t]+\S")


@dataclass(frozen=True)
class Violation:
    """A breach of the specification, with the edits that mend it if they are clear."""

    code: str
    index: int
    """Of the line, from 0."""
    message: str
    key: str = ""
    """The field that it lies in."""
    edits: Mapping[int, str] = field(default_factory=dict)
    """New text for the lines at these indexes, when there is one clear answer."""


def edited(lines: Sequence[str], violations: Iterable[Violation]) -> list[str]:
    """Return the lines with the violations' edits applied."""
    edits = {index: text for violation in violations for index, text in violation.edits.items()}
    return [edits.get(index, line) for index, line in enumerate(lines)]


@dataclass(frozen=True)
class Frontmatter:
    """Where a file's frontmatter lies, and what is wrong with its delimiters."""

    lines: list[str]
    """Of the whole file, with their endings and without a BOM."""
    fields: range
    """The indexes of the YAML lines."""
    body: int
    """The index at which the Markdown starts; 0 when there is no frontmatter."""
    violations: list[Violation]

    @property
    def tidied(self) -> list[str]:
        """The file's lines with the delimiters mended."""
        return edited(self.lines, self.violations)


def find_frontmatter(text: str) -> Frontmatter:
    """Return where the frontmatter lies, or where it was meant to."""
    lines = any_lines(text.removeprefix(BOM))
    first = _next_text(lines, 0)
    fenced = first < len(lines) and bool(_FENCE.fullmatch(lines[first]))
    opening = _next_text(lines, first + 1) if fenced else first
    line = "".join(lines[opening : opening + 1])
    if not (_MISTYPED.fullmatch(line) or _REQUIRED_KEY.match(line)):
        message = "the file does not start with frontmatter: `name` and `description` between "
        return Frontmatter(
            lines, range(0), 0, [Violation("no-frontmatter", 0, message + "two `---` lines")]
        )
    start = opening + bool(_MISTYPED.fullmatch(line))
    end, closed = _end(lines, start)
    violations = [
        *_before(text, lines, opening),
        *_delimiters(lines, range(start, end), opening, closed),
    ]
    if fenced:
        edits = dict.fromkeys((first, *_closing_fence(lines, first, end + closed)), "")
        violations.insert(
            0, Violation("code-fence", first, "a code fence hides the frontmatter", "", edits)
        )
    return Frontmatter(lines, range(start, end), end + closed, violations)


def _next_text(lines: list[str], start: int) -> int:
    return next((at for at in range(start, len(lines)) if lines[at].strip()), len(lines))


def _end(lines: list[str], start: int) -> tuple[int, bool]:
    """Where the fields end, and whether that line is meant to close them."""
    natural = _natural_end(lines, start)
    closing = next((at for at in range(start, len(lines)) if lines[at].rstrip() == _DASHES), None)
    if closing and _is_rule(lines, natural, closing):
        closing = None
    if closing and (
        closing == _next_text(lines, natural) or is_well_formed("".join(lines[start:closing]))
    ):
        return closing, True
    if natural > start and lines[natural - 1].strip() == _DASHES:
        return natural - 1, True
    if natural < len(lines) and _MISTYPED.fullmatch(lines[natural]):
        return natural, True
    if closing is None or _is_markdown(lines[natural:closing]):
        return natural, False
    return closing, True


def _natural_end(lines: list[str], start: int) -> int:
    """The index after the last line that reads as part of a field."""
    end = start
    for index, line in enumerate(lines[start:], start):
        if line.startswith("#") and index > start and not lines[index - 1].strip():
            break
        if not line.strip() or line.startswith("#"):
            continue
        if not (_FIELD_LINE if index == end else _FIELD_AFTER_GAP).match(line):
            break
        end = index + 1
    return end


def _is_markdown(lines: list[str]) -> bool:
    """Whether these lines, between the fields and a `---`, make that a rule in the body."""
    text = [line for line in lines if line.strip() and not line.startswith("#")]
    if not text or _FIELD_AFTER_GAP.match(text[0]) or any(map(_REQUIRED_KEY.match, text)):
        return False
    if re.match(r"\s*(?:#+ |```|~~~)", "".join(lines)):
        return not _FIELD_LINE.match(lines[-1]) or lines[-1].startswith("- ")
    return not (lines[0].strip() or lines[-1].strip())


def _is_rule(lines: list[str], natural: int, dashes: int) -> bool:
    """Whether a title and sentences lie above this `---`, though YAML may take them for a comment
    and more fields."""
    between = [line for line in lines[natural:dashes] if line.strip()]
    text = [line for line in between if not line.startswith("#")]
    if not text or not re.match(r"#+ ", between[0]) or lines[dashes - 1].strip():
        return False
    titled = "".join(lines[dashes + 1 :]).lstrip().startswith("# ")
    return text[0][0].isupper() and not titled and not any(map(_FIELD_AFTER_GAP.match, text))


def _loads_anyway(lines: list[str], fields: range) -> bool:
    """A later `---` closes the frontmatter, and all that it takes in reads as further fields."""
    later = (at for at in range(fields.stop, len(lines)) if lines[at].rstrip() == _DASHES)
    if not (closing := next(later, None)) or not _is_rule(lines, fields.stop, closing):
        return False
    try:
        root = compose("".join(lines[fields.start : closing]))
    except yaml.YAMLError:
        return False
    keys = [str(key.value) for key, _ in root.value] if isinstance(root, yaml.MappingNode) else []
    return 0 < len(keys) == len(set(keys))


def _before(text: str, lines: list[str], opening: int) -> Iterator[Violation]:
    if text.startswith(BOM):
        yield Violation("bom", 0, "a byte order mark (BOM) comes before the opening `---`")
    if blank := {index: "" for index in range(opening) if not lines[index].strip()}:
        yield Violation("blank-start", 0, "a blank line comes before the opening `---`", "", blank)


def _delimiters(lines: list[str], fields: range, opening: int, closed: bool) -> Iterator[Violation]:
    newline = ending_of(lines[opening]) or "\n"
    if opening < fields.start:
        yield from _delimiter(lines, opening, "opening")
    else:
        edits = {opening: _DASHES + newline + lines[opening]}
        yield Violation("unopened", opening, "the frontmatter has no opening `---` line", "", edits)
    if closed:
        yield from _delimiter(lines, fields.stop, "closing")
        return
    last = lines[fields.stop - 1]
    edits = {fields.stop - 1: last.rstrip("\r\n") + newline + _DASHES + ending_of(last)}
    message = f"the frontmatter is not closed: a `---` line is missing after line {fields.stop}"
    if _loads_anyway(lines, fields):
        message += "; the host takes the text down to the next `---` for fields"
        yield Violation("closed-late", opening, message, "", edits)
    else:
        yield Violation("unclosed", opening, message, "", edits)


def _delimiter(lines: list[str], index: int, which: str) -> Iterator[Violation]:
    line, edits = lines[index].rstrip("\r\n"), {index: _DASHES + ending_of(lines[index])}
    if line.strip() != _DASHES:
        yield Violation("delimiter", index, f"the {which} line must be exactly `---`", "", edits)
    elif not line.startswith(_DASHES):
        yield Violation("space-before", index, f"a space comes before the {which} `---`", "", edits)
    elif line != _DASHES:
        yield Violation("space-after", index, f"a space follows the {which} `---`", which, edits)


def _closing_fence(lines: list[str], first: int, body: int) -> list[int]:
    """The fence ends either after the frontmatter or with the file, if it ends at all."""
    mark = lines[first].strip()
    mark = mark[: len(mark) - len(mark.lstrip(mark[0]))]
    filled = [index for index in range(body, len(lines)) if lines[index].strip()]
    fences = [index for index in filled if lines[index].strip().startswith(mark)]
    if len(fences) % 2 == 0:
        return []
    return [index for index in (filled[0], filled[-1]) if lines[index].strip() == mark][:1]
