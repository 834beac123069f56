"""The problems of one SKILL.md under one host."""

from dataclasses import dataclass
from posixpath import basename, dirname

from selffix.core.errors import UsageError
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.skills.agent_skills.frontmatter import Flaw, frame_of
from selffix.skills.agent_skills.specification import flaws_of
from selffix.skills.endings import LONE_CR, is_cr_ended
from selffix.skills.outline import Problem

_HARMLESS = "ambiguous-value closed-late cut-by-comment dashes-in-value too-deep"
_ANY_NAME = "name-mismatch invalid-name"
_ANY_YAML = "unquoted-colon unquoted-sign unquoted-lines invalid-yaml duplicate-key"
_ANY_VALUE = "not-text not-a-mapping too-long"
_STRICT = (_ANY_NAME, "not-a-mapping")


@dataclass(frozen=True)
class Dialect:
    tolerated: tuple[str, ...]
    """Codes, between spaces. `code:key` holds for that field only."""
    most_bytes: int | None = None
    deepest: int | None = None
    """How many folders below the skills folder the host looks."""
    reads_lone_cr: bool = True

    def tolerates(self, flaw: Flaw) -> bool:
        codes = " ".join((_HARMLESS, *self.tolerated)).split()
        return flaw.code in codes or f"{flaw.code}:{flaw.key}" in codes


DIALECTS = {
    "agent-skills": Dialect(("space-after not-a-mapping",)),
    "codex": Dialect(
        (
            _ANY_NAME,
            "space-before space-after unquoted-colon unquoted-sign missing-field:name",
            "too-long:description too-long:compatibility not-text:compatibility",
        ),
        reads_lone_cr=False,
    ),
    "gemini": Dialect(
        (_ANY_NAME, _ANY_YAML, _ANY_VALUE, "space-after:closing"), deepest=1, reads_lone_cr=False
    ),
    "openclaw": Dialect(
        (
            _ANY_NAME,
            _ANY_VALUE,
            "bom space-after missing-field:name unquoted-sign:description",
            "unquoted-colon:description unquoted-colon:summary unquoted-colon:read_when",
        ),
        most_bytes=256_000,
    ),
    # Whatever it cannot read as frontmatter, Hermes takes for the body.
    "hermes": Dialect(
        (
            _ANY_NAME,
            _ANY_YAML,
            _ANY_VALUE,
            "bom blank-start code-fence space-before space-after delimiter",
            "no-frontmatter unopened unclosed missing-field",
        )
    ),
}


def dialect_of(settings: Settings) -> Dialect:
    name = host_of(settings).dialect
    if name not in DIALECTS:
        message = f"unknown dialect {name!r}; choose one of: {', '.join(DIALECTS)}"
        raise UsageError("unknown-dialect", message)
    if settings.older_host and name != "agent-skills":
        return Dialect(_STRICT, reads_lone_cr=DIALECTS[name].reads_lone_cr)
    return DIALECTS[name]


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
