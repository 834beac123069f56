"""Find what is wrong with skills by reading them. Many hosts drop a broken one without a word."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import get_args

from selffix.core.errors import UsageError
from selffix.core.files import real_path
from selffix.core.records.base import Record
from selffix.core.records.incidents import SCAN, EntryPoint, Incident, Kind, Tally
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.core.text import source_line
from selffix.detect.diagnose import fingerprint
from selffix.skills.catalog import Catalog
from selffix.skills.format import Skill, SkillFormat
from selffix.skills.gutting import is_gutted
from selffix.skills.outline import Problem, Severity
from selffix.skills.registry import format_of

_MOST_PROBLEMS = 100

_SHOWN_PROBLEMS = 10
_REQUIREMENTS = regex(r"requirements[^/]*\.txt$|pyproject\.toml$")


class FileProblem(Record):
    """A problem in one file, and whether it stops the skill from loading."""

    file: str
    problem: Problem
    """Its severity is for that file alone."""
    stops_skill: bool

    @property
    def severity(self) -> str:
        """Return the severity for the skill: a script that does not parse fails only when run."""
        alone = self.problem.severity
        return "fault" if alone == "error" and not self.stops_skill else alone


class ScanResult(Record):
    """The problems found in one skill's files."""

    skill: Skill
    found: tuple[FileProblem, ...]

    @property
    def ok(self) -> bool:
        """Whether the skill would load."""
        return not any(found.stops_skill for found in self.found)


def hosted_skills(catalog: Catalog, settings: Settings) -> list[Skill]:
    """Return the skills in a format that the host loads; with no host named, all of them."""
    formats, named = host_of(settings).formats, "host" in settings.model_fields_set
    return [s for s in catalog.skills if not named or format_of(s.file).name in formats]


def scan(catalog: Catalog, settings: Settings, skills: Sequence[Skill]) -> list[ScanResult]:
    """Check each skill's files, and those that it needs in order to load."""
    needs = {skill.file: _needed_to_load(catalog, skill) for skill in skills}
    files = {file for skill in skills for file in (*skill.checked, *needs[skill.file])}
    problems = problems_in(catalog, settings, files)
    lost = (found for skill in skills for found in _missing_modules(catalog, settings, skill))
    for file, problem in (*installed_wrongly(catalog, settings, skills), *lost):
        problems[file] = [problem, *problems[file]]
    return [_result(skill, needs[skill.file], problems) for skill in skills]


def installed_wrongly(
    catalog: Catalog, settings: Settings, skills: Sequence[Skill], *, errors_only: bool = False
) -> Iterator[tuple[str, Problem]]:
    """Yield the problems of how these skills lie in their folder, each with its file."""
    texts: dict[SkillFormat, dict[str, str]] = defaultdict(dict)
    for skill in skills:
        texts[format_of(skill.file)][skill.file] = catalog.text(skill.file) or ""
    for format, own in texts.items():
        for file, problem in format.installed_wrongly(own, catalog.files, settings, errors_only):
            yield file, problem.but(by_hand=True)


def _missing_modules(
    catalog: Catalog, settings: Settings, skill: Skill
) -> Iterator[tuple[str, Problem]]:
    """Only of scripts. What a host imports, it imports from a path that it alone knows."""
    if format_of(skill.file).loads_what_it_uses:
        return
    lists = (file for file in skill.files if _REQUIREMENTS.search(file))
    told = "\n".join(catalog.text(file) or "" for file in (skill.file, *lists))
    for file in skill.checked:
        if (
            (format := catalog.owner(file))
            and (text := catalog.text(file))
            and not format.is_test(file)
        ):
            for problem in format.missing_modules(file, text, catalog.files, told, settings):
                yield file, problem.but(by_hand=True)


def touching(
    catalog: Catalog, results: Iterable[ScanResult], paths: Sequence[Path]
) -> list[ScanResult]:
    """Return the results whose skill holds or uses one of these files or folders."""
    for path in paths:
        if not (path.exists() or path.is_symlink()):
            raise UsageError("no-such-path", f"{path} does not exist; check the path")
    named = set(map(real_path, paths))

    def is_named(file: str) -> bool:
        path = catalog.root / file
        seen = (catalog.root.resolve() / file, real_path(path))
        return any(not named.isdisjoint((it, *it.parents)) for it in seen)

    root = catalog.root.resolve()
    inner = {it.relative_to(root).as_posix() for it in named if it.is_relative_to(root)}
    folders = tuple(f"{it}/" for it in inner)

    def is_touched(skill: Skill) -> bool:
        """Bulk data is no part of a family, and is too much to follow the links of."""
        held = (*skill.files, *catalog.reach(skill.file))
        spelt = any(file in inner or file.startswith(folders) for file in held)
        return spelt or any(map(is_named, catalog.family(skill.file)))

    return [result for result in results if is_touched(result.skill)]


def problems_in(
    catalog: Catalog, settings: Settings, files: Iterable[str]
) -> dict[str, list[Problem]]:
    """Parse and lint each of `files` that is in a known format, and return its problems."""
    problems: dict[str, list[Problem]] = {}
    readable: dict[SkillFormat, dict[str, str]] = defaultdict(dict)
    for file in files:
        if not (format := catalog.owner(file)):
            continue
        try:
            text = catalog.read(file)
        except UsageError as error:
            problem = Problem(line=None, code=error.code, message=error.message, by_hand=True)
            problems[file] = [format.unreadable(file, problem, settings)]
            continue
        problems[file] = format.parse(file, text, settings)
        if not problems[file]:
            readable[format][file] = text
            problems[file] = list(format.dangling(file, text, catalog.files))
    for format, texts in readable.items():
        for file, linted in format.lint(texts, settings).items():
            problems[file] += linted
    return {file: _worst(found) for file, found in problems.items()}


def _worst(problems: list[Problem]) -> list[Problem]:
    if len(problems) <= _MOST_PROBLEMS:
        return problems
    order = get_args(Severity)
    return sorted(problems, key=lambda problem: order.index(problem.severity))[:_MOST_PROBLEMS]


def _needed_to_load(catalog: Catalog, skill: Skill) -> set[str]:
    format = format_of(skill.file)
    if not format.loads_what_it_uses:
        return {skill.file}
    return {file for file in catalog.reach(skill.file) if catalog.owner(file) is format}


def _result(skill: Skill, needed: set[str], problems: dict[str, list[Problem]]) -> ScanResult:
    own = set(skill.files)
    files = (file for file in own | needed if file in problems)
    found = [
        FileProblem(file=file, problem=problem, stops_skill=stops)
        for file in sorted(files, key=lambda file: (file != skill.file, file))
        for problem in sorted(problems[file], key=lambda problem: problem.line or 0)
        if (stops := problem.severity == "error" and file in needed) or file in own
    ]
    return ScanResult(skill=skill, found=tuple(found))


def incidents_of(
    catalog: Catalog,
    settings: Settings,
    problems: Mapping[str, Sequence[Problem]],
    severities: Sequence[str],
) -> Iterator[Incident]:
    """Yield an incident for each file, about its worst problem. `severities` are worst first."""
    for file, all_of_them in sorted(problems.items()):
        found = [p for severity in severities for p in all_of_them if p.severity == severity]
        found.sort(key=lambda problem: problem.by_hand)
        if found:
            yield _incident(catalog, settings, file, found)


def gutted(catalog: Catalog, settings: Settings, file: str, before: str) -> Incident | None:
    """Return an incident if the file, which held `before`, is now a note or a stub.

    Only for hosts that would say nothing of it. Where a host logs its failures, those decide.
    """
    text = catalog.text(file)
    if text is None or format_of(catalog.skill_file(file)).hosts_write_logs:
        return None
    if not is_gutted(file, before, text, settings):
        return None
    problem = Problem(line=None, code="gutted", message="an edit left only a note or a stub of it")
    return _incident(catalog, settings, file, [problem]).but(kind="load", gutted=True)


def _incident(catalog: Catalog, settings: Settings, file: str, found: list[Problem]) -> Incident:
    first, text, skill = found[0], catalog.text(file), catalog.skill_of(file)
    kind: Kind = "load" if first.severity == "error" else "runtime"
    if text is not None and not first.by_hand and format_of(file, text).parse(file, text, settings):
        kind = "syntax"
    source = source_line(text or "", first.line) if first.line else ""
    listed = (f"{file}:{p.line or 1}: {p.message}" for p in found[:_SHOWN_PROBLEMS])
    return Incident(
        id=_id(file, kind, source, first),
        skill=skill.name if skill else None,
        file=file,
        kind=kind,
        summary=first.message,
        count=1,
        repairable=not first.by_hand,
        advice=first.message if first.by_hand else None,
        message=first.message,
        line=first.line,
        source_line=source or None,
        entries=(EntryPoint(file=file),),
        evidence=("\n".join(listed),),
        tallies=(Tally(channel="secondhand", log=SCAN),),
    )


def _id(file: str, kind: Kind, source: str, problem: Problem) -> str:
    """A syntax error gets the id that its traceback would."""
    if kind == "syntax":
        return fingerprint.of_syntax(file, source, problem.message)
    return fingerprint.of_message(file, f"{problem.code} {problem.name}", problem.message)
