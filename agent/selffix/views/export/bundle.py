"""The bundle: one incident with all that a repair needs, as a JSON file.

A bundle is untrusted. Its fields are all that it can say, and none is a command or an address.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal, Self

from pydantic import ValidationError, model_validator

from selffix.core.errors import RefusedError, UsageError
from selffix.core.files import real_path
from selffix.core.records.base import Record
from selffix.core.records.incidents import Call, Diagnosis, Incident, Stale
from selffix.core.records.verdicts import Reproduction, Snapshot
from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.core.settings.hosts import CustomHost
from selffix.core.settings.profiles import host_names, host_of
from selffix.core.settings.repair import Gate, Inputs
from selffix.core.text import unified_diff
from selffix.skills.catalog import Catalog
from selffix.skills.closure import closure
from selffix.skills.registry import FORMATS, owner_of

if TYPE_CHECKING:
    from selffix.core.records.proposals import Fix

VERSION = 2
SUFFIX = ".bundle.json"
MAX_BYTES = 32 * 1024 * 1024
_OPENING = regex(rb'(?:\xef\xbb\xbf)?\s*\{\s*"selffix_bundle"')
_PART = regex(r"[^./\\\x00][^/\\\x00]*")

_MASKED = "secrets were masked in this bundle, so never copy the whole file over the skill"


class BundledSettings(Record):
    """The settings that decide what counts as broken, and as a sound fix."""

    host: str
    formats: tuple[str, ...]
    dialect: str
    older_host: bool
    lisp_keys: Literal["any", "neuro", "probabilistic"]
    gate: Gate

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Take them from this machine's settings."""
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
        """Return `settings` with these in place of its own."""
        described = CustomHost(formats=self.formats, dialect=self.dialect)
        return settings.but(
            host=self.host,
            hosts={} if self.host in host_names() else {self.host: described},
            older_host=self.older_host,
            lisp=settings.lisp.but(keys=self.lisp_keys),
            gate=self.gate,
        )


class Bundle(Record):
    """An incident, the files and calls that its repair needs, and the settings to judge it by."""

    selffix_bundle: Literal[1, 2]
    folder: str
    """The name of the skills folder, through which skills may import each other."""
    settings: BundledSettings
    incident: Incident
    files: dict[str, str]
    calls: tuple[Call, ...]
    placeholders: tuple[str, ...]
    """What stands where secrets stood."""
    test: Reproduction | None = None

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
        if not any(self.settings.dialect in format.dialects() for format in FORMATS):
            raise ValueError(f"{self.settings.dialect!r} is no dialect that selffix knows")
        return self

    @property
    def diagnosis(self) -> Diagnosis:
        """As a log would give it. That of a proposal for no failure has no incident."""
        incidents = [] if self.incident.never_seen else [self.incident]
        return Diagnosis(incidents=incidents, calls=list(self.calls))

    def as_bytes(self) -> bytes:
        """Return the contents of the bundle's file."""
        return json.dumps(self.model_dump(mode="json"), indent=1).encode() + b"\n"

    @contextmanager
    def unpacked(self, settings: Settings) -> Iterator[Settings]:
        """Unpack into a temporary folder, and give settings that lead there."""
        with TemporaryDirectory(prefix="selffix-bundle-") as temporary:
            skills, state = Path(temporary, "files", self.folder), Path(temporary, "state")
            try:
                self._write(skills)
            except (OSError, UnicodeError) as error:
                raise UsageError("bad-bundle", f"cannot unpack the bundle: {error}") from error
            yield self.settings.over(settings).but(
                skills=skills, state=state, roots=(), log=(), inputs=Inputs()
            )

    def _write(self, skills: Path) -> None:
        skills.mkdir(parents=True)
        for name, text in self.files.items():
            (skills / name).parent.mkdir(parents=True, exist_ok=True)
            (skills / name).write_bytes(text.encode())


def bundle_among(logs: Sequence[str]) -> Bundle | None:
    """Read the bundle named among the logs, or return None if they are all logs."""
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


def pack(
    settings: Settings,
    incident: Incident,
    calls: Sequence[Call],
    originals: dict[str, str],
    test: Reproduction | None,
    warn: Callable[[str], None],
) -> Bundle:
    """Make a masked bundle. `originals` are the texts that failed, where a fix is for them."""
    from selffix.skills.redact import Redactor

    catalog = Catalog(settings)
    known = _snapshot(catalog, incident, originals)
    incident = (known and known.incident) or incident  # With the copies of its input files.
    files = _needed(catalog, known, originals, warn) if known else {}
    calls = [call for call in calls if call.file in files]
    tallies = tuple(tally.but(log=PurePath(tally.log).name) for tally in incident.tallies)
    redactor = Redactor(
        settings, known.files if known else {}, [*incident.inputs, *calls], incident, test
    )
    for file, text in files.items():
        if _parses(file, text, settings) and not _parses(file, redactor.text(text), settings):
            warn(f"{file} no longer parses once its secrets are masked, so a replay may mislead")
    return Bundle(
        selffix_bundle=VERSION,
        test=test and redactor.within(test, "text"),
        folder=redactor.text(settings.skills.resolve().name.lstrip(".") or "skills"),
        settings=BundledSettings.of(settings),
        incident=redactor.masked(incident.but(tallies=tallies)),
        files=redactor.masked(files),
        calls=redactor.masked(calls),
        placeholders=sorted(redactor.placeholders),
    )


def _snapshot(catalog: Catalog, incident: Incident, originals: dict[str, str]) -> Snapshot | None:
    from selffix.repair.snapshot import snapshot_of

    if incident.file is None:
        return None
    if not _inside(catalog, incident.file):
        message = f"{incident.file} is behind a link out of the skills folder, and is not packed"
        raise RefusedError("outside-roots", f"{message}; give --skills the folder that holds it")
    snapshot = snapshot_of(catalog, incident.file, incident, changing=originals)
    return snapshot.but(files=snapshot.files | originals)


def _needed(
    catalog: Catalog, snapshot: Snapshot, changed: Iterable[str], warn: Callable[[str], None]
) -> dict[str, str]:
    """The file, its callers, what loads and tests them, and what all those import or read."""
    from selffix.repair.snapshot import covering
    from selffix.skills.data_files import emptied, is_shipped

    start = {snapshot.file, *changed, *covering(snapshot, changed).dependents}
    for skill in filter(None, map(catalog.skill_of, tuple(start))):
        start |= {skill.file, *filter(_loads_or_tests, skill.files)}
    named = {}
    if stale := snapshot.incident and snapshot.incident.stale:
        named = {name: text for name, text in snapshot.files.items() if _is_named(name, stale)}
        start |= {it for it in snapshot.files if catalog.owner(it)} | {*filter(is_shipped, named)}
    needed = closure(start, lambda name: catalog.uses(name) if _inside(catalog, name) else ())
    files = {name: emptied(name, text) for name, text in named.items()}
    files |= {name: text for name, text in snapshot.files.items() if name in needed}
    for name in [name for name in files if not _inside(catalog, name)]:
        warn(f"{name} is left out, as a link leads out of the skills folder; a replay may lack it")
        del files[name]
    return files


def _is_named(file: str, stale: Stale) -> bool:
    """Whether a stale command, or the one that worked, gives a file of this name."""
    words = (word for run in (stale.ran, stale.worked) if run for word in run.args)
    return any(PurePath(str(word)).name == PurePath(file).name for word in words)


def _inside(catalog: Catalog, name: str) -> bool:
    """`roots` allow a repair behind a link, but not that its files are sent away."""
    return real_path(catalog.root / name).is_relative_to(real_path(catalog.root))


def _loads_or_tests(name: str) -> bool:
    return any(format.is_companion(name) for format in FORMATS)


def _parses(file: str, text: str, settings: Settings) -> bool:
    format = owner_of(file, text)
    return not (format and format.parse(file, text, settings))


def diff_for_original(fix: "Fix", placeholders: Sequence[str]) -> dict[str, str]:
    """Return the `diff` and `note` by which a fix of a masked copy reaches the real file.

    The diff's context stops short of any masked line.
    """
    if not placeholders:
        return {}
    masked = re.compile("|".join(map(re.escape, placeholders)))
    diffs = {
        lines: "".join(unified_diff(it.file, it.original, it.content, lines) for it in fix.edits)
        for lines in range(4)
    }
    for lines, diff in reversed(diffs.items()):
        if not masked.search(diff):
            command = "git apply" if lines else "git apply --unidiff-zero"
            return {"diff": diff, "note": f"{_MASKED}; `{command}` takes the diff"}
    note = f"{_MASKED}; the change touches a masked line, so make it by hand"
    # With no masked line to match, the diff would apply, and bring a placeholder with it.
    would_apply = not any(map(masked.search, re.findall(r"(?m)^[- ].*", diffs[3])))
    return {"diff": "" if would_apply else diffs[3], "note": note}
