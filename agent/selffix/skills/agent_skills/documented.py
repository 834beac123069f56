"""Find the commands that a SKILL.md prescribes: in shell blocks, indented, and as inline code."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from selffix.core.regexes import regex
from selffix.skills.agent_skills.frontmatter import find_frontmatter
from selffix.skills.agent_skills.markdown import SHELLS, blocks, prose_lines
from selffix.skills.command_lines import Command, commands_in

_PROMPT = regex(r"[ \t>]*[$%] ")
_INDENTED = regex(r"(?: {4}|\t)\s*(?![-*+] |\d+[.)] )[^\s`][^`]*")
_SPAN = regex(r"(?<!`)(``?)(?:\$ )?([^`]{1,2000})\1(?!`)")
_FORBIDS = regex(
    r"(?i)\b(?:never|don't|do not|avoid|no longer|instead of|not)(?: (?:run|use|call|using))?\W*$"
)
_COUNTER_EXAMPLE = regex(
    r"(?i)\W*(?:wrong|incorrect|bad|deprecated|don't|do not|never|avoid)"
    r"(?: (?:do|run|use|this|example|usage))*[*_ ]*(?:$|[:(!.\u2014-])|.*[❌✗🚫]"
)
_ON_ONE_SYSTEM = regex(r"(?i)\W*(?:(?:on|for) )?(?:mac ?os|os ?x|(?:free)?bsd|linux|windows)\b")


@lru_cache(maxsize=2048)
def commands(text: str) -> tuple[Command, ...]:
    """Return the commands in the order of the text. A block starts in the skill's folder."""
    frontmatter = find_frontmatter(text)
    lines = frontmatter.lines
    # The lines may lack a BOM that the text has.
    starts = list(accumulate(map(len, lines), initial=len(text) - sum(map(len, lines))))
    fenced = [it for it in blocks(lines, frontmatter.body) if it.language in ("", "text", *SHELLS)]
    labels = {index: label for it in fenced for index, label in _labels(lines, it.inside)}
    typed = (part for it in fenced for part in _typed(lines, it.inside))
    spans = [range(starts[first] + skip, starts[end]) for first, skip, end in typed]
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
    found = (command for span in spans for command in commands_in(text, span, known=known))
    return tuple(
        it
        for it in found
        if _is_prescribed(it, labels.get(bisect_right(starts, it.words[0].start) - 1, ""))
    )


def _labels(lines: Sequence[str], block: range) -> Iterator[tuple[int, str]]:
    """Yield what introduces each line of a block: a comment, or else the words above the fence."""
    above = (it for it in reversed(lines[max(block.start - 3, 0) : block.start - 1]) if it.strip())
    label = next(above, "")
    for index in block:
        code, mark, comment = f" {lines[index]}".partition(" #")
        label = comment if mark and not code.strip() else label
        yield index, (comment if _COUNTER_EXAMPLE.match(comment) else label).strip()


def _is_prescribed(command: Command, label: str) -> bool:
    """Not so a counter-example, or a program's use on a system that the agent may not be on."""
    is_portable = command.runs_script or not _ON_ONE_SYSTEM.match(label)
    return is_portable and not _COUNTER_EXAMPLE.match(label)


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
