"""Check a person's own draft and queue it, whether or not a failure was logged."""

from collections.abc import Callable

from selffix.core.errors import RefusedError, UsageError
from selffix.core.records.base import sha256
from selffix.core.records.drafts import Draft
from selffix.core.records.incidents import Call, Diagnosis, Incident
from selffix.core.records.proposals import Fix, Proposal
from selffix.repair.basis import Basis
from selffix.review import edits
from selffix.review.actions import known_ticket
from selffix.review.check import check_draft, faults_for
from selffix.skills.catalog import Catalog
from selffix.store.transaction import Transaction
from selffix.store.workspace import Workspace


def propose(
    workspace: Workspace,
    draft: Draft,
    found: Diagnosis,
    incident_id: str | None,
    actor: str,
    warn: Callable[[str], None],
) -> Proposal:
    """Queue a draft in place of any pending proposal of its skills, unless it is rejected.

    It answers the incident named, or else a fault that was `found` in the logs, or else one in the
    store. Proposing it again changes nothing.
    """
    catalog = Catalog(workspace.settings)
    faults, calls = evidence_for(workspace, catalog, draft, found, incident_id)
    same = edits.queued_already(workspace, catalog, draft)
    if same and (same.state != "pending" or _has_the_same_evidence(same.fix, draft, faults)):
        return same
    if all(catalog.text(file) == text for file, text in draft.changes.items()):
        raise RefusedError("no-difference", f"{draft.file} is that version already")
    snapshot, verdict = check_draft(workspace.settings, catalog, draft, faults, calls, warn)
    if snapshot is None or verdict.verdict == "reject":
        raise edits.DraftRejectedError(verdict)
    snapshot = snapshot.but(incident=snapshot.incident or _stand_in(catalog, draft))
    return edits.queue(workspace, Basis.of(catalog, snapshot).fix(snapshot, draft, verdict), actor)


def evidence_for(
    workspace: Workspace, catalog: Catalog, draft: Draft, found: Diagnosis, incident_id: str | None
) -> tuple[list[Incident], list[Call]]:
    """Return the faults that a draft may answer and the good calls, from the logs and the store."""
    with workspace.store.read() as tx:
        calls = {it.key: it for it in (*tx.calls.to(tx.calls.files()), *found.calls)}
        return _faults(tx, catalog, draft, found, incident_id), list(calls.values())


def _has_the_same_evidence(fix: Fix, draft: Draft, faults: list[Incident]) -> bool:
    answers = not faults or any(incident.id == fix.incident.id for incident in faults)
    return answers and draft.test in (None, fix.verdict.test)


def _faults(
    tx: Transaction, catalog: Catalog, draft: Draft, found: Diagnosis, id: str | None
) -> list[Incident]:
    if id is None:
        stored = (it.incident for it in tx.tickets.unsolved() if it.incident.repairable)
        return faults_for(catalog, draft, found.incidents) or faults_for(catalog, draft, stored)
    if not id:
        raise UsageError("unknown-id", "the incident's id is empty")
    logged = [it for it in found.incidents if it.id.startswith(id)]
    incident = logged[0] if len(logged) == 1 else known_ticket(tx, id).incident
    related = catalog.family(incident.file) if incident.file else set(incident.affected)
    if incident.file:
        related |= catalog.dependents(incident.file)
    if related.isdisjoint(draft.changes):
        about = incident.file or "no one skill"
        message = f"incident {incident.id} is about {about}, which the draft has no bearing on"
        raise UsageError("other-incident", message)
    return [] if incident.never_seen else [incident]


def _stand_in(catalog: Catalog, draft: Draft) -> Incident:
    """Every proposal has an incident. This one lasts only as long as its proposal is open."""
    skill = catalog.skill_of(draft.file)
    return Incident(
        id=sha256(f"proposed {draft.file}")[:12],
        skill=skill.name if skill else None,
        file=draft.file,
        kind="bad-output",
        summary=f"A change to {draft.file}, for no logged failure",
        count=0,
        repairable=False,
        advice="no failure was logged, so only `selffix propose` gives another draft",
        affected=(),
    )
