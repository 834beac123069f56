"""Put a proposal's bytes in place, or take them out again.

Both journal first, as an `applying` row, and both end in `_finish`, which goes by the files' bytes.
Recovery after a crash is therefore the same code as the ordinary path.
"""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from selffix.core.errors import SelffixError, UnavailableError
from selffix.core.records.proposals import Journal, Observed, Proposal, State
from selffix.core.records.tickets import SELFFIX
from selffix.core.settings import Settings
from selffix.core.settings.profiles import host_of
from selffix.core.wording import APPROVED, ROLLING_BACK
from selffix.review.swap.files import Batch, Replacement
from selffix.review.swap.reload import failing_checks, reload_host
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.transitions import Move, move_proposal, move_ticket_if_legal
from selffix.store.workspace import Workspace


@contextmanager
def locked_proposal(workspace: Workspace, id: str) -> Iterator[Proposal]:
    """Lock the proposal's skills, finish what a crash left half done, and yield it as it now is."""
    with workspace.store.read() as tx:
        skills = set(tx.proposals.get(id).fix.skill_files)
    _tidy_after_crashes(workspace)
    while True:
        with workspace.locked(*skills):
            with workspace.store.read() as tx:
                applying = tx.proposals.all("applying")
            interrupted = [it for it in applying if skills.intersection(it.fix.skill_files)]
            needed = skills.union(*(it.fix.skill_files for it in interrupted))
            if needed == skills:
                for proposal in interrupted:
                    _recover(workspace, proposal)
                with workspace.store.read() as tx:
                    proposal = tx.proposals.get(id)
                yield proposal
                return
        skills = needed  # Locks are taken all at once, or two holders could wait for each other.


def _tidy_after_crashes(workspace: Workspace) -> None:
    """Clear the staging files of any skill, without waiting for its lock."""
    with workspace.store.read() as tx:
        interrupted = tx.proposals.all("applying")
    for proposal in interrupted:
        with suppress(SelffixError, OSError):
            if _batch(workspace, proposal).is_staged():
                lock = workspace.locked(*proposal.fix.skill_files, wait=False)
                with lock, workspace.store.read() as tx:
                    _batch(workspace, tx.proposals.get(proposal.queued_id)).tidy()


def swap_in(workspace: Workspace, proposal: Proposal, actor: str) -> Proposal:
    """Write the fix and reload the host. Call it inside `locked_proposal`."""
    failing = tuple(failing_checks(workspace.settings, proposal.fix))
    batch = _batch(workspace, proposal)
    with workspace.store.write() as tx:
        journal = Journal(
            actor=actor,
            not_ours=_not_ours(proposal, batch),
            failing_checks=failing,
            known_incidents=tuple(ticket.incident.id for ticket in tx.tickets.unsolved()),
            swapped_at=_log_ends(tx, workspace.settings),
        )
        tx.proposals.put_observed(proposal, Observed())
        proposal = move_proposal(tx, proposal.but(journal=journal), "applying", APPROVED, actor)
    return _replace(workspace, proposal, batch)


def swap_out(workspace: Workspace, proposal: Proposal, actor: str, reason: str) -> Proposal:
    """Restore the original and reload the host. Call it inside `locked_proposal`."""
    batch = _batch(workspace, proposal)
    with workspace.store.write() as tx:
        proposal = _begin_rollback(tx, proposal, batch, actor, reason, blames_draft=True)
    return _replace(workspace, proposal, batch)


def _not_ours(proposal: Proposal, batch: Batch) -> tuple[str, ...]:
    return tuple(sorted({*proposal.fix.files} - {*batch.untouched()}))


def _begin_rollback(
    tx: Transaction,
    proposal: Proposal,
    batch: Batch,
    actor: str,
    reason: str,
    *,
    blames_draft: bool,
) -> Proposal:
    journal = proposal.journal.but(
        came_from=proposal.state,
        actor=actor,
        reason=reason,
        blames_draft=blames_draft,
        not_ours=_not_ours(proposal, batch),
    )
    return move_proposal(
        tx, proposal.but(journal=journal), "applying", ROLLING_BACK + reason, actor
    )


def _replace(workspace: Workspace, proposal: Proposal, batch: Batch) -> Proposal:
    try:
        batch.make()
    except OSError as error:
        _undo(workspace, proposal, batch)
        _give_up(workspace, proposal, f"cannot replace {error.filename}: {error.strerror}")
        raise _cannot_write(error, _unchanged(proposal)) from error
    return _finish(workspace, proposal, batch)


def _undo(workspace: Workspace, proposal: Proposal, batch: Batch) -> None:
    """Take back the files written so far. If that fails, the journal stays for the next run."""
    if written := _written(proposal, batch):
        try:
            batch.undo(reversed(written))
        except OSError as error:
            left = f"proposal {proposal.id} is half written until selffix can"
            raise _cannot_write(error, left) from error
        reload_host(workspace.settings, proposal.fix)  # It may have been started meanwhile.


def _written(proposal: Proposal, batch: Batch) -> list[str]:
    return [file for file in batch.replaced() if file not in proposal.journal.not_ours]


def _unchanged(proposal: Proposal) -> str:
    return "the files are unchanged" if proposal.fix.others else "the file is unchanged"


def _cannot_write(error: OSError, state: str) -> UnavailableError:
    cure = "selffix needs to write in its folder, as root or as the file's owner"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        cure = "make room on its disk, and try again"
    problem = f"cannot replace {error.filename}: {error.strerror}"
    return UnavailableError("cannot-write", f"{problem}; {state}; {cure}")


def _recover(workspace: Workspace, proposal: Proposal) -> None:
    """Settle a swap that a crash interrupted. Between two files, the originals win.

    One that had not begun is dropped, unless it undoes a failed reload: nobody would ask for that
    again.
    """
    batch, journal = _batch(workspace, proposal), proposal.journal
    batch.tidy()
    begun = journal.came_from != "pending" and _written(proposal, batch)
    if begun or not journal.blames_draft:
        _replace(workspace, proposal, batch)
    else:
        _finish(workspace, proposal, batch)


def _finish(workspace: Workspace, proposal: Proposal, batch: Batch) -> Proposal:
    batch.tidy()
    journal = proposal.journal
    forward = journal.came_from == "pending"
    if len(batch.replaced()) < len(proposal.fix.files):
        _undo(workspace, proposal, batch)
        if not (edited := batch.edited()):
            return _give_up(workspace, proposal, f"interrupted; {_unchanged(proposal)}")
        note = f"someone changed {', '.join(edited)} meanwhile, and that edit was kept"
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
            journal = proposal.journal.but(reloaded_at=_log_ends(tx, workspace.settings))
            note = "the reload command succeeded"
            return move_proposal(tx, proposal.but(journal=journal), "probation", note)
    note = problem or "written; waiting for the host to load it"
    with workspace.store.write() as tx:
        proposal = move_proposal(tx, proposal, "awaiting-reload", note)
        if not commanded or proposal.fix.incident.stops_loading:
            return proposal
        batch = _batch(workspace, proposal)
        proposal = _begin_rollback(tx, proposal, batch, SELFFIX, note, blames_draft=False)
    return _replace(workspace, proposal, batch)


def commit_state(workspace: Workspace, proposal: Proposal, state: State, note: str) -> Proposal:
    """Change a proposal's state in a transaction of its own."""
    with workspace.store.write() as tx:
        return move_proposal(tx, proposal, state, note)


def _batch(workspace: Workspace, proposal: Proposal) -> Batch:
    settings, catalog = workspace.settings, Catalog(workspace.settings)
    state = proposal.journal.came_from if proposal.state == "applying" else proposal.state
    replacements = {}
    for index, edit in enumerate(proposal.fix.edits):
        target = catalog.locate(edit.file)
        name = f".selffix-{proposal.id}{f'-{index}' if index else ''}.tmp"
        # Last, for a tree that is its own mount: a name that hosts ignore.
        stages = [folder / name for folder in (*settings.out_of_sight, target.parent)]
        old, new = edit.original.encode(), edit.content.encode()
        if state != "pending":
            old, new = new, old
        replacements[edit.file] = Replacement(target, old, new, stages)
    return Batch(replacements)


def _log_ends(tx: Transaction, settings: Settings) -> dict[str, int]:
    # Imported here, so that a command which only lists proposals loads no log reader.
    from selffix.detect.logs.tail import end_positions

    return end_positions(tx.cursors.all(), host_of(settings).framing.databases)
