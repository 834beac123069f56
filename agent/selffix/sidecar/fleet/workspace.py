"""Review for a fleet. A decision changes only the shared store; the nodes then act on it."""

from contextlib import closing
from dataclasses import dataclass, field
from typing import Self

from selffix.core.errors import RefusedError, UnavailableError
from selffix.core.records.proposals import APPLIED, Journal, Proposal
from selffix.core.records.tickets import SELFFIX
from selffix.core.records.verdicts import Verdict
from selffix.core.text import saved_like
from selffix.review import actions, edits, freshness
from selffix.review.hints import safe_to_share
from selffix.sidecar.fleet import rollout, roster, shared
from selffix.sidecar.fleet.queues import NO_WORKER, Queues
from selffix.sidecar.fleet.status import with_fleet
from selffix.store.workspace import Workspace
from selffix.views.health import Health, assess


@dataclass(frozen=True)
class FleetWorkspace(Workspace):
    """A workspace whose store is the fleet's."""

    own: Workspace = field(kw_only=True)

    @classmethod
    def beside(cls, own: Workspace) -> Self:
        return cls(own.settings, shared.SharedStore(own.settings), own.clock, own=own)

    @property
    def local(self) -> Workspace:
        return self.own

    @property
    def watched(self) -> bool:
        with self.store.read() as tx:
            return bool(roster.present(tx, "node"))


@actions.approve.register
def _approve(desk: FleetWorkspace, id: str, actor: str) -> Proposal:
    with desk.store.write() as tx:
        proposal = tx.proposals.get(id)
        if proposal.state == "pending":
            return rollout.start(tx, proposal, actor)
    if proposal.state not in APPLIED:
        raise actions.cannot("approve", proposal)
    return proposal


@actions.reject.register
def _reject(desk: FleetWorkspace, id: str, actor: str, reason: str) -> Proposal:
    with desk.store.write() as tx:
        return actions.turn_down(tx, tx.proposals.get(id), actor, safe_to_share(desk, reason))


@actions.redraft.register
def _redraft(desk: FleetWorkspace, id: str, actor: str, hint: str) -> Proposal:
    with desk.store.write() as tx:
        return actions.send_back(desk, tx, tx.proposals.get(id), actor, safe_to_share(desk, hint))


@actions.roll_back.register
def _roll_back(desk: FleetWorkspace, id: str, actor: str, reason: str) -> Proposal:
    why = Journal(actor=actor, reason=reason or f"{actor} asked for it")
    with desk.store.write() as tx:
        proposal = tx.proposals.get(id)
        if proposal.state in APPLIED:
            actions.refuse_if_built_upon(tx, proposal)
            return rollout.recall(tx, proposal, why)
        if proposal.state != "rolled-back":
            raise actions.cannot("roll back", proposal)
        if proposal.journal.actor == SELFFIX and proposal.fix.incident.stops_loading:
            # The nodes where it loads have kept it, until a person asks.
            tx.proposals.put_journal(proposal, proposal.journal.but(actor=actor))
            incident, id = proposal.fix.incident.id, proposal.queued_id
            tx.trail.add("asked", why.reason, actor=actor, incident=incident, proposal=id)
        return proposal


@freshness.refresh.register
def _refresh(desk: FleetWorkspace) -> None:
    """Each node does so for its own files."""


@edits.edit.register
def _edit(desk: FleetWorkspace, id: str, actor: str, content: str, warn: object = None) -> Proposal:
    with desk.store.read() as tx:
        proposal, workers = tx.proposals.get(id), roster.present(tx, "worker")
    if proposal.state != "pending":
        raise actions.cannot("edit", proposal)
    if (content := saved_like(content, proposal.fix.content)) == proposal.fix.content:
        return proposal
    if not workers:
        raise UnavailableError("no-worker", NO_WORKER)
    with closing(Queues(desk.settings)) as queues:
        answer = queues.recheck(proposal.queued_id, actor, content)
    if "verdict" in answer:
        raise edits.DraftRejectedError(Verdict(**answer["verdict"]))
    if "error" in answer:
        exit_code, *error = answer["error"]
        raise (RefusedError if exit_code == RefusedError.exit_code else UnavailableError)(*error)
    with desk.store.read() as tx:
        return tx.proposals.get(answer["proposal"])


@edits.revert.register
def _revert(desk: FleetWorkspace, incident_id: str, actor: str, warn: object) -> Proposal:
    message = "a fleet has no one earlier version; edit a proposal, or deploy the version you want"
    raise RefusedError("in-a-fleet", message)


@assess.register
def _assess(desk: FleetWorkspace) -> Health:
    return with_fleet(assess(desk.own), desk)
