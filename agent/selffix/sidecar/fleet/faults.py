"""A node's incidents, as faults of the fleet: it joins a fix that exists, or asks for one."""

from collections.abc import Callable

from selffix.core.records.proposals import APPLIED, OPEN, Proposal
from selffix.core.records.tickets import Ticket
from selffix.sidecar.cases import means
from selffix.sidecar.dispatch import must_wait, order_for
from selffix.sidecar.fleet import roster, shared
from selffix.sidecar.fleet.handover import consignment_of, shown_ticket
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Store, Transaction
from selffix.store.transitions import Move, advance, announce, move, move_if_legal, ticket_for
from selffix.store.workspace import Workspace

_WANTED = ("open", "drafting")


def unsolved(workspace: Workspace) -> dict[str, Ticket]:
    """The node's tickets, by their ids in the fleet."""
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
    held = [member.faults for member in roster.members(tx).values()]
    for proposal in tx.proposals.all("pending", "awaiting-reload"):
        if not any(proposal.fix.incident.id in faults for faults in held):
            why = "no node has this fault in these bytes any longer"
            if proposal.state == "pending":
                advance(tx, proposal, "stale", why)
            elif not proposal.observed.parts:
                advance(tx, proposal, "superseded", why)
    for ticket in tx.tickets.unsolved():
        counts = [faults[ticket.incident.id] for faults in held if ticket.incident.id in faults]
        if not counts and ticket.state in ("open", "stuck"):
            move(tx, ticket.but(tried=None), Move.VACATE, "no node has it in these bytes")
        elif counts and sum(counts) != ticket.incident.count:
            tx.tickets.put(ticket.but(incident=ticket.incident.but(count=sum(counts))))


class Faults:
    def __init__(self, workspace: Workspace, store: Store, ask: Callable[[str], None]) -> None:
        """`ask` queues a fault for the workers. Asking again does no harm."""
        self._workspace, self._shared, self._ask = workspace, store, ask

    def follow(self, id: str, ticket: Ticket) -> None:
        """`ticket` is the node's, and `known` the fleet's for the same fault."""
        if ticket.state == "proposed":
            return
        with self._shared.read() as tx:
            known = tx.tickets.get(id)
            live = [p for p in tx.proposals.all(*OPEN, *APPLIED) if p.fix.incident.id == id]
            answered = known and (known.tried or (ticket.state == "drafting" and _gone(tx, id)))
        if live and self._answers(live[-1], ticket):
            return
        if known and known.state in _WANTED:
            self._request(id, ticket, known)
        elif ticket.state == "stuck":
            if known is None or known.state == "closed":
                shown = shown_ticket(ticket, self._workspace.settings)
                with self._shared.write() as tx:
                    _file(tx, id, shown, known, Move.OPEN_STUCK)
        elif known and answered and not (_only_checked(known) and ticket.insisted):
            self._accept(known, ticket)
        else:
            self._request(id, ticket, known)

    def _answers(self, proposal: Proposal, ticket: Ticket) -> bool:
        """False when this node has had its turn, and needs another proposal."""
        with self._workspace.store.read() as tx:
            copy = next(iter(tx.proposals.starting(proposal.queued_id)), None)
        if copy is None or copy.state == "stale":
            self._join(proposal, ticket)
            return True
        return proposal.state in OPEN or copy.state not in ("superseded", "rejected")

    def _join(self, proposal: Proposal, ticket: Ticket) -> None:
        catalog, fix = Catalog(self._workspace.settings), proposal.fix
        ours = fix.file == ticket.incident.file and fix.hashes == catalog.hashes(fix.file)
        if ours and not must_wait(self._workspace, catalog, ticket):
            fix = fix.but(incident=ticket.incident, skill_file=catalog.skill_file(fix.file))
            with self._workspace.store.write() as tx:
                tx.proposals.forget(proposal)  # A stale copy, if the bytes have come back.
                announce(tx, tx.proposals.insert(fix, proposal.queued_id))

    def _accept(self, known: Ticket, ticket: Ticket) -> None:
        """A worker has tried these bytes, and offers nothing."""
        gone = known.state == "closed" and ticket.state == "drafting"
        digest = Catalog(self._workspace.settings).digest(ticket.incident.file or "")
        tried = means(self._workspace.settings, digest) if known.tried else None
        tried = known.tried if _only_checked(known) else tried
        found = {"edited": known.edited, "reproduced": known.reproduced, "insisted": False}
        found["suggests_retry"] = known.suggests_retry
        self._move(ticket, Move.GONE if gone else Move.GIVE_UP, known.note, tried=tried, **found)

    def _request(self, id: str, ticket: Ticket, known: Ticket | None) -> None:
        catalog = Catalog(self._workspace.settings)
        if must_wait(self._workspace, catalog, ticket):
            return
        with self._shared.read() as tx:
            paused = tx.paused
            handed = known and known.state in _WANTED and id in shared.consigned(tx)
        if not (handed or self._hand_over(catalog, id, ticket, known)):
            return
        if ticket.state != "drafting":
            self._move(ticket, Move.DRAFT, f"handed to the fleet as {id}")
        if not paused and (known is None or known.retry_at <= tx.now):
            self._ask(id)

    def _hand_over(self, catalog: Catalog, id: str, ticket: Ticket, known: Ticket | None) -> bool:
        order = order_for(self._workspace, catalog, ticket)
        if order is None or shared.fault_id(ticket.incident.id, order.hashes) != id:
            return False
        handed = consignment_of(order, self._workspace.settings)
        shown = shown_ticket(ticket, self._workspace.settings)
        with self._shared.write() as tx:
            shared.consign(tx, id, handed)
            how = Move.REOPEN if known and known.state == "stuck" else Move.OPEN
            _file(tx, id, shown.but(note=""), known, how)
        return True

    def _move(self, ticket: Ticket, how: Move, note: str, **changes: object) -> None:
        with self._workspace.store.write() as tx:
            move_if_legal(tx, ticket.incident.id, how, note, **changes)


def _only_checked(known: Ticket) -> bool:
    return bool(known.tried and known.tried.check_only)


def _gone(tx: Transaction, id: str) -> bool:
    """A worker found so. A ticket is also closed when its last node is forgotten."""
    return [entry.event for entry in tx.trail.of_incident(id)[-1:]] == ["gone"]


def _file(tx: Transaction, id: str, ticket: Ticket, known: Ticket | None, how: Move) -> None:
    """Unless the fleet has it in hand, or another node or a worker has acted since `known`."""
    if tx.tickets.get(id) != known or (known and known.state not in how.sources):
        return
    incident = ticket.incident.but(id=id)
    base = known or ticket_for(tx, incident).but(budget=ticket.budget)
    filed = base.but(incident=incident, tried=None, retry_at=0, seen_at=ticket.seen_at)
    filed = filed.but(**ticket.model_dump(include={"edited", "insisted", "reproduced"}))
    move(tx, filed, how, ticket.note, detail=f"{incident.file or 'no skill'}: {incident.summary}")
