"""Rules on whether the draft is working code, and other code than before."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from selffix.repair.gate.change import Change, Objection, Version, beyond
from selffix.skills.outline import Problem

# Each is compared with every line of the original.
_MOST_EXCUSED = 100


def parses(change: Change) -> Iterator[Objection]:
    for problem in change.new.syntax_problems:
        yield Objection(f"the draft does not parse: {problem.message}", problem.line)


def no_new_errors(change: Change) -> Iterator[Objection]:
    problems = change.new.lint_problems
    if problems and change.old.parses:
        problems = _beyond_the_old(problems, change)
    elif len(problems) <= _MOST_EXCUSED:
        problems = [problem for problem in problems if not _seems_old(problem, change)]
    for problem in problems:
        yield Objection(
            f"the draft adds an error: {problem.message} ({problem.code})", problem.line
        )


def real_change(change: Change) -> Iterator[Objection]:
    if change.old.parses and change.old.outline.digest == change.new.outline.digest:
        yield Objection("the draft differs from the original in layout and comments at most")


def _beyond_the_old(problems: list[Problem], change: Change) -> list[Problem]:
    """Each old problem excuses one of its kind, an untouched line first."""
    old_lines = set(_lines(change.old))
    ranked = sorted(problems, key=lambda p: _line_of(p, change.new) not in old_lines)
    return beyond(ranked, change.old.lint_problems, _kind)


def _kind(problem: Problem) -> tuple[str, str, bool]:
    return problem.code, problem.message, problem.severity == "error"


def _seems_old(problem: Problem, change: Change) -> bool:
    """An original that does not parse cannot be linted. It had the problem if it had much the
    same line, and the draft has neither lost a binding of the name nor added a use."""
    line, old_lines = _line_of(problem, change.new), _lines(change.old)
    if line not in old_lines and not get_close_matches(line, old_lines, n=1, cutoff=0.8):
        return False
    word = re.compile(rf"\b{re.escape(problem.name)}\b") if problem.name else None
    return not word or len(word.findall(change.old.text)) == len(word.findall(change.new.text))


def _lines(version: Version) -> list[str]:
    return [line.strip() for line in version.lines]


def _line_of(problem: Problem, version: Version) -> str:
    return version.line(problem.line).strip() if problem.line else ""
