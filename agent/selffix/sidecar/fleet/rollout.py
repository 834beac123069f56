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
from selffix.store.transitions import move_proposal

_UNDER_WAY = ("applying", *ON_TRIAL)


def start(tx: Transaction, proposal: Proposal, actor: str) -> Proposal:
    """Approve a proposal for the fleet. Each node then asks for its turn."""
    approved = proposal.but(journal=Journal(actor=actor))
    approved = move_proposal(tx, approved, "applying", APPROVED, actor)
    return move_proposal(tx, approved, "awaiting-reload", "one node will swap first, as the canary")


def recall(tx: Transaction, proposal: Proposal, why: Journal) -> Proposal:
    """Roll a proposal back for the fleet. Each node undoes its copy when it next syncs."""
    recalled = proposal.but(journal=why.but(came_from=proposal.state))
    recalled = move_proposal(tx, recalled, "applying", ROLLING_BACK + why.reason, why.actor)
    recalled = move_proposal(tx, recalled, "rolled-back", why.reason, why.actor)
    if not why.blames_draft:  # Or the next node to ask would have the same draft made again.
        fix = proposal.fix
        tx.tickets.change(fix.incident.id, tried=RepairInputs(sha256=fix.hashes[fix.blamed]))
    return recalled


def node_report(proposal: Proposal, node: str) -> NodeProposal | None:
    """Return what a node last reported of its copy of the proposal."""
    return next((report for report in proposal.observed.parts if report.node == node), None)


def may_be_in_place(proposal: Proposal) -> bool:
    """Whether any node may have the fix, also one not heard from since its turn."""
    return any(report.state in ("applying", *APPLIED) for report in proposal.observed.parts)


def put_node_report(tx: Transaction, proposal: Proposal, report: NodeProposal) -> Proposal:
    """Store a node's report of its copy, and stop the rollout if that has regressed."""
    if report == (before := node_report(proposal, report.node)):
        return proposal
    others = (other for other in proposal.observed.parts if other.node != report.node)
    observed = proposal.observed.but(parts=tuple(sorted((*others, report), key=lambda p: p.node)))
    tx.proposals.put_observed(proposal, observed)
    if before is None or before.state != report.state:
        tx.trail.add(
            "node",
            f"{report.state} on {report.node}" + (f": {report.note}" if report.note else ""),
            incident=proposal.fix.incident.id,
            proposal=proposal.id,
            facts={"node": report.node, "state": report.state, "canary": report.canary},
        )
    proposal = proposal.but(observed=observed)
    if report.trial == "regressed" and proposal.state in APPLIED and not (before and before.trial):
        _call_a_person(tx, proposal, f"the rollout is stopped, as on {report.node} {report.note}")
    return proposal


def take_turn(tx: Transaction, proposal: Proposal, node: str, known: Collection[str]) -> bool:
    """Whether this node may swap now. The fleet knows that it will before it does."""
    reports = proposal.observed.parts
    if proposal.state not in APPLIED or _regressed(proposal) or tx.paused:
        return False
    if not _proven(proposal) and any(p.state in _UNDER_WAY and p.node in known for p in reports):
        return False
    put_node_report(
        tx, proposal, NodeProposal(node=node, state="applying", canary=not _proven(proposal))
    )
    return True


def steer(tx: Transaction, proposal: Proposal, members: dict[str, Member]) -> None:
    """Update the state and note of a proposal on probation from the nodes' reports."""
    reports = [report for report in proposal.observed.parts if report.node in members]
    absent = {report.node for report in reports if members[report.node].absent_at <= tx.now}
    if _regressed(proposal):
        if not any(report.state in OPEN for report in reports):
            move_proposal(tx, proposal, "unverified", proposal.note)
        return
    loaded = any(report.state == "probation" or report.trial for report in reports)
    if proposal.state == "awaiting-reload" and loaded:
        proposal = move_proposal(tx, proposal, "probation", "the canary's host has loaded the fix")
    lost = [
        report.node for report in reports if report.state in _UNDER_WAY and report.node in absent
    ]
    if lost and not _proven(proposal):
        _call_a_person(tx, proposal, f"the rollout is held, as its canary {lost[0]} is absent")
    elif not (doing := _doing(tx, proposal, reports, absent)):
        _end(tx, proposal)
    elif doing != proposal.note:
        tx.proposals.put_note(proposal, doing)


def _proven(proposal: Proposal) -> bool:
    return any(report.trial == "passed" for report in proposal.observed.parts)


def _regressed(proposal: Proposal) -> bool:
    return any(report.trial == "regressed" for report in proposal.observed.parts)


def _call_a_person(tx: Transaction, proposal: Proposal, why: str) -> None:
    if why != proposal.note:
        tx.proposals.put_note(proposal, why)
        incident = proposal.fix.incident.id
        tx.trail.add("needs-a-person", why, incident=incident, proposal=proposal.id)


def _doing(
    tx: Transaction, proposal: Proposal, reports: list[NodeProposal], absent: set[str]
) -> str | None:
    """Describe the rollout, or return None if it is over. Absent nodes catch up later."""
    busy = [
        report.node
        for report in reports
        if report.state in _UNDER_WAY and report.node not in absent
    ]
    waiting = {report.node for report in reports if report.state == "pending"}
    if waiting and tx.paused:
        return "the rollout is paused"
    if _proven(proposal):
        return "the canary passed; the rest are swapping" if busy or waiting - absent else None
    if busy:
        return f"on trial on the canary {busy[0]}"
    return "waiting for a node to be the canary" if waiting or not reports else None


def _end(tx: Transaction, proposal: Proposal) -> None:
    states = [report.state for report in proposal.observed.parts]
    applied = sum(state in APPLIED for state in states)
    told = f"applied on {applied} of {len(states)} nodes"
    if "healed" in states and proposal.state == "probation":
        move_proposal(
            tx, proposal, "healed", f"{told}, and seen to work on {states.count('healed')}"
        )
    elif may_be_in_place(proposal):  # So that it can still be recalled.
        move_proposal(tx, proposal, "unverified", f"{told}, and not seen to work on any")
    else:
        move_proposal(tx, proposal, "superseded", "no node has the fix, or can still take it")
