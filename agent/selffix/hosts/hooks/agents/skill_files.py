"""Find a skill's file behind a path, which may be another machine's."""

import posixpath
from collections import defaultdict
from itertools import takewhile
from pathlib import Path

from selffix.skills.catalog import Catalog


class SkillFiles:
    """An index of the skills' files, by path and by skill name."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._root = catalog.root.resolve()
        self._skills = {Path(skill.file).parent.name: skill.file for skill in catalog.skills}
        self._skills |= {skill.name: skill.file for skill in catalog.skills}
        self.skill_of = {file: skill.file for skill in catalog.skills for file in skill.files}
        self._namesakes: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for skill in catalog.skills:
            for file in skill.files:
                depth = file.count("/") - skill.file.count("/") + 2
                self._namesakes[posixpath.basename(file)].append((file, depth))
        self._stems = {name.partition(".")[0] or name for name in self._namesakes}

    def at(self, path: str) -> str | None:
        """Return the file that a path means. It must show the skill's folder, as names repeat."""
        parts = posixpath.normpath(path.replace("\\", "/")).split("/")[::-1]
        found: dict[int, set[str]] = defaultdict(set)
        for file, depth in self._namesakes.get(parts[0], ()):
            pairs = zip(parts, reversed(self.path_of(file).split("/")), strict=False)
            shared = len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])
            if shared >= depth:
                found[shared].add(file)
        best = found[max(found, default=0)]
        return best.pop() if len(best) == 1 else None

    def may_be_run_by(self, command: str | None) -> bool:
        """Whether a command, if it is known, has any file's name in it. Most have none."""
        return command is None or any(stem in command for stem in self._stems)

    def called(self, name: str) -> str | None:
        """Return the main file of the skill with this name, or else with a folder of this name."""
        return self._skills.get(name)

    def path_of(self, file: str) -> str:
        """Return a file's absolute path on this machine."""
        return (self._root / file).as_posix()
