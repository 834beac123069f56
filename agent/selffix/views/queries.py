"""Read proposals and incidents as public JSON, for the page, the API and the command line."""

from collections.abc import Sequence

from selffix.core.records.incidents import Incident
from selffix.core.records.proposals import MOVES, Proposal, State
from selffix.core.records.tickets import Ticket, TicketState, TrailEntry
from selffix.core.wording import Json
from selffix.detect.diagnose.grouping import impact
from selffix.review.actions import known_ticket
from selffix.review.probation.judge import rollback_cause
from selffix.store.queries import first_proposed
from selffix.store.transaction import Transaction
from selffix.store.workspace import Workspace
from selffix.views.public_json import PublicJson

_LONGEST_TIMELINE = 200


def in_queue(tx: Transaction) -> list[Proposal]:
    """Return the proposals that wait for review, the worst incident first."""
    return worst_first(tx, tx.proposals.all("pending"))


def worst_first(tx: Transaction, found: Sequence[Proposal]) -> list[Proposal]:
    """Sort proposals as the queue does. One that replaces another takes its place."""
    first = first_proposed(tx, [p.fix.incident.id for p in found])
    return sorted(
        found, key=lambda p: (impact(_ticket(tx, p).incident), first.get(p.fix.incident.id, 0))
    )


def proposals(workspace: Workspace, *states: State) -> list[Json]:
    """Return the proposals in `states`, or all: pending ones worst first, others oldest first.

    Each has its incident's `severity`, `kind` and `count` as they are now.
    """
    with workspace.store.read() as tx:
        found = in_queue(tx) if states == ("pending",) else tx.proposals.all(*states)
    return listed(workspace, found)


def listed(workspace: Workspace, found: Sequence[Proposal]) -> list[Json]:
    """Return these proposals as `proposals` gives them."""
    with workspace.store.read() as tx:
        pairs = [(p, _ticket(tx, p).incident) for p in found]
    public = PublicJson(workspace.settings)
    return [_listed(public, *pair) for pair in pairs]


def proposal(workspace: Workspace, id: str) -> Json:
    """Return one proposal, with `evidence`, `incident_now`, `transcript` and `timeline`."""
    with workspace.store.read() as tx:
        found = tx.proposals.get(id)
        ticket, timeline = _ticket(tx, found), _timeline(tx, found)
    public = PublicJson(workspace.settings)
    return _listed(public, found, ticket.incident) | {
        **{it: public.incident(found.fix.incident)[it] for it in ("evidence", "values")},
        "incident_now": public.ticket(ticket),
        "transcript": public.transcript(found.fix.transcript),
        "timeline": list(map(public.entry, timeline[-_LONGEST_TIMELINE:])),
    }


def incidents(workspace: Workspace, *states: TicketState) -> list[Json]:
    """Return the incidents in `states`, or all, the worst first."""
    with workspace.store.read() as tx:
        tickets = sorted(tx.tickets.all(*states), key=lambda ticket: impact(ticket.incident))
    return list(map(PublicJson(workspace.settings).ticket, tickets))


def incident(workspace: Workspace, id: str) -> Json:
    """Return one incident, with its `transcript` and `timeline`."""
    with workspace.store.read() as tx:
        ticket = known_ticket(tx, id)
        timeline = tx.trail.of_incident(ticket.incident.id)[-_LONGEST_TIMELINE:]
    public = PublicJson(workspace.settings)
    return public.ticket(ticket) | {
        "transcript": public.transcript(ticket.transcript),
        "timeline": list(map(public.entry, timeline)),
    }


def is_incident(workspace: Workspace, id: str) -> bool:
    """Whether the id is the start of an incident's, and of no proposal's."""
    with workspace.store.read() as tx:
        return bool(tx.tickets.starting(id) and not tx.proposals.starting(id))


def regression_evidence(workspace: Workspace, proposal: Proposal) -> list[str]:
    """Return the log records of the failure that had a fix rolled back, the latest first."""
    broke = rollback_cause(proposal) if proposal.state == "rolled-back" else None
    with workspace.store.read() as tx:
        ticket = tx.tickets.get(broke) if broke else None
    if ticket is None:
        return []
    public = PublicJson(workspace.settings)
    for text in proposal.fix.changes.values():
        public.mask(text)  # It may show secrets that the file no longer does.
    return list(reversed(public.incident(ticket.incident)["evidence"]))


def with_rollout(public: PublicJson, proposal: Proposal) -> Json:
    """Return a proposal's JSON, with how it stands on each node of a fleet."""
    shown = public.proposal(proposal)
    parts = [it.model_dump() | {"note": public.mask(it.note)} for it in proposal.observed.parts]
    return shown | {"rollout": parts}


def _listed(public: PublicJson, proposal: Proposal, incident: Incident) -> Json:
    now = {"severity": incident.severity, "kind": incident.kind, "count": incident.count}
    return with_rollout(public, proposal) | now


def _ticket(tx: Transaction, proposal: Proposal) -> Ticket:
    """A closed ticket may have been pruned, and the proposal's own copy is then all there is."""
    then = proposal.fix.incident
    return tx.tickets.get(then.id) or Ticket(incident=then, budget=then.id, state="closed")


def _timeline(tx: Transaction, proposal: Proposal) -> list[TrailEntry]:
    """Its own entries and its incident's, but not what the incident did after it had ended."""
    own = tx.trail.of_proposal(proposal.queued_id)
    shared = [e for e in tx.trail.of_incident(proposal.fix.incident.id) if not e.proposal]
    if not MOVES[proposal.state]:
        shared = [entry for entry in shared if own and entry.id < own[-1].id]
    return sorted([*own, *shared], key=lambda entry: entry.id)
