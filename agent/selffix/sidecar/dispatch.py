"""Choose the next incident to repair, hand it to the worker, and file what comes back."""

from collections.abc import Callable
from concurrent.futures import Future

from selffix.core.errors import SelffixError
from selffix.core.git import is_merging
from selffix.core.records.drafts import Case, Outcome
from selffix.core.records.incidents import Incident
from selffix.core.records.tickets import Ticket
from selffix.detect.diagnose.grouping import impact
from selffix.detect.diagnose.outages import reason_to_wait
from selffix.repair.snapshot import snapshot_for_repair
from selffix.review.quarantine import quarantined
from selffix.sidecar import attempts
from selffix.sidecar.attempts import Attempt
from selffix.sidecar.skills_folder import SkillsFolder
from selffix.sidecar.triage import outages
from selffix.skills.catalog import Catalog
from selffix.store.budget.breaches import known_breaches, reported_status
from selffix.store.transaction import Transaction
from selffix.store.transitions import Move, enqueue, move_ticket, move_ticket_if_legal
from selffix.store.workspace import Workspace


class Dispatcher:
    """The `dispatch` loop. It runs one repair at a time, the worst incident first."""

    def __init__(
        self, workspace: Workspace, skills: SkillsFolder, submit: Callable[[Case], Future[Outcome]]
    ) -> None:
        self._workspace = workspace
        self._settings, self._store = workspace.settings, workspace.store
        self._skills, self._submit = skills, submit
        self._running: tuple[Attempt, Future[Outcome]] | None = None
        self._noted = ""
        attempts.declare_model(self._store, self._settings)
        with self._store.write() as tx:
            _reopen_reports(tx, self._settings.model)

    def step(self) -> None:
        """File the outcome of a repair that has ended, and start the next that is due."""
        if self._running and self._running[1].done():
            with self._store.write() as tx:
                self._collect(tx, self._running[0], self._running[1].result())
            self._running = None
        if self._running is None and (attempt := self._next()):
            self._running = attempt, self._submit(attempt.case)

    def note_progress(self, doing: str) -> None:
        """Put what the repair under way is doing in its ticket's note."""
        if self._running and doing and doing != self._noted:
            self._noted, case = doing, self._running[0].case
            with self._store.write() as tx:
                ticket = tx.tickets.get(case.incident.id)
                if ticket and ticket.state == "drafting":
                    tx.tickets.put(ticket.but(note=f"repairing {case.file}: {doing}"))

    def is_unwanted(self) -> bool:
        """Whether a repair is under way for an incident that has been dismissed since."""
        if self._running is None:
            return False
        with self._store.read() as tx:
            ticket = tx.tickets.get(self._running[0].case.incident.id)
        return bool(ticket and ticket.dismissal)

    def close(self) -> None:
        """Once the worker has stopped, give back what its repair did not spend."""
        if self._running:
            attempt, future = self._running
            outcome = Outcome(result="unavailable") if future.cancelled() else future.result()
            with self._store.write() as tx:
                attempts.settle(tx, self._settings, attempt, outcome)

    def _next(self) -> Attempt | None:
        with self._store.read() as tx:
            # With nothing running here, one still `drafting` was cut short by a crash.
            tickets = [] if tx.paused else tx.tickets.all("open", "drafting")
            due = [ticket for ticket in tickets if ticket.retry_at <= tx.now]
            if not (due or known_breaches(tx)):
                return None
        catalog, status = self._skills.catalog(), reported_status(self._store, self._settings)
        if not due:
            return None
        barred, blockers = attempts.barred(status), Blockers(self._workspace, catalog)
        for ticket in sorted(due, key=lambda ticket: impact(ticket.incident)):
            digest = catalog.digest(ticket.incident.file or "") if ticket.tried else None
            if attempts.awaits_a_model(ticket, status, digest):
                continue
            if reason := barred or blockers.reason_for(ticket.incident):
                _note_wait(self._workspace, ticket, reason)
            elif attempt := self._begin(ticket):
                return attempt
        return None

    def _begin(self, ticket: Ticket) -> Attempt | None:
        if not (attempt := pack_attempt(self._workspace, Catalog(self._settings), ticket)):
            return None
        with self._store.write() as tx:
            ticket = tx.tickets.get(ticket.incident.id) or ticket
            due = ticket.state in ("open", "drafting")
            return attempts.start(tx, self._settings, ticket, attempt) if due else None

    def _collect(self, tx: Transaction, attempt: Attempt, outcome: Outcome) -> None:
        rival = tx.proposals.open_for(
            *attempt.bound.skills(attempt.case, outcome.offer.draft if outcome.offer else None)
        )
        if fix := attempts.conclude(tx, self._settings, attempt, outcome, rival):
            enqueue(tx, fix)


def _reopen_reports(tx: Transaction, model: str | None) -> None:
    """A failure gets another model's attention when it recurs, which a report never does."""
    for ticket in tx.tickets.all("stuck") if model else ():
        if ticket.incident.report and ticket.tried and ticket.tried.model != model:
            move_ticket(tx, ticket, Move.REOPEN, "", detail=f"{model} has not looked into it yet")


def must_wait(
    workspace: Workspace, catalog: Catalog, ticket: Ticket, known: str | None = None
) -> bool:
    """Whether there is a reason, `known` or other, not to draft yet. The ticket's note gives it."""
    if reason := known or Blockers(workspace, catalog).reason_for(ticket.incident):
        _note_wait(workspace, ticket, reason)
    return bool(reason)


def pack_attempt(workspace: Workspace, catalog: Catalog, ticket: Ticket) -> Attempt | None:
    """Pack an attempt for the ticket, or mark the ticket stuck and return None."""
    file = ticket.incident.file
    assert file is not None
    try:
        snapshot = snapshot_for_repair(catalog, file, ticket.incident)
    except SelffixError as error:
        tried = attempts.repair_inputs(workspace.settings, catalog.digest(file))
        with workspace.store.write() as tx:
            move_ticket_if_legal(tx, ticket.incident.id, Move.GIVE_UP, error.message, tried=tried)
        return None
    with workspace.store.read() as tx:
        return attempts.pack(tx, catalog, ticket, snapshot)


def _note_wait(workspace: Workspace, ticket: Ticket, reason: str) -> None:
    if ticket.note != reason:
        with workspace.store.write() as tx:
            if stored := tx.tickets.get(ticket.incident.id):  # It may have failed again since.
                tx.tickets.put(stored.but(note=reason))
                tx.trail.add("waiting", reason, incident=ticket.incident.id)


class Blockers:
    """What may stand in the way of a repair, read from the store once for all incidents."""

    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._catalog, self._settle_s = catalog, workspace.settings.watch.settle_s
        with workspace.store.read() as tx:
            self._now = tx.now
            self._held = {file for held in quarantined(tx) for file in held.files}
            self._outages = outages(tx, workspace.settings)
            self._open = tx.proposals.open_by_skill()

    def reason_for(self, incident: Incident) -> str | None:
        """Return the reason why this incident's repair must wait, or None."""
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
