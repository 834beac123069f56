"""Tell from a failure that the Python it happened in is too old for the file."""

import ast
from functools import lru_cache

from selffix.core.records.incidents import Incident
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.skills.python.lint import UNDEFINED_NAME, lint
from selffix.skills.python.source import lines_of, tree_of
from selffix.skills.python.syntax import too_new
from selffix.skills.python.version import NEWEST, OLDEST, Version, host_version


def with_logged_version(snapshot: Snapshot, incident: Incident, settings: Settings) -> Settings:
    """Set an unknown `host_python_version` to the newest that fails as the log shows."""
    error_type = "SyntaxError" if incident.kind == "syntax" else incident.error_type
    for line in _logged_lines(incident, snapshot.original):
        version = _newest_that_fails(snapshot.original, line, error_type)
        if version and not host_version(settings):
            return settings.but(host_python_version=f"3.{version[1]}")
    return settings


def needed_version(text: str, line: int, error_type: str | None, settings: Settings) -> str | None:
    """Return the Python that avoids this failure, unless the host's own is too old as well."""
    version = _newest_that_fails(text, line, error_type)
    if version is None or (host_version(settings) or NEWEST) <= version:
        return None
    return f"Python 3.{version[1] + 1}"


def _logged_lines(incident: Incident, text: str) -> list[int]:
    """Where the logged line stands now, since it may have moved."""
    if not (logged := (incident.source_line or "").strip()):
        return [incident.line] if incident.line else []
    return [number for number, line in enumerate(lines_of(text), 1) if line.strip() == logged]


@lru_cache(maxsize=16)
def _newest_that_fails(text: str, line: int, error_type: str | None) -> Version | None:
    """None if all versions fail at that line with that error, or none does."""
    if error_type not in ("SyntaxError", "NameError"):
        return None
    count = _syntax_errors if error_type == "SyntaxError" else _name_errors
    in_any = count(text, line, NEWEST)
    failing = None
    for minor in range(OLDEST[1], NEWEST[1]):
        if count(text, line, (3, minor)) <= in_any:
            break
        failing = (3, minor)
    return failing


def _syntax_errors(text: str, line: int, version: Version) -> int:
    # Parsers blame different lines of an f-string that has several.
    tree = tree_of(text)
    strings = (it for it in ast.walk(tree) if isinstance(it, ast.JoinedStr)) if tree else ()
    spans = (range(it.lineno, (it.end_lineno or 0) + 1) for it in strings)
    lines = next((span for span in spans if line in span), [line])
    return sum(problem.line in lines for problem in too_new(text, version))


def _name_errors(text: str, line: int, version: Version) -> int:
    problems = lint({"skill.py": text}, version)["skill.py"]
    return sum((problem.line, problem.code) == (line, UNDEFINED_NAME) for problem in problems)
