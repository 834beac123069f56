"""Pack what a check or a repair needs from the live folder into a self-contained record."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from posixpath import basename, dirname

from selffix.core.files import real_path
from selffix.core.masking.files import dummy_of, holds_credentials
from selffix.core.records.incidents import Call, Incident
from selffix.core.records.verdicts import Snapshot
from selffix.hosts.hooks.base import hook_of
from selffix.repair.input_files import with_input_files
from selffix.repair.skill_data import SkillData
from selffix.skills.catalog import Catalog
from selffix.skills.closure import closure
from selffix.skills.data_files import fitting
from selffix.skills.registry import format_of, owner_in, owner_of

_PROSE = (".md", ".txt", ".yaml", ".yml", ".json", ".toml")
_NEIGHBOURS_CHARS = 256 * 1024
_HELPERS_USERS_CHARS = 1024 * 1024


def snapshot_of(
    catalog: Catalog,
    file: str,
    incident: Incident | None = None,
    calls: Iterable[Call] = (),
    changing: Collection[str] = (),
) -> Snapshot:
    """Copy `file` and its related files, and those of the good `calls` that can reach them.

    `changing` names further files that a draft may change. They come with all that use them.
    """
    wanted = {name: catalog.read(name) for name in (file, *changing) if catalog.locate(name)}
    callers = {entry.file for entry in incident.entries} if incident else set()
    dependents = {
        it for it in _users(catalog, file) | callers if catalog.owner(it) is catalog.owner(file)
    }
    loaded = dependents.union(wanted, *(_users(catalog, name) for name in changing))
    used = set().union(*map(catalog.reach, _loaded(catalog, loaded)))
    whole = set().union(*map(catalog.family, loaded))
    if incident and incident.stale:  # The text no longer tells which files its commands need.
        used |= set(filter(catalog.holds, whole))
    near = whole.union(_neighbours(catalog, file))
    data = SkillData(catalog, file, dependents | wanted.keys(), whole)
    data_files = {name for name in near if not catalog.owner(name)}
    chosen = (near - data_files) | data.chosen(data_files, used)
    carried = {name: _carried(catalog, name, used=name in used) for name in sorted(chosen)}
    texts = {name: text for name, text in carried.items() if text is not None}
    if incident and incident.stale:  # That they are there is all that can be told of these.
        there = used | data.mentioned(f"{wanted[file]} {incident.stale.model_dump_json()}")
        texts = dict.fromkeys(sorted(it for it in there if not owner_of(it)), "") | texts
    referrers, namesakes = _bound_to_its_name(catalog, file)
    snapshot = Snapshot(
        file=file,
        files=texts | wanted,
        dependents=tuple(sorted((dependents - {file}) & texts.keys())),
        incident=incident and with_input_files(incident, catalog.settings, texts),
        options=tuple(hook_of(catalog.host).options(file, incident, catalog)),
        referrers=referrers,
        namesakes=namesakes,
        linked_out=tuple(name for name in texts if not catalog.holds(name)),
        left_out=data.left_out(texts.keys()),
    )
    whole |= {name for name in near - whole if catalog.family(name) <= near}
    read_only = dict(_read_only(catalog, snapshot, wanted, whole))
    return with_calls(snapshot.but(read_only=read_only), calls)


def snapshot_for_repair(
    catalog: Catalog, file: str, incident: Incident, calls: Iterable[Call] = ()
) -> Snapshot:
    """Copy enough that a draft may also change the helpers of the code that failed."""
    return snapshot_of(catalog, file, incident, calls, [*_helpers(catalog, file, incident)])


def with_calls(snapshot: Snapshot, calls: Iterable[Call]) -> Snapshot:
    """Give the snapshot those of the good calls that can reach one of its files."""
    near, calls = {snapshot.file, *snapshot.dependents}, list(calls)
    further = snapshot.files.keys() - near
    return snapshot.but(
        calls=tuple(call for call in calls if call.file in near),
        further_calls=tuple(call for call in calls if call.file in further),
    )


def covering(snapshot: Snapshot, changed: Iterable[str]) -> Snapshot:
    """Count the other files that a draft changes, and their users, among the dependents."""
    files, format = list(snapshot.files), owner_in(snapshot, snapshot.file)
    others = [name for name in changed if name in files and name != snapshot.file]
    if not (others and format):
        return snapshot
    alike = {name: text for name, text in snapshot.files.items() if owner_of(name, text) is format}
    uses = {name: format.uses(name, text, files) for name, text in alike.items()}
    users = closure(others, lambda used: (name for name in uses if used in uses[name]))
    dependents = (users & alike.keys()).union(snapshot.dependents) - {snapshot.file}
    calls = (*snapshot.calls, *snapshot.further_calls)
    return with_calls(snapshot.but(dependents=tuple(sorted(dependents))), calls)


def _users(catalog: Catalog, file: str) -> set[str]:
    alike = (
        name for name in catalog.dependents(file) if catalog.owner(name) is catalog.owner(file)
    )
    return set(filter(catalog.holds, alike))


def _helpers(catalog: Catalog, file: str, incident: Incident) -> Iterator[str]:
    """The code that the failing call could reach, but for what has too many users to carry."""
    starts = {file, *(entry.file for entry in incident.entries)}
    seen = set().union(*map(catalog.family, starts | _users(catalog, file)))
    room = _HELPERS_USERS_CHARS
    for name in sorted(set().union(*map(catalog.reach, starts)) - {file}):
        if not (catalog.owner(name) and catalog.holds(name) and _is_copied(catalog, name)):
            continue
        more = set().union(*map(catalog.family, {name, *_users(catalog, name)} - seen)) - seen
        if (size := sum(len(catalog.text(it) or "") for it in more)) <= room:
            room, seen = room - size, seen | more
            yield name


def _is_copied(catalog: Catalog, name: str) -> bool:
    text = catalog.text(name)
    return text is not None and _carried(catalog, name, used=False) == text


def _read_only(
    catalog: Catalog, snapshot: Snapshot, wanted: Collection[str], whole: set[str]
) -> Iterator[tuple[str, str]]:
    """Yield the code that no draft can be checked on, and why. `whole` came with all it uses."""
    code = [name for name in snapshot.files if owner_in(snapshot, name)]
    # Of several names for one file, one that was asked for counts, or else the file's own.
    ranked = sorted(code, key=lambda it: (it not in wanted, (catalog.root / it).is_symlink()))
    names = {real_path(catalog.root / name): name for name in reversed(ranked)}
    names[real_path(catalog.root / snapshot.file)] = snapshot.file
    for name in code:
        if not catalog.holds(name):
            yield name, "it leads out of the skills folder; see the setting `roots`"
        elif (same := names[real_path(catalog.root / name)]) != name:
            yield name, f"it is the same file as {same}"
        elif snapshot.files[name] != catalog.text(name):
            yield name, "it holds credentials"
        elif name not in wanted and (unseen := {name, *_users(catalog, name)} - whole):
            yield (
                name,
                f"the change could not be tried on {min(unseen)}, which was not copied whole",
            )


def _loaded(catalog: Catalog, files: set[str]) -> set[str]:
    return files | set(map(catalog.skill_file, files))


def _carried(catalog: Catalog, name: str, *, used: bool) -> str | None:
    """Credentials never travel: code that reads them gets a dummy. What a link leads out to is
    taken only where the code names it.
    """
    text = catalog.text(name) if used or catalog.holds(name) else None
    if text is None:
        return None
    for spelling in (name.rpartition("/")[2], real_path(catalog.root / name).name):
        if holds_credentials(spelling, text, is_code=bool(owner_of(spelling, text))):
            return dummy_of(spelling, text) if used else None
    return text


def _neighbours(catalog: Catalog, file: str) -> Iterator[str]:
    """Files that a draft might begin to import, as many as are cheap to carry."""
    room, format = _NEIGHBOURS_CHARS, catalog.owner(file)
    for name in catalog.code_files:
        if catalog.owner(name) is format and dirname(name) in ("", dirname(file)):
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
    alike = [
        it for it in catalog.skills if it != skill and catalog.owner(it.file) is catalog.owner(file)
    ]
    namesakes = [
        other.file
        for other in alike
        if other.name == folder
        or (folder in (catalog.text(other.file) or "") and folder in _identity(catalog, other.file))
    ]
    others = [it for it in _searchable(catalog) if it != file] if names else []
    referrers = [it for name in names for it in others if _refers_to(name, catalog.text(it) or "")]
    return tuple(referrers), tuple(namesakes)


def _searchable(catalog: Catalog) -> list[str]:
    """All the code, and the prose and settings that are no bulk data."""
    prose = defaultdict[str, list[str]](list)
    for file in (it for it in catalog.files if it.endswith(_PROSE)):
        prose[dirname(catalog.skill_file(file)) if catalog.skill_of(file) else ""].append(file)
    texts = set[str]().union(*(fitting(it, home, catalog.size) for home, it in prose.items()))
    return sorted(texts.union(catalog.code_files))


def _identity(catalog: Catalog, file: str) -> tuple[str, ...]:
    text = catalog.text(file) or ""
    return format_of(file, text).outline(file, text).identity


def _refers_to(name: str, text: str) -> bool:
    """A name that is one plain word counts only where something marks it as a name."""
    word = rf"(?<![\w-]){re.escape(name)}(?![\w-])"
    marked = rf"""(?:[$/@`'"*\[,:]|\b(?:skills?|use|run|invoke|see)) ?{word}|{word}\W* skill"""
    return name in text and bool(re.search(marked if name.isalpha() else word, text, re.I))
