"""Find the problems of a SKILL.md's text, and which of them keep the host from loading it.

The host's reader says whether it loads the file. The specification's violations say why not.
"""

import codecs
import re
from collections.abc import Iterator
from posixpath import basename, dirname

from selffix.core.files import MAX_FILE_BYTES
from selffix.core.settings import Settings
from selffix.skills.agent_skills.dialects import DIALECTS, Dialect, dialect_of
from selffix.skills.agent_skills.fields import read_fields
from selffix.skills.agent_skills.frontmatter import Violation, find_frontmatter
from selffix.skills.agent_skills.readers import DroppedError
from selffix.skills.agent_skills.specification import violations_of
from selffix.skills.endings import LONE_CR, is_cr_ended
from selffix.skills.outline import Problem, Severity

_FRAME = "lone-cr bom blank-start code-fence space-before space-after delimiter no-frontmatter"
_FRAME += " unopened unclosed"
_YAML = "unquoted-colon unquoted-sign unquoted-lines invalid-yaml duplicate-key yaml-bomb"
_VALUE = "missing-field not-text not-a-mapping too-long ambiguous-value"
_HARMLESS = "ambiguous-value closed-late cut-by-comment dashes-in-value not-a-mapping"
_NAMING = "name-mismatch invalid-name"
_SHOWN_CHARS = 60


def errors(file: str, text: str, settings: Settings) -> list[Problem]:
    """Return the problems that stop the host from loading the file."""
    return [problem for problem in _problems(file, text, settings) if problem.severity == "error"]


def others(file: str, text: str, settings: Settings) -> list[Problem]:
    """Return the problems in spite of which the host loads the file."""
    problems = _problems(file, text, settings)
    return [it for it in problems if it.severity != "error"] + [*_replaced(file, text, settings)]


def of_unreadable(file: str, problem: Problem, settings: Settings) -> Problem:
    """Judge a file that is too large for selffix, or not UTF-8, as the host may yet read it."""
    dialect = dialect_of(settings)
    if problem.code not in ("encoding", "too-large") or not dialect.read:
        return problem
    with (settings.skills / file).open("rb") as opened:
        start = opened.read(MAX_FILE_BYTES)
    if problem.code == "encoding" and not dialect.encodings:
        return problem
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = start.decode(
        "utf-16" if is_wide and "utf-16" in dialect.encodings else "utf-8", "replace"
    )
    return problem.but(severity="error" if errors(file, text, settings) else "warning")


def folder_of(file: str, settings: Settings) -> str:
    """Return the name of the folder that holds the file, which the skill must be named after."""
    return basename(dirname(file)) or settings.skills.resolve().name


def _problems(file: str, text: str, settings: Settings) -> list[Problem]:
    dialect, folder = dialect_of(settings), folder_of(file, settings)
    violations = violations_of(find_frontmatter(text), folder)
    if is_cr_ended(text) and "lone-cr" not in dialect.overlooks:
        violations.insert(0, Violation(LONE_CR.code, 0, LONE_CR.message))
    hosts = {"": dialect} if dialect.read else {n: it for n, it in DIALECTS.items() if it.read}
    causes = {name: _causes(host, text, folder, violations) for name, host in hosts.items()}
    for found in causes.values():
        violations += [it for it in found if it not in violations]
    problems = []
    for it in violations:
        droppers = [name for name, found in causes.items() if it in found]
        stops = droppers or (settings.older_host and _is_refused_by_older(it, dialect))
        some = any(droppers) and not settings.older_host
        problems.append(
            Problem(
                line=it.index + 1,
                code=it.code,
                message=it.message + f" (dropped by {', '.join(droppers)})" * some,
                severity="error" if stops else "warning",
            )
        )
    return problems


def _is_refused_by_older(violation: Violation, dialect: Dialect) -> bool:
    """No release of an agent minds a name, but the specification's validator does."""
    return violation.code not in f"{_HARMLESS} {_NAMING if dialect.read else 'space-after'}".split()


def _causes(host: Dialect, text: str, folder: str, violations: list[Violation]) -> list[Violation]:
    """The violations for which the host drops the file, or else its own reason."""
    if host.most_bytes and len(text.encode()) > host.most_bytes:
        return [Violation("too-large", 0, f"the file is larger than {host.most_bytes} bytes")]
    try:
        assert host.read
        host.read(text, folder)
    except DroppedError as dropped:
        frame = [it for it in violations if it.code in set(_FRAME.split()) - {*host.overlooks}]
        yaml = [it for it in violations if it.code in _YAML.split()]
        value = [it for it in violations if it.code in _VALUE.split() and it.key == dropped.part]
        suspects = frame if dropped.part == "delimiters" else value or frame + yaml
        return suspects or [Violation("invalid-yaml", 0, dropped.reason)]
    return []


def _replaced(file: str, text: str, settings: Settings) -> Iterator[Problem]:
    """A model picks a skill by its description, so with another one the skill is never used."""
    if not (read := dialect_of(settings).read):
        return
    try:
        listed = read(text, folder_of(file, settings)).description
    except DroppedError:
        return
    frontmatter = find_frontmatter(text)
    field = read_fields(frontmatter)[0].get("description")
    written = field.text if field else ""
    above = "".join(frontmatter.lines[: frontmatter.body])
    if _words(written) <= _words(listed) and (written or _words(listed) <= _words(above)):
        return
    how = f"as {listed[:_SHOWN_CHARS]!r}" if listed else "with no description"
    severity: Severity = "fault" if written else "warning"
    yield Problem(
        line=field.index + 1 if field else 1,
        code="description-replaced",
        message=f"the host silently lists the skill {how}"
        + ", not as described here" * bool(written),
        severity=severity,
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
