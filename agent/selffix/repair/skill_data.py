"""Choose the data that goes with a snapshot, by names and sizes alone, and note what cannot go."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from functools import cached_property
from posixpath import basename, dirname, join

from selffix.core.files import MAX_FILE_BYTES
from selffix.core.records.verdicts import DataLimit
from selffix.core.regexes import regex
from selffix.core.wording import some
from selffix.skills.catalog import Catalog
from selffix.skills.data_files import (
    MOST_BYTES,
    MOST_FILES,
    SPARE_BYTES,
    fitting,
    is_fixture,
    is_shipped,
    smallest,
)
from selffix.skills.format import by_folder

_ON_PATHS = regex(r"/|(?i:join|path|dir|glob|walk|resolve|files|loader)")
# A word of a path, unless the name of one file follows it: `here / "data" / "a.json"`.
_FOLDER = regex(
    r"""(?:(?<=["'`/])|(?<=\s)(?=[\w-]++/))(?<!\[["'])([\w-]++)(?=["'`/\s]|$)
    (?!(?:/|["']\s*[/,]\s*["'])[\w.-]+\.\w+(?:["'`\s]|$))""",
    re.X,
)
_KIND = regex(r"""(?:[*}"']|%s)(\.\w+)(?=["'`\s;]|$)""")
_OF_A_FOLDER = "of this folder, only text files that the code names are copied"
_WHY: dict[DataLimit, str] = {
    "file-size": f"over {MAX_FILE_BYTES >> 20} MB, the limit for one file",
    "bulk": f"over the limit for data in a check, {MOST_FILES:,} files or {MOST_BYTES >> 20} MB",
    "not-text": "only text is copied",
    "large-folder": _OF_A_FOLDER,
    "folder": _OF_A_FOLDER,
}


def why_not_copied(left_out: Mapping[str, DataLimit]) -> str:
    """Name these files and folders, with the limit that kept each back."""
    return some([f"{name} ({_WHY[limit]})" for name, limit in left_out.items()])


class SkillData:
    """The data around a `file`. `run` are the files that a check runs, of the `family` copied."""

    def __init__(self, catalog: Catalog, file: str, run: Iterable[str], family: Set[str]) -> None:
        self._catalog, self._family = catalog, family
        self._skill, self._home = catalog.skill_of(file), dirname(catalog.skill_file(file))
        self._reached = set[str]().union(*map(catalog.reach, filter(self._is_program, run)))

    def chosen(self, files: Set[str], used: Set[str]) -> set[str]:
        """Return those of these data files to copy. `used` are named by code or by instructions.

        What may be the user's goes only if it is named. Pages to read, and what nothing names,
        get little room.
        """
        size = self._catalog.size
        named = {it for it in files & used if it in self._reached or not it.endswith(".md")}
        rest = {it for it in files - named if it in used or is_shipped(it) or is_fixture(it)}
        listed = {it for held in self._listed(self._family).values() for it in held} if rest else ()
        return {
            *smallest(named, size),
            *fitting(rest.intersection(listed), self._home, size),
            *fitting(rest.difference(listed), self._home, size, SPARE_BYTES),
        }

    def left_out(self, copied: Set[str]) -> dict[str, DataLimit]:
        """Return the data that the code names and a limit kept back. A folder ends in a slash."""
        catalog, limits = self._catalog, dict[str, DataLimit]()
        for file in sorted(it for it in self._reached - copied if not catalog.owner(it)):
            if catalog.size(file) > MAX_FILE_BYTES:
                limits[file] = "file-size"
            elif catalog.holds(file):
                unread = file not in self._family or catalog.text(file) is not None
                limits[file] = "bulk" if unread else "not-text"
        for place, held in self._listed(self._reached).items():
            absent = [it for it in held if it not in copied and it not in limits]
            size = sum(map(catalog.size, absent[: MOST_FILES + 1]))
            if len(absent) > MOST_FILES or size > MOST_BYTES:
                limits[place] = "bulk"
            elif absent:
                limits[place] = "large-folder" if size > SPARE_BYTES else "folder"
        return limits

    def mentioned(self, text: str) -> set[str]:
        """Return the skill's files whose name is in the text, and one of each such folder."""
        words = {it.rstrip(".") for it in re.findall(r"[\w.-]+", text)}
        found = set[str]()
        for folder, held in by_folder(self._skill.files if self._skill else ()).items():
            found.update(it for it in held if it.rpartition("/")[2] in words)
            found.update(held[:1] if basename(folder) in words else ())
        return set(filter(self._catalog.holds, found))

    def _listed(self, files: Collection[str]) -> dict[str, list[str]]:
        """The data that this code names by its folder, or by its kind if it lies beside it."""
        programs, places = [*filter(self._is_program, files)], dict[str, list[str]]()
        lines = [*self._lines_on_paths(programs)]
        words = {word for line in lines for word in _FOLDER.findall(line)}
        kinds = {kind for line in lines for kind in _KIND.findall(line)}
        beside = set(map(dirname, programs))
        for folder, held in self._folders.items() if words or kinds else ():
            parts = f"{folder}/".removeprefix(join(self._home, "")).split("/")
            if depth := next((n for n, part in enumerate(parts, 1) if part in words), None):
                places.setdefault(join(self._home, *parts[:depth], ""), []).extend(held)
            elif folder in beside:
                places |= {join(folder, f"*{k}"): [f for f in held if f.endswith(k)] for k in kinds}
        return places

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        """The data of the skill, and that of no skill which lies beside it."""
        catalog, start = self._catalog, join(self._home, "")
        near = (it for it in catalog.files if it.startswith(start) and not catalog.owner(it))
        return by_folder(
            it for it in near if (its := catalog.skill_of(it)) is self._skill or not its
        )

    def _lines_on_paths(self, programs: Iterable[str]) -> Iterator[str]:
        for file in programs:
            yield from filter(_ON_PATHS.search, (self._catalog.text(file) or "").splitlines())

    def _is_program(self, file: str) -> bool:
        """Instructions name much that no run opens."""
        format = self._catalog.owner(file)
        return bool(format and format.tracer)
