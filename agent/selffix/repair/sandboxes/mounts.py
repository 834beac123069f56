"""The part of this machine's files that bubblewrap shows to a job."""

from collections.abc import Iterable, Iterator
from pathlib import Path

SYSTEM = [
    *(Path("/", name) for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64")),
    *(Path("/etc", name) for name in ("alternatives", "ld.so.cache", "localtime", "ssl/certs")),
]


def mount_arguments(shown: Iterable[Path], hidden: Iterable[Path]) -> list[str]:
    """Show each path read-only, with the symlinks that lead to it, but no `hidden` folder.

    Where one lies inside another, the deeper path decides.
    """
    wanted = [path for path in shown if path.exists()]
    rules = {path.resolve(): True for path in wanted}
    rules |= {path.resolve(): False for path in hidden if path.is_dir()}
    arguments, covers = [], []
    for path, show in sorted(rules.items()):
        if show and not _parent_shown(path, rules):
            arguments += [*_parents(path), "--ro-bind", str(path), str(path)]
        elif not show and _parent_shown(path, rules):
            arguments += ["--tmpfs", str(path)]
            covers += ["--remount-ro", str(path)]
    links = {link for path in wanted for link in _links(path)}
    for link in sorted(link for link in links if not _parent_shown(link, rules)):
        arguments += [*_parents(link), "--symlink", str(link.readlink()), str(link)]
    return arguments + covers


def _parent_shown(path: Path, rules: dict[Path, bool]) -> bool:
    return next((rules[parent] for parent in path.parents if parent in rules), False)


def _parents(path: Path) -> list[str]:
    """Left to itself, bubblewrap makes parent folders that only their owner can enter."""
    return ["--dir", str(path.parent)]


def _links(path: Path) -> Iterator[Path]:
    """Every symlink met on the way to a file."""
    for step in (path, *path.parents):
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link
            yield from _links(link.parent / link.readlink())
