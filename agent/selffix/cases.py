"""Pack what a check or a repair needs from the live folder into a self-contained record."""

from collections.abc import Iterable

from selffix.catalog import Catalog
from selffix.records.incidents import Call, Incident
from selffix.records.verdicts import Subject


def subject_of(
    catalog: Catalog, file: str, incident: Incident | None = None, calls: Iterable[Call] = ()
) -> Subject:
    """`calls` are good calls to any skill; those that can reach `file` are kept."""
    catalog.locate(file)
    original = catalog.read(file)
    callers = {entry.file for entry in incident.entries} if incident else set()
    dependents = (catalog.dependents(file) | callers) - {file}
    needed = set().union(*map(catalog.family, {file, *dependents}))
    texts = {name: text for name in sorted(needed) if (text := catalog.text(name)) is not None}
    return Subject(
        file=file,
        files=texts | {file: original},
        dependents=tuple(sorted(dependents & texts.keys())),
        incident=incident,
        calls=tuple(call for call in calls if call.file == file or call.file in dependents),
    )
