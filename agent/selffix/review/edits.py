"""Queue a draft that a person or their agent asks for. It faces the same checks as any other."""

import logging
from collections.abc import Callable, Collection, Mapping

from selffix.core.errors import RefusedError, UsageError
from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Incident
from selffix.core.records.proposals import OPEN, Fix, Proposal
from selffix.core.records.verdicts import Snapshot, Verdict
from selffix.core.settings import Settings
from selffix.core.text import saved_like
from selffix.core.wording import cause, fix_by, release_hint
from selffix.repair.basis import Basis
from selffix.repair.snapshot import snapshot_of, with_calls
from selffix.review.actions import known_ticket, wrong_state
from selffix.review.freshness import changed_since, expire
from selffix.review.policy import standing, why_kept
from selffix.review.quarantine import is_quarantined
from selffix.review.swap.apply import locked_proposal
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.transitions import enqueue, move_proposal
from selffix.store.workspace import Workspace

log = logging.getLogger("selffix")


class DraftRejectedError(RefusedError):
    """The gate or the sandbox rejected a person's draft; `verdict` says why."""

    def __init__(self, verdict: Verdict) -> None:
        found = (f"{f.rule}: {f.message}" for f in verdict.findings if f.severity == "reject")
        super().__init__("rejected", f"the draft was not queued ({'; '.join(found)})")
        self.verdict = verdict


def revert(
    workspace: Workspace, incident_id: str, actor: str, warn: Callable[[str], None]
) -> Proposal:
    """Check and queue the version before the change that the incident followed."""
    with workspace.store.read() as tx:
        ticket = known_ticket(tx, incident_id)
        id, change = ticket.incident.id, ticket.change
        if change is None:
            message = f"incident {id} followed no change by others, so there is none to revert"
            raise RefusedError("no-change", message)
        content = tx.versions.text(change.file, change.before)
    if content is None:
        message = f"the version of {change.file} before {change.description} failed or was not kept"
        raise RefusedError("not-kept", message)
    why = f"Go back to the version before {change.description}."
    draft = Draft(file=change.file, content=content, source="revert", explanation=why)
    return _propose(workspace, id, draft, actor, warn, edited=None)


def edit(
    workspace: Workspace,
    id: str,
    actor: str,
    content: str,
    warn: Callable[[str], None] = log.warning,
    others: Mapping[str, str] | None = None,
) -> Proposal:
    """Check a person's version of a pending proposal, and queue it in that one's place.

    If it is refused, or the same, nothing changes.
    """
    with locked_proposal(workspace, id) as held:
        proposal = expire(workspace, held, Catalog(workspace.settings))
    if proposal.state != "pending":
        raise wrong_state("edit", proposal)
    draft = edited_by(actor, proposal, content, others)
    return _propose(workspace, proposal.fix.incident.id, draft, actor, warn, edited=proposal.id)


def edited_by(
    actor: str, proposal: Proposal, content: str, others: Mapping[str, str] | None = None
) -> Draft:
    """Build the draft for a person's version of a proposal, with its BOMs and line endings."""
    fix, offered = proposal.fix, proposal.fix.changes
    edited = {**(others or {}), fix.file: content}
    if strange := sorted(edited.keys() - offered.keys()):
        message = f"proposal {proposal.id} does not change {strange[0]}; see `selffix propose`"
        raise UsageError("unknown-file", message)
    changes = offered | {file: saved_like(text, offered[file]) for file, text in edited.items()}
    why = f"{cause(fix)} (Proposal {proposal.id}, edited by {actor}.)"
    return fix.draft.with_changes(changes).but(source="person", explanation=why)


def verify_draft(
    snapshot: Snapshot, draft: Draft, settings: Settings, warn: Callable[[str], None]
) -> Verdict:
    """Run a person's draft through the gate and the sandbox."""
    # Here, so that a sidecar in which nobody edits a draft does not hold them.
    from selffix.repair.sandboxes.choose import open_sandbox
    from selffix.repair.verify import verify
    from selffix.repair.verify.static_problems import as_strict_as_the_log

    if draft.changes.items() <= snapshot.files.items():
        raise RefusedError("no-difference", f"{draft.file} is that version already")
    if snapshot.incident and snapshot.incident.never_seen:
        snapshot = snapshot.but(incident=None)
    settings = as_strict_as_the_log(snapshot, settings)
    return verify(snapshot, draft, open_sandbox(settings, warn), settings)


def replace_pending(tx: Transaction, fix: Fix, rivals: list[Proposal], actor: str) -> None:
    """End the pending proposals that a fix replaces, and note who asked for it."""
    what = "a revert" if fix.source == "revert" else fix_by(fix.source, fix.agent)
    for rival in rivals:
        if why := why_kept(rival.fix, fix):
            message = f"nothing is queued, as proposal {rival.id} waits for review and {why}"
            raise RefusedError("already-open", message)
        move_proposal(tx, rival, "stale", f"replaced by {what}", actor)
    tx.trail.add("asked", f"for {what}", actor=actor, incident=fix.incident.id)


def _propose(
    workspace: Workspace,
    incident_id: str,
    draft: Draft,
    actor: str,
    warn: Callable[[str], None],
    edited: str | None,
) -> Proposal:
    """Verify a draft, and queue it in place of any pending proposal of that skill or incident.

    If it is refused, nothing changes; nor does repeating it.
    """
    with workspace.store.read() as tx:
        incident = known_ticket(tx, incident_id).incident
    catalog = Catalog(workspace.settings)
    if same := queued_already(workspace, catalog, draft):
        return same
    with workspace.store.read() as tx:
        rivals_of(tx, {*map(catalog.skill_file, draft.changes)}, incident)  # Before the slow check.
    return queue(workspace, _verified(workspace, catalog, incident, draft, warn), actor, edited)


def queued_already(workspace: Workspace, catalog: Catalog, draft: Draft) -> Proposal | None:
    """Return the open proposal that makes these very changes. Refuses a skill in quarantine."""
    with workspace.store.read() as tx:
        refuse_quarantined(tx, draft.changes)
        proposals = tx.proposals.all(*OPEN)
    for proposal in proposals:
        fix = proposal.fix
        fresh = proposal.state != "pending" or not changed_since(fix, catalog)
        if fresh and fix.changes == draft.against(fix.originals).changes:
            return proposal
    return None


def refuse_quarantined(tx: Transaction, files: Collection[str]) -> None:
    """Raise a RefusedError if one of the files is in quarantine."""
    for file in files:
        if is_quarantined(tx, file):
            raise RefusedError("quarantined", f"{file} is in quarantine; {release_hint(file)}")


def _verified(
    workspace: Workspace,
    catalog: Catalog,
    incident: Incident,
    draft: Draft,
    warn: Callable[[str], None],
) -> Fix:
    blamed = incident.file if draft.source != "revert" and incident.file else draft.file
    snapshot = snapshot_of(catalog, blamed, incident, changing=draft.changes)
    basis = Basis.of(catalog, snapshot)
    with workspace.store.read() as tx:
        snapshot = with_calls(snapshot, tx.calls.to(list(snapshot.files)))
    verdict = verify_draft(snapshot, draft, workspace.settings, warn)
    if verdict.verdict == "reject":
        raise DraftRejectedError(verdict)
    return basis.fix(snapshot, draft, verdict)


def queue(workspace: Workspace, fix: Fix, actor: str, edited: str | None = None) -> Proposal:
    """Queue a fix in place of the pending proposals of its skills and incident."""
    with workspace.store.read() as tx:
        rivals = rivals_of(tx, fix.skill_files, fix.incident)
    with workspace.locked(
        *fix.skill_files, *(file for it in rivals for file in it.fix.skill_files)
    ):
        if changed := changed_since(fix, Catalog(workspace.settings)):
            raise RefusedError("stale", f"{changed} changed during the check; try again")
        with workspace.store.write() as tx:
            if edited and (before := tx.proposals.get(edited)).state != "pending":
                raise wrong_state("edit", before)  # Another reviewer decided it during the check.
            replace_pending(tx, fix, rivals_of(tx, fix.skill_files, fix.incident), actor)
            return enqueue(tx, fix)


def queue_once(workspace: Workspace, fix: Fix, actor: str) -> Proposal:
    """As `queue`, unless these very changes are queued already, and no worse proven."""
    same = queued_already(workspace, Catalog(workspace.settings), fix.draft)
    return same if same and standing(same.fix) >= standing(fix) else queue(workspace, fix, actor)


def rivals_of(tx: Transaction, skill_files: Collection[str], incident: Incident) -> list[Proposal]:
    """List the pending proposals that a new one would replace. Raise if one is applied."""
    rivals = [
        other
        for other in tx.proposals.all(*OPEN)
        if set(other.fix.skill_files) & set(skill_files) or other.fix.incident.id == incident.id
    ]
    if applied := next((rival for rival in rivals if rival.state != "pending"), None):
        message = f"proposal {applied.id} is applied ({applied.state}); roll it back first"
        raise RefusedError("already-open", message)
    return rivals
