"""The skills folder as it stands: its files, the skills they make, and which uses which."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from posixpath import dirname

from selffix.core.errors import RefusedError, UsageError
from selffix.core.files import MAX_FILE_BYTES, real_path, start_of, walk
from selffix.core.settings import Settings
from selffix.core.settings.profiles import Host, host_of
from selffix.skills.closure import closure
from selffix.skills.data_files import fitting, smallest
from selffix.skills.format import Skill, SkillFormat
from selffix.skills.registry import FORMATS, has_no_extension, owner_of

_SHEBANG_BYTES = 256


class Catalog:
    """A view of the skills folder that reads each thing once. Make a new one to see later changes.

    Every `file` is a POSIX path relative to the skills folder.
    """

    def __init__(self, settings: Settings) -> None:
        if not settings.skills.is_dir():
            message = f"the skills folder {settings.skills} does not exist; name it with --skills"
            raise UsageError("no-skills-folder", message)
        self.root = settings.skills
        self._settings = settings
        self._formats = host_of(settings).formats if "host" in settings.model_fields_set else ()
        self._host_writes = settings.watch.host_writes
        self._texts: dict[str, str | None] = {}
        self._formats_of: dict[str, SkillFormat | None] = {}
        self._uses: dict[str, set[str]] = {}
        self._families: dict[str, set[str]] = {}
        self._is_inside: dict[str, bool] = {}

    @property
    def settings(self) -> Settings:
        """The settings that it was made with."""
        return self._settings

    @property
    def host(self) -> Host:
        """The profile of the host that loads this folder."""
        return host_of(self._settings)

    @cached_property
    def files(self) -> list[str]:
        """The files of the folder, sorted."""
        return sorted(walk(self.root, self._host_looks_in))

    @cached_property
    def code_files(self) -> list[str]:
        """Those of the files that are in a skill format."""
        return list(filter(self.owner, self.files))

    def _host_looks_in(self, folder: str) -> bool:
        formats = (format for format in FORMATS if format.name in self._formats)
        return any(format.looks_in(folder, self._settings) for format in formats)

    @cached_property
    def skills(self) -> list[Skill]:
        """The skills that the files make."""
        skills = _grouped(tuple(self.files), self._formats)
        # The folder may itself be the skill.
        return [s.but(name=self.root.resolve().name) if s.name == "." else s for s in skills]

    @cached_property
    def _owners(self) -> dict[str, Skill]:
        members = {file: skill for skill in reversed(self.skills) for file in skill.files}
        return members | {skill.file: skill for skill in self.skills}

    def skill_of(self, file: str) -> Skill | None:
        """Return the skill that the file belongs to, if any."""
        return self._owners.get(file)

    def holds(self, file: str) -> bool:
        """Whether the file is inside the folder or its roots, once links are followed."""
        if file not in self._is_inside:
            self._is_inside[file] = not leads_out(self._settings, file)
        return self._is_inside[file]

    def locate(self, file: str) -> Path:
        """Return the real file that a swap would replace. Refuses one outside the roots."""
        target = real_path(self.root / file)
        if leads_out(self._settings, file):
            message = (
                f"{file} leads to {target}, outside the skills folder; see the setting `roots`"
            )
            raise RefusedError("outside-roots", message)
        return target

    def read(self, file: str) -> str:
        """Return the file's exact bytes as text. Raises a UsageError that says why not."""
        if any(real_path(self.root / file).is_relative_to(it) for it in self._private):
            raise UsageError("private", f"{file} is among the host's private files")
        return read_text(self.root / file, file)

    @cached_property
    def _private(self) -> list[Path]:
        return [real_path(self.root.absolute().parent / name) for name in self.host.private]

    def text(self, file: str) -> str | None:
        """As `read`, with None for a file that is missing, binary or too large."""
        if file not in self._texts:
            try:
                self._texts[file] = self.read(file)
            except UsageError:
                self._texts[file] = None
        return self._texts[file]

    def owner(self, file: str) -> SkillFormat | None:
        """Return the format of a file, or None if it is in none."""
        if not has_no_extension(file):
            return owner_of(file)
        if file not in self._formats_of:
            start = start_of(self.root / file, _SHEBANG_BYTES)
            self._formats_of[file] = owner_of(file, start.decode(errors="replace"))
        return self._formats_of[file]

    def uses(self, file: str) -> set[str]:
        """Return the files that this one imports or reads directly."""
        if file not in self._uses:
            format = self.owner(file)
            text = format and self.text(file)
            self._uses[file] = format.uses(file, text, self.files) if format and text else set()
        return self._uses[file]

    def reach(self, file: str) -> set[str]:
        """Return the file and all that it uses, directly or not."""
        return closure([file], self.uses)

    def code(self, files: Iterable[str]) -> dict[str, str]:
        """Return the text of these files and of the code that they use."""
        return {
            name: self.text(name) or "" for name in closure(files, self.uses) if self.owner(name)
        }

    def family(self, file: str) -> set[str]:
        """Return the file, the rest of its skill, and all that they use, but for bulk data."""
        main, skill = self.skill_file(file), self.skill_of(file)
        if main not in self._families:
            own = set(skill.files if skill else [file])
            reached = closure(filter(self.owner, own), self.uses)
            code = set(filter(self.owner, reached))
            named = smallest(reached - code, self.size)
            self._families[main] = code | named | fitting(own - code, dirname(main), self.size)
        return self._families[main] | {file}

    def size(self, file: str) -> int:
        """Return the file's size in bytes, or 0 if it is gone."""
        try:
            return os.stat(f"{self.root}/{file}").st_size  # noqa: PTH116 (twice as quick)
        except OSError:
            return 0

    def digest(self, file: str) -> str | None:
        """Return the hash of the file's bytes, or None if it cannot be read."""
        path = self.root / file
        try:
            if not path.is_file():  # To open a FIFO would wait for a writer.
                return None
            with path.open("rb") as opened:
                return hashlib.file_digest(opened, "sha256").hexdigest()
        except OSError:
            return None

    def hashes(self, *files: str) -> dict[str, str]:
        """Return the hash of each of their `own_files` that can be read."""
        return {name: digest for name in self.own_files(*files) if (digest := self.digest(name))}

    def own_files(self, *files: str) -> list[str]:
        """Return their `family`, but for the files that the host writes."""
        names = set[str]().union(*map(self.family, files))
        return sorted(name for name in names if not self._is_written_by_host(name))

    def _is_written_by_host(self, file: str) -> bool:
        return not self.owner(file) and any(fnmatchcase(file, glob) for glob in self._host_writes)

    def skill_file(self, file: str) -> str:
        """Return the file that the host loads for this file's skill; without a skill, the file."""
        skill = self.skill_of(file)
        return skill.file if skill else file

    def dependents(self, file: str) -> set[str]:
        """Return the files that use this one, directly or not."""
        return closure([file], lambda used: self._users.get(used, ())) - {file}

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        users = defaultdict[str, list[str]](list)
        for file in self.code_files:
            for used in self.uses(file):
                users[used].append(file)
        return users


def leads_out(settings: Settings, file: str) -> bool:
    """Whether a link takes this file out of the skills folder and its roots."""
    target = real_path(settings.skills / file)
    return not any(
        target.is_relative_to(real_path(it)) for it in (settings.skills, *settings.roots)
    )


def read_text(path: Path, name: str) -> str:
    """Return a file's text. Raises a UsageError that calls it `name` if it cannot be read."""
    try:
        # A shell's pipe is let through: it has a writer, and no real path but, on macOS, /dev/fd/N.
        if path.is_fifo() and (real := real_path(path)).exists() and not real.match("/dev/fd/*"):
            raise UsageError("unreadable", f"cannot read {name}: it is a FIFO, not a file")
        with path.open("rb") as opened:
            content = opened.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            message = f"{name} is larger than {MAX_FILE_BYTES // 1024} KB, the limit for one file"
            raise UsageError("too-large", f"{message}; split it")
        return content.decode()
    except OSError as error:
        raise UsageError("unreadable", f"cannot read {name}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        wide = error.object[:2] in (b"\xff\xfe", b"\xfe\xff")
        found = "is UTF-16" if wide else f"has a byte that is not UTF-8 at offset {error.start}"
        raise UsageError("encoding", f"{name} {found}; save it as UTF-8") from error


@lru_cache(maxsize=2)  # It is asked at every beat, and the names seldom change.
def _grouped(files: tuple[str, ...], preferred: tuple[str, ...]) -> tuple[Skill, ...]:
    """A file goes to the first format that claims it, and the host's own formats go first."""
    skills: list[Skill] = []
    for format in sorted(FORMATS, key=lambda format: format.name not in preferred):
        claimed = {file for skill in skills for file in skill.files}
        skills += format.find([file for file in files if file not in claimed])
    return tuple(skills)
