"""Choose the next incident to repair, hand it to the worker, and file what comes back."""

from collections.abc import Callable
from concurrent.futures import Future

from selffix.core.errors import SelffixError
from selffix.core.git import is_merging
from selffix.core.records.drafts import Case, Outcome
from selffix.core.records.incidents import Incident
from selffix.core.records.tickets import Ticket
from selffix.detect.diagnose import impact
from selffix.detect.diagnose.outages import reason_to_wait
from selffix.repair.snapshot import snapshot_of
from selffix.review.quarantine import quarantined
from selffix.sidecar import attempts, cases
from selffix.sidecar.cases import Attempt
from selffix.sidecar.triage import outages
from selffix.skills.catalog import Catalog
from selffix.store.budget.news import current, reported
from selffix.store.transaction import Transaction
from selffix.store.transitions import Move, enqueue, move_if_legal
from selffix.store.workspace import Workspace


class Dispatcher:
    """One repair at a time."""

    def __init__(self, workspace: Workspace, submit: Callable[[Case], Future[Outcome]]) -> None:
        self._workspace = workspace
        self._settings, self._store = workspace.settings, workspace.store
        self._submit = submit
        self._running: tuple[Attempt, Future[Outcome]] | None = None
        attempts.declare_model(self._store, self._settings)

    def step(self) -> None:
        if self._running and self._running[1].done():
            with self._store.write() as tx:
                self._collect(tx, self._running[0], self._running[1].result())
            self._running = None
        if self._running is None and (attempt := self._next()):
            self._running = attempt, self._submit(attempt.case)

    def close(self) -> None:
        """Once the worker has stopped, give back what its repair did not spend."""
        if self._running:
            attempt, future = self._running
            outcome = Outcome(result="unavailable") if future.cancelled() else future.result()
            with self._store.write() as tx:
                cases.settle(tx, self._settings, attempt, outcome)

    def _next(self) -> Attempt | None:
        with self._store.read() as tx:
            # With nothing running here, one still `drafting` was cut short by a crash.
            tickets = [] if tx.paused else tx.tickets.all("open", "drafting")
            due = [ticket for ticket in tickets if ticket.retry_at <= tx.now]
            if not (due or reported(tx)):
                return None
        catalog, now = Catalog(self._settings), current(self._store, self._settings)
        if not due:
            return None
        barred, holdups = attempts.barred(now), Holdups(self._workspace, catalog)
        for ticket in sorted(due, key=lambda ticket: impact(ticket.incident)):
            digest = catalog.digest(ticket.incident.file or "") if ticket.tried else None
            if attempts.awaits_a_model(ticket, now, digest):
                continue
            if reason := barred or holdups.of(ticket.incident):
                _note_wait(self._workspace, ticket, reason)
            elif attempt := self._begin(catalog, ticket):
                return attempt
        return None

    def _begin(self, catalog: Catalog, ticket: Ticket) -> Attempt | None:
        if not (attempt := order_for(self._workspace, catalog, ticket)):
            return None
        with self._store.write() as tx:
            ticket = tx.tickets.get(ticket.incident.id) or ticket
            due = ticket.state in ("open", "drafting")
            return attempts.start(tx, self._settings, ticket, attempt) if due else None

    def _collect(self, tx: Transaction, attempt: Attempt, outcome: Outcome) -> None:
        rival = tx.proposals.open_for(attempt.skill_file)
        if fix := attempts.conclude(tx, self._settings, attempt, outcome, rival):
            enqueue(tx, fix)


def must_wait(
    workspace: Workspace, catalog: Catalog, ticket: Ticket, known: str | None = None
) -> bool:
    """Whether there is a reason, `known` or other, not to draft yet. The ticket's note gives it."""
    if reason := known or Holdups(workspace, catalog).of(ticket.incident):
        _note_wait(workspace, ticket, reason)
    return bool(reason)


def order_for(workspace: Workspace, catalog: Catalog, ticket: Ticket) -> Attempt | None:
    """None for a skill that cannot be packed. Its ticket is then stuck, and says why."""
    file = ticket.incident.file
    assert file is not None
    try:
        snapshot = snapshot_of(catalog, file, ticket.incident)
    except SelffixError as error:
        tried = cases.means(workspace.settings, catalog.digest(file))
        with workspace.store.write() as tx:
            move_if_legal(tx, ticket.incident.id, Move.GIVE_UP, error.message, tried=tried)
        return None
    with workspace.store.read() as tx:
        return cases.pack(tx, catalog, ticket, snapshot)


def _note_wait(workspace: Workspace, ticket: Ticket, reason: str) -> None:
    if ticket.note != reason:
        with workspace.store.write() as tx:
            if now := tx.tickets.get(ticket.incident.id):  # It may have failed again since.
                tx.tickets.put(now.but(note=reason))
                tx.trail.add("waiting", reason, incident=ticket.incident.id)


class Holdups:
    """The store is read once, however many incidents wait."""

    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._catalog, self._settle_s = catalog, workspace.settings.watch.settle_s
        with workspace.store.read() as tx:
            self._now = tx.now
            self._held = {file for held in quarantined(tx) for file in held.files}
            self._outages = outages(tx, workspace.settings)
            self._open = tx.proposals.open_by_skill()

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
