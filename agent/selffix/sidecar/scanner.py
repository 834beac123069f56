"""Scan each skill file that changes, say who changed it, and remember the healthy ones."""

from collections.abc import Iterable
from contextlib import suppress

from selffix.core.records.base import sha256
from selffix.core.records.incidents import Incident
from selffix.core.records.proposals import APPLIED
from selffix.detect.scan import gutted, hosted_skills, incidents_of, installed_wrongly, problems_in
from selffix.review.changes.drift import report_drift
from selffix.review.changes.tracking import Origin, by_others, notice, on_probation, origin_of
from selffix.sidecar.intake import file_incident
from selffix.sidecar.skills_folder import SkillsFolder
from selffix.sidecar.triage import close, note_edits
from selffix.skills.catalog import Catalog
from selffix.skills.format import Skill
from selffix.store.transaction import Transaction
from selffix.store.workspace import Workspace


class SkillScanner:
    """The `scan` loop. It finds changed files by their inode, time and size."""

    def __init__(self, workspace: Workspace, skills: SkillsFolder) -> None:
        self._skills = skills
        self._edits: int | None = None
        self._settings, self._store = workspace.settings, workspace.store
        self._stamps: dict[str, int] = {}

    def step(self) -> None:
        """Scan the files that changed, and end the probation of older changes."""
        catalog, edits = Catalog(self._settings), self._skills.look().edits
        if edits != self._edits:
            self._scan_folder(catalog)
            self._edits = edits
        self._end_probations()

    def _scan_folder(self, catalog: Catalog) -> None:
        stamps = _stamps(catalog)
        touched = {file for file, _ in stamps.items() ^ self._stamps.items()}
        skills = hosted_skills(catalog, self._settings)
        if files := touched & {file for skill in skills for file in skill.checked}:
            self._scan(catalog, files)
        if stamps.keys() != self._stamps.keys() or any(it.file in touched for it in skills):
            self._check_installation(catalog, skills)
        self._stamps = stamps

    def _end_probations(self) -> None:
        with self._store.read() as tx:
            watched = on_probation(tx, self._settings)
            over = watched != tx.versions.changes()
        if over:
            with self._store.write() as tx:
                tx.versions.put_changes(watched)

    def _check_installation(self, catalog: Catalog, skills: list[Skill]) -> None:
        """A skill is shadowed, or no longer so, without a change to any file of its own."""
        problems = {
            file: [it]
            for file, it in installed_wrongly(catalog, self._settings, skills, errors_only=True)
            if it.severity == "error"
        }
        found = {it.id: it for it in incidents_of(catalog, self._settings, problems, ["error"])}
        with self._store.write() as tx:
            unsolved = (ticket.incident for ticket in tx.tickets.unsolved())
            known = {it.id: it for it in unsolved if it.only_scanned and not it.repairable}
            for id in found.keys() - known:
                file_incident(tx, self._settings, catalog, found[id])
            for id in known.keys() - found:
                if catalog.text(file := known[id].file or "") is not None:
                    close(tx, id, f"the scan no longer finds it in {file}", "mended")

    def _gutted(self, catalog: Catalog, files: Iterable[str]) -> list[Incident]:
        with self._store.read() as tx:
            earlier = {f: tx.versions.last_healthy(f, catalog.text(f) or "") for f in files}
        found = (gutted(catalog, self._settings, f, text) for f, text in earlier.items() if text)
        return list(filter(None, found))

    def _scan(self, catalog: Catalog, files: set[str]) -> None:
        with self._store.read() as tx:
            known = tx.versions.latest()
        changed = {f: d for f in files if (d := _digest(catalog, f)) and d != known.get(f)}
        if not changed:
            return
        origins = {f: origin_of(catalog.root / f, tx.now) for f in changed.keys() & known}
        incidents = self._gutted(catalog, origins)
        problems = problems_in(
            catalog, self._settings, changed.keys() - {it.file for it in incidents}
        )
        # A fault that has yet to hurt is left alone: a healthy host costs nothing.
        incidents += incidents_of(catalog, self._settings, problems, ["error"])
        broken = {incident.file for incident in incidents}
        with self._store.write() as tx:
            others = by_others(tx, changed)
            notice(tx, self._settings, others, origins)
            _report_drift(tx, catalog, others, origins)
            note_edits(tx, changed)
            _remember(tx, catalog, changed, broken)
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


def _remember(
    tx: Transaction, catalog: Catalog, digests: dict[str, str], broken: set[str | None]
) -> None:
    """Store each version, with its text if it is healthy."""
    tickets = (it for it in tx.tickets.unsolved() if it.incident.repairable)
    failed = {(ticket.incident.file, ticket.failed_sha256) for ticket in tickets}
    scanned = [
        (file, digest, None if file in broken or (file, digest) in failed else catalog.text(file))
        for file, digest in digests.items()
    ]
    known = tx.versions.latest()
    tx.versions.add_first(it for it in scanned if it[0] not in known)
    for version in (it for it in scanned if it[0] in known):
        tx.versions.add(*version)


def _stamps(catalog: Catalog) -> dict[str, int]:
    stamps = {}
    for file in catalog.code_files:
        with suppress(OSError):
            stat = (catalog.root / file).stat()
            stamps[file] = hash((stat.st_ino, stat.st_ctime_ns, stat.st_size))
    return stamps
