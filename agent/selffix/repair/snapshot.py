"""Pack what a check or a repair needs from the live folder into a self-contained record."""

import re
from collections.abc import Iterable, Iterator
from posixpath import basename, dirname

from selffix.core.files import real_path
from selffix.core.masking.files import dummy_of, holds_credentials
from selffix.core.records.incidents import Call, Incident
from selffix.core.records.verdicts import Snapshot
from selffix.hosts.hooks.base import hook_of
from selffix.skills.catalog import Catalog
from selffix.skills.registry import format_of, owner_of

_PROSE = (".md", ".txt", ".yaml", ".yml", ".json", ".toml")
_NEIGHBOURS_CHARS = 256 * 1024


def snapshot_of(
    catalog: Catalog, file: str, incident: Incident | None = None, calls: Iterable[Call] = ()
) -> Snapshot:
    """Copy `file` and its related files, and those of the good `calls` that can reach it."""
    catalog.locate(file)
    original = catalog.read(file)
    callers = {entry.file for entry in incident.entries} if incident else set()
    users = (set(filter(catalog.holds, catalog.dependents(file))) | callers) - {file}
    dependents = {user for user in users if owner_of(user) is owner_of(file)}
    used = set().union(*(catalog.reach(name) for name in _loaded(catalog, {file, *dependents})))
    near = set().union(*map(catalog.family, {file, *dependents}), _neighbours(catalog, file))
    carried = {name: _carried(catalog, name, used=name in used) for name in sorted(near)}
    texts = {name: text for name, text in carried.items() if text is not None}
    referrers, namesakes = _bound_to_its_name(catalog, file)
    return Snapshot(
        file=file,
        files=texts | {file: original},
        dependents=tuple(sorted(dependents & texts.keys())),
        incident=incident,
        options=tuple(hook_of(catalog.host).options(file, incident, catalog)),
        referrers=referrers,
        namesakes=namesakes,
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
        if holds_credentials(spelling, text, is_code=bool(owner_of(spelling))):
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


def _bound_to_its_name(catalog: Catalog, file: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the referrers and namesakes that renaming the skill after its folder would break."""
    folder, skill = basename(dirname(file)), catalog.skill_of(file)
    if not skill or (skill.file, skill.name) != (file, folder):
        return (), ()
    if (names := _identity(catalog, file)) == (folder,):
        return (), ()
    alike = [it for it in catalog.skills if it != skill and owner_of(it.file) is owner_of(file)]
    namesakes = [
        other.file
        for other in alike
        if other.name == folder
        or (folder in (catalog.text(other.file) or "") and folder in _identity(catalog, other.file))
    ]
    referrers = [
        other
        for name in names
        for other in catalog.files
        if other != file and (owner_of(other) or other.endswith(_PROSE))
        if _refers_to(name, catalog.text(other) or "")
    ]
    return tuple(referrers), tuple(namesakes)


def _identity(catalog: Catalog, file: str) -> tuple[str, ...]:
    return format_of(file).outline(file, catalog.text(file) or "").identity


def _refers_to(name: str, text: str) -> bool:
    """A name that is one plain word counts only where something marks it as a name."""
    word = rf"(?<![\w-]){re.escape(name)}(?![\w-])"
    marked = rf"""(?:[$/@`'"*\[,:]|\b(?:skills?|use|run|invoke|see)) ?{word}|{word}\W* skill"""
    return name in text and bool(re.search(marked if name.isalpha() else word, text, re.I))
