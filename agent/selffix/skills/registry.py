"""The skill formats that selffix knows.

`base` is the seam. Each format's package gives an `outline` and `facts` in the same terms. Its
parts are imported when first used, since every command starts by asking each format what it `owns`.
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
    return next((format for format in FORMATS if format.owns(file)), None)


def format_of(file: str) -> SkillFormat:
    if format := owner_of(file):
        return format
    known = ", ".join(format.name for format in FORMATS)
    raise UsageError("unknown-format", f"{file} is in no skill format that selffix knows ({known})")
