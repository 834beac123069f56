"""Indentation slips in a file whose statements all parse."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from selffix.skills.python.edits import Edit
from selffix.skills.python.fixers.corrections import Correction
from selffix.skills.python.fixers.statements import Statement

_LEAVES_BLOCK = {"return", "raise", "break", "continue"}
_FOLLOWS = {
    "elif": {"if", "elif"},
    "else": {"if", "elif", "for", "while", "except", "async"},
    "except": {"try", "except"},
    "finally": {"try", "except", "else"},
}
_Move = dict[int, int]
"""New columns, by the number of the statement."""


def indentation_correction(statements: list[Statement]) -> Correction | None:
    """Return the one way to mend the indentation, if it is clear."""
    if {" ", "\t"} <= {sign for statement in statements for sign in statement.indent}:
        return _unmixed(statements)
    columns = [len(statement.indent) for statement in statements]
    fault = _first_fault(statements, columns)
    if fault >= len(statements):
        return None
    step = _step(statements, columns)
    fitting = [
        move
        for move in _moves(statements, columns, fault, step)
        if _first_fault(statements, [move.get(n, old) for n, old in enumerate(columns)])
        > max(fault, *move) + 1
    ]
    # A line one column off the grid belongs to the level beside it.
    near = [m for m in fitting if step > 2 and all(abs(m[n] - columns[n]) == 1 for n in m)]
    clear = near or fitting
    if not clear or any(move != clear[0] for move in clear):
        return None
    sign = "\t" if any("\t" in statement.indent for statement in statements) else " "
    edits = [_indented(statements[n], sign * column) for n, column in clear[0].items()]
    return Correction("wrong indentation", edits)


def _first_fault(statements: list[Statement], columns: list[int]) -> int:
    """The first statement out of place; their count if a block is left empty; more if none is."""
    levels, opening = [(0, "")], False
    for number, (statement, column) in enumerate(zip(statements, columns, strict=True)):
        if opening != (column > levels[-1][0]):
            return number
        if opening:
            levels.append((column, ""))
        while column < levels[-1][0]:
            levels.pop()
        word, (level, before) = statement.tokens[0].text, levels[-1]
        if column != level or before not in _FOLLOWS.get(word, {before}):
            return number
        levels[-1], opening = (column, word), statement.opens_block
    return len(statements) + (not opening)


def _step(statements: list[Statement], columns: list[int]) -> int:
    pairs = zip(statements, pairwise(columns), strict=False)
    steps = Counter(new - old for one, (old, new) in pairs if one.opens_block and new > old)
    usual = 1 if any("\t" in statement.indent for statement in statements) else 4
    # In a short file the slip itself may be the only step there is.
    steps.update({usual: 1})
    plausible = (usual, 2) if max(steps.values()) < 3 else tuple(steps)
    return max(plausible, key=lambda step: (steps[step], step == usual))


def _moves(
    statements: list[Statement], columns: list[int], fault: int, step: int
) -> Iterator[_Move]:
    """The parser often complains of the line after the slip, so earlier ones are tried too."""
    headers = (n for n in range(fault - 1) if columns[n] < min(columns[n + 1 : fault]))
    levels = range(0, max(columns[: fault + 1]) + 2 * step, step)
    for number in {fault, max(fault - 1, 0), *headers}:
        yield from ({number: level} for level in levels if level != columns[number])
    for end in _run_ends(statements, columns, fault):
        for shift in {level - columns[fault] for level in levels} - {0}:
            move = {number: columns[number] + shift for number in range(fault, end)}
            if not any(column % step for column in move.values()):
                yield move


def _run_ends(statements: list[Statement], columns: list[int], start: int) -> Iterator[int]:
    """Where a run of statements that slipped together may end."""
    left = False
    for number in range(start, len(statements)):
        word = statements[number].tokens[0].text
        level = columns[number] == columns[start]
        if number > start and columns[number] <= columns[start]:
            yield number
            if left or not level or (word in ("def", "class", "@") and not columns[start]):
                return
        left = left or (level and word in _LEAVES_BLOCK)
    yield len(statements)


def _unmixed(statements: list[Statement]) -> Correction | None:
    """Every usual tab width that fits must give the same blocks."""
    layouts = {
        width: [len(statement.indent.expandtabs(width)) for statement in statements]
        for width in (4, 8, 2)
    }
    fitting = {w: c for w, c in layouts.items() if _first_fault(statements, c) > len(statements)}
    if len({_depths(columns) for columns in fitting.values()}) != 1:
        return None
    width, columns = next(iter(fitting.items()))
    signs = Counter(statement.indent[:1] for statement in statements)
    tabs = signs["\t"] > signs[" "] and not any(column % width for column in columns)
    indents = ["\t" * (column // width) if tabs else " " * column for column in columns]
    edits = [_indented(*pair) for pair in zip(statements, indents, strict=True)]
    return Correction("mixed tabs and spaces", edits)


def _depths(columns: list[int]) -> tuple[int, ...]:
    levels: list[int] = []
    depths = []
    for column in columns:
        levels = [*(level for level in levels if level < column), column]
        depths.append(len(levels))
    return tuple(depths)


def _indented(statement: Statement, indent: str) -> Edit:
    return Edit(statement.start - len(statement.indent), statement.start, indent)
