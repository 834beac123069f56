"""Gather an incident and its skill into a masked bundle."""

from collections.abc import Callable, Sequence
from pathlib import PurePath

from selffix.cases import subject_of
from selffix.catalog import Catalog
from selffix.export.bundle import Bundle, Rules
from selffix.formats import owner_of
from selffix.masking.redactor import Redactor
from selffix.records.incidents import Call, Incident
from selffix.settings import Settings


def pack(
    settings: Settings,
    incident: Incident,
    calls: Sequence[Call],
    original: str | None,
    warn: Callable[[str], None],
) -> Bundle:
    """`original` is the text that failed, where the file may since have been mended."""
    files = _files(Catalog(settings), incident, original)
    calls = [call for call in calls if call.file in files]
    tallies = tuple(tally.but(log=PurePath(tally.log).name) for tally in incident.tallies)
    redactor = Redactor(settings, files, [*incident.inputs, *calls], incident)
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


def _files(catalog: Catalog, incident: Incident, original: str | None) -> dict[str, str]:
    """The skill, what it uses and what uses it. Its other neighbours stay at home."""
    if incident.file is None:
        return {}
    subject = subject_of(catalog, incident.file, incident)
    needed = set().union(*map(catalog.family, (subject.file, *subject.dependents)))
    files = {name: text for name, text in subject.files.items() if name in needed}
    return files if original is None else files | {subject.file: original}


def _parses(file: str, text: str, settings: Settings) -> bool:
    format = owner_of(file)
    return not (format and format.parse(file, text, settings))
