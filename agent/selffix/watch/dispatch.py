"""Choose the next incident to repair, hand it to the worker, and file what comes back."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from selffix import attempts, repairs
from selffix.budget import Standing
from selffix.budget.news import any_reported, current
from selffix.cases import subject_of
from selffix.catalog import Catalog
from selffix.diagnose import impact
from selffix.errors import SelffixError
from selffix.lifecycle import enqueue
from selffix.quarantine import is_quarantined
from selffix.records.drafts import Case, Outcome
from selffix.records.incidents import Incident
from selffix.records.tickets import Ticket
from selffix.repairs import Order, Repair
from selffix.store import Ledger
from selffix.watch.triage import suspension
from selffix.workspace import Workspace

_GIT_BUSY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class Dispatcher:
    """One repair at a time."""

    def __init__(self, workspace: Workspace, submit: Callable[[Case], Future[Outcome]]) -> None:
        self._workspace = workspace
        self._settings, self._store = workspace.settings, workspace.store
        self._submit = submit
        self._running: tuple[Repair, Future[Outcome]] | None = None

    def step(self) -> None:
        if self._running and self._running[1].done():
            with self._store.write() as ledger:
                self._collect(ledger, self._running[0], self._running[1].result())
            self._running = None
        if self._running is None and (repair := self._next()):
            self._running = repair, self._submit(repair.case)

    def close(self) -> None:
        """Once the worker has stopped, give back what its repair did not spend."""
        if self._running:
            repair, future = self._running
            outcome = Outcome(result="unavailable") if future.cancelled() else future.result()
            with self._store.write() as ledger:
                repairs.settle(ledger, self._settings, repair, outcome)

    def _next(self) -> Repair | None:
        with self._store.read() as ledger:
            # With nothing running here, one still `drafting` was cut short by a crash.
            tickets = [] if ledger.values.get("paused") else ledger.tickets.all("open", "drafting")
            due = [ticket for ticket in tickets if ticket.retry_at <= ledger.now]
            if not (due or any_reported(ledger)):
                return None
        catalog, now = Catalog(self._settings), current(self._store, self._settings)
        for ticket in sorted(due, key=lambda ticket: impact(ticket.incident)):
            if repair := self._begin(catalog, now, ticket):
                return repair
        return None

    def _begin(self, catalog: Catalog, now: Standing, ticket: Ticket) -> Repair | None:
        assert ticket.incident.file is not None
        if ticket.tried and attempts.awaits_a_model(
            ticket, now, catalog.digest(ticket.incident.file)
        ):
            return None
        if must_wait(self._workspace, catalog, ticket, attempts.barred(now)):
            return None
        if not (order := order_for(self._workspace, catalog, ticket)):
            return None
        with self._store.write() as ledger:
            ticket = ledger.tickets.get(ticket.incident.id) or ticket
            return attempts.start(ledger, self._settings, ticket, order)

    def _collect(self, ledger: Ledger, repair: Repair, outcome: Outcome) -> None:
        fix = attempts.conclude(ledger, self._settings, repair, outcome)
        if fix and not ledger.proposals.open_for(fix.skill_file):
            enqueue(ledger, fix)


def must_wait(
    workspace: Workspace, catalog: Catalog, ticket: Ticket, known: str | None = None
) -> bool:
    """Whether there is a reason, `known` or other, not to draft yet. The ticket's note gives it."""
    reason = known or _reason_to_wait(workspace, catalog, ticket.incident)
    if reason and not ticket.note.startswith(reason):
        with workspace.store.write() as ledger:
            _note(ledger, ticket, "waiting", note=reason)
    return bool(reason)


def order_for(workspace: Workspace, catalog: Catalog, ticket: Ticket) -> Order | None:
    """None for a skill that cannot be packed. Its ticket is then stuck, and says why."""
    file = ticket.incident.file
    assert file is not None
    try:
        subject = subject_of(catalog, file, ticket.incident)
    except SelffixError as error:
        tried = repairs.means(workspace.settings, catalog.digest(file))
        with workspace.store.write() as ledger:
            _note(ledger, ticket, "no-fix", state="stuck", note=error.message, tried=tried)
        return None
    with workspace.store.read() as ledger:
        return repairs.pack(ledger, catalog, ticket, subject)


def _note(ledger: Ledger, ticket: Ticket, event: str, **changes: object) -> None:
    """More failures may have been counted since the ticket was read."""
    now = ledger.tickets.get(ticket.incident.id) or ticket
    attempts.note(ledger, now.but(**changes), event)


def _reason_to_wait(workspace: Workspace, catalog: Catalog, incident: Incident) -> str | None:
    settings, file = workspace.settings, incident.file
    assert file is not None
    with workspace.store.read() as ledger:
        if is_quarantined(ledger, file):
            return f"{file} is in quarantine"
        if reason := suspension(ledger, settings, incident):
            return reason
        if other := ledger.proposals.open_for(catalog.skill_file(file)):
            return f"the skill already has proposal {other.id}"
    path, settle_s = catalog.root / file, settings.watch.settle_s
    if path.exists() and abs(ledger.now - path.stat().st_mtime) < settle_s:
        return f"{file} was changed less than {settle_s:g} s ago, and someone may be typing"
    if _git_is_busy(path.resolve()):
        return "a git merge or rebase is under way"
    return None


def _git_is_busy(path: Path) -> bool:
    git = next((folder / ".git" for folder in path.parents if (folder / ".git").exists()), None)
    if git and git.is_file():  # A linked work tree or a submodule.
        git = git.parent / git.read_text().removeprefix("gitdir:").strip()
    return git is not None and any((git / name).exists() for name in _GIT_BUSY)
