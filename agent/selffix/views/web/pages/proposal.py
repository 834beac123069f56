"""One proposal, and what a reviewer can do with it."""

import logging
from collections.abc import Callable, Sequence
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from selffix.core.errors import RefusedError, SelffixError, UnavailableError
from selffix.core.masking.masker import Masker
from selffix.core.records.proposals import APPLIED, Edit, Fix, Proposal
from selffix.core.text import BOM
from selffix.core.wording import Json, story
from selffix.review import edits
from selffix.store.workspace import Workspace
from selffix.views import queries
from selffix.views.public_json import PublicJson
from selffix.views.web.access import CurrentQueue, CurrentReviewer
from selffix.views.web.errors import http_error
from selffix.views.web.pages.diffs import compare, listing
from selffix.views.web.pages.rendering import render

log = logging.getLogger("selffix")
router = APIRouter(prefix="/proposals/{id}")
Text = Annotated[str, Form()]

_DECISIONS = ("approved", "rejected", "rolled-back")
_LEADS_TO = {
    "approve": APPLIED,
    "reject": ("rejected",),
    "redraft": ("rejected",),
    "rollback": ("rolled-back",),
    "edit": ("pending",),
    "revert": ("pending",),
}


@router.get("")
def proposal(request: Request, id: str, did: str = "") -> Response:
    """Show one proposal. `did` names the action that led here."""
    return _page(request, id, did=did)


@router.post("/approve")
def approve(request: Request, queue: CurrentQueue, who: CurrentReviewer, id: str) -> Response:
    """Approve the proposal."""
    return _act(request, id, "approve", lambda: queue.approve(id, who.name))


@router.post("/reject")
def reject(
    request: Request, queue: CurrentQueue, who: CurrentReviewer, id: str, reason: Text = ""
) -> Response:
    """Reject the proposal."""
    return _act(request, id, "reject", lambda: queue.reject(id, who.name, reason.strip()))


@router.post("/redraft")
def redraft(
    request: Request, queue: CurrentQueue, who: CurrentReviewer, id: str, hint: Text = ""
) -> Response:
    """Reject the proposal, and ask for another draft."""
    return _act(request, id, "redraft", lambda: queue.redraft(id, who.name, hint.strip()))


@router.post("/rollback")
def roll_back(
    request: Request, queue: CurrentQueue, who: CurrentReviewer, id: str, reason: Text = ""
) -> Response:
    """Roll the proposal back."""
    why = reason.strip()
    return _act(request, id, "rollback", lambda: queue.roll_back(id, who.name, why))


@router.get("/edit")
def editor(request: Request, id: str) -> Response:
    """Show the form for editing the proposal."""
    return _editor(request, id)


@router.post("/edit")
def edit(
    request: Request,
    queue: CurrentQueue,
    who: CurrentReviewer,
    id: str,
    content: Text = "",
    others: Annotated[list[str] | None, Form()] = None,
) -> Response:
    """Check and queue the reviewer's version, or show the form again with what is wrong."""
    texts = [content, *(others or ())]
    with queue.workspace.store.read() as tx:
        files = tx.proposals.get(id).fix.files
    try:
        edited = dict(zip(files[1:], texts[1:], strict=False))
        made = queue.edit(id, who.name, content, log.warning, edited)
    except edits.DraftRejectedError as error:
        findings = PublicJson(queue.workspace.settings).verdict(error.verdict)["findings"]
        return _editor(request, id, texts, 409, findings=findings)
    except SelffixError as error:
        status, problem = refusal(queue.workspace, error)
        return _editor(request, id, texts, status, problem)
    if made.queued_id.startswith(id):
        return _editor(request, id, texts, 409, "this is the proposal's text, with no change")
    return after(made, "edit")


def after(proposal: Proposal, action: str) -> Response:
    """Redirect to a proposal's page, which then confirms the action."""
    return RedirectResponse(f"/proposals/{proposal.id}?did={action}", 303)


def refusal(workspace: Workspace, error: SelffixError) -> tuple[int, str]:
    """Return the status and masked message for an action that failed."""
    status, _, message = http_error(error)
    return status, PublicJson(workspace.settings).mask(message)


def _act(request: Request, id: str, name: str, action: Callable[[], Proposal]) -> Response:
    try:
        return after(action(), name)
    except (RefusedError, UnavailableError) as error:
        status, problem = refusal(request.app.state.workspace, error)
        return _page(request, id, status, problem=problem)


def _page(
    request: Request, id: str, status: int = 200, did: str = "", problem: str = ""
) -> Response:
    workspace: Workspace = request.app.state.workspace
    shown = queries.proposal(workspace, id)
    with workspace.store.read() as tx:
        found, waiting = tx.proposals.get(id), queries.in_queue(tx)
    fix, settings = found.fix, workspace.settings
    masker = Masker(settings, list(fix.originals.values()))
    decisions = [it for it in story(shown["timeline"]) if it["event"] in _DECISIONS]
    rivals = (it.id for it in waiting if {*it.fix.skill_files} & {*fix.skill_files})
    return render(
        request,
        "proposal.html",
        status,
        p=shown,
        diffs=[_diff(edit, fix, shown["findings"], masker) for edit in fix.edits],
        test_lines=listing(fix.blamed, masker.blank(shown["test"] or "")),
        regression=queries.regression_evidence(workspace, found),
        left_s=settings.probation.duration_s - found.observed.probation_s,
        applied=shown["state"] in APPLIED,
        did=did if shown["state"] in _LEADS_TO.get(did, ()) else "",
        decisions=decisions,
        successor=next((other for other in rivals if other != shown["id"]), None),
        problem=problem,
        **_neighbours([it.queued_id for it in waiting], shown["id"]),
    )


def _diff(edit: Edit, fix: Fix, findings: list[Json], masker: Masker) -> Json:
    own = _findings_of(edit.file, fix.files, findings)
    noted = frozenset(it["line"] for it in own if it["line"])
    diff = compare(edit.file, edit.original, edit.content, noted, masker.blank(edit.content))
    return {"file": edit.file, "diff": diff, "findings": own}


def _findings_of(file: str, files: Sequence[str], findings: list[Json]) -> list[Json]:
    """Those about no file of the proposal stand with its first, and at none of its lines."""
    own = [it for it in findings if (it["file"] or files[0]) == file]
    elsewhere = [it | {"line": None} for it in findings if it["file"] not in (None, *files)]
    return own + elsewhere if file == files[0] else own


def _neighbours(ids: list[str], id: str) -> Json:
    at = ids.index(id) if id in ids else -1
    return {
        "place": at + 1,
        "previous": ids[at - 1] if at > 0 else None,
        "following": ids[at + 1] if at + 1 < len(ids) else None,
    }


def _editor(
    request: Request,
    id: str,
    texts: Sequence[str] = (),
    status: int = 200,
    problem: str = "",
    findings: list[Json] | None = None,
) -> Response:
    shown = queries.proposal(request.app.state.workspace, id)
    offered = {edit["file"]: edit["content"].removeprefix(BOM) for edit in shown["edits"]}
    files = [
        {"file": file, "text": text, "findings": _findings_of(file, [*offered], findings or [])}
        for file, text in (offered | dict(zip(offered, texts, strict=False))).items()
    ]
    values = {"files": files, "problem": problem, "findings": findings or []}
    return render(request, "edit.html", status, p=shown, **values)
