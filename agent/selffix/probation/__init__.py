"""Watch what a swap did, and take it back if it did harm."""

from selffix.probation.judge import explain, host_has_loaded, regression, success
from selffix.records.proposals import ON_TRIAL, Proposal, Sighting
from selffix.records.tickets import SELFFIX
from selffix.store.transitions import Move, advance
from selffix.store.transitions import move as move_incident
from selffix.swap import holding, move, swap_out
from selffix.swap.commands import failing_checks
from selffix.workspace import Workspace


def review_trial(workspace: Workspace, id: str) -> None:
    """Move one applied proposal on as far as what has been observed allows."""
    with holding(workspace, id) as proposal:
        if proposal.state not in ON_TRIAL:
            return
        if sighting := regression(proposal):
            _take_back(workspace, proposal, explain(proposal, sighting), sighting)
        elif proposal.state == "awaiting-reload":
            _await_reload(workspace, proposal)
        else:
            _serve_probation(workspace, proposal)


def _await_reload(workspace: Workspace, proposal: Proposal) -> None:
    if host_has_loaded(proposal):
        move(workspace, proposal, "probation", "the host has loaded the fix")
    elif proposal.observed.waited_s >= workspace.settings.probation.reload_wait_s:
        move(workspace, proposal, "unverified", "the host was never seen to load the fix")


def _serve_probation(workspace: Workspace, proposal: Proposal) -> None:
    terms, served_s = workspace.settings.probation, proposal.observed.probation_s
    over = served_s >= terms.duration_s
    if proposal.journal.checked and not over:
        return
    if problem := _newly_failing(workspace, proposal):
        if proposal.journal.checked or served_s >= terms.check_grace_s:
            _take_back(workspace, proposal, problem, None)
    elif not over:
        with workspace.store.write() as ledger:
            ledger.proposals.put_journal(proposal, proposal.journal.but(checked=True))
    elif shown := success(proposal):
        move(workspace, proposal, "healed", shown)
    else:
        note = "nothing failed, but what had failed was not seen to succeed"
        move(workspace, proposal, "unverified", note)


def _newly_failing(workspace: Workspace, proposal: Proposal) -> str | None:
    for check, how in failing_checks(workspace.settings, proposal.fix).items():
        if check not in proposal.journal.failing_checks:
            return f"the post-check `{check}` {how}"
    return None


def _take_back(workspace: Workspace, proposal: Proposal, why: str, seen: Sighting | None) -> None:
    draft_loads = seen is None or seen.kind != "load-failure"
    if proposal.fix.incident.stops_loading and draft_loads:
        _follow_up(workspace, proposal, why, seen)
    else:
        swap_out(workspace, proposal, SELFFIX, why)


def _follow_up(workspace: Workspace, proposal: Proposal, why: str, seen: Sighting | None) -> None:
    note = f"{why}; kept, because the version before it did not load at all"
    first = proposal.fix.incident.id
    with workspace.store.write() as ledger:
        advance(ledger, proposal, "unverified", note)
        ticket = ledger.tickets.get(first)
        assert ticket is not None  # It is kept as long as its proposal.
        if seen and seen.incident and seen.incident != first:
            ledger.trail.add("needs-a-person", note, incident=first, proposal=proposal.id)
            ledger.tickets.change(seen.incident, budget=ticket.budget)
        else:
            move_incident(ledger, ticket, Move.HAND_OVER, note, proposal=proposal.id)
