"""Group a folder's files into skills, one for each SKILL.md."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, join

from selffix.skills.format import Skill, by_folder

MAIN = "SKILL.md"
_LOWER = MAIN.lower()
# A SKILL.md below one of these is a skill's sample or template, and no skill itself.
_MATERIAL = {"assets", "references", "scripts", "templates"}


def is_main(file: str) -> bool:
    """Whether the file is a SKILL.md, in whatever case."""
    return file.rpartition("/")[2].lower() == _LOWER


def find(files: Sequence[str]) -> list[Skill]:
    """Return the skills. One that is the skills folder itself is called `.`."""
    pages = [file for file in files if is_main(file)]
    holders = {dirname(file) for file in pages if basename(file) == MAIN}
    mains = {it: join(it, MAIN) for it in holders if not _is_material(it, holders)}
    mains |= {dirname(it): it for it in pages if _is_misnamed(it, holders)}
    samples = set(pages) - set(mains.values())
    members = defaultdict[str | None, list[str]](list)
    for folder, held in by_folder(files if mains else ()).items():
        home = next((it for it in (folder, *_above(folder)) if it in mains), None)
        members[home] += (file for file in held if file not in samples)
    return [
        Skill(
            name=basename(folder) or ".", file=mains[folder], files=tuple(sorted(members[folder]))
        )
        for folder in sorted(mains)
    ]


def _is_misnamed(file: str, holders: set[str]) -> bool:
    """Inside a skill, or above others, a `skill.md` is only a page."""
    folder = dirname(file)
    if not folder or not holders.isdisjoint(_above(file)):
        return False
    return not any(it.startswith(f"{folder}/") for it in holders)


def _is_material(folder: str, holders: set[str]) -> bool:
    paths = (folder, *_above(folder))
    return any(basename(path) in _MATERIAL and dirname(path) in holders for path in paths)


def _above(path: str) -> Iterator[str]:
    while path:
        path = dirname(path)
        yield path
