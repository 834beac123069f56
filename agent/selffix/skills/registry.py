"""The skill formats that selffix knows. No other module imports a language's package.

A format imports its parts when first used, since every command asks each format what it `owns`.
"""

import re
from functools import lru_cache

from selffix.core.errors import UsageError
from selffix.core.records.verdicts import Snapshot

# mypy knows this package only by its folder's name, `sandbox`.
from selffix.runners.scripts import interpreter_of  # type: ignore[import-not-found]
from selffix.skills.agent_skills.format import AgentSkillsFormat
from selffix.skills.format import SkillFormat
from selffix.skills.javascript.format import JavaScriptFormat
from selffix.skills.lisp.format import LispFormat
from selffix.skills.python.format import PythonFormat
from selffix.skills.shell.format import ShellFormat

FORMATS: tuple[SkillFormat, ...] = (
    AgentSkillsFormat(),
    PythonFormat(),
    LispFormat(),
    ShellFormat(),
    JavaScriptFormat(),
)
_EXTENSIONS = tuple(it for format in FORMATS for it in format.extensions)


def owner_of(file: str, text: str | None = None) -> SkillFormat | None:
    """Return the format of a file, or None if it is in none.

    Its name decides. Without an extension, the shebang at the start of its `text` does.
    """
    if text and has_no_extension(file):
        return run_by(interpreter_of(text) or "")
    return _by_name(file) if file.lower().endswith(_EXTENSIONS) else None


@lru_cache(maxsize=1 << 14)  # A snapshot asks it of each file, for each other file.
def _by_name(file: str) -> SkillFormat | None:
    return next((format for format in FORMATS if format.owns(file)), None)


def has_no_extension(file: str) -> bool:
    """Whether only its text can tell the file's format."""
    return "." not in file.rpartition("/")[2]


def format_of(file: str, text: str | None = None) -> SkillFormat:
    """As `owner_of`, but raises UsageError if the file is in no format."""
    if format := owner_of(file, text):
        return format
    known = ", ".join(format.name for format in FORMATS)
    raise UsageError("unknown-format", f"{file} is in no skill format that selffix knows ({known})")


def owner_in(snapshot: Snapshot, file: str) -> SkillFormat | None:
    """Return the format of one of a snapshot's files, or None if it is in none."""
    return owner_of(file, snapshot.files.get(file))


def format_in(snapshot: Snapshot, file: str | None = None) -> SkillFormat:
    """Return the format of one of a snapshot's files, by default of the blamed one."""
    file = file or snapshot.file
    return format_of(file, snapshot.files.get(file))


def run_by(program: str) -> SkillFormat | None:
    """Return the format whose scripts the program of this name runs, if any."""
    name = program.removesuffix(".exe")
    return next((format for format in FORMATS if re.fullmatch(format.programs, name)), None)
