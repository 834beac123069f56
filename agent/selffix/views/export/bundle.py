"""The bundle: one incident with all that a repair needs, as a JSON file.

A bundle is untrusted. Its fields are all that it can say, and none is a command or an address.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self

from pydantic import ValidationError, model_validator

from selffix.core.errors import UsageError
from selffix.core.records.base import Record
from selffix.core.records.incidents import Call, Incident
from selffix.core.settings import Settings
from selffix.core.settings.gate import Gate
from selffix.core.settings.hosts import CustomHost
from selffix.core.settings.profiles import host_names, host_of
from selffix.skills.agent_skills.dialects import DIALECTS

VERSION = 1
SUFFIX = ".bundle.json"
MAX_BYTES = 32 * 1024 * 1024
_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"selffix_bundle"')
_PART = re.compile(r"[^./\\\x00][^/\\\x00]*")


class Rules(Record):
    """The settings that decide what counts as broken, and as a sound fix."""

    host: str
    formats: tuple[str, ...]
    dialect: str
    older_host: bool
    lisp_keys: Literal["any", "neuro", "probabilistic"]
    gate: Gate

    @classmethod
    def of(cls, settings: Settings) -> Self:
        host = host_of(settings)
        return cls(
            host=host.name,
            formats=host.formats,
            dialect=host.dialect,
            older_host=settings.older_host,
            lisp_keys=settings.lisp.keys,
            gate=settings.gate,
        )

    def over(self, settings: Settings) -> Settings:
        described = CustomHost(formats=self.formats, dialect=self.dialect)
        return settings.but(
            host=self.host,
            hosts={} if self.host in host_names() else {self.host: described},
            older_host=self.older_host,
            lisp=settings.lisp.but(keys=self.lisp_keys),
            gate=self.gate,
        )


class Bundle(Record):
    selffix_bundle: Literal[1] = 1
    folder: str
    """The name of the skills folder, through which skills may import each other."""
    settings: Rules
    incident: Incident
    files: dict[str, str]
    calls: tuple[Call, ...]
    placeholders: tuple[str, ...]
    """What stands where secrets stood."""

    @model_validator(mode="after")
    def _stays_inside(self) -> Self:
        incident = self.incident
        named = [entry.file for entry in incident.entries]
        named += [call.file for call in (*incident.inputs, *self.calls)]
        for path in (self.folder, *self.files, *named):
            if not all(map(_PART.fullmatch, path.split("/"))):
                raise ValueError(f"{path!r} is not a plain path inside the skills folder")
        if incident.file and incident.file not in self.files:
            raise ValueError(f"it lacks {incident.file!r}, the file that failed")
        if self.settings.dialect not in DIALECTS:
            raise ValueError(f"{self.settings.dialect!r} is no dialect of SKILL.md")
        return self

    def as_bytes(self) -> bytes:
        return json.dumps(self.model_dump(mode="json"), indent=1).encode() + b"\n"

    @contextmanager
    def unpacked(self, settings: Settings) -> Iterator[Settings]:
        """Inside, the settings lead to a temporary copy of the files, with a store of its own."""
        with TemporaryDirectory(prefix="selffix-bundle-") as temporary:
            skills, state = Path(temporary, "files", self.folder), Path(temporary, "state")
            try:
                self._write(skills)
            except (OSError, UnicodeError) as error:
                raise UsageError("bad-bundle", f"cannot unpack the bundle: {error}") from error
            yield self.settings.over(settings).but(skills=skills, state=state, roots=(), log=())

    def _write(self, skills: Path) -> None:
        skills.mkdir(parents=True)
        for name, text in self.files.items():
            (skills / name).parent.mkdir(parents=True, exist_ok=True)
            (skills / name).write_bytes(text.encode())


def bundle_among(logs: Sequence[str]) -> Bundle | None:
    """None if they are all logs."""
    paths = [path for path in map(Path, logs) if _is_bundle(path)]
    if paths and len(logs) > 1:
        raise UsageError("usage", f"{paths[0]} is a bundle; give it alone, without other files")
    return _read(paths[0]) if paths else None


def _is_bundle(path: Path) -> bool:
    try:
        if not path.is_file():  # To look into a pipe would use it up.
            return False
        with path.open("rb") as file:
            return path.name.endswith(SUFFIX) or bool(_OPENING.match(file.read(100)))
    except OSError:
        return False


def _read(path: Path) -> Bundle:
    if path.stat().st_size > MAX_BYTES:
        raise _damaged(path, f"it is larger than {MAX_BYTES >> 20} MB")
    try:
        data = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise _damaged(path, f"it is not JSON ({error})") from error
    version = data.get("selffix_bundle") if isinstance(data, dict) else None
    if not isinstance(version, int):
        raise _damaged(path, "it has no format version")
    if version > VERSION:
        message = f"{path} is a bundle of version {version}, and this selffix reads {VERSION}"
        raise UsageError("newer-bundle", f"{message}; upgrade selffix")
    try:
        return Bundle.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        problem = (".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, "))
        raise _damaged(path, ": ".join(filter(None, problem))) from error


def _damaged(path: Path, problem: str) -> UsageError:
    return UsageError("bad-bundle", f"the bundle {path} is damaged: {problem}; ask for a new one")
