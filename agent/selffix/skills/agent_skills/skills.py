"""Group a folder's files into skills, one for each SKILL.md."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, join

from selffix.skills.format import Skill

MAIN = "SKILL.md"
# A SKILL.md below one of these is a skill's sample or template, and no skill itself.
_MATERIAL = {"assets", "references", "scripts", "templates"}


def find(files: Sequence[str]) -> list[Skill]:
    """Return the skills. One that is the skills folder itself is called `.`."""
    holders = {dirname(file) for file in files if basename(file) == MAIN}
    folders = {folder for folder in holders if not _is_material(folder, holders)}
    members = defaultdict(list)
    samples = {join(folder, MAIN) for folder in holders - folders}
    for file in sorted(set(files) - samples):
        members[next((above for above in _above(file) if above in folders), None)].append(file)
    return [
        Skill(name=basename(folder) or ".", file=join(folder, MAIN), files=tuple(members[folder]))
        for folder in sorted(folders)
    ]


def _is_material(folder: str, holders: set[str]) -> bool:
    paths = (folder, *_above(folder))
    return any(basename(path) in _MATERIAL and dirname(path) in holders for path in paths)


def _above(path: str) -> Iterator[str]:
    while path:
        path = dirname(path)
        yield path
