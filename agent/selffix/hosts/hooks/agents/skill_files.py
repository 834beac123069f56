"""Find a skill's file behind a path, which may be another machine's, and what a run follows."""

import posixpath
from collections import defaultdict
from functools import cache, lru_cache, partial
from itertools import takewhile
from pathlib import Path
from posixpath import basename

from selffix.core.records.incidents import Followed
from selffix.skills.catalog import Catalog
from selffix.skills.command_lines import Command
from selffix.skills.instructions import Instructions, words_of
from selffix.skills.objections import idle_words


class SkillFiles:
    """An index of the skills' files, by path and by skill name, and of their commands."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._root = catalog.root.resolve().as_posix()
        self._skills = {Path(skill.file).parent.name: skill.file for skill in catalog.skills}
        self._skills |= {skill.name: skill.file for skill in catalog.skills}
        self.skill_of = {file: skill.file for skill in catalog.skills for file in skill.files}
        self._names = {file.rpartition("/")[2] for file in self.skill_of}
        self._stems = {name.rpartition(".")[0] for name in self._names}
        # Made when asked for, as most files never are, and they may be thousands of images.
        self._ending_in = cache(lambda name: [it for it in self.skill_of if it.endswith(name)])
        self.at = lru_cache(maxsize=1024)(self._at)
        self.naming = lru_cache(maxsize=1024)(self._naming)
        self.followed_by = lru_cache(maxsize=256)(self._followed_by)
        self.instructions = cache(partial(Instructions.of, catalog))

    def _at(self, path: str) -> str | None:
        """The file that a path means. It must show the skill's folder, as names repeat."""
        parts = posixpath.normpath(path.replace("\\", "/")).split("/")[::-1]
        found: dict[int, set[str]] = defaultdict(set)
        for file in self._ending_in(parts[0]) if parts[0] in self._names else ():
            pairs = zip(parts, reversed(self.path_of(file).split("/")), strict=False)
            shared = len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])
            if shared >= file.count("/") - self.skill_of[file].count("/") + 2:
                found[shared].add(file)
        best = found[max(found, default=0)]
        return best.pop() if len(best) == 1 else None

    def _naming(self, program: str) -> list[tuple[Instructions, list[Command]]]:
        """Each SKILL.md with its commands of a program or script of this name, if it has any."""
        files = (it.file for it in self.catalog.skills if program)
        skills = (self.instructions(it) for it in files if program in (self.catalog.text(it) or ""))
        found = ((it, [c for c in it.commands if c.name == program]) for it in skills)
        return [(skill, commands) for skill, commands in found if commands]

    def _followed_by(self, ran: Command) -> list[Followed]:
        """The documented commands of which a run gives all."""
        return [
            Followed(
                file=skill.file,
                command=str(command),
                words=tuple(it for it in words_of(command) if it in words_of(ran)),
            )
            for skill, commands in self.naming(ran.name)
            for command in commands
            if skill.is_followed(ran, command) and idle_words(ran) <= idle_words(command)
        ]

    def has_namesake(self, path: str) -> bool:
        """Whether any file has the name in which a path ends, with or without its extension."""
        return (name := basename(path)) in self._names or name in self._stems

    def called(self, name: str) -> str | None:
        """Return the main file of the skill with this name, or else with a folder of this name."""
        return self._skills.get(name)

    def path_of(self, file: str) -> str:
        """Return a file's absolute path on this machine."""
        return posixpath.join(self._root, file)
