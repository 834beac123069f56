"""The fleet's implementation of `ReviewQueue`."""

from collections.abc import Mapping
from contextlib import closing

from selffix.core.errors import RefusedError, UnavailableError
from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Diagnosis
from selffix.core.records.proposals import APPLIED, Journal, Proposal
from selffix.core.records.tickets import SELFFIX, Ticket
from selffix.core.records.verdicts import Verdict
from selffix.review import actions, dismissals, edits
from selffix.review.hints import safe_to_share
from selffix.sidecar.fleet import handover, rollout, roster, shared
from selffix.sidecar.fleet.job_queues import NO_WORKER, JobQueues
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
        """Whether any node is present."""
        with self.workspace.store.read() as tx:
            return bool(roster.present(tx, "node"))

    def approve(self, id: str, actor: str) -> Proposal:
        """Start the rollout, in which one node swaps first as the canary."""
        with self.workspace.store.write() as tx:
            proposal = tx.proposals.get(id)
            if proposal.state == "pending":
                return rollout.start(tx, proposal, actor)
        if proposal.state not in APPLIED:
            raise actions.wrong_state("approve", proposal)
        return proposal

    def reject(
        self, id: str, actor: str, reason: str, also: actions.Dismiss | None = None
    ) -> Proposal:
        """Reject the proposal, with this machine's secrets masked in the reason."""
        reason = safe_to_share(self.workspace, reason)
        with self.workspace.store.write() as tx:
            return actions.reject_pending(tx, tx.proposals.get(id), actor, reason, also)

    def dismiss(self, id: str, actor: str, reason: str, length: str | None = None) -> Ticket:
        """Dismiss the incident on every node, also one that this node has yet to hand over."""
        with self.local.store.read() as tx:
            own = actions.find_ticket(tx, id)
        reason = safe_to_share(self.workspace, reason)
        with self.workspace.store.write() as tx:
            terms = dismissals.dismissal_for(length, actor, reason, tx.now)
            if own is None:
                return dismissals.dismiss(tx, actions.known_ticket(tx, id), terms)
            known = tx.tickets.starting(own.incident.id) or [
                handover.masked_ticket(own, self.local.settings)
            ]
            ticket = max(reversed(known), key=lambda it: it.state != "closed")
            return dismissals.dismiss(tx, ticket, terms)

    def confirm(self, id: str, actor: str) -> Proposal:
        """Confirm the fix for the fleet. Each node still keeps its own copy on probation."""
        with self.workspace.store.write() as tx:
            proposal = tx.proposals.get(id)
            parts = proposal.observed.parts
            if proposal.state in APPLIED and not any(it.state in APPLIED for it in parts):
                message = f"cannot confirm {proposal.id}: no node has the fix in place"
                raise RefusedError("not-applied", message)
            return actions.confirm_applied(tx, proposal, actor)

    def redraft(self, id: str, actor: str, hint: str) -> Proposal:
        """Reject the proposal and reopen its fault, with secrets masked in the hint."""
        hint = safe_to_share(self.workspace, hint)
        with self.workspace.store.write() as tx:
            return actions.redraft_pending(self.workspace, tx, tx.proposals.get(id), actor, hint)

    def roll_back(self, id: str, actor: str, reason: str) -> Proposal:
        """Recall the proposal, so that each node restores its own file."""
        why = Journal(actor=actor, reason=reason or f"{actor} asked for it")
        with self.workspace.store.write() as tx:
            proposal = tx.proposals.get(id)
            if proposal.state in APPLIED:
                actions.refuse_if_built_upon(tx, proposal)
                return rollout.recall(tx, proposal, why)
            if proposal.state != "rolled-back":
                raise actions.wrong_state("roll back", proposal)
            if proposal.journal.actor == SELFFIX and proposal.fix.incident.stops_loading:
                # The nodes where it loads have kept it, until a person asks.
                tx.proposals.put_journal(proposal, proposal.journal.but(actor=actor))
                incident, id = proposal.fix.incident.id, proposal.queued_id
                tx.trail.add("asked", why.reason, actor=actor, incident=incident, proposal=id)
            return proposal

    def refresh(self) -> None:
        """Do nothing: each node ends the proposals whose files have changed there."""

    def edit(
        self, id: str, actor: str, content: str, warn: Warn, others: Mapping[str, str] | None = None
    ) -> Proposal:
        """Have a worker check and queue the edit, and wait for its answer."""
        with self.workspace.store.read() as tx:
            proposal, workers = tx.proposals.get(id), roster.present(tx, "worker")
        if proposal.state != "pending":
            raise actions.wrong_state("edit", proposal)
        draft = edits.edited_by(actor, proposal, content, others)
        if draft.changes == proposal.fix.changes:
            return proposal
        if not workers:
            raise UnavailableError("no-worker", NO_WORKER)
        with closing(JobQueues(self.workspace.settings)) as queues:
            answer = queues.recheck(proposal.queued_id, actor, draft.content, draft.others)
        if "verdict" in answer:
            raise edits.DraftRejectedError(Verdict(**answer["verdict"]))
        if "error" in answer:
            exit_code, *error = answer["error"]
            kind = RefusedError if exit_code == RefusedError.exit_code else UnavailableError
            raise kind(*error)
        with self.workspace.store.read() as tx:
            return tx.proposals.get(answer["proposal"])

    def propose(
        self, draft: Draft, found: Diagnosis, incident: str | None, actor: str, warn: Warn
    ) -> Proposal:
        """Refuse, as a draft is made from one machine's files, and the nodes' may differ."""
        cure = "`selffix check` your draft and deploy it, or edit a proposal"
        raise RefusedError("in-a-fleet", f"a fleet's proposals come from its workers; {cure}")

    def revert(self, incident_id: str, actor: str, warn: Warn) -> Proposal:
        """Refuse, as the nodes' earlier versions may differ."""
        message = (
            "a fleet has no one earlier version; edit a proposal, or deploy the version you want"
        )
        raise RefusedError("in-a-fleet", message)

    def health(self) -> Health:
        """Assess this machine, and add the fleet's work and members."""
        return with_fleet(assess(self.local), self.workspace)
