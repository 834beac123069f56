"""Choose the next incident to repair, hand it to the worker, and file what comes back."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from selffix import repairs
from selffix.cases import subject_of
from selffix.catalog import Catalog
from selffix.errors import SelffixError
from selffix.lifecycle import enqueue
from selffix.records.drafts import Case, Outcome, Usage
from selffix.records.tickets import Ticket
from selffix.repairs import Repair
from selffix.store import Ledger
from selffix.workspace import Workspace

_LONGEST_WAIT_S = 3600
_KEPT_REFUSALS = 10
_GIT_BUSY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class Dispatcher:
    """One repair at a time."""

    def __init__(self, workspace: Workspace, submit: Callable[[Case], Future[Outcome]]) -> None:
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
            spent = Usage() if future.cancelled() else future.result().spent
            with self._store.write() as ledger:
                ledger.spending.settle(repair.reservation, spent)

    def _next(self) -> Repair | None:
        with self._store.read() as ledger:
            # With nothing running here, one still `drafting` was cut short by a crash.
            tickets = [] if ledger.values.get("paused") else ledger.tickets.all("open", "drafting")
            due = [ticket for ticket in tickets if ticket.retry_at <= ledger.now]
        catalog = Catalog(self._settings)
        for ticket in sorted(due, key=lambda t: (not t.incident.stops_loading, -t.incident.count)):
            if repair := self._begin(catalog, ticket):
                return repair
        return None

    def _begin(self, catalog: Catalog, ticket: Ticket) -> Repair | None:
        incident = ticket.incident
        assert incident.file is not None
        if wait := self._reason_to_wait(catalog, incident.file):
            if wait != ticket.note:
                with self._store.write() as ledger:
                    _note(ledger, ticket.but(note=wait), "waiting")
            return None
        try:
            subject = subject_of(catalog, incident.file, incident)
        except SelffixError as error:
            tried = repairs.means(self._settings, catalog.digest(incident.file))
            with self._store.write() as ledger:
                _note(ledger, ticket.but(state="stuck", note=error.message, tried=tried), "no-fix")
            return None
        with self._store.write() as ledger:
            ticket = ledger.tickets.get(incident.id) or ticket
            _note(
                ledger, ticket.but(state="drafting", note=f"repairing {incident.file}"), "drafting"
            )
            return repairs.begin(ledger, self._settings, catalog, ticket, subject)

    def _reason_to_wait(self, catalog: Catalog, file: str) -> str | None:
        with self._store.read() as ledger:
            if other := ledger.proposals.open_for(catalog.skill_file(file)):
                return f"the skill already has proposal {other.id}"
        path, settle_s = catalog.root / file, self._settings.watch.settle_s
        if path.exists() and abs(ledger.now - path.stat().st_mtime) < settle_s:
            return f"{file} was changed less than {settle_s:g} s ago, and someone may be typing"
        if _git_is_busy(path.resolve()):
            return "a git merge or rebase is under way"
        return None

    def _collect(self, ledger: Ledger, repair: Repair, outcome: Outcome) -> None:
        case = repair.case
        ledger.spending.settle(repair.reservation, outcome.spent)
        ticket = ledger.tickets.get(case.incident.id)
        assert ticket is not None
        refused = (*ticket.refused, *outcome.refused)[-_KEPT_REFUSALS:]
        ticket = ticket.but(refused=refused, note=outcome.reason)
        if outcome.offer is None:
            _note(ledger, self._without_offer(ledger.now, ticket, repair, outcome), outcome.result)
        elif ledger.proposals.open_for(repair.skill_file):
            ledger.tickets.put(ticket.but(state="open"))
        else:
            ledger.tickets.put(ticket.but(setbacks=0))
            enqueue(ledger, repair.fix(outcome.offer, outcome))

    def _without_offer(
        self, now: float, ticket: Ticket, repair: Repair, outcome: Outcome
    ) -> Ticket:
        until_tomorrow = outcome.result == "over-budget" and repair.reservation.short_today
        if outcome.result == "unavailable" or until_tomorrow:
            wait_s = min(
                self._settings.watch.retry_s * 2 ** min(ticket.setbacks, 20), _LONGEST_WAIT_S
            )
            note = f"{outcome.reason} (trying again in {wait_s:g} s)"
            return ticket.but(
                state="open", note=note, setbacks=ticket.setbacks + 1, retry_at=now + wait_s
            )
        tried = repairs.means(self._settings, repair.hashes.get(repair.case.file))
        if outcome.result == "gone":
            # After an edit, the failure coming back is news, and earns a repair.
            return ticket.but(state="closed", tried=None if repair.case.edited_since else tried)
        return ticket.but(state="stuck", tried=tried, setbacks=0)


def _note(ledger: Ledger, ticket: Ticket, event: str) -> None:
    ledger.tickets.put(ticket)
    ledger.trail.add(event, ticket.note, incident=ticket.incident.id)


def _git_is_busy(path: Path) -> bool:
    git = next((folder / ".git" for folder in path.parents if (folder / ".git").exists()), None)
    if git and git.is_file():  # A linked work tree or a submodule.
        git = git.parent / git.read_text().removeprefix("gitdir:").strip()
    return git is not None and any((git / name).exists() for name in _GIT_BUSY)
