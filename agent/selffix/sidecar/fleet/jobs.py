"""The jobs that a fleet's worker runs: repair a fault, check an edit, prune the store.

Each may be run again after a kill, and then spends or queues nothing that it should not.
"""

import logging
from contextlib import suppress
from functools import partial

from selffix.core.errors import SelffixError, UnavailableError
from selffix.core.records.base import Record
from selffix.core.records.drafts import Outcome
from selffix.core.records.proposals import Proposal
from selffix.core.records.tickets import Ticket, fingerprint_of
from selffix.core.records.verdicts import Verdict
from selffix.core.settings import Settings
from selffix.repair.ladder import repair
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.review import edits
from selffix.review.actions import wrong_state
from selffix.sidecar import attempts
from selffix.sidecar.attempts import Attempt
from selffix.sidecar.fleet import handover, rollout, shared
from selffix.store import pruning
from selffix.store.budget.breaches import report_breaches
from selffix.store.transaction import Store, Transaction
from selffix.store.transitions import Move, announce, move_ticket

log = logging.getLogger("selffix")


class FinishedAttempt(Record):
    """An attempt with its outcome, as DBOS keeps it between the workflow's two steps."""

    repair: Attempt
    outcome: Outcome


class Jobs:
    """The workers' jobs as plain methods. `worker` wraps them in DBOS workflows."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store

    def attempt(self, fault: str) -> FinishedAttempt | None:
        """Repair a fault, or return None if it is not due.

        Each run reserves anew, and what a killed one had reserved stays spent.
        """
        with self._store.write() as tx:
            ticket, request = tx.tickets.get(fault), handover.get_request(tx, fault)
            if not (ticket and request and (funded := self._begin(tx, ticket, request.order))):
                return None
        log.info("repairing %s for %s", funded.case.file, fault)
        case = funded.case.but(incident=funded.case.incident.but(id=fingerprint_of(fault)))
        progress = partial(self._go_on, fault)
        try:
            settings = self._settings_for(request)
            outcome = repair(case, settings, open_sandbox(settings, log.warning), progress)
        except SelffixError as error:
            outcome = Outcome.unavailable(error)
        except Exception as error:  # Else every node's next request would meet it again, at once.
            log.exception("a bug in selffix")
            outcome = Outcome(result="unavailable", reason=f"a bug in selffix: {error!r}")
        return FinishedAttempt(repair=funded, outcome=outcome)

    def file(self, finished: FinishedAttempt) -> None:
        """File an outcome once, unless another worker has taken the fault over meanwhile."""
        funded, fault = finished.repair, finished.repair.case.incident.id
        with self._store.write() as tx:
            ticket = tx.tickets.get(fault)
            if ticket is None or ticket.claimed_by != funded.reservation.id:
                return
            tx.tickets.put(ticket.but(claimed_by=None))
            rival = shared.rival(tx, funded, finished.outcome)
            if fix := attempts.conclude(tx, self._settings, funded, finished.outcome, rival):
                request = handover.get_request(tx, fault)
                settings = self._settings_for(request) if request else self._settings
                announce(tx, tx.proposals.insert(handover.masked_fix(fix, settings)))
        log.info("%s: %s", fault, finished.outcome.reason or finished.outcome.result)

    def recheck(
        self, id: str, actor: str, content: str, others: dict[str, str] | None = None
    ) -> Proposal | Verdict:
        """Queue a person's version in a pending proposal's place, or say why it is rejected."""
        with self._store.read() as tx:
            proposal = _pending(tx, id)
            request = handover.get_request(tx, proposal.fix.incident.id)
        assert request is not None  # It is kept as long as the ticket, and that as the proposal.
        draft = edits.edited_by(actor, proposal, content, others)
        settings = self._settings_for(request)
        verdict = edits.verify_draft(request.order.case, draft, settings, log.warning)
        if verdict.verdict == "reject":
            return verdict
        case = request.order.case.but(incident=proposal.fix.incident)
        fix = request.order.bound.fix(case, draft, verdict)
        fix = handover.masked_fix(fix, settings)
        with self._store.write() as tx:
            edits.replace_pending(tx, fix, [_pending(tx, id)], actor)
            return announce(tx, tx.proposals.insert(fix))

    def prune(self, before: float) -> None:
        """Forget the proposals, tickets, requests and spending that ended before then."""
        with self._store.write() as tx:
            unsolved = {ticket.incident.id for ticket in tx.tickets.unsolved()}
            for proposal in tx.proposals.ended(before):
                # A node that is still away must find the recall when it returns.
                if not (proposal.fix.incident.id in unsolved or rollout.may_be_in_place(proposal)):
                    tx.proposals.forget(proposal)
            tx.tickets.prune(before, but=set(tx.proposals.incidents().values()))
            for fault in handover.requested_faults(tx):
                if tx.tickets.get(fault) is None:
                    handover.forget_request(tx, fault)
            pruning.prune_spending(tx, before)

    def _go_on(self, fault: str, doing: str) -> None:
        """Log a repair's next step, or end the repair if its incident has been dismissed."""
        ticket = None
        with suppress(UnavailableError), self._store.read() as tx:  # A draft outlasts an outage.
            ticket = tx.tickets.get(fault)
        if ticket and ticket.dismissal:
            raise UnavailableError("dismissed", ticket.note)
        log.info(doing)

    def _begin(self, tx: Transaction, ticket: Ticket, attempt: Attempt) -> Attempt | None:
        due = ticket.state in ("open", "drafting") and ticket.retry_at <= tx.now
        if not due or tx.paused:
            return None
        if wait := self._reason_to_wait(tx, ticket, attempt):
            ticket = ticket.but(retry_at=tx.now + self._settings.watch.retry_s)
            if (ticket.state, ticket.note) == ("open", wait):
                tx.tickets.put(ticket)
            else:
                move_ticket(tx, ticket, Move.DEFER, wait)
            return None
        incident = attempt.case.incident.but(id=ticket.incident.id)
        attempt = attempt.but(case=attempt.case.but(incident=incident))
        if funded := attempts.start(tx, self._settings, ticket, attempt):
            tx.tickets.change(incident.id, claimed_by=funded.reservation.id)
        return funded

    def _reason_to_wait(self, tx: Transaction, ticket: Ticket, attempt: Attempt) -> str | None:
        status = report_breaches(tx, self._settings)
        if attempts.awaits_a_model(ticket, status, attempt.digest):
            return ticket.note
        other = shared.rival(tx, attempt)
        return f"the skill already has proposal {other.id}" if other else attempts.barred(status)

    def _settings_for(self, request: handover.RepairRequest) -> Settings:
        """Return the worker's settings with the node's host, and the secrets of both."""
        theirs, own = Settings.model_validate(request.settings), self._settings.secrets
        masked = own.but(
            values=(*own.values, *theirs.secrets.values),
            discovered=theirs.secrets.discovered,
            patterns=(*own.patterns, *theirs.secrets.patterns),
        )
        host = {
            name: getattr(theirs, name) for name in theirs.model_fields_set & handover.HOST_SETTINGS
        }
        return self._settings.but(**host, secrets=masked)


def _pending(tx: Transaction, id: str) -> Proposal:
    proposal = tx.proposals.get(id)
    if proposal.state != "pending":
        raise wrong_state("edit", proposal)
    return proposal
