"""Keep a node's copies of the fleet's proposals in step with the fleet's decisions.

A copy goes through the same swap, probation and rollback as on a machine of its own.
"""

from contextlib import suppress

from selffix.core.errors import RefusedError, SelffixError
from selffix.core.masking.masker import Masker
from selffix.core.records.proposals import APPLIED, ON_TRIAL, Journal, NodeProposal, Proposal, State
from selffix.core.records.tickets import AUTO, SELFFIX
from selffix.review import actions
from selffix.review.policy import may_apply
from selffix.review.swap.apply import locked_proposal
from selffix.sidecar.attempts import repair_inputs
from selffix.sidecar.error_tracker import ErrorTracker
from selffix.sidecar.fleet import rollout
from selffix.sidecar.fleet.roster import members
from selffix.sidecar.fleet.shared import with_caps
from selffix.store.budget import budget_status
from selffix.store.transaction import Store, Transaction
from selffix.store.transitions import Move, move_proposal, move_ticket_if_legal
from selffix.store.workspace import Workspace


class Copies:
    """Reports the state of this node's copies, and applies or rolls back each as decided."""

    def __init__(
        self, workspace: Workspace, shared: Store, name: str, errors: ErrorTracker
    ) -> None:
        self._workspace, self._shared = workspace, shared
        self._name, self._errors = name, errors

    def wait_on_others(self) -> bool:
        """Whether time alone can change anything, as a canary becomes absent or is forgotten."""
        with self._workspace.store.read() as own:
            waiting = own.proposals.all("pending")
        with self._shared.read() as tx:
            return bool(waiting or tx.proposals.all(*ON_TRIAL))

    def step(self) -> None:
        """Report each copy to the shared store, update the rollouts, and follow them."""
        with self._workspace.store.read() as tx:
            copies = {p.queued_id: (p, self._report_of(tx, p)) for p in tx.proposals.all()}
        with self._shared.write() as tx:
            decided = {
                proposal.queued_id: self._publish(tx, proposal, *copies[proposal.queued_id])
                for proposal in tx.proposals.all()
                if proposal.id in copies
            }
            known = members(tx)
            for proposal in tx.proposals.all(*ON_TRIAL):
                if proposal.id not in copies:
                    proposal = self._disown(tx, proposal)
                rollout.steer(tx, proposal, known)
        for id, (copy, _) in copies.items():
            with self._errors.catching(f"following {id}"):
                self._follow(copy, decided.get(id))

    def _report_of(self, tx: Transaction, copy: Proposal) -> NodeProposal:
        report = NodeProposal(node=self._name, state=copy.state, note=self._mask(copy.note))
        events = {entry.event for entry in tx.trail.of_proposal(copy.queued_id)}
        if "needs-a-person" in events:
            return report.but(trial="regressed")
        served = "probation" in events and events & {"healed", "unverified"}
        return report.but(trial="passed") if served else report

    def _mask(self, text: str) -> str:
        """Mask text that may quote the node's commands, whose secrets stay on the node."""
        return Masker(self._workspace.settings).blank(text)

    def _publish(
        self, tx: Transaction, proposal: Proposal, copy: Proposal, report: NodeProposal
    ) -> Proposal:
        before = rollout.node_report(proposal, self._name)
        canary = bool(before and before.canary and report.state != "pending")
        proposal = rollout.put_node_report(tx, proposal, report.but(canary=canary))
        # Begun is enough: a rollback that is slow, or fails, is still a verdict on the fix.
        if copy.journal.came_from != "pending" and proposal.state in APPLIED:
            why = Journal(
                actor=copy.journal.actor,
                reason=f"on {self._name}, {self._mask(copy.journal.reason)}",
                blames_draft=copy.journal.blames_draft,
            )
            return rollout.recall(tx, proposal, why)
        if copy.state == proposal.state == "pending" and self._policy_allows(tx, proposal):
            return rollout.start(tx, proposal, AUTO)
        return proposal

    def _disown(self, tx: Transaction, proposal: Proposal) -> Proposal:
        """A node that has lost its store must not hold the rollout for ever."""
        report = rollout.node_report(proposal, self._name)
        if report is None:
            return proposal
        lost = report.but(state="superseded", note="the node's store no longer has this proposal")
        return rollout.put_node_report(tx, proposal, lost)

    def _policy_allows(self, tx: Transaction, proposal: Proposal) -> bool:
        settings = self._workspace.settings
        if not (settings.auto and may_apply(proposal.fix, settings.auto)):
            return False
        step = budget_status(tx, with_caps(tx, settings)).step
        return step != "review-only" and not tx.paused

    def _follow(self, copy: Proposal, decided: Proposal | None) -> None:
        if copy.state == "pending":
            if decided is None:
                self._drop(copy, "stale", "it is not in the fleet's queue")
            elif decided.state in APPLIED:
                self._swap_in_turn(copy, decided.journal.actor)
            elif decided.state != "pending":
                self._drop(copy, "stale", f"the fleet's proposal is {decided.state}")
        elif copy.state in APPLIED and decided and _is_recalled(copy, decided):
            actions.roll_back(self._workspace, copy.queued_id, decided.journal.actor, decided.note)
        elif copy.state == "unverified" and decided and (by := decided.journal.confirmed_by):
            with suppress(RefusedError):  # Its file was edited here, so it stays unverified.
                actions.confirm(self._workspace, copy.queued_id, by)

    def _swap_in_turn(self, copy: Proposal, actor: str) -> None:
        id = copy.queued_id
        with self._shared.write() as tx:
            if not rollout.take_turn(tx, tx.proposals.get(id), self._name, members(tx)):
                return
        try:
            actions.approve(self._workspace, id, actor)
        except (SelffixError, OSError) as error:
            # It is not tried again: a person has to look.
            self._drop(copy, "rejected", str(error))

    def _drop(self, copy: Proposal, state: State, why: str) -> None:
        workspace, fix = self._workspace, copy.fix
        with locked_proposal(workspace, copy.queued_id) as held, workspace.store.write() as tx:
            if held.state != "pending":
                return
            move_proposal(tx, held, state, why)
            if state == "rejected":
                tried = repair_inputs(workspace.settings, fix.hashes[fix.blamed])
                note = f"proposal {copy.id} could not be applied: {why}"
                move_ticket_if_legal(tx, fix.incident.id, Move.GIVE_UP, note, tried=tried)


def _is_recalled(copy: Proposal, decided: Proposal) -> bool:
    """Only a person takes a fix back to a version that did not load."""
    unasked = decided.journal.actor == SELFFIX
    needed = copy.fix.incident.stops_loading and copy.state != "awaiting-reload"
    return decided.state == "rolled-back" and not (unasked and needed)
