"""Pack what a check or a repair needs from the live folder into a self-contained record."""

from collections.abc import Iterable, Iterator
from posixpath import dirname

from selffix.catalog import Catalog
from selffix.formats import owner_of
from selffix.records.incidents import Call, Incident
from selffix.records.verdicts import Subject

_NEIGHBOURS_CHARS = 256 * 1024


def subject_of(
    catalog: Catalog, file: str, incident: Incident | None = None, calls: Iterable[Call] = ()
) -> Subject:
    """`calls` are good calls to any skill; those that can reach `file` are kept."""
    catalog.locate(file)
    original = catalog.read(file)
    callers = {entry.file for entry in incident.entries} if incident else set()
    users = (catalog.dependents(file) | callers) - {file}
    dependents = {user for user in users if owner_of(user) is owner_of(file)}
    needed = set().union(*map(catalog.family, {file, *dependents}))
    needed |= set(_neighbours(catalog, file))
    texts = {name: text for name in sorted(needed) if (text := catalog.text(name)) is not None}
    return Subject(
        file=file,
        files=texts | {file: original},
        dependents=tuple(sorted(dependents & texts.keys())),
        incident=incident,
        calls=tuple(call for call in calls if call.file == file or call.file in dependents),
    )


def _neighbours(catalog: Catalog, file: str) -> Iterator[str]:
    """Files that a draft might begin to import, as many as are cheap to carry."""
    room = _NEIGHBOURS_CHARS
    for name in catalog.files:
        if dirname(name) in ("", dirname(file)) and owner_of(name) is owner_of(file):
            room -= len(catalog.text(name) or "")
            if room < 0:
                return
            yield name
