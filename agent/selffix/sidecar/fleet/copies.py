"""Keep a node's copies of the fleet's proposals in step with the fleet's decisions.

A copy goes through the same swap, probation and rollback as on a machine of its own.
"""

from selffix.core.errors import SelffixError
from selffix.core.masking.masker import Masker
from selffix.core.records.proposals import APPLIED, ON_TRIAL, Journal, NodeProposal, Proposal, State
from selffix.core.records.tickets import AUTO, SELFFIX
from selffix.review import actions
from selffix.review.policy import may_apply
from selffix.review.swap.apply import holding
from selffix.sidecar.cases import means
from selffix.sidecar.fleet import rollout
from selffix.sidecar.fleet.roster import members
from selffix.sidecar.fleet.shared import with_caps
from selffix.sidecar.loops import Trouble
from selffix.store.budget import standing
from selffix.store.transaction import Store, Transaction
from selffix.store.transitions import Move, advance, move_if_legal
from selffix.store.workspace import Workspace


class Copies:
    """Reports the state of this node's copies, and applies or rolls back each as decided."""

    def __init__(self, workspace: Workspace, shared: Store, name: str, trouble: Trouble) -> None:
        self._workspace, self._shared = workspace, shared
        self._name, self._trouble = name, trouble

    def wait_on_others(self) -> bool:
        """Whether time alone can change anything, as a canary becomes absent or is forgotten."""
        with self._workspace.store.read() as own:
            waiting = own.proposals.all("pending")
        with self._shared.read() as tx:
            return bool(waiting or tx.proposals.all(*ON_TRIAL))

    def step(self) -> None:
        """Report each copy to the shared store, update the rollouts, and follow them."""
        with self._workspace.store.read() as tx:
            copies = {p.queued_id: (p, self._part(tx, p)) for p in tx.proposals.all()}
        with self._shared.write() as tx:
            decided = {
                proposal.queued_id: self._report(tx, proposal, *copies[proposal.queued_id])
                for proposal in tx.proposals.all()
                if proposal.id in copies
            }
            known = members(tx)
            for proposal in tx.proposals.all(*ON_TRIAL):
                if proposal.id not in copies:
                    proposal = self._disown(tx, proposal)
                rollout.steer(tx, proposal, known)
        for id, (copy, _) in copies.items():
            with self._trouble.survived(f"following {id}"):
                self._follow(copy, decided.get(id))

    def _part(self, tx: Transaction, copy: Proposal) -> NodeProposal:
        part = NodeProposal(node=self._name, state=copy.state, note=self._blank(copy.note))
        events = {entry.event for entry in tx.trail.of_proposal(copy.queued_id)}
        if "needs-a-person" in events:
            return part.but(trial="regressed")
        served = "probation" in events and events & {"healed", "unverified"}
        return part.but(trial="passed") if served else part

    def _blank(self, text: str) -> str:
        """Mask text that may quote the node's commands, whose secrets stay on the node."""
        return Masker(self._workspace.settings).blank(text)

    def _report(
        self, tx: Transaction, proposal: Proposal, copy: Proposal, part: NodeProposal
    ) -> Proposal:
        before = rollout.part_of(proposal, self._name)
        canary = bool(before and before.canary and part.state != "pending")
        proposal = rollout.put_part(tx, proposal, part.but(canary=canary))
        # Begun is enough: a rollback that is slow, or fails, is still a verdict on the fix.
        if copy.journal.came_from != "pending" and proposal.state in APPLIED:
            why = Journal(
                actor=copy.journal.actor,
                reason=f"on {self._name}, {self._blank(copy.journal.reason)}",
                blames_draft=copy.journal.blames_draft,
            )
            return rollout.recall(tx, proposal, why)
        if copy.state == proposal.state == "pending" and self._policy_allows(tx, proposal):
            return rollout.start(tx, proposal, AUTO)
        return proposal

    def _disown(self, tx: Transaction, proposal: Proposal) -> Proposal:
        """A node that has lost its store must not hold the rollout for ever."""
        part = rollout.part_of(proposal, self._name)
        if part is None:
            return proposal
        lost = part.but(state="superseded", note="the node's store no longer has this proposal")
        return rollout.put_part(tx, proposal, lost)

    def _policy_allows(self, tx: Transaction, proposal: Proposal) -> bool:
        settings = self._workspace.settings
        if not (settings.auto and may_apply(proposal.fix, settings.auto)):
            return False
        step = standing(tx, with_caps(tx, settings)).step
        return step != "review-only" and not tx.paused

    def _follow(self, copy: Proposal, decided: Proposal | None) -> None:
        if copy.state == "pending":
            if decided is None:
                self._give_up(copy, "stale", "it is not in the fleet's queue")
            elif decided.state in APPLIED:
                self._swap_in_turn(copy, decided.journal.actor)
            elif decided.state != "pending":
                self._give_up(copy, "stale", f"the fleet's proposal is {decided.state}")
        elif copy.state in APPLIED and decided and _is_recalled(copy, decided):
            actions.roll_back(self._workspace, copy.queued_id, decided.journal.actor, decided.note)

    def _swap_in_turn(self, copy: Proposal, actor: str) -> None:
        id = copy.queued_id
        with self._shared.write() as tx:
            if not rollout.take_turn(tx, tx.proposals.get(id), self._name, members(tx)):
                return
        try:
            actions.approve(self._workspace, id, actor)
        except (SelffixError, OSError) as error:
            # It is not tried again: a person has to look.
            self._give_up(copy, "rejected", str(error))

    def _give_up(self, copy: Proposal, state: State, why: str) -> None:
        workspace, fix = self._workspace, copy.fix
        with holding(workspace, copy.queued_id) as held, workspace.store.write() as tx:
            if held.state != "pending":
                return
            advance(tx, held, state, why)
            if state == "rejected":
                tried = means(workspace.settings, fix.hashes[fix.file])
                note = f"proposal {copy.id} could not be applied: {why}"
                move_if_legal(tx, fix.incident.id, Move.GIVE_UP, note, tried=tried)


def _is_recalled(copy: Proposal, decided: Proposal) -> bool:
    """Only a person takes a fix back to a version that did not load."""
    unasked = decided.journal.actor == SELFFIX
    needed = copy.fix.incident.stops_loading and copy.state != "awaiting-reload"
    return decided.state == "rolled-back" and not (unasked and needed)
