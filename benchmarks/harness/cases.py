"""The cases of both suites, as they lie on disk (see cases/README.md)."""

import json
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
COLLECTIONS = ("tests/cases", "benchmarks/cases")
_HOSTS = {".py": "python", ".org": "org-agent", ".md": "agent-skills"}


@dataclass(frozen=True)
class Case:
    collection: str
    folder: Path
    expected: Json

    @property
    def id(self) -> str:
        return self.folder.relative_to(ROOT).as_posix()

    @property
    def file(self) -> str:
        return str(self.expected["file"])

    @property
    def host(self) -> str:
        return str(self.expected.get("host") or _HOSTS[Path(self.file).suffix])

    @property
    def skills(self) -> dict[str, str]:
        """The skills folder before any fix."""
        old = self._source / "old"
        folder = old if old.is_dir() else self._source / "skills"
        paths = (p for p in sorted(folder.rglob("*")) if p.is_file() and p.suffix != ".pyc")
        return {path.relative_to(folder).as_posix(): _read(path) for path in paths}

    @property
    def logs(self) -> dict[str, str]:
        paths = (self._source / name for name in ("host.log", "calls.jsonl"))
        return {path.name: _read(path) for path in paths if path.exists()}

    def version(self, name: str) -> str:
        """The file as it is under `fixed` or `new`."""
        return _read(self.folder / name / self.file)

    @property
    def _source(self) -> Path:
        base = self.expected.get("base")
        return ROOT / self.collection / base if base else self.folder


def find_cases(suite: str, only: str = "*") -> list[Case]:
    """`only` is a glob for a case's name, or for its path in the repository."""
    cases = (
        Case(collection, path.parent, json.loads(_read(path)))
        for collection in COLLECTIONS
        for path in sorted((ROOT / collection / suite).glob("*/expected.json"))
    )
    return [case for case in cases if fnmatch(case.folder.name, only) or fnmatch(case.id, only)]


def _read(path: Path) -> str:
    return path.read_bytes().decode()
