"""Scan each skill file that changes, say who changed it, and remember the healthy ones."""

from collections.abc import Iterable
from contextlib import suppress

from selffix.core.records.base import sha256
from selffix.core.records.proposals import APPLIED
from selffix.detect.scan import hosted_skills, incidents_of, problems_in
from selffix.review.changes.drift import report_drift
from selffix.review.changes.tracking import Origin, by_others, notice, on_probation, origin_of
from selffix.sidecar.intake import file_incident
from selffix.sidecar.triage import note_edits
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.workspace import Workspace


class SkillScanner:
    """The `scan` loop. It finds changed files by their inode, time and size."""

    def __init__(self, workspace: Workspace) -> None:
        self._settings, self._store = workspace.settings, workspace.store
        self._stamps: dict[str, tuple[int, int, int]] = {}

    def step(self) -> None:
        """Scan the files that changed, and end the probation of older changes."""
        catalog = Catalog(self._settings)
        stamps = _stamps(catalog)
        if touched := {file for file, stamp in stamps.items() if self._stamps.get(file) != stamp}:
            hosted = {f for skill in hosted_skills(catalog, self._settings) for f in skill.checked}
            self._scan(catalog, touched & hosted)
        self._stamps = stamps
        self._end_probations()

    def _end_probations(self) -> None:
        with self._store.read() as tx:
            watched = on_probation(tx, self._settings)
            over = watched != tx.versions.changes()
        if over:
            with self._store.write() as tx:
                tx.versions.put_changes(watched)

    def _scan(self, catalog: Catalog, files: set[str]) -> None:
        with self._store.read() as tx:
            known = tx.versions.latest()
        changed = {f: d for f in files if (d := _digest(catalog, f)) and d != known.get(f)}
        if not changed:
            return
        origins = {f: origin_of(catalog.root / f, tx.now) for f in changed.keys() & known}
        problems = problems_in(catalog, self._settings, changed)
        # A fault that has yet to hurt is left alone: a healthy host costs nothing.
        incidents = list(incidents_of(catalog, self._settings, problems, ["error"]))
        broken = {incident.file for incident in incidents}
        with self._store.write() as tx:
            others = by_others(tx, changed)
            notice(tx, self._settings, others, origins)
            _report_drift(tx, catalog, others, origins)
            note_edits(tx, changed)
            failed = _seen_to_fail(tx)
            for file, digest in changed.items():
                healthy = file not in broken and (file, digest) not in failed
                tx.versions.add(file, digest, catalog.text(file) if healthy else None)
            for incident in incidents:
                file_incident(tx, self._settings, catalog, incident)


def _digest(catalog: Catalog, file: str) -> str | None:
    """Hash the very text that is scanned, as the file may change meanwhile."""
    text = catalog.text(file)
    return catalog.digest(file) if text is None else sha256(text)


def _report_drift(
    tx: Transaction, catalog: Catalog, files: Iterable[str], origins: dict[str, Origin]
) -> None:
    fixed = {file for proposal in tx.proposals.all(*APPLIED) for file in proposal.fix.files}
    for file in fixed.intersection(files):
        if text := catalog.text(file):  # An empty file is most likely being saved.
            origin = origins.get(file) or origin_of(catalog.root / file, tx.now)
            report_drift(tx, file, text, origin.description)


def _seen_to_fail(tx: Transaction) -> set[tuple[str | None, str | None]]:
    tickets = tx.tickets.unsolved()
    return {(t.incident.file, t.failed_sha256) for t in tickets if t.incident.repairable}


def _stamps(catalog: Catalog) -> dict[str, tuple[int, int, int]]:
    stamps = {}
    for file in filter(catalog.owner, catalog.files):
        with suppress(OSError):
            stat = (catalog.root / file).stat()
            stamps[file] = stat.st_ino, stat.st_ctime_ns, stat.st_size
    return stamps
