"""A NameError is a missing import or a misspelt name. It is mended if only one reading fits."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from selffix.core.records.drafts import Case, Draft
from selffix.skills.format import mended
from selffix.skills.near_names import means_something_else
from selffix.skills.outline import Problem
from selffix.skills.python.edits import add_imports, replace_word
from selffix.skills.python.fixers.imports import possible_imports
from selffix.skills.python.fixers.renames import BUILTINS
from selffix.skills.python.fixers.spelling import (
    bound_names,
    in_same_case,
    misspelling,
    possible_spellings,
)
from selffix.skills.python.lint import UNDEFINED_NAME, lint
from selffix.skills.python.source import tree_of
from selffix.skills.python.syntax import syntax_problems
from selffix.skills.python.version import Version

# In Python's words, or ruff's.
_NOT_DEFINED = re.compile(r"(?:name '(?=\w+' is not defined)|Undefined name `)(\w+)")


class _Reading(NamedTuple):
    text: str
    explanation: str
    respelt: str | None = None


def mend_undefined_name(
    case: Case, version: Version | None, python: Path | None
) -> Iterator[Draft]:
    said = _NOT_DEFINED.search(case.incident.message or case.incident.summary)
    if not said:
        return
    before = lint({case.file: case.original}, version)[case.file]
    uses = [p for p in before if p.code == UNDEFINED_NAME and p.name == said[1]]
    places = [(use.line or 1, use.column or 0) for use in uses]
    readings = _readings(case, said[1], places, python) if places else []
    others = [problem for problem in before if problem not in uses]
    # ruff knows the scopes: a reading fits if it leaves no trace of the name and adds no problem.
    after = lint({f"{n}/{case.file}": one.text for n, one in enumerate(readings)}, version)
    fitting = [
        reading
        for reading, left in zip(readings, after.values(), strict=True)
        if _messages(left) == _messages(others) and not syntax_problems(reading.text, version)
    ]
    spellings = in_same_case(said[1], [reading.respelt for reading in fitting if reading.respelt])
    clear = [reading for reading in fitting if reading.respelt in (None, *spellings)]
    if len(clear) == 1 and not means_something_else(said[1], clear[0].respelt or said[1]):
        yield mended(case, clear[0].text, clear[0].explanation)


def _readings(
    case: Case, name: str, places: list[tuple[int, int]], python: Path | None
) -> list[_Reading]:
    text = case.original
    tree = tree_of(text)
    assert tree, "only a file that parses has undefined names"
    if new := BUILTINS.get(name):
        if bound_names(tree) & {name, new}:
            return []  # The file has a meaning of its own for one of them.
        return [_Reading(replace_word(text, places, name, new), f"`{name}` is now `{new}`.")]
    imported = [
        _Reading(
            add_imports(text, lines, needed_at=min(places)[0]),
            f"`{name}` was never imported: add `{'; '.join(lines)}`.",
        )
        for lines in possible_imports(case, tree, name, {line for line, _ in places}, python)
    ]
    respelt = [
        _Reading(replace_word(text, places, name, other), misspelling(name, other), other)
        for other in possible_spellings(tree, name)
    ]
    return imported + respelt


def _messages(problems: list[Problem]) -> list[str]:
    return sorted(problem.message for problem in problems)
