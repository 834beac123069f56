"""Make paths absolute without resolving symlinks, so that they keep their meaning in a deploy."""

import os
from contextlib import suppress
from pathlib import Path


def absolute(path: Path, folder: Path | None = None) -> Path:
    """`path` as seen from `folder`, by default the working folder, and with no `..` left."""
    whole = path if path.is_absolute() else (folder or working_folder()) / path
    if ".." not in whole.parts:
        return whole
    if same_place(short := Path(os.path.normpath(whole)), whole):
        return short
    after = len(whole.parts) - whole.parts[::-1].index("..")
    return _real(Path(*whole.parts[:after])).joinpath(*whole.parts[after:])


def working_folder() -> Path:
    """The working folder by the name that it was entered by, which the system does not keep."""
    named = Path(os.environ.get("PWD", ""))
    try:
        real = Path.cwd()
    except FileNotFoundError:  # A deploy has deleted the release in which the shell stands.
        return named
    current = _through_current(real)
    if named.is_absolute() and named != real and (same_place(named, real) or named == current):
        return named
    return current if same_place(current, real) else real


def config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def is_successor(new: Path, old: Path) -> bool:
    """Whether `old` lies in some release, and `new` is the same path through `current`."""
    return _through_current(old) == new != old


def _through_current(path: Path) -> Path:
    """Turn `app/releases/7/skills` into `app/current/skills`, if `current` leads to a release."""
    for release in (path, *path.parents):
        link = release.parent.with_name("current") if release.parent.name == "releases" else None
        if link and same_place(_real(link).parent, release.parent):
            return link / path.relative_to(release)
    return path


def same_place(one: Path, other: Path) -> bool:
    """Whether two paths lead to one place, also where a disk ignores case, as a Mac's does."""
    with suppress(OSError):
        return one.samefile(other)
    return _real(one) == _real(other)


def links_in(path: Path) -> int:
    """Count the symlinks in a path. Of two names for a folder, a deploy moves the one with more."""
    return sum(map(os.path.islink, (path, *path.parents)))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
