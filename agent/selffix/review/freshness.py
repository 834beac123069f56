"""End the open proposals whose files have changed, and the dismissals whose time is over."""

from collections.abc import Callable

from selffix.core.records.base import sha256
from selffix.core.records.proposals import ON_TRIAL, OPEN, Fix, Proposal, State
from selffix.review import dismissals
from selffix.review.swap.apply import locked_proposal
from selffix.skills.catalog import Catalog
from selffix.store.transitions import move_proposal
from selffix.store.workspace import Workspace


def refresh(workspace: Workspace, kept: Callable[[], Catalog] | None = None) -> None:
    """Bring each open proposal up to date with the files, and each dismissal with the clock.

    `kept` gives a catalog that may be older, for the first look at each proposal.
    """
    with workspace.store.read() as tx:
        proposals, lapsed = tx.proposals.all(*OPEN), dismissals.lapsed(tx)
    if lapsed:
        with workspace.store.write() as tx:
            dismissals.end_lapsed(tx)
    if not proposals:
        return
    catalog = kept() if kept else Catalog(workspace.settings)
    for proposal in proposals:
        if proposal.state == "applying" or _overtaken(proposal, catalog):
            with locked_proposal(workspace, proposal.queued_id) as held:
                expire(workspace, held, Catalog(workspace.settings))


def expire(workspace: Workspace, proposal: Proposal, catalog: Catalog) -> Proposal:
    """Mark the proposal stale or superseded if its files changed. Needs `locked_proposal`."""
    ending = _overtaken(proposal, catalog)
    if (
        not ending
        and proposal.state == "pending"
        and (user := unchecked_user(proposal.fix, catalog))
    ):
        ending = "stale", f"{user} uses the changed code, and is not as the draft was checked with"
    if not ending:
        return proposal
    with workspace.store.write() as tx:
        return move_proposal(tx, proposal, *ending)


def changed_since(fix: Fix, catalog: Catalog) -> str:
    """Name the files of the fix's skills that are not as it was drafted from. Empty if all are."""
    differences = fix.all_hashes.items() ^ catalog.hashes(*fix.skill_files, *fix.files).items()
    return ", ".join(sorted({name for name, _ in differences}))


def unchecked_user(fix: Fix, catalog: Catalog) -> str | None:
    """Return a new or edited user of code that moves with its callers. This reads every skill."""
    if not fix.others:
        return None
    from selffix.repair.snapshot import covering, snapshot_of  # Idle, the sidecar takes none.

    now = covering(snapshot_of(catalog, fix.blamed, changing=fix.files), fix.files)
    checked = fix.all_hashes | fix.user_hashes
    return next((it for it in now.dependents if sha256(now.files[it]) != checked.get(it)), None)


def _overtaken(proposal: Proposal, catalog: Catalog) -> tuple[State, str] | None:
    fix = proposal.fix
    for edit in fix.edits if proposal.state in ON_TRIAL else ():
        if catalog.digest(edit.file) != sha256(edit.content):
            return "superseded", f"someone changed {edit.file} after the swap"
    if proposal.state == "pending" and (names := changed_since(fix, catalog)):
        return "stale", f"{names} changed after the draft was made"
    return None
