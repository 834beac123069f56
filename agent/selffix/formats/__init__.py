"""The skill formats that selffix knows.

`base` is the seam. Each format's package gives an `outline` and `facts` in the same terms. Its
parts are imported when first used, since every command starts by asking each format what it `owns`.
"""

from selffix.errors import UsageError
from selffix.formats.agent_skills import AgentSkillsFormat
from selffix.formats.base import SkillFormat
from selffix.formats.lisp import LispFormat
from selffix.formats.python import PythonFormat
from selffix.formats.shell import ShellFormat

FORMATS: tuple[SkillFormat, ...] = (
    AgentSkillsFormat(),
    PythonFormat(),
    LispFormat(),
    ShellFormat(),
)


def owner_of(file: str) -> SkillFormat | None:
    return next((format for format in FORMATS if format.owns(file)), None)


def format_of(file: str) -> SkillFormat:
    if format := owner_of(file):
        return format
    known = ", ".join(format.name for format in FORMATS)
    raise UsageError("unknown-format", f"{file} is in no skill format that selffix knows ({known})")
