"""Repair the incidents of a log excerpt in this process, for `replay`. No skill is changed."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from selffix.core.errors import SelffixError, UnavailableError
from selffix.core.records.base import sha256
from selffix.core.records.drafts import ModelCall, Outcome, Stop, Turn, UsageEvent
from selffix.core.records.incidents import Call, Incident
from selffix.core.records.proposals import Fix, Proposal
from selffix.core.records.verdicts import Reproduction
from selffix.repair.ladder import repair
from selffix.repair.sandboxes.base import Sandbox
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.repair.snapshot import snapshot_for_repair
from selffix.review.freshness import refresh
from selffix.sidecar import attempts
from selffix.skills.catalog import Catalog
from selffix.store.budget import BudgetStatus
from selffix.store.budget.breaches import reported_status, unpriced
from selffix.store.budget.reserve import renew_if_held
from selffix.store.transitions import Move, enqueue, move_ticket, ticket_for
from selffix.store.workspace import Workspace

Tell = Callable[[str], None]


class ReplayRun:
    """One run of repairs, with its proposals and notes. With `queue`, proposals are stored.

    `test` is a reproduction that came with the incidents, with which every draft is checked.
    """

    def __init__(
        self,
        workspace: Workspace,
        progress: Tell,
        warn: Tell,
        *,
        queue: bool,
        test: Reproduction | None = None,
    ) -> None:
        self._workspace, self._settings = workspace, workspace.settings
        self._catalog = Catalog(self._settings)
        self._progress = progress
        self._warn = cache(warn)
        self._told: set[tuple[str, str]] = set()
        self._queue, self._test = queue, test
        self._sandbox = cache(lambda: open_sandbox(self._settings, warn))
        self.proposals: list[Proposal] = []
        self.notes: dict[str, str] = {}
        """Why an incident got no proposal, or why its proposal was not queued."""
        self.transcripts: dict[str, tuple[Turn, ...]] = {}
        """Of each investigation that gave no proposal."""
        self.outage: UnavailableError | None = None
        """The model or sandbox failed some repair. The others still ran."""

    def run(self, incidents: Iterable[Incident], calls: Sequence[Call]) -> None:
        """Repair each incident that can be, using `calls` as known good inputs."""
        if self._queue:
            refresh(self._workspace)
        for incident in map(self._as_disputed, incidents):
            if not (incident.repairable and incident.file):
                continue
            if note := self._dismissal_of(incident):
                self.notes[incident.id] = f"{note}; `selffix retry {incident.id}` brings it back"
            elif queued := self._already_queued(incident, incident.file):
                self.proposals.append(queued)
            elif fix := self._repair(incident, incident.file, calls):
                self.proposals.append(self._propose(fix))

    def _as_disputed(self, incident: Incident) -> Incident:
        """A refusal or an outside fault is repaired once a person has sent it for repair."""
        with self._workspace.store.read() as tx:
            known = tx.tickets.get(incident.id)
        return incident.disputed() if known and known.disputes(incident) else incident

    def _dismissal_of(self, incident: Incident) -> str:
        with self._workspace.store.read() as tx:
            known = tx.tickets.get(incident.id)
        return known.note if known and known.dismissal and known.dismissal.holds(tx.now) else ""

    def _already_queued(self, incident: Incident, file: str) -> Proposal | None:
        with self._workspace.store.read() as tx:
            queued = tx.proposals.open_for(self._catalog.skill_file(file))
        return queued if self._queue and queued and queued.fix.incident.id == incident.id else None

    def _repair(self, incident: Incident, file: str, calls: Sequence[Call]) -> Fix | None:
        try:
            snapshot = snapshot_for_repair(self._catalog, file, incident, calls)
        except SelffixError as error:
            self.notes[incident.id] = error.message
            return None
        if cap := self._budget_status().no_drafts:
            self.notes[incident.id] = cap.describe()
            return None
        sandbox = self._sandbox()
        with self._workspace.store.write() as tx:
            ticket = ticket_for(tx, incident, sha256(snapshot.original)).but(failed_sha256=None)
            tried = attempts.repair_inputs(self._settings, sha256(snapshot.original))
            if ticket.stop and (ticket.state, ticket.tried) == ("stuck", tried):
                self.notes[incident.id] = ticket.note
                return None
            renew_if_held(tx, ticket)
            packed = attempts.pack(tx, self._catalog, ticket, snapshot)
            packed = packed.but(case=packed.case.but(test=self._test))
            attempt = attempts.fund(tx, self._settings, ticket, packed)
        outcome = self._settled(attempt, sandbox)
        status = self._budget_status()
        if attempt.short_of_shared_cap(outcome) and attempt.yields_to_fallback(status):
            return self._repair(incident, file, calls)
        if outcome.offer:
            return attempt.fix(outcome.offer, outcome)
        self.notes[incident.id], self.transcripts[incident.id] = outcome.reason, outcome.transcript
        if self._queue and outcome.stop:
            self._await_an_answer(attempt, outcome, outcome.stop)
        if outcome.result == "unavailable":
            self.outage = UnavailableError(outcome.error_code or "unavailable", outcome.reason)
        return None

    def _await_an_answer(self, attempt: attempts.Attempt, outcome: Outcome, stop: Stop) -> None:
        """Queue the incident as stuck, so that it can be answered and is not asked about again."""
        incident, tried = (
            attempt.case.incident,
            attempts.repair_inputs(self._settings, attempt.digest),
        )
        with self._workspace.store.write() as tx:
            ticket = attempts.with_investigation(ticket_for(tx, incident, attempt.digest), outcome)
            ticket = ticket.but(tried=tried, failed_sha256=attempt.digest, hint="", insisted=False)
            ticket = attempts.awaiting_an_answer(ticket, stop)
            if ticket.state not in ("proposed", "dismissed"):
                how = Move.OPEN_STUCK if ticket.state == "closed" else Move.GIVE_UP
                move_ticket(tx, ticket, how, ticket.note)
        self.notes[incident.id] = ticket.note

    def _settled(self, attempt: attempts.Attempt, sandbox: Sandbox) -> Outcome:
        """A repair that is interrupted is charged the most that it can have spent."""
        outcome = Outcome(result="unavailable")

        def meter(events: tuple[UsageEvent, ...]) -> None:
            nonlocal outcome
            outcome = outcome.but(deeds=events)

        try:
            outcome = repair(attempt.case, self._settings, sandbox, self._progress, meter)
        finally:
            with self._workspace.store.write() as tx:
                attempts.settle(tx, self._settings, attempt, outcome)
        if self._settings.budget.caps_money_by_choice:
            for usage in outcome.deeds:
                if isinstance(usage, ModelCall) and usage.usd is None:
                    self._warn(unpriced(usage.model))
        return outcome

    def _budget_status(self) -> BudgetStatus:
        status = reported_status(self._workspace.store, self._settings)
        for cap in status.caps:
            if cap.breached and (cap.name, cap.step) not in self._told:
                self._told.add((cap.name, cap.step))
                self._warn(cap.describe())
        return status

    def _propose(self, fix: Fix) -> Proposal:
        if self._queue:
            with self._workspace.store.write() as tx:
                other = tx.proposals.open_for(*fix.skill_files)
                if other is None:
                    return enqueue(tx, fix)
            self.notes[fix.incident.id] = f"not queued: the skill already has proposal {other.id}"
        return Proposal(fix=fix)
