"""Repair the incidents of an excerpt, inline. No skill is changed."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from selffix import repairs
from selffix.cases import subject_of
from selffix.catalog import Catalog
from selffix.errors import SelffixError, UnavailableError
from selffix.lifecycle import enqueue
from selffix.records.incidents import Call, Incident
from selffix.records.proposals import Fix, Proposal
from selffix.records.tickets import Ticket
from selffix.repair import repair
from selffix.review.freshness import refresh
from selffix.sandboxes import open_sandbox
from selffix.workspace import Workspace

Tell = Callable[[str], None]


class Replay:
    def __init__(self, workspace: Workspace, progress: Tell, warn: Tell, *, queue: bool) -> None:
        self._workspace, self._settings = workspace, workspace.settings
        self._catalog = Catalog(self._settings)
        self._progress = progress
        self._queue = queue
        self._sandbox = cache(lambda: open_sandbox(self._settings, warn))
        self.proposals: list[Proposal] = []
        self.notes: dict[str, str] = {}
        """Why an incident got no proposal, or why its proposal was not queued."""
        self.outage: UnavailableError | None = None
        """The model or sandbox failed some repair. The others still ran."""

    def run(self, incidents: Iterable[Incident], calls: Sequence[Call]) -> None:
        if self._queue:
            refresh(self._workspace)
        for incident in incidents:
            if not (incident.repairable and incident.file):
                continue
            if queued := self._already_queued(incident, incident.file):
                self.proposals.append(queued)
            elif fix := self._repair(incident, incident.file, calls):
                self.proposals.append(self._propose(fix))

    def _already_queued(self, incident: Incident, file: str) -> Proposal | None:
        with self._workspace.store.read() as ledger:
            open = ledger.proposals.open_for(self._catalog.skill_file(file))
        return open if self._queue and open and open.fix.incident.id == incident.id else None

    def _repair(self, incident: Incident, file: str, calls: Sequence[Call]) -> Fix | None:
        try:
            subject = subject_of(self._catalog, file, incident, calls)
        except SelffixError as error:
            self.notes[incident.id] = error.message
            return None
        sandbox = self._sandbox()
        with self._workspace.store.write() as ledger:
            ticket = ledger.tickets.get(incident.id) or Ticket(
                incident=incident, budget=incident.id
            )
            ticket = ticket.but(failed_sha256=None)
            begun = repairs.begin(ledger, self._settings, self._catalog, ticket, subject)
        outcome = repair(begun.case, self._settings, sandbox, self._progress)
        with self._workspace.store.write() as ledger:
            ledger.spending.settle(begun.reservation, outcome.spent)
        if outcome.offer:
            return begun.fix(outcome.offer, outcome)
        self.notes[incident.id] = outcome.reason
        if outcome.result == "unavailable":
            self.outage = UnavailableError(outcome.error_code or "unavailable", outcome.reason)
        return None

    def _propose(self, fix: Fix) -> Proposal:
        if self._queue:
            with self._workspace.store.write() as ledger:
                other = ledger.proposals.open_for(fix.skill_file)
                if other is None:
                    return enqueue(ledger, fix)
            self.notes[fix.incident.id] = f"not queued: the skill already has proposal {other.id}"
        return Proposal(fix=fix)
