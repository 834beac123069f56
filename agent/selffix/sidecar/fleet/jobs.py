"""What a worker does. Each job may be run again after a kill, and then spends or queues nothing
that it should not.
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
from selffix.sidecar.cases import Order, Repair
from selffix.sidecar.fleet import rollout, shared
from selffix.sidecar.fleet.handover import shown_fix
from selffix.store import queries
from selffix.store.budget.news import report
from selffix.store.transaction import Ledger, Store
from selffix.store.transitions import Move, announce, move

log = logging.getLogger("selffix")


class Attempt(Record):
    repair: Repair
    outcome: Outcome


class Jobs:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store

    def attempt(self, fault: str) -> Attempt | None:
        """Each run reserves anew, and what a killed one had reserved stays spent."""
        with self._store.write() as ledger:
            ticket, handed = ledger.tickets.get(fault), shared.consignment(ledger, fault)
            if not (ticket and handed and (begun := self._begin(ledger, ticket, handed.order))):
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
        return Attempt(repair=begun, outcome=outcome)

    def file(self, attempt: Attempt) -> None:
        """Once, and not if another worker has taken the fault over meanwhile."""
        begun, fault = attempt.repair, attempt.repair.case.incident.id
        with self._store.write() as ledger:
            ticket = ledger.tickets.get(fault)
            if ticket is None or ticket.claimed_by != begun.reservation.id:
                return
            ledger.tickets.put(ticket.but(claimed_by=None))
            rival = shared.rival(ledger, begun)
            if fix := attempts.conclude(ledger, self._settings, begun, attempt.outcome, rival):
                handed = shared.consignment(ledger, fault)
                settings = self._settings_for(handed) if handed else self._settings
                announce(ledger, ledger.proposals.insert(shown_fix(fix, settings)))
        log.info("%s: %s", fault, attempt.outcome.reason or attempt.outcome.result)

    def recheck(self, id: str, actor: str, content: str) -> Proposal | Verdict:
        """Queue a person's version in a pending proposal's place, or say why it is rejected."""
        with self._store.read() as ledger:
            proposal = _pending(ledger, id)
            handed = shared.consignment(ledger, proposal.fix.incident.id)
        assert handed is not None  # It is kept as long as the ticket, and that as the proposal.
        draft, settings = edits.edited_by(actor, proposal, content), self._settings_for(handed)
        verdict = edits.verdict_on(handed.order.case, draft, settings, log.warning)
        if verdict.verdict == "reject":
            return verdict
        fix = proposal.fix.but(**dict(draft), verdict=verdict, spent=Usage())
        fix = shown_fix(fix, settings)
        with self._store.write() as ledger:
            edits.make_way(ledger, fix, [_pending(ledger, id)], actor)
            return announce(ledger, ledger.proposals.insert(fix))

    def prune(self, before: float) -> None:
        with self._store.write() as ledger:
            unsolved = {ticket.incident.id for ticket in ledger.tickets.unsolved()}
            for proposal in ledger.proposals.ended(before):
                # A node that is still away must find the recall when it returns.
                if not (proposal.fix.incident.id in unsolved or rollout.may_be_in_place(proposal)):
                    ledger.proposals.forget(proposal)
            ledger.tickets.prune(before, but=set(ledger.proposals.incidents().values()))
            for fault in shared.consigned(ledger):
                if ledger.tickets.get(fault) is None:
                    shared.forget_consignment(ledger, fault)
            queries.prune_spending(ledger, before)

    def _begin(self, ledger: Ledger, ticket: Ticket, order: Order) -> Repair | None:
        due = ticket.state in ("open", "drafting") and ticket.retry_at <= ledger.now
        if not due or ledger.paused:
            return None
        if wait := self._reason_to_wait(ledger, ticket, order):
            ticket = ticket.but(retry_at=ledger.now + self._settings.watch.retry_s)
            if (ticket.state, ticket.note) == ("open", wait):
                ledger.tickets.put(ticket)
            else:
                move(ledger, ticket, Move.DEFER, wait)
            return None
        incident = order.case.incident.but(id=ticket.incident.id)
        order = order.but(case=order.case.but(incident=incident))
        if begun := attempts.start(ledger, self._settings, ticket, order):
            ledger.tickets.change(incident.id, claimed_by=begun.reservation.id)
        return begun

    def _reason_to_wait(self, ledger: Ledger, ticket: Ticket, order: Order) -> str | None:
        now = report(ledger, self._settings)
        if attempts.awaits_a_model(ticket, now, order.digest):
            return ticket.note
        other = shared.rival(ledger, order)
        return f"the skill already has proposal {other.id}" if other else attempts.barred(now)

    def _settings_for(self, handed: shared.Consignment) -> Settings:
        """The node's host, and its secrets beside the worker's own."""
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


def _pending(ledger: Ledger, id: str) -> Proposal:
    proposal = ledger.proposals.get(id)
    if proposal.state != "pending":
        raise cannot("edit", proposal)
    return proposal
