"""Move a skill out of the host's sight, and back.

Both journal first and only ever rename, so each file is always whole in one place or the other,
and what a crash left half done is finished by the same code.
"""

import os
import secrets
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from selffix.core.errors import RefusedError, UnavailableError, UsageError
from selffix.core.records.base import sha256
from selffix.core.records.changes import QuarantinedSkill
from selffix.core.records.incidents import Incident
from selffix.core.records.tickets import SELFFIX
from selffix.core.records.verdicts import Snapshot
from selffix.core.settings import Settings
from selffix.review.hints import has_model, how_to_mend
from selffix.review.swap.reload import reload_file
from selffix.skills.catalog import Catalog, read_text
from selffix.skills.format import Skill
from selffix.store.transaction import Transaction
from selffix.store.values import Name
from selffix.store.workspace import Workspace


class Released(NamedTuple):
    """A skill that is back from quarantine."""

    file: str
    problem: str | None
    """What went wrong with the reload."""


class CatalogWithHeld(Catalog):
    """A catalog that includes quarantined skills, which a host may still have loaded."""

    def __init__(self, settings: Settings, skills: list[QuarantinedSkill]) -> None:
        super().__init__(settings)
        self._held = {
            file: Path(place, PurePosixPath(file).relative_to(path))
            for held in skills
            for path, place in _kept(held).items()
            for file in held.files
            if PurePosixPath(file).is_relative_to(path) and not (self.root / file).exists()
        }

    @cached_property
    def files(self) -> list[str]:
        return sorted({*super().files, *self._held})

    def read(self, file: str) -> str:
        return read_text(self._held[file], file) if file in self._held else super().read(file)

    def digest(self, file: str) -> str | None:
        text = self.text(file) if file in self._held else None
        return super().digest(file) if text is None else sha256(text)


def quarantined(tx: Transaction) -> list[QuarantinedSkill]:
    """List the skills in quarantine, and those on their way in or out."""
    return tx.values.parsed(Name.QUARANTINE, list[QuarantinedSkill]) or []


def is_quarantined(tx: Transaction, file: str) -> bool:
    """Whether the file belongs to a skill in quarantine."""
    return _find(tx, file) is not None


def quarantine(workspace: Workspace, incident: Incident) -> None:
    """Move the incident's skill out of the skills folder, and reload the host.

    Raises, with nothing moved, if the skill must stay or cannot be moved.
    """
    settings, catalog = workspace.settings, Catalog(workspace.settings)
    skill = _movable(catalog, settings, incident)
    places = {path: _places(settings, path) for path in _paths(catalog, skill)}
    with workspace.locked(skill.file):
        with workspace.store.write() as tx:
            if other := tx.proposals.open_for(skill.file):
                raise RefusedError("already-open", f"{skill.file} has proposal {other.id}")
            if is_quarantined(tx, skill.file):
                raise RefusedError("quarantined", f"an earlier {skill.file} is in quarantine")
            about = {"file": skill.file, "skill": skill.name, "incident": incident.id}
            held = QuarantinedSkill(**about, files=skill.files, places=places, since=tx.now)
            _note(tx, held)
        _leave(workspace, held)


def release(workspace: Workspace, name: str, actor: str) -> Released | None:
    """Put a quarantined skill back, and reload the host.

    `name` is the skill's, or a file or folder of it. Returns None if it is in place already.
    """
    with workspace.store.read() as tx:
        found = _find(tx, name) or next(
            (held for held in quarantined(tx) if held.skill == name), None
        )
    if found is None:
        catalog = Catalog(workspace.settings)
        if os.path.lexists(catalog.root / name) or name in {s.name for s in catalog.skills}:
            return None
        message = f"{name} is not in quarantine; `selffix status` lists what is"
        raise UsageError("not-quarantined", message)
    with workspace.locked(found.file):
        with workspace.store.write() as tx:
            if held := _find(tx, found.file):
                _refuse_to_overwrite(workspace.settings, held)
                _note(tx, held.but(state="returning"))
        return Released(held.file, _return(workspace, held, actor)) if held else None


def finish_interrupted(workspace: Workspace, file: str) -> None:
    """Finish a quarantine or a release that a crash left half done."""
    with workspace.locked(file):
        with workspace.store.read() as tx:
            held = _find(tx, file)
        if held and held.state == "leaving":
            _leave(workspace, held)
        elif held and held.state == "returning":
            _return(workspace, held, SELFFIX)


def _movable(catalog: Catalog, settings: Settings, incident: Incident) -> Skill:
    from selffix.repair.gate.rules import unchangeable  # Idle, the sidecar needs no gate.

    if not (skill := catalog.skill_of(incident.file or "")):
        raise RefusedError("no-skill", f"{incident.file} belongs to no one skill")
    catalog.locate(str(PurePosixPath(skill.file).parent))
    users = {entry.file for entry in incident.entries}.union(*map(catalog.dependents, skill.files))
    if others := sorted(user for user in users - set(skill.files) if catalog.skill_of(user)):
        raise RefusedError("shared", f"{others[0]} needs {skill.file}")
    snapshot = Snapshot(file=skill.file, files={skill.file: catalog.text(skill.file) or ""})
    if why := unchangeable(snapshot, settings):
        raise RefusedError("protected", why)
    return skill


def _paths(catalog: Catalog, skill: Skill) -> list[str]:
    """List what to move: the skill's own folder, or its file with companions such as a manifest."""
    main = PurePosixPath(skill.file)
    inside = {file for file in catalog.files if file.startswith(f"{main.parent}/")}
    if main.parent.name == skill.name and inside <= set(skill.files):
        return [str(main.parent)]
    return [f for f in skill.files if PurePosixPath(f).with_suffix("") == main.with_suffix("")]


def _places(settings: Settings, path: str) -> tuple[str, ...]:
    """List where a path may be moved to, best first.

    A rename cannot leave its mount, so the last is a hidden name beside the path.
    """
    folders = (*settings.out_of_sight, (settings.skills.resolve() / path).parent)
    name = f".selffix-{secrets.token_hex(4)}.held"
    return tuple(str(folder / name) for folder in folders)


def _leave(workspace: Workspace, held: QuarantinedSkill) -> None:
    settings = workspace.settings
    try:
        for path, places in held.places.items():
            if path not in _kept(held) and os.path.lexists(settings.skills / path):
                _rename_to_first(settings.skills / path, places)
    except OSError as error:
        _put_back(settings, held)
        with workspace.store.write() as tx:
            _forget(tx, held)
        message = f"cannot move {error.filename}: {error.strerror}"
        raise UnavailableError("cannot-write", message) from error
    if settings.reload.socket:
        problem: str | None = "it cannot be asked to unload a skill"
    else:
        problem = reload_file(settings, held.file, held.skill)
    detail = f"{held.file} was moved to {', '.join(_kept(held).values())}"
    detail += f"; the host may still run it, as {problem}" if problem else ""
    with workspace.store.write() as tx:
        _note(tx, held.but(state="held"))
        tx.trail.add("quarantined", detail, incident=held.incident, file=held.file)


def _return(workspace: Workspace, held: QuarantinedSkill, actor: str) -> str | None:
    _put_back(workspace.settings, held)
    problem = reload_file(workspace.settings, held.file, held.skill)
    detail = f"{held.file} is back from quarantine" + (f", but {problem}" if problem else "")
    with workspace.store.write() as tx:
        _forget(tx, held)
        with_model = has_model(workspace, tx)
        note = f"{detail}; {how_to_mend(held.file, held.incident, with_model=with_model)}"
        tx.tickets.change(held.incident, note=note, suggests_retry=with_model)
        tx.trail.add("released", detail, actor=actor, incident=held.incident, file=held.file)
    return problem


def _put_back(settings: Settings, held: QuarantinedSkill) -> None:
    _refuse_to_overwrite(settings, held)
    for path, place in _kept(held).items():
        (settings.skills / path).parent.mkdir(parents=True, exist_ok=True)
        Path(place).rename(settings.skills / path)


def _refuse_to_overwrite(settings: Settings, held: QuarantinedSkill) -> None:
    for path, place in _kept(held).items():
        if os.path.lexists(settings.skills / path):
            message = f"there is a new {path}; move it away first, or delete the old one, {place}"
            raise RefusedError("would-overwrite", message)


def _rename_to_first(path: Path, places: tuple[str, ...]) -> None:
    for place in places[:-1]:
        with suppress(OSError):
            path.rename(place)
            return
    path.rename(places[-1])


def _kept(held: QuarantinedSkill) -> dict[str, str]:
    places = held.places.items()
    return {path: place for path, each in places for place in each if os.path.lexists(place)}


def _find(tx: Transaction, file: str) -> QuarantinedSkill | None:
    return next((h for h in quarantined(tx) if file in (*h.files, *h.places)), None)


def _note(tx: Transaction, held: QuarantinedSkill) -> None:
    tx.values.put(Name.QUARANTINE, [*_others(tx, held), held.model_dump()])


def _forget(tx: Transaction, held: QuarantinedSkill) -> None:
    tx.values.put(Name.QUARANTINE, _others(tx, held))


def _others(tx: Transaction, held: QuarantinedSkill) -> list[dict[str, object]]:
    return [each.model_dump() for each in quarantined(tx) if each.file != held.file]
