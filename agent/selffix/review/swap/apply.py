"""Put a proposal's bytes in place, or take them out again.

Both journal first, as an `applying` row, and both end in `_finish`, which goes by the file's bytes
alone. Recovery after a crash is therefore the same code as the ordinary path.
"""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from selffix.core.errors import SelffixError, UnavailableError
from selffix.core.records.proposals import Journal, Observed, Proposal, State
from selffix.core.records.tickets import SELFFIX
from selffix.core.wording import APPROVED, ROLLING_BACK
from selffix.review.swap.files import Replacement
from selffix.review.swap.reload import failing_checks, reload_host
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.transitions import Move, move_proposal, move_ticket_if_legal
from selffix.store.workspace import Workspace


@contextmanager
def locked_proposal(workspace: Workspace, id: str) -> Iterator[Proposal]:
    """Lock the proposal's skill, finish what a crash left half done, and yield it as it now is."""
    with workspace.store.read() as tx:
        skill_file = tx.proposals.get(id).fix.skill_file
    _tidy_after_crashes(workspace)
    with workspace.locked(skill_file):
        with workspace.store.read() as tx:
            interrupted = tx.proposals.all("applying")
        for proposal in interrupted:
            if proposal.fix.skill_file == skill_file:
                _recover(workspace, proposal)
        with workspace.store.read() as tx:
            proposal = tx.proposals.get(id)
        yield proposal


def _tidy_after_crashes(workspace: Workspace) -> None:
    """Clear the staging files of any skill, without waiting for its lock."""
    with workspace.store.read() as tx:
        interrupted = tx.proposals.all("applying")
    for proposal in interrupted:
        with suppress(SelffixError, OSError):
            if _replacement(workspace, proposal).is_staged():
                lock = workspace.locked(proposal.fix.skill_file, wait=False)
                with lock, workspace.store.read() as tx:
                    _replacement(workspace, tx.proposals.get(proposal.queued_id)).tidy()


def swap_in(workspace: Workspace, proposal: Proposal, actor: str) -> Proposal:
    """Write the fix and reload the host. Call it inside `locked_proposal`."""
    failing = tuple(failing_checks(workspace.settings, proposal.fix))
    replacement = _replacement(workspace, proposal)
    with workspace.store.write() as tx:
        journal = Journal(
            actor=actor,
            failing_checks=failing,
            known_incidents=tuple(ticket.incident.id for ticket in tx.tickets.unsolved()),
            swapped_at=_log_ends(tx),
        )
        tx.proposals.put_observed(proposal, Observed())
        proposal = move_proposal(tx, proposal.but(journal=journal), "applying", APPROVED, actor)
    return _replace(workspace, proposal, replacement)


def swap_out(workspace: Workspace, proposal: Proposal, actor: str, reason: str) -> Proposal:
    """Restore the original and reload the host. Call it inside `locked_proposal`."""
    replacement = _replacement(workspace, proposal)
    with workspace.store.write() as tx:
        proposal = _begin_rollback(tx, proposal, actor, reason, blames_draft=True)
    return _replace(workspace, proposal, replacement)


def _begin_rollback(
    tx: Transaction, proposal: Proposal, actor: str, reason: str, *, blames_draft: bool
) -> Proposal:
    journal = proposal.journal.but(
        came_from=proposal.state, actor=actor, reason=reason, blames_draft=blames_draft
    )
    return move_proposal(
        tx, proposal.but(journal=journal), "applying", ROLLING_BACK + reason, actor
    )


def _replace(workspace: Workspace, proposal: Proposal, replacement: Replacement) -> Proposal:
    try:
        replacement.make()
    except OSError as error:
        if replacement.found() == replacement.old:
            problem = f"cannot replace {replacement.target}: {error.strerror}"
            _give_up(workspace, proposal, problem)
            cure = "selffix needs to write in its folder, as root or as the file's owner"
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                cure = "the file is unchanged; make room on its disk, and try again"
            raise UnavailableError("cannot-write", f"{problem}; {cure}") from error
    return _finish(workspace, proposal, replacement)


def _recover(workspace: Workspace, proposal: Proposal) -> None:
    """Settle a swap that a crash interrupted.

    One that had not happened is dropped, unless it undoes a failed reload: nobody would ask for
    that again.
    """
    replacement, journal = _replacement(workspace, proposal), proposal.journal
    replacement.tidy()
    if not journal.blames_draft and replacement.found() == replacement.old:
        _replace(workspace, proposal, replacement)
    else:
        _finish(workspace, proposal, replacement)


def _finish(workspace: Workspace, proposal: Proposal, replacement: Replacement) -> Proposal:
    replacement.tidy()
    found, journal = replacement.found(), proposal.journal
    forward = journal.came_from == "pending"
    if found == replacement.old:
        return _give_up(workspace, proposal, "interrupted; the file is unchanged")
    if found != replacement.new:
        note = f"someone changed {proposal.fix.file} meanwhile, and that edit was kept"
        return commit_state(workspace, proposal, "stale" if forward else "superseded", note)
    problem = reload_host(workspace.settings, proposal.fix)
    if forward:
        return _after_reload(workspace, proposal, problem)
    note = journal.reason + (f"; the host may still run the fix, as {problem}" if problem else "")
    with workspace.store.write() as tx:
        proposal = move_proposal(tx, proposal, "rolled-back", note, journal.actor)
        if journal.actor == SELFFIX and journal.blames_draft:
            _close_what_the_fix_broke(tx, proposal)
        return proposal


def _give_up(workspace: Workspace, proposal: Proposal, why: str) -> Proposal:
    """Not `move_proposal`: going back to `healed` is no second healing, and closes no incident."""
    with workspace.store.write() as tx:
        tx.trail.add("interrupted", why, incident=proposal.fix.incident.id, proposal=proposal.id)
        return tx.proposals.set_state(proposal, proposal.journal.came_from, why)


def _close_what_the_fix_broke(tx: Transaction, proposal: Proposal) -> None:
    note = f"it came with proposal {proposal.id}, which was rolled back"
    old = {proposal.fix.incident.id, *proposal.journal.known_incidents}
    for id in set(proposal.journal.broke) - old:
        move_ticket_if_legal(tx, id, Move.UNDO, note, tried=None)


def _after_reload(workspace: Workspace, proposal: Proposal, problem: str | None) -> Proposal:
    commanded = workspace.settings.reload.command is not None
    if commanded and not problem:
        with workspace.store.write() as tx:
            journal = proposal.journal.but(reloaded_at=_log_ends(tx))
            note = "the reload command succeeded"
            return move_proposal(tx, proposal.but(journal=journal), "probation", note)
    note = problem or "written; waiting for the host to load it"
    with workspace.store.write() as tx:
        proposal = move_proposal(tx, proposal, "awaiting-reload", note)
        if not commanded or proposal.fix.incident.stops_loading:
            return proposal
        proposal = _begin_rollback(tx, proposal, SELFFIX, note, blames_draft=False)
    return _replace(workspace, proposal, _replacement(workspace, proposal))


def commit_state(workspace: Workspace, proposal: Proposal, state: State, note: str) -> Proposal:
    """Change a proposal's state in a transaction of its own."""
    with workspace.store.write() as tx:
        return move_proposal(tx, proposal, state, note)


def _replacement(workspace: Workspace, proposal: Proposal) -> Replacement:
    settings, fix = workspace.settings, proposal.fix
    target = Catalog(settings).locate(fix.file)
    # Last, for a tree that is its own mount: a name that hosts ignore.
    folders = (*settings.out_of_sight, target.parent)
    stages = [folder / f".selffix-{proposal.id}.tmp" for folder in folders]
    old, new = fix.original.encode(), fix.content.encode()
    state = proposal.journal.came_from if proposal.state == "applying" else proposal.state
    if state != "pending":
        old, new = new, old
    return Replacement(target, old, new, stages)


def _log_ends(tx: Transaction) -> dict[str, int]:
    # Imported here, so that a command which only lists proposals loads no log reader.
    from selffix.detect.logs import end_positions

    return end_positions(tx.cursors.all())
