"""The skill formats that selffix knows. No other module imports a language's package.

A format imports its parts when first used, since every command asks each format what it `owns`.
"""

import re
from functools import lru_cache
from typing import Literal

from selffix.core.errors import UsageError
from selffix.skills.agent_skills.format import AgentSkillsFormat
from selffix.skills.format import SkillFormat
from selffix.skills.lisp.format import LispFormat
from selffix.skills.python.format import PythonFormat
from selffix.skills.shell.format import ShellFormat

TestKind = Literal["module", "script", "lisp", "shell"]
_PYTEST = re.compile(r"(?m)^(?:(?:async )?def test\w*\(|class (?:Test|\w+\(.*TestCase\)))")
_PYTHON = re.compile(r"(?m)\A#!.*python|^(?:import \w|from [\w.]+ import )")
_SHELL = re.compile(r"#!.*\b(?:ba|da)?sh\b")

FORMATS: tuple[SkillFormat, ...] = (
    AgentSkillsFormat(),
    PythonFormat(),
    LispFormat(),
    ShellFormat(),
)


@lru_cache(maxsize=1 << 14)  # A snapshot asks it of each file, for each other file.
def owner_of(file: str) -> SkillFormat | None:
    """Return the format of a file, or None if it is in none."""
    return next((format for format in FORMATS if format.owns(file)), None)


def format_of(file: str) -> SkillFormat:
    """Return the format of a file. Raises UsageError if it is in none."""
    if format := owner_of(file):
        return format
    known = ", ".join(format.name for format in FORMATS)
    raise UsageError("unknown-format", f"{file} is in no skill format that selffix knows ({known})")


def run_by(program: str) -> SkillFormat | None:
    """Return the format whose scripts the program of this name runs, if any."""
    name = program.removesuffix(".exe")
    return next((format for format in FORMATS if re.fullmatch(format.programs, name)), None)


def kind_of_test(file: str, text: str) -> TestKind:
    """Return how a test of this file is run: as a pytest module, or as a script of some language.

    It is in the file's language, unless the text is plainly in another.
    """
    own = format_of(file).name
    if _SHELL.match(text) or (own == "shell" and not _PYTHON.search(text)):
        return "shell"
    if _PYTEST.search(text):
        return "module"
    return "lisp" if own == "lisp" and not _PYTHON.search(text) else "script"
