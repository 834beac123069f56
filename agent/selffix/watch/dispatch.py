"""Choose the next incident to repair, hand it to the worker, and file what comes back."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from selffix import repairs
from selffix.budget import Standing
from selffix.budget.news import any_reported, current, report_own_cap
from selffix.budget.reserve import proposals_made, renew_if_held
from selffix.cases import subject_of
from selffix.catalog import Catalog
from selffix.changes import with_way_back
from selffix.diagnose import impact
from selffix.errors import SelffixError
from selffix.lifecycle import enqueue
from selffix.quarantine import is_quarantined
from selffix.records.drafts import Case, Outcome
from selffix.records.incidents import Incident
from selffix.records.tickets import Ticket
from selffix.repairs import Repair
from selffix.store import Ledger
from selffix.store.spending import DAY_S, HOUR_S
from selffix.watch.triage import suspension
from selffix.workspace import Workspace

_HOURLY_SETBACKS = 30
"""After these, which take about a day, a repair is tried only once a day."""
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
        incident = ticket.incident
        assert incident.file is not None
        model_free = ticket.tried and now.forcing("model-free")
        if model_free and ticket.tried == _without_model(catalog.digest(incident.file)):
            return None
        if wait := self._reason_to_wait(catalog, now, incident, incident.file):
            if not ticket.note.startswith(wait):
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
            renew_if_held(ledger, ticket)
            if (
                proposals_made(ledger, ticket.budget)
                >= self._settings.budget.proposals_per_incident
            ):
                self._give_up(ledger, ticket, catalog.digest(incident.file))
                return None
            ticket = ticket.but(state="drafting", note=f"repairing {incident.file}", tried=None)
            _note(ledger, ticket, "drafting")
            return repairs.begin(ledger, self._settings, catalog, ticket, subject)

    def _give_up(self, ledger: Ledger, ticket: Ticket, digest: str | None) -> None:
        cap, tried = "proposals_per_incident", repairs.means(self._settings, digest)
        note = f"budget.{cap} is spent, and no fix has lasted; `selffix retry` allows more"
        ledger.tickets.put(with_way_back(ticket.but(state="stuck", note=note, tried=tried)))
        report_own_cap(ledger, ticket.incident, ticket.budget, cap)

    def _reason_to_wait(
        self, catalog: Catalog, now: Standing, incident: Incident, file: str
    ) -> str | None:
        if cap := now.no_drafts:
            return f"budget.{cap.name} is spent, so nothing is drafted until it recovers"
        with self._store.read() as ledger:
            if is_quarantined(ledger, file):
                return f"{file} is in quarantine"
            if reason := suspension(ledger, self._settings, incident):
                return reason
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
        now = repairs.settle(ledger, self._settings, repair, outcome)
        ticket = ledger.tickets.get(case.incident.id)
        assert ticket is not None
        refused = (*ticket.refused, *outcome.refused)[-_KEPT_REFUSALS:]
        ticket = ticket.but(refused=refused, note=outcome.reason)
        if repair.short_of_shared_cap(outcome):
            _note(ledger, self._held_up(ledger, now, ticket, repair), outcome.result)
        elif outcome.result == "unavailable":
            _note(ledger, self._set_back(ledger, ticket), outcome.result)
        elif outcome.offer is None:
            _note(ledger, self._without_offer(ticket, repair, outcome), outcome.result)
        elif ledger.proposals.open_for(repair.skill_file):
            ledger.tickets.put(with_way_back(ticket.but(state="open")))
        else:
            ledger.tickets.put(ticket.but(setbacks=0))
            enqueue(ledger, repair.fix(outcome.offer, outcome))

    def _held_up(self, ledger: Ledger, now: Standing, ticket: Ticket, repair: Repair) -> Ticket:
        """It waits, without another try, for the cap that all incidents share to recover."""
        if cap := now.no_drafts:
            return ticket.but(state="open", note=cap.describe())
        if cap := now.forcing("model-free"):
            tried = _without_model(repair.hashes.get(repair.case.file))
            return ticket.but(state="open", note=cap.describe(), tried=tried)
        if repair.yields_to_fallback(now):
            return ticket.but(state="open", note="the fallback model takes over")
        return self._set_back(ledger, ticket)  # Another repair holds what is left.

    def _set_back(self, ledger: Ledger, ticket: Ticket) -> Ticket:
        wait_s: float = DAY_S
        if ticket.setbacks < _HOURLY_SETBACKS:
            wait_s = min(self._settings.watch.retry_s * 2**ticket.setbacks, HOUR_S)
        note = f"{ticket.note} (trying again in {wait_s:g} s)"
        return ticket.but(
            state="open", note=note, setbacks=ticket.setbacks + 1, retry_at=ledger.now + wait_s
        )

    def _without_offer(self, ticket: Ticket, repair: Repair, outcome: Outcome) -> Ticket:
        tried = repairs.means(self._settings, repair.hashes.get(repair.case.file))
        if outcome.result == "gone":
            # After an edit, the failure coming back is news, and earns a repair.
            return ticket.but(state="closed", tried=None if repair.case.edited_since else tried)
        return ticket.but(state="stuck", tried=tried, setbacks=0)


def _without_model(digest: str | None) -> str:
    """What a repair had to work with, when the budget allowed it no model."""
    return f"{digest} model-free"


def _note(ledger: Ledger, ticket: Ticket, event: str) -> None:
    ledger.tickets.put(with_way_back(ticket))
    ledger.trail.add(event, ticket.note, incident=ticket.incident.id)


def _git_is_busy(path: Path) -> bool:
    git = next((folder / ".git" for folder in path.parents if (folder / ".git").exists()), None)
    if git and git.is_file():  # A linked work tree or a submodule.
        git = git.parent / git.read_text().removeprefix("gitdir:").strip()
    return git is not None and any((git / name).exists() for name in _GIT_BUSY)
