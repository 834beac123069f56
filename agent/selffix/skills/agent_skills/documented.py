"""Find the commands that a SKILL.md prescribes: in shell blocks, indented, and as inline code."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from selffix.skills.agent_skills.frontmatter import find_frontmatter
from selffix.skills.agent_skills.markdown import SHELLS, blocks, prose_lines
from selffix.skills.command_lines import Command, commands_in

_PROMPT = re.compile(r"[ \t>]*[$%] ")
_INDENTED = re.compile(r"(?: {4}|\t)\s*(?![-*+] |\d+[.)] )[^\s`][^`]*")
_SPAN = re.compile(r"(?<!`)(``?)(?:\$ )?([^`]{1,2000})\1(?!`)")
_FORBIDS = re.compile(
    r"(?i)\b(?:never|don't|do not|avoid|no longer|instead of|not)(?: (?:run|use|call|using))?\W*$"
)


@lru_cache(maxsize=2048)
def commands(text: str) -> tuple[Command, ...]:
    """Return the commands in the order of the text. A block starts in the skill's folder."""
    frontmatter = find_frontmatter(text)
    lines = frontmatter.lines
    # The lines may lack a BOM that the text has.
    starts = list(accumulate(map(len, lines), initial=len(text) - sum(map(len, lines))))
    spans = [
        range(starts[first] + skip, starts[end])
        for language, inside in blocks(lines, frontmatter.body)
        if language in ("", "text", *SHELLS)
        for first, skip, end in _typed(lines, inside)
    ]
    for index, line in prose_lines(lines, frontmatter.body):
        if spans and starts[index] in spans[-1]:
            continue
        if _INDENTED.fullmatch(line):
            prompt, end = _PROMPT.match(line), _end_of(lines, index, len(lines))
            spans.append(range(starts[index] + (prompt.end() if prompt else 0), starts[end]))
        for code in _SPAN.finditer(line):
            if not _FORBIDS.search(line[max(code.start() - 30, 0) : code.start()]):
                spans.append(range(starts[index] + code.start(2), starts[index] + code.end(2)))
    known: dict[str, str] = {}
    spans.sort(key=lambda span: span.start)
    return tuple(command for span in spans for command in commands_in(text, span, known=known))


def _typed(lines: Sequence[str], block: range) -> Iterator[tuple[int, int, int]]:
    """Yield the first line, the length of its prompt, and the end of each part that is typed.

    In a block with prompts, the other lines are what was printed.
    """
    prompts = {index: found for index in block if (found := _PROMPT.match(lines[index]))}
    if not prompts:
        yield block.start, 0, block.stop
    for index, prompt in prompts.items():
        yield index, prompt.end(), _end_of(lines, index, block.stop)


def _end_of(lines: Sequence[str], first: int, stop: int) -> int:
    ends = (index for index in range(first, stop) if not lines[index].rstrip().endswith("\\"))
    return next(ends, stop - 1) + 1
