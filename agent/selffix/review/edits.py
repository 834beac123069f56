"""Queue a draft that a person asks for. It faces the same gate and sandbox as any other."""

import logging
from collections.abc import Callable
from contextlib import ExitStack

from selffix.core.errors import RefusedError
from selffix.core.records.base import sha256
from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Incident
from selffix.core.records.proposals import OPEN, Fix, Proposal
from selffix.core.records.verdicts import Snapshot, Verdict
from selffix.core.settings import Settings
from selffix.core.text import saved_like
from selffix.core.wording import release_hint
from selffix.repair.snapshot import snapshot_of
from selffix.review.actions import known_ticket, wrong_state
from selffix.review.freshness import expire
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
) -> Proposal:
    """Check a person's version of a pending proposal, and queue it in that one's place.

    It keeps the proposal's BOM and line endings. If it is refused, or the same, nothing changes.
    """
    with locked_proposal(workspace, id) as held:
        proposal = expire(workspace, held, Catalog(workspace.settings))
    if proposal.state != "pending":
        raise wrong_state("edit", proposal)
    draft = edited_by(actor, proposal, saved_like(content, proposal.fix.content))
    return _propose(workspace, proposal.fix.incident.id, draft, actor, warn, edited=proposal.id)


def edited_by(actor: str, proposal: Proposal, content: str) -> Draft:
    """Build the draft for a person's version of a proposal."""
    why = f"Proposal {proposal.id}, edited by {actor}."
    return Draft(file=proposal.fix.file, content=content, source="person", explanation=why)


def verify_draft(
    snapshot: Snapshot, draft: Draft, settings: Settings, warn: Callable[[str], None]
) -> Verdict:
    """Run a person's draft through the gate and the sandbox."""
    # Here, so that a sidecar in which nobody edits a draft does not hold them.
    from selffix.repair.sandboxes.choose import open_sandbox
    from selffix.repair.verify import verify
    from selffix.repair.verify.static_problems import as_strict_as_the_log

    if snapshot.original == draft.content:
        raise RefusedError("no-difference", f"{draft.file} is that version already")
    settings = as_strict_as_the_log(snapshot, settings)
    return verify(snapshot, draft, open_sandbox(settings, warn), settings)


def replace_pending(tx: Transaction, fix: Fix, rivals: list[Proposal], actor: str) -> None:
    """End the pending proposals that a person's fix replaces, and note who asked for it."""
    what = "a revert" if fix.source == "revert" else "an edit"
    for rival in rivals:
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
    file = draft.file
    with workspace.store.read() as tx:
        incident = known_ticket(tx, incident_id).incident
        if is_quarantined(tx, file):
            raise RefusedError("quarantined", f"{file} is in quarantine; {release_hint(file)}")
        proposals = tx.proposals.all(*OPEN)
    catalog = Catalog(workspace.settings)
    for proposal in proposals:
        fix = proposal.fix
        fresh = proposal.state != "pending" or fix.hashes == catalog.hashes(fix.file)
        if fresh and (fix.file, fix.content) == (file, draft.content):
            return proposal
    with workspace.store.read() as tx:
        _rivals(tx, catalog.skill_file(file), incident)  # Refuse before the slow check.
    return _queue(workspace, _verified(workspace, catalog, incident, draft, warn), actor, edited)


def _verified(
    workspace: Workspace,
    catalog: Catalog,
    incident: Incident,
    draft: Draft,
    warn: Callable[[str], None],
) -> Fix:
    hashes = catalog.hashes(draft.file)
    snapshot = snapshot_of(catalog, draft.file, incident)
    with workspace.store.read() as tx:
        snapshot = snapshot.but(calls=tuple(tx.calls.to([draft.file, *snapshot.dependents])))
    verdict = verify_draft(snapshot, draft, workspace.settings, warn)
    if verdict.verdict == "reject":
        raise DraftRejectedError(verdict)
    return Fix(
        **dict(draft),
        incident=incident,
        skill_file=catalog.skill_file(draft.file),
        original=snapshot.original,
        hashes=hashes | {draft.file: sha256(snapshot.original)},
        dependents=snapshot.dependents,
        verdict=verdict,
    )


def _queue(workspace: Workspace, fix: Fix, actor: str, edited: str | None) -> Proposal:
    with ExitStack() as locks:
        with workspace.store.read() as tx:
            rivals = _rivals(tx, fix.skill_file, fix.incident)
        for skill_file in sorted({fix.skill_file, *(rival.fix.skill_file for rival in rivals)}):
            locks.enter_context(workspace.locked(skill_file))
        if Catalog(workspace.settings).hashes(fix.file) != fix.hashes:
            raise RefusedError("stale", f"{fix.skill_file} changed during the check; try again")
        with workspace.store.write() as tx:
            if edited and (before := tx.proposals.get(edited)).state != "pending":
                raise wrong_state("edit", before)  # Another reviewer decided it during the check.
            replace_pending(tx, fix, _rivals(tx, fix.skill_file, fix.incident), actor)
            return enqueue(tx, fix)


def _rivals(tx: Transaction, skill_file: str, incident: Incident) -> list[Proposal]:
    """List the pending proposals that a new one would replace. Raise if one is applied."""
    rivals = [
        other
        for other in tx.proposals.all(*OPEN)
        if other.fix.skill_file == skill_file or other.fix.incident.id == incident.id
    ]
    if applied := next((rival for rival in rivals if rival.state != "pending"), None):
        message = f"proposal {applied.id} is applied ({applied.state}); roll it back first"
        raise RefusedError("already-open", message)
    return rivals
