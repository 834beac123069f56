"""Problems that were found by reading, as incidents for the repair loop."""

from collections.abc import Iterator, Mapping, Sequence

from selffix.core.lines import source_line
from selffix.core.records.incidents import Entry, Incident, Kind, Tally
from selffix.core.settings import Settings
from selffix.detect.diagnose import fingerprint
from selffix.skills.catalog import Catalog
from selffix.skills.outline import Problem
from selffix.skills.registry import format_of

_SHOWN_PROBLEMS = 10


def incidents_of(
    catalog: Catalog,
    settings: Settings,
    problems: Mapping[str, Sequence[Problem]],
    severities: Sequence[str],
) -> Iterator[Incident]:
    """One for each file, about the first of its worst problems. `severities` are worst first."""
    for file, all_of_them in sorted(problems.items()):
        found = [p for severity in severities for p in all_of_them if p.severity == severity]
        if found:
            yield _incident(catalog, settings, file, found)


def _incident(catalog: Catalog, settings: Settings, file: str, found: list[Problem]) -> Incident:
    first, text, skill = found[0], catalog.text(file), catalog.skill_of(file)
    kind: Kind = "load" if first.severity == "error" else "runtime"
    if text is not None and format_of(file).parse(file, text, settings):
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
        repairable=text is not None,
        advice=None if text is not None else first.message,
        message=first.message,
        line=first.line,
        source_line=source or None,
        entries=(Entry(file=file),),
        evidence=("\n".join(listed),),
        tallies=(Tally(channel="secondhand", log="scan"),),
    )


def _id(file: str, kind: Kind, source: str, problem: Problem) -> str:
    """A syntax error gets the id that its traceback would."""
    if kind == "syntax":
        return fingerprint.of_syntax(file, source, problem.message)
    return fingerprint.of_message(file, f"{problem.code} {problem.name}", problem.message)
