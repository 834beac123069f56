"""Find the problems of a SKILL.md, given what the host's dialect tolerates."""

import re
from dataclasses import dataclass
from posixpath import basename, dirname

from selffix.core.errors import UsageError
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.skills.agent_skills.frontmatter import Violation, find_frontmatter
from selffix.skills.agent_skills.specification import violations_of
from selffix.skills.endings import LONE_CR, is_cr_ended
from selffix.skills.outline import Problem

_HARMLESS = "ambiguous-value closed-late cut-by-comment dashes-in-value too-deep"
_ANY_NAME = "name-mismatch invalid-name"
_ANY_YAML = "unquoted-colon unquoted-sign unquoted-lines invalid-yaml duplicate-key"
_ANY_VALUE = "not-text not-a-mapping too-long"
_STRICT = (_ANY_NAME, "not-a-mapping")


@dataclass(frozen=True)
class Dialect:
    """How one host's reading of SKILL.md departs from the specification."""

    tolerated: tuple[str, ...]
    """Codes, between spaces. `code:key` holds for that field only."""
    most_bytes: int | None = None
    deepest: int | None = None
    """How many folders below the skills folder the host looks."""
    reads_lone_cr: bool = True
    hidden: str = ""
    """A pattern for the paths of the hidden folders that it looks in."""

    def tolerates(self, violation: Violation) -> bool:
        """Whether the host loads a file with this violation."""
        codes = " ".join((_HARMLESS, *self.tolerated)).split()
        return violation.code in codes or f"{violation.code}:{violation.key}" in codes


DIALECTS = {
    "agent-skills": Dialect(("space-after not-a-mapping",), hidden=".*"),
    "claude-code": Dialect(
        (
            _ANY_NAME,
            _ANY_YAML,
            _ANY_VALUE,
            "bom blank-start code-fence space-before space-after delimiter",
            "no-frontmatter unopened unclosed missing-field",
        ),
        deepest=1,
        hidden="[^/]+",
    ),
    "opencode": Dialect(
        (_ANY_NAME, "bom space-after unquoted-colon not-a-mapping too-long"), reads_lone_cr=False
    ),
    "codex": Dialect(
        (
            _ANY_NAME,
            "space-before space-after unquoted-colon unquoted-sign missing-field:name",
            "too-long:description too-long:compatibility not-text:compatibility",
        ),
        reads_lone_cr=False,
        hidden=r"\.system",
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
        ),
        hidden=r"(?!(?:.*/)?\.(?:hub|archive)$).*",
    ),
}


def dialect_of(settings: Settings) -> Dialect:
    """Return the host's dialect. Raises UsageError for an unknown one."""
    name = host_of(settings).dialect
    if name not in DIALECTS:
        message = f"unknown dialect {name!r}; choose one of: {', '.join(DIALECTS)}"
        raise UsageError("unknown-dialect", message)
    if settings.older_host and name != "agent-skills":
        return Dialect(_STRICT, reads_lone_cr=DIALECTS[name].reads_lone_cr)
    return DIALECTS[name]


def looks_in(folder: str, settings: Settings) -> bool:
    """Whether the host looks in this hidden folder, and there is a skill to find."""
    found = (
        it
        for depth in range(3)
        for it in (settings.skills / folder).glob("*/" * depth + "SKILL.md")
    )
    return bool(re.fullmatch(dialect_of(settings).hidden, folder)) and any(found)


def errors(file: str, text: str, settings: Settings) -> list[Problem]:
    """Return the problems that stop the host from loading the file."""
    return [problem for problem in _problems(file, text, settings) if problem.severity == "error"]


def warnings(file: str, text: str, settings: Settings) -> list[Problem]:
    """Return the problems that the host tolerates."""
    return [problem for problem in _problems(file, text, settings) if problem.severity != "error"]


def folder_of(file: str, settings: Settings) -> str:
    """Return the name of the folder that holds the file, which the skill must be named after."""
    return basename(dirname(file)) or settings.skills.resolve().name


def _problems(file: str, text: str, settings: Settings) -> list[Problem]:
    dialect = dialect_of(settings)
    violations = violations_of(find_frontmatter(text), folder_of(file, settings))
    if is_cr_ended(text) and not dialect.reads_lone_cr:
        violations.insert(0, Violation(LONE_CR.code, 0, LONE_CR.message))
    if dialect.most_bytes and len(text.encode()) > dialect.most_bytes:
        violations.append(
            Violation("too-large", 0, f"the file is larger than {dialect.most_bytes} bytes")
        )
    if dialect.deepest and file.count("/") > dialect.deepest:
        message = f"the host looks only {dialect.deepest} folder deep in its skills folder"
        violations.append(Violation("too-deep", 0, message))
    return [
        Problem(
            line=violation.index + 1,
            code=violation.code,
            message=violation.message,
            severity="warning" if dialect.tolerates(violation) else "error",
        )
        for violation in violations
    ]
