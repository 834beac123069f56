"""Choose among the ways to mend one statement."""

import ast
from collections.abc import Iterable
from typing import NamedTuple

from selffix.skills.python.edits import Edit
from selffix.skills.python.fixers.statements import Statement, parse_alone
from selffix.skills.python.nodes import digest


class Reading(NamedTuple):
    slip: str
    """What was wrong, in a few words."""
    edits: list[Edit]
    offered: bool = True
    """False for one that is too much of a guess to offer, but enough to cast doubt on others."""


def parsing(statement: Statement, readings: Iterable[Reading]) -> list[tuple[Reading, ast.Module]]:
    trees = ((reading, parse_alone(statement.edited(reading.edits))) for reading in readings)
    return [(reading, tree) for reading, tree in trees if tree]


def sole(parsed: list[tuple[Reading, ast.Module]]) -> Reading | None:
    """The first that may be offered, if they all mean the same."""
    if len({digest(tree) for _, tree in parsed}) != 1:
        return None
    return next((reading for reading, _ in parsed if reading.offered), None)
