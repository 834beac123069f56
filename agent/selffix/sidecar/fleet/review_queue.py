"""The fleet's implementation of `ReviewQueue`."""

from contextlib import closing

from selffix.core.errors import RefusedError, UnavailableError
from selffix.core.records.proposals import APPLIED, Journal, Proposal
from selffix.core.records.tickets import SELFFIX
from selffix.core.records.verdicts import Verdict
from selffix.core.text import saved_like
from selffix.review import actions, edits
from selffix.review.hints import safe_to_share
from selffix.sidecar.fleet import rollout, roster, shared
from selffix.sidecar.fleet.queues import NO_WORKER, Queues
from selffix.sidecar.fleet.status import with_fleet
from selffix.store.workspace import Workspace
from selffix.views.health import Health, assess
from selffix.views.review_queue import ReviewQueue, Warn


class FleetQueue(ReviewQueue):
    """The queue in the shared store. A decision changes only that; the nodes then act on it."""

    def __init__(self, local: Workspace) -> None:
        self.local = local
        self.workspace = Workspace(local.settings, shared.SharedStore(local.settings), local.clock)

    def is_watched(self) -> bool:
        with self.workspace.store.read() as tx:
            return bool(roster.present(tx, "node"))

    def approve(self, id: str, actor: str) -> Proposal:
        with self.workspace.store.write() as tx:
            proposal = tx.proposals.get(id)
            if proposal.state == "pending":
                return rollout.start(tx, proposal, actor)
        if proposal.state not in APPLIED:
            raise actions.cannot("approve", proposal)
        return proposal

    def reject(self, id: str, actor: str, reason: str) -> Proposal:
        with self.workspace.store.write() as tx:
            return actions.turn_down(
                tx, tx.proposals.get(id), actor, safe_to_share(self.workspace, reason)
            )

    def redraft(self, id: str, actor: str, hint: str) -> Proposal:
        with self.workspace.store.write() as tx:
            return actions.send_back(
                self.workspace, tx, tx.proposals.get(id), actor, safe_to_share(self.workspace, hint)
            )

    def roll_back(self, id: str, actor: str, reason: str) -> Proposal:
        why = Journal(actor=actor, reason=reason or f"{actor} asked for it")
        with self.workspace.store.write() as tx:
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

    def refresh(self) -> None:
        """Do nothing: each node ends the proposals whose files have changed there."""

    def edit(self, id: str, actor: str, content: str, warn: Warn) -> Proposal:
        with self.workspace.store.read() as tx:
            proposal, workers = tx.proposals.get(id), roster.present(tx, "worker")
        if proposal.state != "pending":
            raise actions.cannot("edit", proposal)
        if (content := saved_like(content, proposal.fix.content)) == proposal.fix.content:
            return proposal
        if not workers:
            raise UnavailableError("no-worker", NO_WORKER)
        with closing(Queues(self.workspace.settings)) as queues:
            answer = queues.recheck(proposal.queued_id, actor, content)
        if "verdict" in answer:
            raise edits.DraftRejectedError(Verdict(**answer["verdict"]))
        if "error" in answer:
            exit_code, *error = answer["error"]
            raise (RefusedError if exit_code == RefusedError.exit_code else UnavailableError)(
                *error
            )
        with self.workspace.store.read() as tx:
            return tx.proposals.get(answer["proposal"])

    def revert(self, incident_id: str, actor: str, warn: Warn) -> Proposal:
        message = (
            "a fleet has no one earlier version; edit a proposal, or deploy the version you want"
        )
        raise RefusedError("in-a-fleet", message)

    def health(self) -> Health:
        return with_fleet(assess(self.local), self.workspace)
