"""Find the skill files behind the paths and names in a log, which may be another machine's."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from unicodedata import normalize

from selffix.core.logtext.cropped import completed
from selffix.core.logtext.tracebacks import Frame, Raised
from selffix.core.records.incidents import EntryPoint
from selffix.core.regexes import regex
from selffix.core.settings.profiles import Host
from selffix.hosts.hooks.base import Hook
from selffix.skills.catalog import Catalog
from selffix.skills.registry import owner_of

_LIBRARY = regex(r"^<|/(?:site|dist)-packages/|/lib(?:64)?/(?:python|pypy)\d|[Pp]ython[^/]*/Lib/")
_USUAL_FOLDERS = ("skills", "apps", "plugins")

_NO_NAME = regex(r"(?i)(?:an?|the|this|that|one|some|any|each|every|no) (?:skill|plugin)\b")
"""The word before "skill" is then plain English, even if a skill is called so."""


class SkillFrame(NamedTuple):
    """A traceback's frame, and the skill file that it is in."""

    file: str
    frame: Frame


class _Match(NamedTuple):
    trust: tuple[bool, ...]
    """Reasons to believe it, strongest first."""
    mount: str
    """Where the host would have the skills folder."""
    file: str


class PathResolver:
    """Maps the paths in tracebacks to files of the skills folder, wherever the host mounts it."""

    def __init__(
        self,
        files: Sequence[str],
        root: Path | None = None,
        text: Callable[[str], str | None] = lambda file: None,
    ) -> None:
        self.files = files
        self.text = text
        self._roots = {root.absolute().as_posix(), root.resolve().as_posix()} if root else set()
        self._folders = {*_USUAL_FOLDERS, *(root.rpartition("/")[2] for root in self._roots)}
        self._namesakes: dict[str, list[str]] = defaultdict(list)
        for file in files:
            self._namesakes[file.rpartition("/")[2]].append(file)
        self.places = lru_cache(maxsize=128)(self._places)

    def _places(self, frames: tuple[Frame, ...], named: str | None = None) -> list[SkillFrame]:
        """The frames that are in skill files. `named` is the file that the record speaks of.

        A host has the skills in one folder, so namesakes outside the likeliest one are its own.
        """
        matches = [(match, frame) for frame in frames if (match := self._match(frame, named))]
        if not matches:
            return []
        best, _ = max(reversed(matches), key=lambda pair: pair[0].trust)
        if not any(best.trust):
            return []
        return [
            SkillFrame(match.file, frame) for match, frame in matches if match.mount == best.mount
        ]

    def uncropped(self, raised: Raised, named: str | None) -> Raised:
        """Return the exception with the code that its log left out, from the skill files."""
        places = self.places(raised.frames, named)
        whole = {it: completed(it, self.text(file) or "") for file, it in places if it.is_cropped}
        return raised._replace(frames=tuple(whole.get(it, it) for it in raised.frames))

    def file_at(self, path: str) -> str | None:
        """Return the skill file that a path means, if it means one."""
        places = self.places((Frame(path, 0, None),))
        return places[0].file if places else None

    def _match(self, frame: Frame, named: str | None) -> _Match | None:
        path = frame.path.replace("\\", "/").removeprefix("./")
        # A Mac opens a file by either Unicode form of its name.
        forms = [] if path.isascii() else [normalize("NFC", path), normalize("NFD", path)]
        return next(filter(None, (self._at(it, frame, named) for it in (path, *forms))), None)

    def _at(self, path: str, frame: Frame, named: str | None) -> _Match | None:
        files = self._namesakes.get(path.rpartition("/")[2], [])
        for file in files:
            if (mount := path.removesuffix(f"/{file}")) in self._roots:
                return _Match((True, True, True, True), mount, file)
        if not files or _LIBRARY.search(path):
            return None
        matches = self._closest(path, files, frame, named)
        return matches[0] if len(matches) == 1 else None

    def _closest(
        self, path: str, files: list[str], frame: Frame, named: str | None
    ) -> list[_Match]:
        parts = path.split("/")
        ranked: dict[tuple[int | bool, ...], list[_Match]] = defaultdict(list)
        for file in files:
            shared = _shared_ending(parts, file.split("/"))
            whole = shared == file.count("/") + 1
            mount = parts[:-shared]
            usual = whole and bool(mount) and mount[-1] in self._folders
            shown = self._shows(file, frame)
            likely = not mount or (whole and (shared > 1 or file == named or shown is None))
            match = _Match((False, usual, bool(shown), likely), "/".join(mount), file)
            ranked[shared, usual, bool(shown), file == named, whole and bool(mount)].append(match)
        return ranked[max(ranked)]

    def _shows(self, file: str, frame: Frame) -> bool | None:
        """Whether the file has the frame's code; None if there is nothing to compare."""
        text = self.text(file)
        if text is None:
            return None
        if frame.source:
            return frame.source in text
        if frame.function and frame.function.isidentifier():
            return f"def {frame.function}(" in text
        return None


def _shared_ending(left: list[str], right: list[str]) -> int:
    pairs = list(zip(reversed(left), reversed(right), strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


@lru_cache(maxsize=1024)
def entry_at(file: str, function: str | None) -> EntryPoint:
    """Return the entry point for a file and a function, less the function's class."""
    return EntryPoint(file=file, function=function and function.rpartition(".")[2])


@lru_cache(maxsize=1024)
def stem_of(file: str) -> str:
    """Return a file's name without its extension; for `__init__.py`, its package's name."""
    path = PurePosixPath(file)
    return path.parent.name if path.stem == "__init__" and path.parent.name else path.stem


class NameResolver:
    """Maps the names by which a host calls its skills to entry points.

    It lives as long as its catalog, and reads from that only what a log asks about.
    """

    def __init__(self, host: Host, hook: Hook, catalog: Catalog) -> None:
        self.catalog = catalog
        self._host = host
        self._hook = hook
        self._hooked: dict[str, Callable[[str], EntryPoint | None]] = {}
        self._indexes: dict[str, dict[str, set[str]]] = {}
        self._remembered = lru_cache(maxsize=1024)(self._entries)
        self.skill = lru_cache(maxsize=1024)(self._skill)

    @cached_property
    def paths(self) -> PathResolver:
        """The resolver for paths in the same catalog."""
        return PathResolver(self._owned, self.catalog.root, self.catalog.text)

    def entries(self, match: re.Match[str]) -> list[EntryPoint]:
        """Return the entry points that the groups of a host's pattern name."""
        return self._remembered(tuple(match.groupdict().items()))

    def _entries(self, matched: tuple[tuple[str, str | None], ...]) -> list[EntryPoint]:
        groups = {group: text for group, text in matched if text}
        for group in ("file", *self._hook.groups, "skill"):
            names = re.findall(r"[\w./-]+", groups.get(f"{group}s", ""))
            names += [groups[group]] if group in groups else []
            if found := [entry for name in names if (entry := self._look_up(group, name))]:
                function = groups.get("function")
                return [entry_at(entry.file, function) if function else entry for entry in found]
        return []

    def mentioned(self, text: str) -> EntryPoint | None:
        """Return the one skill that a record speaks of, by the first pattern that finds any."""
        for pattern in self._host.mentions:
            matches = (match for match in pattern.finditer(text) if not _NO_NAME.match(match[0]))
            if found := [entry for match in matches for entry in self.entries(match)]:
                return found[0] if len({entry.file for entry in found}) == 1 else None
        return None

    def logging_as(self, logger: str | None) -> EntryPoint | None:
        """Return the skill that a logger's name belongs to, if the host's profile tells."""
        match = self._host.logger.search(logger) if self._host.logger and logger else None
        return next(iter(self.entries(match)), None) if match else None

    def uncopied(self, traceback: str) -> str:
        """Return the traceback with each skill's own path in place of the host's copy of it."""
        copies = self._host.copies
        return copies.sub(self._original, traceback) if copies else traceback

    def _original(self, copy: re.Match[str]) -> str:
        entries = self.entries(copy)
        return (self.catalog.root.absolute() / entries[0].file).as_posix() if entries else copy[0]

    def _skill(self, name: str) -> EntryPoint | None:
        """`name` may be a path, or have a package before it or a function after it."""
        if file := self._file_called(name):
            return EntryPoint(file=file)
        if owner_of(name) or ("/" in name and self.paths.file_at(name)):
            return self._look_up("file", name)
        owner, _, function = name.rpartition(".")
        if file := self._file_called(owner):
            return EntryPoint(file=file, function=function)
        package, _, rest = name.partition(".")
        packages = ("skill", "skills", "plugins", self.catalog.root.name)
        return self.skill(rest) if package in packages and package not in rest.split(".") else None

    def skill_name(self, file: str) -> str:
        """Return the name of the skill that holds a file, or else the file's stem."""
        skill = self.catalog.skill_of(file)
        return skill.name if skill else stem_of(file)

    def _look_up(self, group: str, name: str) -> EntryPoint | None:
        if group == "skill":
            return self.skill(name)
        if group == "file":
            file = self.paths.file_at(name)
            return EntryPoint(file=file) if file else None
        if group not in self._hooked:
            self._hooked[group] = self._hook.finder(group, self.catalog)
        return self._hooked[group](name)

    def _file_called(self, name: str) -> str | None:
        for way in self._host.names:
            if files := self._index(way).get(name.casefold()):
                return self._only(files)
        return None

    def _only(self, files: set[str]) -> str | None:
        """A skill's main file stands for the rest of it, such as a file tangled from it."""
        if len(files) > 1 and (mains := set(map(self.catalog.skill_file, files))) <= files:
            files = mains
        return next(iter(files)) if len(files) == 1 else None

    def _index(self, way: str) -> dict[str, set[str]]:
        if way not in self._indexes:
            index = self._indexes[way] = defaultdict(set)
            for name, file in self._named(way):
                index[name.casefold()].add(file)
        return self._indexes[way]

    def _named(self, way: str) -> Iterator[tuple[str, str]]:
        if way == "skill":
            return ((skill.name, skill.file) for skill in self.catalog.skills)
        names = path_endings if way == "path" else self._identity
        return ((name, file) for file in self._owned for name in names(file))

    def _identity(self, file: str) -> tuple[str, ...]:
        format, text = self.catalog.owner(file), self.catalog.text(file)
        return format.outline(file, text).identity if format and text else ()

    @cached_property
    def _owned(self) -> list[str]:
        return self.catalog.code_files


def path_endings(file: str) -> tuple[str, ...]:
    """Return each way to name a file by the end of its path, such as `a.b`, `a/b` and `b`."""
    parts = [part for part in PurePosixPath(file).with_suffix("").parts if part != "__init__"]
    return tuple(joint.join(parts[start:]) for start in range(len(parts)) for joint in "./")
