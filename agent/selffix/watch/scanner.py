"""Scan each skill file that changes, and remember the healthy ones."""

from contextlib import suppress

from selffix.catalog import Catalog
from selffix.formats import owner_of
from selffix.records.base import sha256
from selffix.scan import hosted_skills, problems_in
from selffix.scan.incidents import incidents_of
from selffix.watch.intake import file_incident
from selffix.workspace import Workspace


class Scanner:
    def __init__(self, workspace: Workspace) -> None:
        self._settings, self._store = workspace.settings, workspace.store
        self._stamps: dict[str, tuple[int, int, int]] = {}

    def step(self) -> None:
        catalog = Catalog(self._settings)
        stamps = _stamps(catalog)
        if touched := {file for file, stamp in stamps.items() if self._stamps.get(file) != stamp}:
            hosted = {f for skill in hosted_skills(catalog, self._settings) for f in skill.checked}
            self._scan(catalog, touched & hosted)
        self._stamps = stamps

    def _scan(self, catalog: Catalog, files: set[str]) -> None:
        with self._store.read() as ledger:
            known = ledger.versions.latest()
        changed = {f: d for f in files if (d := catalog.digest(f)) and d != known.get(f)}
        problems = problems_in(catalog, self._settings, changed)
        # A fault that has yet to hurt is left alone: a healthy host costs nothing.
        incidents = list(incidents_of(catalog, self._settings, problems, ["error"]))
        broken = {incident.file for incident in incidents}
        with self._store.write() as ledger:
            for file, digest in changed.items():
                text = catalog.text(file)
                read = digest if text is None else sha256(text)
                ledger.versions.add(file, read, None if file in broken else text)
            for incident in incidents:
                file_incident(ledger, self._settings, catalog, incident)


def _stamps(catalog: Catalog) -> dict[str, tuple[int, int, int]]:
    stamps = {}
    for file in filter(owner_of, catalog.files):
        with suppress(OSError):
            stat = (catalog.root / file).stat()
            stamps[file] = stat.st_ino, stat.st_ctime_ns, stat.st_size
    return stamps
