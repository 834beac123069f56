"""End the open proposals whose files have changed since they were drafted or applied."""

from selffix.core.records.base import sha256
from selffix.core.records.proposals import ON_TRIAL, OPEN, Fix, Proposal, State
from selffix.review.swap.apply import locked_proposal
from selffix.skills.catalog import Catalog
from selffix.store.transitions import move_proposal
from selffix.store.workspace import Workspace


def refresh(workspace: Workspace) -> None:
    """Bring each open proposal up to date with the files, also after a crash."""
    with workspace.store.read() as tx:
        proposals = tx.proposals.all(*OPEN)
    if not proposals:
        return
    catalog = Catalog(workspace.settings)
    for proposal in proposals:
        if proposal.state == "applying" or _overtaken(proposal, catalog):
            with locked_proposal(workspace, proposal.queued_id) as held:
                expire(workspace, held, Catalog(workspace.settings))


def expire(workspace: Workspace, proposal: Proposal, catalog: Catalog) -> Proposal:
    """Mark the proposal stale or superseded if its files changed. Needs `locked_proposal`."""
    if not (ending := _overtaken(proposal, catalog)):
        return proposal
    with workspace.store.write() as tx:
        return move_proposal(tx, proposal, *ending)


def changed_since(fix: Fix, catalog: Catalog) -> str:
    """Name the files of the fix's skills that are not as it was drafted from. Empty if all are."""
    differences = fix.hashes.items() ^ catalog.hashes(*fix.skill_files, *fix.files).items()
    return ", ".join(sorted({name for name, _ in differences}))


def _overtaken(proposal: Proposal, catalog: Catalog) -> tuple[State, str] | None:
    fix = proposal.fix
    for edit in fix.edits if proposal.state in ON_TRIAL else ():
        if catalog.digest(edit.file) != sha256(edit.content):
            return "superseded", f"someone changed {edit.file} after the swap"
    if proposal.state == "pending" and (names := changed_since(fix, catalog)):
        return "stale", f"{names} changed after the draft was made"
    return None
