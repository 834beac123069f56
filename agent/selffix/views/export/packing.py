"""Gather an incident and its skill into a masked bundle."""

from collections.abc import Callable, Sequence
from pathlib import PurePath, PurePosixPath

from selffix.core.errors import RefusedError
from selffix.core.files import real_path
from selffix.core.records.incidents import Call, Incident
from selffix.core.records.verdicts import Subject
from selffix.core.settings import Settings
from selffix.repair.snapshot import subject_of
from selffix.skills.catalog import Catalog
from selffix.skills.closure import closure
from selffix.skills.python.skills import is_test
from selffix.skills.redact import Redactor
from selffix.skills.registry import owner_of
from selffix.views.export.bundle import Bundle, Rules


def pack(
    settings: Settings,
    incident: Incident,
    calls: Sequence[Call],
    original: str | None,
    warn: Callable[[str], None],
) -> Bundle:
    """`original` is the text that failed, where the file may since have been mended."""
    catalog = Catalog(settings)
    known = _subject(catalog, incident, original)
    files = _needed(catalog, known, warn) if known else {}
    calls = [call for call in calls if call.file in files]
    tallies = tuple(tally.but(log=PurePath(tally.log).name) for tally in incident.tallies)
    redactor = Redactor(
        settings, known.files if known else {}, [*incident.inputs, *calls], incident
    )
    for file, text in files.items():
        if _parses(file, text, settings) and not _parses(file, redactor.text(text), settings):
            warn(f"{file} no longer parses once its secrets are masked, so a replay may mislead")
    return Bundle(
        folder=redactor.text(settings.skills.resolve().name.lstrip(".") or "skills"),
        settings=Rules.of(settings),
        incident=redactor.masked(incident.but(tallies=tallies)),
        files=redactor.masked(files),
        calls=redactor.masked(calls),
        placeholders=sorted(redactor.placeholders),
    )


def _subject(catalog: Catalog, incident: Incident, original: str | None) -> Subject | None:
    if incident.file is None:
        return None
    if not _inside(catalog, incident.file):
        message = f"{incident.file} is behind a link out of the skills folder, and is not packed"
        raise RefusedError("outside-roots", f"{message}; give --skills the folder that holds it")
    subject = subject_of(catalog, incident.file, incident)
    mended = {} if original is None else {subject.file: original}
    return subject.but(files=subject.files | mended)


def _needed(catalog: Catalog, subject: Subject, warn: Callable[[str], None]) -> dict[str, str]:
    """The file, its callers, what loads and tests them, and what all those import or read."""
    start = {subject.file, *subject.dependents}
    for skill in filter(None, map(catalog.skill_of, tuple(start))):
        start |= {skill.file, *filter(_loads_or_tests, skill.files)}
    needed = closure(start, lambda name: catalog.uses(name) if _inside(catalog, name) else ())
    files = {name: text for name, text in subject.files.items() if name in needed}
    for name in [name for name in files if not _inside(catalog, name)]:
        warn(f"{name} is left out, as a link leads out of the skills folder; a replay may lack it")
        del files[name]
    return files


def _inside(catalog: Catalog, name: str) -> bool:
    """`roots` allow a repair behind a link, but not that its files are sent away."""
    return real_path(catalog.root / name).is_relative_to(real_path(catalog.root))


def _loads_or_tests(name: str) -> bool:
    return name.endswith(".plug") or (name.endswith(".py") and is_test(PurePosixPath(name)))


def _parses(file: str, text: str, settings: Settings) -> bool:
    format = owner_of(file)
    return not (format and format.parse(file, text, settings))
