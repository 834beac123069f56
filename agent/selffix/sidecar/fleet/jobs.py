"""The jobs that a fleet's worker runs: repair a fault, check an edit, prune the store.

Each may be run again after a kill, and then spends or queues nothing that it should not.
"""

import logging

from selffix.core.errors import SelffixError
from selffix.core.records.base import Record
from selffix.core.records.drafts import Outcome, Usage
from selffix.core.records.proposals import Proposal
from selffix.core.records.tickets import Ticket, fingerprint_of
from selffix.core.records.verdicts import Verdict
from selffix.core.settings import Settings
from selffix.repair.ladder import repair
from selffix.repair.sandboxes.choose import open_sandbox
from selffix.review import edits
from selffix.review.actions import cannot
from selffix.sidecar import attempts
from selffix.sidecar.cases import Attempt
from selffix.sidecar.fleet import rollout, shared
from selffix.sidecar.fleet.handover import shown_fix
from selffix.store import queries
from selffix.store.budget.news import report
from selffix.store.transaction import Store, Transaction
from selffix.store.transitions import Move, announce, move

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
            ticket, handed = tx.tickets.get(fault), shared.consignment(tx, fault)
            if not (ticket and handed and (begun := self._begin(tx, ticket, handed.order))):
                return None
        log.info("repairing %s for %s", begun.case.file, fault)
        case = begun.case.but(incident=begun.case.incident.but(id=fingerprint_of(fault)))
        try:
            settings = self._settings_for(handed)
            outcome = repair(case, settings, open_sandbox(settings, log.warning), log.info)
        except SelffixError as error:
            outcome = Outcome.unavailable(error)
        except Exception as error:  # Else every node's next request would meet it again, at once.
            log.exception("a bug in selffix")
            outcome = Outcome(result="unavailable", reason=f"a bug in selffix: {error!r}")
        return FinishedAttempt(repair=begun, outcome=outcome)

    def file(self, attempt: FinishedAttempt) -> None:
        """File an outcome once, unless another worker has taken the fault over meanwhile."""
        begun, fault = attempt.repair, attempt.repair.case.incident.id
        with self._store.write() as tx:
            ticket = tx.tickets.get(fault)
            if ticket is None or ticket.claimed_by != begun.reservation.id:
                return
            tx.tickets.put(ticket.but(claimed_by=None))
            rival = shared.rival(tx, begun)
            if fix := attempts.conclude(tx, self._settings, begun, attempt.outcome, rival):
                handed = shared.consignment(tx, fault)
                settings = self._settings_for(handed) if handed else self._settings
                announce(tx, tx.proposals.insert(shown_fix(fix, settings)))
        log.info("%s: %s", fault, attempt.outcome.reason or attempt.outcome.result)

    def recheck(self, id: str, actor: str, content: str) -> Proposal | Verdict:
        """Queue a person's version in a pending proposal's place, or say why it is rejected."""
        with self._store.read() as tx:
            proposal = _pending(tx, id)
            handed = shared.consignment(tx, proposal.fix.incident.id)
        assert handed is not None  # It is kept as long as the ticket, and that as the proposal.
        draft, settings = edits.edited_by(actor, proposal, content), self._settings_for(handed)
        verdict = edits.verdict_on(handed.order.case, draft, settings, log.warning)
        if verdict.verdict == "reject":
            return verdict
        fix = proposal.fix.but(**dict(draft), verdict=verdict, spent=Usage())
        fix = shown_fix(fix, settings)
        with self._store.write() as tx:
            edits.make_way(tx, fix, [_pending(tx, id)], actor)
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
            for fault in shared.consigned(tx):
                if tx.tickets.get(fault) is None:
                    shared.forget_consignment(tx, fault)
            queries.prune_spending(tx, before)

    def _begin(self, tx: Transaction, ticket: Ticket, order: Attempt) -> Attempt | None:
        due = ticket.state in ("open", "drafting") and ticket.retry_at <= tx.now
        if not due or tx.paused:
            return None
        if wait := self._reason_to_wait(tx, ticket, order):
            ticket = ticket.but(retry_at=tx.now + self._settings.watch.retry_s)
            if (ticket.state, ticket.note) == ("open", wait):
                tx.tickets.put(ticket)
            else:
                move(tx, ticket, Move.DEFER, wait)
            return None
        incident = order.case.incident.but(id=ticket.incident.id)
        order = order.but(case=order.case.but(incident=incident))
        if begun := attempts.start(tx, self._settings, ticket, order):
            tx.tickets.change(incident.id, claimed_by=begun.reservation.id)
        return begun

    def _reason_to_wait(self, tx: Transaction, ticket: Ticket, order: Attempt) -> str | None:
        now = report(tx, self._settings)
        if attempts.awaits_a_model(ticket, now, order.digest):
            return ticket.note
        other = shared.rival(tx, order)
        return f"the skill already has proposal {other.id}" if other else attempts.barred(now)

    def _settings_for(self, handed: shared.Consignment) -> Settings:
        """Return the worker's settings with the node's host, and the secrets of both."""
        theirs, own = Settings.model_validate(handed.settings), self._settings.secrets
        masked = own.but(
            values=(*own.values, *theirs.secrets.values),
            discovered=theirs.secrets.discovered,
            patterns=(*own.patterns, *theirs.secrets.patterns),
        )
        host = {
            name: getattr(theirs, name) for name in theirs.model_fields_set & shared.OF_THE_HOST
        }
        return self._settings.but(**host, secrets=masked)


def _pending(tx: Transaction, id: str) -> Proposal:
    proposal = tx.proposals.get(id)
    if proposal.state != "pending":
        raise cannot("edit", proposal)
    return proposal
