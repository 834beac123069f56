"""Share a node's incidents with the fleet: join a fix that exists, or ask the workers for one.

A fault is an incident in one exact version of a skill, and has the same id on every node.
"""

from collections.abc import Callable

from selffix.core.records.proposals import APPLIED, OPEN, Proposal
from selffix.core.records.tickets import Ticket
from selffix.review import dismissals
from selffix.review.freshness import changed_since, unchecked_user
from selffix.sidecar.attempts import repair_inputs
from selffix.sidecar.dispatch import must_wait, pack_attempt
from selffix.sidecar.fleet import handover, roster, shared
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Store, Transaction
from selffix.store.transitions import (
    Move,
    announce,
    move_proposal,
    move_ticket,
    move_ticket_if_legal,
    ticket_for,
)
from selffix.store.workspace import Workspace

_WANTED = ("open", "drafting")


def unsolved(workspace: Workspace) -> dict[str, Ticket]:
    """Return the node's unsolved tickets by their fault ids."""
    with workspace.store.read() as tx:
        tickets = tx.tickets.unsolved()
        fixed = {p.fix.incident.id: p.fix.hashes for p in tx.proposals.all(*OPEN)}
    catalog, found = Catalog(workspace.settings), {}
    for ticket in tickets:
        id, file = ticket.incident.id, ticket.incident.file
        if file and ticket.incident.repairable:
            id = shared.fault_id(id, fixed.get(id) or catalog.hashes(file))
        found[id] = ticket
    return found


def tally(tx: Transaction) -> None:
    """Add up the nodes' counts, and end what none of them has any longer."""
    dismissals.end_lapsed(tx)
    held = [member.faults for member in roster.members(tx).values()]
    for proposal in tx.proposals.all("pending", "awaiting-reload"):
        if not any(proposal.fix.incident.id in faults for faults in held):
            why = "no node has this fault in these bytes any longer"
            if proposal.state == "pending":
                move_proposal(tx, proposal, "stale", why)
            elif not proposal.observed.parts:
                move_proposal(tx, proposal, "superseded", why)
    for ticket in tx.tickets.unsolved():
        counts = [faults[ticket.incident.id] for faults in held if ticket.incident.id in faults]
        if not counts and ticket.state in ("open", "stuck"):
            move_ticket(tx, ticket.but(tried=None), Move.VACATE, "no node has it in these bytes")
        elif counts and sum(counts) != ticket.incident.count:
            tx.tickets.put(ticket.but(incident=ticket.incident.but(count=sum(counts))))


class Faults:
    """Keeps a node's tickets in step with the fleet's."""

    def __init__(self, workspace: Workspace, store: Store, ask: Callable[[str], None]) -> None:
        """`ask` queues a fault for the workers. Asking again does no harm."""
        self._workspace, self._shared, self._ask = workspace, store, ask

    def follow(self, id: str, ticket: Ticket) -> None:
        """Take the next step for one fault. `ticket` is the node's own."""
        if ticket.state == "proposed" or self._mirror_dismissal(id, ticket):
            return
        with self._shared.read() as tx:
            known = tx.tickets.get(id)
            live = [p for p in tx.proposals.all(*OPEN, *APPLIED) if p.fix.incident.id == id]
            answered = known and (known.tried or (ticket.state == "drafting" and _gone(tx, id)))
        if live and self._answers(live[-1], ticket):
            return
        if known and known.disputes(ticket.incident):
            disputed = {"incident": ticket.incident.disputed(), "hint": known.hint}
            self._move(ticket, Move.RETRY, known.note, insisted=True, **disputed)
        elif known and known.state in _WANTED and ticket.incident.repairable:
            self._request(id, ticket, known)
        elif ticket.state == "stuck":
            if known is None or known.state == "closed":
                masked = handover.masked_ticket(ticket, self._workspace.settings)
                with self._shared.write() as tx:
                    _file(tx, id, masked, known, Move.OPEN_STUCK)
        elif known and answered and not (_only_checked(known) and ticket.insisted):
            self._accept(known, ticket)
        else:
            self._request(id, ticket, known)

    def _mirror_dismissal(self, id: str, ticket: Ticket) -> bool:
        """Dismiss the node's ticket or bring it back, as the fleet has it. False if neither has."""
        with self._shared.read() as tx:
            terms = dismissals.in_force(tx, id)
        if not (terms or ticket.dismissal):
            return False
        with self._workspace.store.write() as tx:
            own = tx.tickets.get(ticket.incident.id) or ticket
            if not terms:
                dismissals.bring_back(tx, own, "its dismissal has ended in the fleet")
            elif own.state != "proposed":
                dismissals.dismiss(tx, own, terms)
        return True

    def _answers(self, proposal: Proposal, ticket: Ticket) -> bool:
        """Join the proposal if possible. False if this node had its turn, and needs another."""
        with self._workspace.store.read() as tx:
            copy = next(iter(tx.proposals.starting(proposal.queued_id)), None)
        if copy is None or copy.state == "stale":
            self._join(proposal, ticket)
            return True
        # A fix of other skills only leaves the fault's id as it was, should the fault come back.
        ended = ("superseded", "rejected", "healed", "unverified")
        return proposal.state in OPEN or copy.state not in ended

    def _join(self, proposal: Proposal, ticket: Ticket) -> None:
        catalog, fix = Catalog(self._workspace.settings), proposal.fix
        if fix.blamed != ticket.incident.file or fix.hashes != catalog.hashes(fix.blamed):
            return
        if differing := changed_since(fix, catalog) or unchecked_user(fix, catalog):
            note = (
                f"the fleet's proposal {proposal.id} was not checked with this node's {differing}"
            )
            if ticket.note != note:
                self._move(ticket, Move.GIVE_UP, note)
        elif not must_wait(self._workspace, catalog, ticket):
            fix = fix.but(incident=ticket.incident, skill_file=catalog.skill_file(fix.blamed))
            with self._workspace.store.write() as tx:
                if not tx.proposals.open_for(*fix.skill_files):
                    tx.proposals.forget(proposal)  # A stale copy, if the bytes have come back.
                    announce(tx, tx.proposals.insert(fix, proposal.queued_id))

    def _accept(self, known: Ticket, ticket: Ticket) -> None:
        """Take over a worker's result for bytes that it tried and found no fix for."""
        gone = known.state == "closed" and ticket.state == "drafting"
        digest = Catalog(self._workspace.settings).digest(ticket.incident.file or "")
        tried = repair_inputs(self._workspace.settings, digest) if known.tried else None
        tried = known.tried if _only_checked(known) else tried
        found = {"edited": known.edited, "reproduced": known.reproduced, "insisted": False}
        found["suggests_retry"] = known.suggests_retry
        asked = {"stop": known.stop, "transcript": known.transcript}
        how = Move.GONE if gone else Move.GIVE_UP
        self._move(ticket, how, known.note, tried=tried, **found, **asked)

    def _request(self, id: str, ticket: Ticket, known: Ticket | None) -> None:
        catalog = Catalog(self._workspace.settings)
        if must_wait(self._workspace, catalog, ticket):
            return
        with self._shared.read() as tx:
            paused = tx.paused
            requested = known and known.state in _WANTED and id in handover.requested_faults(tx)
        if not (requested or self._hand_over(catalog, id, ticket, known)):
            return
        if ticket.state != "drafting":
            self._move(ticket, Move.DRAFT, f"handed to the fleet as {id}")
        if not paused and (known is None or known.retry_at <= tx.now):
            self._ask(id)

    def _hand_over(self, catalog: Catalog, id: str, ticket: Ticket, known: Ticket | None) -> bool:
        attempt = pack_attempt(self._workspace, catalog, ticket)
        if attempt is None or shared.fault_id(ticket.incident.id, attempt.hashes) != id:
            return False
        request = handover.request_for(attempt, self._workspace.settings)
        masked = handover.masked_ticket(ticket, self._workspace.settings)
        with self._shared.write() as tx:
            handover.put_request(tx, id, request)
            how = Move.REOPEN if known and known.state == "stuck" else Move.OPEN
            _file(tx, id, masked.but(note=""), known, how)
        return True

    def _move(self, ticket: Ticket, how: Move, note: str, **changes: object) -> None:
        with self._workspace.store.write() as tx:
            move_ticket_if_legal(tx, ticket.incident.id, how, note, **changes)


def _only_checked(known: Ticket) -> bool:
    return bool(known.tried and known.tried.check_only)


def _gone(tx: Transaction, id: str) -> bool:
    """Whether a worker found the fault gone, as opposed to its last node being forgotten."""
    return [entry.event for entry in tx.trail.of_incident(id)[-1:]] == ["gone"]


def _file(tx: Transaction, id: str, ticket: Ticket, known: Ticket | None, how: Move) -> None:
    """Store the fleet's ticket, unless another node or a worker has acted since `known`."""
    if tx.tickets.get(id) != known or (known and known.state not in how.sources):
        return
    incident = ticket.incident.but(id=id)
    base = known or ticket_for(tx, incident).but(budget=ticket.budget)
    filed = base.but(incident=incident, tried=None, retry_at=0, seen_at=ticket.seen_at)
    filed = filed.but(**ticket.model_dump(include={"edited", "insisted", "reproduced"}))
    if known is None and incident.is_disputable:
        filed = filed.but(hint=ticket.hint)
    move_ticket(
        tx, filed, how, ticket.note, detail=f"{incident.file or 'no skill'}: {incident.summary}"
    )
