"""When repairs keep failing: restart the host, then quarantine the skill, then ask a person."""

from selffix.core.errors import SelffixError
from selffix.core.records.proposals import OPEN
from selffix.core.records.tickets import EscalationStep, Ticket
from selffix.core.wording import HOUR_S, clauses, release_hint
from selffix.review.hints import has_model, how_to_mend
from selffix.review.quarantine import finish_interrupted, is_quarantined, quarantine, quarantined
from selffix.review.swap.reload import run_command
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.workspace import Workspace


class Escalator:
    """The `escalate` loop. Each step is recorded first, so no crash makes it happen twice."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._store, self._terms = workspace.store, workspace.settings.escalation

    def step(self) -> None:
        """Finish interrupted quarantines, and take the next step for each stuck incident."""
        with self._store.read() as tx:
            interrupted = [held.file for held in quarantined(tx) if held.state != "held"]
            stuck = tx.tickets.all("stuck")
        for file in interrupted:
            finish_interrupted(self._workspace, file)
        for ticket in stuck:
            if (
                ticket.incident.repairable
                and not ticket.edited
                and "person" not in ticket.escalated
            ):
                self._consider(ticket)

    def _consider(self, ticket: Ticket) -> None:
        step = self._next_step(ticket)
        if ticket.escalates_after is None and step != "person":
            with self._store.write() as tx:
                tx.tickets.change(ticket.incident.id, escalates_after=tx.now)
        elif self._is_due(ticket, step):
            take = {"restart": self._restart, "quarantine": self._quarantine, "person": self._ask}
            take[step](ticket)

    def _next_step(self, ticket: Ticket) -> EscalationStep:
        if self._terms.restart and not ticket.escalated:
            return "restart"
        if self._terms.quarantine and "quarantine" not in ticket.escalated:
            return "quarantine"
        return "person"

    def _is_due(self, ticket: Ticket, step: EscalationStep) -> bool:
        file = ticket.incident.file
        # Telling a person harms nothing, so only a restart that may have helped delays it.
        at_once = step == "person" and ticket.escalated[-1:] != ("restart",)
        if not file or not (at_once or _fails_since(ticket, self._workspace.clock.time())):
            return False
        with self._store.read() as tx:
            if _must_wait(tx, ticket) or (step != "person" and self._settling(tx)):
                return False
            if is_quarantined(tx, file):
                return step == "person"
        return Catalog(self._workspace.settings).digest(file) == ticket.failed_sha256

    def _settling(self, tx: Transaction) -> bool:
        """A restart for one incident may end others too."""
        return bool(tx.trail.lately(self._terms.restart_grace_s, "restart"))

    def _restart(self, ticket: Ticket) -> None:
        incident, settings, terms = ticket.incident, self._workspace.settings, self._terms
        assert terms.restart and incident.file
        with self._store.write() as tx:
            if len(tx.trail.lately(HOUR_S, "restart")) >= terms.restarts_per_hour:
                # No quarantine either: the gentler step has not been tried.
                said = f"no restart, as the cap of {terms.restarts_per_hour} an hour is reached"
                _record(tx, incident.id, said, "restart", "quarantine")
                return
            _record(tx, incident.id, "", "restart")
            tx.tickets.change(incident.id, escalates_after=tx.now)
            detail = f"restarting the host, as {incident.file} still fails and has no fix"
            tx.trail.add("restart", detail, incident=incident.id)
        problem = run_command(
            settings, incident.file, incident.skill, terms.restart, settings.reload.timeout_s
        )
        with self._store.write() as tx:
            said = f"the restart command {problem}" if problem else "the host was restarted"
            _record(tx, incident.id, said)
            if not incident.stops_loading:  # That is logged as the host starts, and never again.
                settled = tx.now + terms.restart_grace_s
                tx.tickets.change(incident.id, escalates_after=settled)
            if problem:
                tx.trail.add("restart-failed", said, incident=incident.id)

    def _quarantine(self, ticket: Ticket) -> None:
        incident = ticket.incident
        with self._store.write() as tx:
            _record(tx, incident.id, "", "quarantine")
        try:
            quarantine(self._workspace, incident)
        except SelffixError as error:
            with self._store.write() as tx:
                _record(tx, incident.id, f"no quarantine, as {error.message}")

    def _ask(self, ticket: Ticket) -> None:
        id, file = ticket.incident.id, ticket.incident.file
        assert file is not None
        with self._store.write() as tx:
            if is_quarantined(tx, file):
                advice = f"it is in quarantine: {release_hint(file)}"
            elif ticket.suggests_retry:
                advice = f"or mend {file} by hand"
            else:
                advice = how_to_mend(file, id, with_model=has_model(self._workspace, tx))
            note = _record(tx, id, advice, "person")
            if not any(entry.event == "needs-a-person" for entry in tx.trail.of_incident(id)):
                tx.trail.add("needs-a-person", f"{file}: {note}", incident=id)


def _fails_since(ticket: Ticket, now: float) -> bool:
    """A skill that cannot load logs nothing more, and fails for as long as its bytes stay."""
    incident, since = ticket.incident, ticket.escalates_after or 0
    beyond_a_restart = incident.kind == "syntax" or not incident.tallies
    if incident.stops_loading and (beyond_a_restart or not ticket.escalated):
        return True
    return ticket.seen_at > max(since, now - HOUR_S)


def _must_wait(tx: Transaction, ticket: Ticket) -> bool:
    incident = ticket.incident
    return tx.paused or any(
        proposal.fix.incident.id == incident.id or incident.file in proposal.fix.all_hashes
        for proposal in tx.proposals.all(*OPEN)
    )


def _record(tx: Transaction, id: str, said: str, *steps: EscalationStep) -> str:
    """Add to the ticket as it is now, and return its note."""
    ticket = tx.tickets.get(id)
    assert ticket is not None
    note = ticket.note if ticket.note.endswith(said) else clauses(ticket.note, said)
    ticket = ticket.but(note=note, escalated=(*ticket.escalated, *steps))
    tx.tickets.put(ticket)
    return ticket.full_note
