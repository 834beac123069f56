"""Find the default state folder of a skills folder.

A state folder belongs to a path, its owner, and so to whichever folder a deploy has put there.
Every other spelling that leads to the same place finds it too.
"""

import hashlib
import json
import os
import sqlite3
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from selffix.core.settings.paths import is_successor, links_in, same_place

OWNER_FILE = "skills-path"
STORE_FILE = "selffix.db"
MADE_MARK = f"{STORE_FILE}-made"
"""Tells a store that was deleted or emptied from one that is yet to be made."""


def default_state(skills: Path) -> Path:
    """Return the state folder for the absolute path `skills`, without creating it."""
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "selffix"
    by_path, by_real_path = home / _name(skills), home / _name(Path(os.path.realpath(skills)))
    ranks, taken = {}, set()
    for folder in (store.parent for store in home.glob(f"*/{MADE_MARK}")):
        noted = _noted_owner(folder)
        owner = noted or _owner_in_store(folder)
        if owner and same_place(owner, skills):
            ranks[folder] = (2, links_in(owner), bool(noted), _last_used(folder))
        elif owner and (folder == by_path or not noted) and is_successor(skills, owner):
            # 0.1.0 knew only the release that it was started in.
            ranks[folder] = (1, 0, False, _last_used(folder))
        elif owner and os.path.lexists(owner):
            taken.add(folder)
        elif folder == by_real_path:
            ranks[folder] = (0, 0, False, 0)
    if ranks:
        return max(ranks, key=ranks.__getitem__)
    names = (home / (_name(skills) + (f"-{n}" if n else "")) for n in count())
    return next(folder for folder in names if folder not in taken)


def adopt(folder: Path, skills: Path) -> None:
    """Give an owner to a default state folder that has none noted."""
    if not _noted_owner(folder):
        names = (skills, _owner_in_store(folder) or skills)
        note_owner(folder, max((n for n in names if same_place(n, skills)), key=links_in))


def _noted_owner(folder: Path) -> Path | None:
    try:
        return Path(os.fsdecode((folder / OWNER_FILE).read_bytes()))
    except OSError:
        return None


def note_owner(folder: Path, skills: Path) -> None:
    """Record in a state folder which skills folder it belongs to."""
    if _noted_owner(folder) != skills:
        with suppress(OSError):  # A store that cannot be written can still be read.
            new = folder / f"{OWNER_FILE}.{os.getpid()}"
            new.touch(mode=0o600)
            new.write_bytes(bytes(skills))
            new.replace(folder / OWNER_FILE)


def _name(skills: Path) -> str:
    return f"{skills.name}-{hashlib.sha256(bytes(skills)).hexdigest()[:12]}"


def _owner_in_store(folder: Path) -> Path | None:
    """A store of 0.1.0 has its owner only among the settings that `watch` left in it."""
    address = f"{(folder / STORE_FILE).absolute().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, uri=True)) as db:
            (saved,) = db.execute("SELECT value FROM named_values WHERE name='settings'").fetchone()
        return Path(json.loads(saved)["skills"])
    except (sqlite3.Error, ValueError, TypeError, KeyError):
        return None


def _last_used(folder: Path) -> float:
    with suppress(OSError):
        return (folder / STORE_FILE).stat().st_mtime
    return 0
