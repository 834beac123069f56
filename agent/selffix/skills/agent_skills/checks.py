"""The problems of one SKILL.md under one host."""

from posixpath import basename, dirname

from selffix.core.settings import Settings
from selffix.skills.agent_skills.dialects import dialect_of
from selffix.skills.agent_skills.flaws import Flaw
from selffix.skills.agent_skills.frontmatter import frame_of
from selffix.skills.agent_skills.specification import flaws_of
from selffix.skills.endings import LONE_CR, is_cr_ended
from selffix.skills.outline import Problem


def errors(file: str, text: str, settings: Settings) -> list[Problem]:
    return [problem for problem in _problems(file, text, settings) if problem.severity == "error"]


def warnings(file: str, text: str, settings: Settings) -> list[Problem]:
    return [problem for problem in _problems(file, text, settings) if problem.severity != "error"]


def folder_of(file: str, settings: Settings) -> str:
    return basename(dirname(file)) or settings.skills.resolve().name


def _problems(file: str, text: str, settings: Settings) -> list[Problem]:
    dialect = dialect_of(settings)
    flaws = flaws_of(frame_of(text), folder_of(file, settings))
    if is_cr_ended(text) and not dialect.reads_lone_cr:
        flaws.insert(0, Flaw(LONE_CR.code, 0, LONE_CR.message))
    if dialect.most_bytes and len(text.encode()) > dialect.most_bytes:
        flaws.append(Flaw("too-large", 0, f"the file is larger than {dialect.most_bytes} bytes"))
    if dialect.deepest and file.count("/") > dialect.deepest:
        message = f"the host looks only {dialect.deepest} folder deep in its skills folder"
        flaws.append(Flaw("too-deep", 0, message))
    return [
        Problem(
            line=flaw.index + 1,
            code=flaw.code,
            message=flaw.message,
            severity="warning" if dialect.tolerates(flaw) else "error",
        )
        for flaw in flaws
    ]
