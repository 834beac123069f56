"""Reasons not to draft for an incident yet."""

from selffix.core.git import is_merging
from selffix.core.records.incidents import Incident
from selffix.detect.diagnose.outages import reason_to_wait
from selffix.review.quarantine import quarantined
from selffix.sidecar.triage import outages
from selffix.skills.catalog import Catalog
from selffix.store.workspace import Workspace


class Holdups:
    """The store is read once, however many incidents wait."""

    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._catalog, self._settle_s = catalog, workspace.settings.watch.settle_s
        with workspace.store.read() as ledger:
            self._now = ledger.now
            self._held = {file for held in quarantined(ledger) for file in held.files}
            self._outages = outages(ledger, workspace.settings)
            self._open = ledger.proposals.open_by_skill()

    def of(self, incident: Incident) -> str | None:
        file = incident.file
        assert file is not None
        if file in self._held:
            return f"{file} is in quarantine"
        if reason := reason_to_wait(incident, self._outages):
            return reason
        if other := self._open.get(self._catalog.skill_file(file)):
            return f"the skill already has proposal {other.id}"
        path, settle_s = self._catalog.root / file, self._settle_s
        if path.exists() and abs(self._now - path.stat().st_mtime) < settle_s:
            return f"{file} was changed less than {settle_s:g} s ago, and someone may be typing"
        return "a git merge or rebase is under way" if is_merging(path) else None
