"""Tell the prose of a Markdown text from its code blocks."""

import re
from collections.abc import Iterator, Sequence

_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")


def prose_lines(lines: Sequence[str], start: int) -> Iterator[tuple[int, str]]:
    """The lines from index `start` on that are outside fenced blocks, with their indexes."""
    open_fence = ""
    for index in range(start, len(lines)):
        fence = _FENCE.match(lines[index])
        if fence and not open_fence:
            open_fence = fence[1]
        elif fence and fence[1].startswith(open_fence) and lines[index].strip() == fence[1]:
            open_fence = ""
        elif not open_fence:
            yield index, lines[index]
