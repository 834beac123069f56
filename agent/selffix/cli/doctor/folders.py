"""Can selffix change the skills, and keep its store?"""

import os
from collections.abc import Iterator
from pathlib import Path

from selffix.cli.doctor.result import Remark
from selffix.core.errors import RefusedError
from selffix.core.settings import Settings
from selffix.repair.gate.place import covers
from selffix.skills.catalog import Catalog


def check_skills(settings: Settings) -> Iterator[Remark]:
    catalog = Catalog(settings)
    if not catalog.skills:
        yield "failed", f"found none in {catalog.root}; name the host's folder with --skills"
        return
    yield "ok", f"{len(catalog.skills)} in {catalog.root}"
    for pattern in settings.gate.protect:
        if not any(covers(pattern, file) for file in catalog.files):
            cure = "give a glob for each, relative to the skills folder"
            yield "warning", f"{pattern!r} in gate.protect matches no file; {cure}"
    folders = set()
    for skill in catalog.skills:
        try:
            folders.add(catalog.locate(skill.file).parent)
        except RefusedError as error:
            yield "warning", error.message
    if locked := sorted(folder for folder in folders if not _writable(folder)):
        cure = "mount it read-write, or run selffix as its owner"
        yield "failed", f"cannot write in {locked[0]}, so no fix can be applied there; {cure}"


def check_state(settings: Settings) -> Iterator[Remark]:
    state = settings.state_dir.resolve()
    nearest = next(path for path in (state, *state.parents) if os.path.lexists(path))
    cure = "choose another folder with --state"
    if state.is_relative_to(settings.skills.resolve()):
        yield "failed", f"{state} is in the skills folder, where the host may load from it; {cure}"
    elif not _writable(nearest):
        yield "failed", f"{nearest} is not a folder that selffix can write in; {cure}"
    else:
        yield "ok", str(state)


def _writable(folder: Path) -> bool:
    # Asked, not tried: a host that watches the folder would notice a trial file.
    return folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)
