"""Advance an applied fix through probation: to `healed`, to `unverified`, or to a rollback."""

from selffix.core.records.incidents import Call
from selffix.core.records.proposals import ON_TRIAL, Observation, Proposal
from selffix.core.records.tickets import SELFFIX
from selffix.review.probation.judge import Judge, host_has_loaded, observations
from selffix.review.swap.apply import commit_state, locked_proposal, swap_out
from selffix.review.swap.reload import failing_checks
from selffix.store.transitions import Move, move_proposal, move_ticket
from selffix.store.workspace import Workspace

_MOST_REPLAYS = 100


def advance_probation(workspace: Workspace, id: str) -> None:
    """Move one applied proposal on as far as what has been observed allows."""
    proposal = _replayed(workspace, id)
    # Judged as it was replayed, not as it is by now: the log may have told of more inputs since.
    observed = proposal.observed
    with locked_proposal(workspace, id) as held:
        if held.state not in ON_TRIAL:
            return
        proposal = held.but(observed=observed)
        if harm := list(Judge(workspace.settings, proposal).regressions()):
            broke = tuple(it.observation.incident for it in harm if it.observation.incident)
            proposal = proposal.but(journal=proposal.journal.but(broke=broke))
            _take_back(workspace, proposal, harm[0].why, harm[0].observation)
        elif observed.blind_s >= workspace.settings.probation.reload_wait_s:
            commit_state(workspace, proposal, "unverified", "the logs could not be read")
        elif proposal.state == "awaiting-reload":
            _await_reload(workspace, proposal)
        else:
            _serve_probation(workspace, proposal)


def _replayed(workspace: Workspace, id: str) -> Proposal:
    """The proposal, with a replay of each logged input that its verdict may turn on."""
    with workspace.store.read() as tx:
        proposal = tx.proposals.get(id)
    if not (calls := _to_replay(workspace, proposal)):
        return proposal
    from selffix.review.probation.replays import replay  # An idle sidecar has no use for a sandbox.

    replays = proposal.observed.replays | replay(workspace, proposal.fix, calls)
    with workspace.store.write() as tx:
        latest = tx.proposals.get(id)
        tx.proposals.put_observed(latest, latest.observed.but(replays=replays))
    return proposal.but(observed=proposal.observed.but(replays=replays))


def _to_replay(workspace: Workspace, proposal: Proposal) -> list[Call]:
    observed, settings = proposal.observed, workspace.settings
    seen = [
        it
        for it in observations(proposal, "failure")
        if it.incident != proposal.fix.incident.id and it.failure and not it.failure.cause
    ]
    if len(observed.replays) >= _MOST_REPLAYS:
        seen = []
    over = observed.probation_s >= settings.probation.duration_s
    if over and Judge(settings, proposal).doubts_successes():
        seen += observations(proposal, "success")
    calls = {call.digest: call for it in reversed(seen) for call in it.calls if not call.capture}
    return [call for digest, call in calls.items() if digest not in observed.replays]


def _await_reload(workspace: Workspace, proposal: Proposal) -> None:
    if host_has_loaded(proposal):
        commit_state(workspace, proposal, "probation", "the host has loaded the fix")
    elif proposal.observed.waited_s >= workspace.settings.probation.reload_wait_s:
        commit_state(workspace, proposal, "unverified", "the host was never seen to load the fix")


def _serve_probation(workspace: Workspace, proposal: Proposal) -> None:
    terms, served_s = workspace.settings.probation, proposal.observed.probation_s
    over = served_s >= terms.duration_s
    if proposal.journal.checked and not over:
        return
    if problem := _newly_failing(workspace, proposal):
        if proposal.journal.checked or served_s >= terms.check_grace_s:
            _take_back(workspace, proposal, problem, None)
    elif not over:
        with workspace.store.write() as tx:
            tx.proposals.put_journal(proposal, proposal.journal.but(checked=True))
    elif shown := Judge(workspace.settings, proposal).success():
        commit_state(workspace, proposal, "healed", shown)
    elif proposal.fix.incident.report:
        cure = f"if you have seen it work, `selffix confirm {proposal.id}`"
        note = f"the fix did no harm that was seen, but no call showed the right answer; {cure}"
        commit_state(workspace, proposal, "unverified", note)
    else:
        note = "the fix did no harm that was seen, but what had failed was not seen to succeed"
        commit_state(workspace, proposal, "unverified", note)


def _newly_failing(workspace: Workspace, proposal: Proposal) -> str | None:
    for check, how in failing_checks(workspace.settings, proposal.fix).items():
        if check not in proposal.journal.failing_checks:
            return f"the post-check `{check}` {how}"
    return None


def _take_back(
    workspace: Workspace, proposal: Proposal, why: str, seen: Observation | None
) -> None:
    draft_loads = seen is None or seen.kind != "load-failure"
    if proposal.fix.incident.stops_loading and draft_loads:
        _follow_up(workspace, proposal, why, seen)
    else:
        swap_out(workspace, proposal, SELFFIX, why)


def _follow_up(
    workspace: Workspace, proposal: Proposal, why: str, seen: Observation | None
) -> None:
    note = f"{why}; kept, because the version before it did not load at all"
    first = proposal.fix.incident.id
    with workspace.store.write() as tx:
        move_proposal(tx, proposal, "unverified", note)
        ticket = tx.tickets.get(first)
        assert ticket is not None  # It is kept as long as its proposal.
        if seen and seen.incident and seen.incident != first:
            tx.trail.add("needs-a-person", note, incident=first, proposal=proposal.id)
            tx.tickets.change(seen.incident, budget=ticket.budget)
        else:
            move_ticket(tx, ticket, Move.HAND_OVER, note, proposal=proposal.id)
