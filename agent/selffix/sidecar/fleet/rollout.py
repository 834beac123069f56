"""Roll an approved proposal out, to a canary first and then to the other nodes.

Every node runs this, within a write to the shared store. No node is told to be the canary: the
first that asks for its turn becomes it. So one that has vanished is never waited for, unless it may
have swapped.
"""

from collections.abc import Collection

from selffix.core.records.proposals import APPLIED, ON_TRIAL, OPEN, Journal, NodeProposal, Proposal
from selffix.core.records.tickets import RepairInputs
from selffix.core.wording import APPROVED, ROLLING_BACK
from selffix.sidecar.fleet.roster import Member
from selffix.store.transaction import Transaction
from selffix.store.transitions import advance

_UNDER_WAY = ("applying", *ON_TRIAL)


def start(tx: Transaction, proposal: Proposal, actor: str) -> Proposal:
    """Approve a proposal for the fleet. Each node then asks for its turn."""
    approved = proposal.but(journal=Journal(actor=actor))
    approved = advance(tx, approved, "applying", APPROVED, actor)
    return advance(tx, approved, "awaiting-reload", "one node will swap first, as the canary")


def recall(tx: Transaction, proposal: Proposal, why: Journal) -> Proposal:
    """Roll a proposal back for the fleet. Each node undoes its copy when it next syncs."""
    recalled = proposal.but(journal=why.but(came_from=proposal.state))
    recalled = advance(tx, recalled, "applying", ROLLING_BACK + why.reason, why.actor)
    recalled = advance(tx, recalled, "rolled-back", why.reason, why.actor)
    if not why.blames_draft:  # Or the next node to ask would have the same draft made again.
        fix = proposal.fix
        tx.tickets.change(fix.incident.id, tried=RepairInputs(sha256=fix.hashes[fix.file]))
    return recalled


def part_of(proposal: Proposal, node: str) -> NodeProposal | None:
    """Return what a node last reported of its copy of the proposal."""
    return next((part for part in proposal.observed.parts if part.node == node), None)


def may_be_in_place(proposal: Proposal) -> bool:
    """Whether any node may have the fix, also one not heard from since its turn."""
    return any(part.state in ("applying", *APPLIED) for part in proposal.observed.parts)


def put_part(tx: Transaction, proposal: Proposal, part: NodeProposal) -> Proposal:
    """Store a node's report of its copy, and stop the rollout if that has regressed."""
    if part == (before := part_of(proposal, part.node)):
        return proposal
    others = (other for other in proposal.observed.parts if other.node != part.node)
    observed = proposal.observed.but(parts=tuple(sorted((*others, part), key=lambda p: p.node)))
    tx.proposals.put_observed(proposal, observed)
    if before is None or before.state != part.state:
        tx.trail.add(
            "node",
            f"{part.state} on {part.node}" + (f": {part.note}" if part.note else ""),
            incident=proposal.fix.incident.id,
            proposal=proposal.id,
            facts={"node": part.node, "state": part.state, "canary": part.canary},
        )
    proposal = proposal.but(observed=observed)
    if part.trial == "regressed" and proposal.state in APPLIED and not (before and before.trial):
        _call_a_person(tx, proposal, f"the rollout is stopped, as on {part.node} {part.note}")
    return proposal


def take_turn(tx: Transaction, proposal: Proposal, node: str, known: Collection[str]) -> bool:
    """Whether this node may swap now. The fleet knows that it will before it does."""
    parts = proposal.observed.parts
    if proposal.state not in APPLIED or _regressed(proposal) or tx.paused:
        return False
    if not _proven(proposal) and any(p.state in _UNDER_WAY and p.node in known for p in parts):
        return False
    put_part(tx, proposal, NodeProposal(node=node, state="applying", canary=not _proven(proposal)))
    return True


def steer(tx: Transaction, proposal: Proposal, members: dict[str, Member]) -> None:
    """Update the state and note of a proposal on probation from the nodes' reports."""
    parts = [part for part in proposal.observed.parts if part.node in members]
    absent = {part.node for part in parts if members[part.node].absent_at <= tx.now}
    if _regressed(proposal):
        if not any(part.state in OPEN for part in parts):
            advance(tx, proposal, "unverified", proposal.note)
        return
    loaded = any(part.state == "probation" or part.trial for part in parts)
    if proposal.state == "awaiting-reload" and loaded:
        proposal = advance(tx, proposal, "probation", "the canary's host has loaded the fix")
    lost = [part.node for part in parts if part.state in _UNDER_WAY and part.node in absent]
    if lost and not _proven(proposal):
        _call_a_person(tx, proposal, f"the rollout is held, as its canary {lost[0]} is absent")
    elif not (doing := _doing(tx, proposal, parts, absent)):
        _end(tx, proposal)
    elif doing != proposal.note:
        tx.proposals.put_note(proposal, doing)


def _proven(proposal: Proposal) -> bool:
    return any(part.trial == "passed" for part in proposal.observed.parts)


def _regressed(proposal: Proposal) -> bool:
    return any(part.trial == "regressed" for part in proposal.observed.parts)


def _call_a_person(tx: Transaction, proposal: Proposal, why: str) -> None:
    if why != proposal.note:
        tx.proposals.put_note(proposal, why)
        incident = proposal.fix.incident.id
        tx.trail.add("needs-a-person", why, incident=incident, proposal=proposal.id)


def _doing(
    tx: Transaction, proposal: Proposal, parts: list[NodeProposal], absent: set[str]
) -> str | None:
    """Describe the rollout, or return None if it is over. Absent nodes catch up later."""
    busy = [part.node for part in parts if part.state in _UNDER_WAY and part.node not in absent]
    waiting = {part.node for part in parts if part.state == "pending"}
    if waiting and tx.paused:
        return "the rollout is paused"
    if _proven(proposal):
        return "the canary passed; the rest are swapping" if busy or waiting - absent else None
    if busy:
        return f"on trial on the canary {busy[0]}"
    return "waiting for a node to be the canary" if waiting or not parts else None


def _end(tx: Transaction, proposal: Proposal) -> None:
    states = [part.state for part in proposal.observed.parts]
    applied = sum(state in APPLIED for state in states)
    told = f"applied on {applied} of {len(states)} nodes"
    if "healed" in states and proposal.state == "probation":
        advance(tx, proposal, "healed", f"{told}, and seen to work on {states.count('healed')}")
    elif may_be_in_place(proposal):  # So that it can still be recalled.
        advance(tx, proposal, "unverified", f"{told}, and not seen to work on any")
    else:
        advance(tx, proposal, "superseded", "no node has the fix, or can still take it")
