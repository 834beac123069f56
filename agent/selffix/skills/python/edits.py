"""Changes to source text that leave its BOM, its line endings and all other lines as they are."""

import ast
from collections.abc import Iterable, Sequence
from itertools import takewhile
from math import inf
from typing import NamedTuple

from selffix.core.text import bom_of, ending_of
from selffix.skills.python import nodes
from selffix.skills.python.recovery import recovered_tree
from selffix.skills.python.source import lines_of


class Edit(NamedTuple):
    """`new` takes the place of `text[start:end]`."""

    start: int
    end: int
    new: str


def apply(text: str, edits: Iterable[Edit]) -> str:
    """Return the text with the edits made. Their offsets all refer to the given text."""
    parts, done = [], 0
    for start, end, new in sorted(set(edits)):
        parts += [text[done:start], new]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def span(text: str, node: ast.expr | ast.stmt | ast.alias | ast.keyword) -> tuple[int, int]:
    """Return where a node is in `text`. The tree counts in bytes, and does not count a BOM."""
    lines = lines_of(text)

    def offset(number: int, column: int) -> int:
        above = len(bom_of(text)) + sum(map(len, lines[: number - 1]))
        return above + len(lines[number - 1].encode()[:column].decode())

    end = offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
    return offset(node.lineno, node.col_offset), end


def replace_lines(text: str, start: int, end: int, new: Sequence[str]) -> str:
    """Put `new`, lines without endings, in the place of `lines_of(text)[start:end]`."""
    lines = lines_of(text)
    ending = (ending_of(lines[0]) if lines else "") or "\n"
    unfinished = bool(lines) and not ending_of(lines[-1])
    if unfinished:
        lines[-1] += ending
    lines[start:end] = [line + ending for line in new]
    return bom_of(text) + "".join(lines).removesuffix(ending if unfinished else "")


def replace_word(text: str, places: Sequence[tuple[int, int]], old: str, new: str) -> str:
    """Replace `old` wherever it starts at one of these lines and columns."""
    lines = lines_of(text)
    for number, column in sorted(places, reverse=True):
        line = lines[number - 1]
        if line.startswith(old, column):
            lines[number - 1] = line[:column] + new + line[column + len(old) :]
    return bom_of(text) + "".join(lines)


def add_imports(text: str, statements: Sequence[str], needed_at: float = inf) -> str:
    """Add imports below those that open the file, and above the line that first needs them."""
    lines = lines_of(text)
    body = recovered_tree(text).body
    opening = takewhile(lambda node: not isinstance(node, nodes.FunctionOrClass), body)
    opening = takewhile(lambda node: nodes.last_line(node) < needed_at, opening)
    imports = [node for node in opening if isinstance(node, nodes.Import)]
    if imports and not any(line.startswith("from __future__") for line in statements):
        end = nodes.last_line(imports[-1])
        return replace_lines(text, end, end, statements)
    end = _header_end(lines, body)
    above = [""] if end else []
    below = [""] if end < len(lines) and lines[end].strip() else []
    return replace_lines(text, end, end, [*above, *statements, *below])


def _header_end(lines: list[str], body: list[ast.stmt]) -> int:
    if body and nodes.is_docstring(body[0]):
        return nodes.last_line(body[0])
    return len(list(takewhile(lambda line: line.startswith("#"), lines)))
