"""The skill formats that selffix knows. No other module imports a language's package.

A format imports its parts when first used, since every command asks each format what it `owns`.
"""

from selffix.core.errors import UsageError
from selffix.skills.agent_skills.format import AgentSkillsFormat
from selffix.skills.format import SkillFormat
from selffix.skills.lisp.format import LispFormat
from selffix.skills.python.format import PythonFormat
from selffix.skills.shell.format import ShellFormat

FORMATS: tuple[SkillFormat, ...] = (
    AgentSkillsFormat(),
    PythonFormat(),
    LispFormat(),
    ShellFormat(),
)


def owner_of(file: str) -> SkillFormat | None:
    """Return the format of a file, or None if it is in none."""
    return next((format for format in FORMATS if format.owns(file)), None)


def format_of(file: str) -> SkillFormat:
    """Return the format of a file. Raises UsageError if it is in none."""
    if format := owner_of(file):
        return format
    known = ", ".join(format.name for format in FORMATS)
    raise UsageError("unknown-format", f"{file} is in no skill format that selffix knows ({known})")
