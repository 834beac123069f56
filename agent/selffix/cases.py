"""Pack what a check or a repair needs from the live folder into a self-contained record."""

from collections.abc import Iterable, Iterator
from posixpath import dirname

from selffix.catalog import Catalog, real_path
from selffix.formats import owner_of
from selffix.masking.files import dummy_of, holds_credentials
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
    users = (set(filter(catalog.holds, catalog.dependents(file))) | callers) - {file}
    dependents = {user for user in users if owner_of(user) is owner_of(file)}
    used = set().union(*(catalog.reach(name) for name in _loaded(catalog, {file, *dependents})))
    near = set().union(*map(catalog.family, {file, *dependents}), _neighbours(catalog, file))
    carried = {name: _carried(catalog, name, used=name in used) for name in sorted(near)}
    texts = {name: text for name, text in carried.items() if text is not None}
    return Subject(
        file=file,
        files=texts | {file: original},
        dependents=tuple(sorted(dependents & texts.keys())),
        incident=incident,
        calls=tuple(call for call in calls if call.file == file or call.file in dependents),
    )


def _loaded(catalog: Catalog, files: set[str]) -> set[str]:
    return files | set(map(catalog.skill_file, files))


def _carried(catalog: Catalog, name: str, *, used: bool) -> str | None:
    """Credentials never travel: code that reads them gets a dummy. What a link leads out to is
    taken only where the skill would not load without it.
    """
    text = catalog.text(name)
    if text is None or not (used or catalog.holds(name)):
        return None
    for spelling in (name.rpartition("/")[2], real_path(catalog.root / name).name):
        if not owner_of(spelling) and holds_credentials(spelling, text):
            return dummy_of(spelling, text) if used else None
    return text


def _neighbours(catalog: Catalog, file: str) -> Iterator[str]:
    """Files that a draft might begin to import, as many as are cheap to carry."""
    room = _NEIGHBOURS_CHARS
    for name in catalog.files:
        if dirname(name) in ("", dirname(file)) and owner_of(name) is owner_of(file):
            room -= len(catalog.text(name) or "")
            if room < 0:
                return
            yield name
