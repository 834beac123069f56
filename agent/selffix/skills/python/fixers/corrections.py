"""Choose among the ways to mend one statement."""

import ast
from collections.abc import Iterable
from typing import NamedTuple

from selffix.skills.python.edits import Edit
from selffix.skills.python.fixers.statements import Statement, parse_alone
from selffix.skills.python.nodes import digest


class Correction(NamedTuple):
    """One way to mend a broken statement."""

    slip: str
    """What was wrong, in a few words."""
    edits: list[Edit]
    offered: bool = True
    """False for one that is too much of a guess to offer, but enough to make others ambiguous."""


def parsing(
    statement: Statement, corrections: Iterable[Correction]
) -> list[tuple[Correction, ast.Module]]:
    """Return the corrections after which the statement parses, each with its tree."""
    trees = (
        (correction, parse_alone(statement.edited(correction.edits))) for correction in corrections
    )
    return [(correction, tree) for correction, tree in trees if tree]


def sole(parsed: list[tuple[Correction, ast.Module]]) -> Correction | None:
    """Return the first correction that may be offered, if they all mean the same."""
    if len({digest(tree) for _, tree in parsed}) != 1:
        return None
    return next((correction for correction, _ in parsed if correction.offered), None)
