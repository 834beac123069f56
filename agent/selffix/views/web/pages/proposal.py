"""One proposal, and what a reviewer can do with it."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from selffix.core.errors import RefusedError, SelffixError, UnavailableError
from selffix.core.masking.masker import Masker
from selffix.core.records.proposals import APPLIED, Edit, Fix, Proposal
from selffix.core.text import BOM
from selffix.core.wording import Json, story
from selffix.review import edits
from selffix.review.actions import Dismiss, wrong_state
from selffix.store.queries import replacement
from selffix.store.workspace import Workspace
from selffix.views import queries
from selffix.views.public_json import PublicJson
from selffix.views.web.access import CurrentQueue, CurrentReviewer
from selffix.views.web.pages.acting import Refusal, Text, as_typed, dismissal_length, refusal
from selffix.views.web.pages.diffs import compare, listing
from selffix.views.web.pages.listing import Filter, place_of
from selffix.views.web.pages.rendering import render

log = logging.getLogger("selffix")
router = APIRouter(prefix="/proposals/{id}")

_DECISIONS = ("approved", "rejected", "rolled-back")
_DECIDED = ("rejected", "rolled-back", *APPLIED)
_LEADS_TO = {
    "approve": APPLIED,
    "confirm": ("healed",),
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
    return _act(request, id, "approve", lambda _: queue.approve(id, who.name))


@router.post("/confirm")
def confirm(request: Request, queue: CurrentQueue, who: CurrentReviewer, id: str) -> Response:
    """Call the applied fix healed, in the reviewer's name."""
    return _act(request, id, "confirm", lambda _: queue.confirm(id, who.name))


@router.post("/reject")
def reject(
    request: Request,
    queue: CurrentQueue,
    who: CurrentReviewer,
    id: str,
    reason: Text = "",
    dismiss: Text = "",
) -> Response:
    """Reject the proposal, and dismiss its incident if a length is chosen."""
    also = Dismiss(dismissal_length(dismiss)) if dismiss else None
    reject = partial(queue.reject, id, who.name, also=also)
    return _act(request, id, "reject", reject, reason, dismiss)


@router.post("/redraft")
def redraft(
    request: Request, queue: CurrentQueue, who: CurrentReviewer, id: str, hint: Text = ""
) -> Response:
    """Reject the proposal, and ask for another draft."""
    return _act(request, id, "redraft", lambda words: queue.redraft(id, who.name, words), hint)


@router.post("/rollback")
def roll_back(
    request: Request, queue: CurrentQueue, who: CurrentReviewer, id: str, reason: Text = ""
) -> Response:
    """Roll the proposal back."""
    return _act(request, id, "rollback", lambda why: queue.roll_back(id, who.name, why), reason)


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
        if made.queued_id.startswith(id):
            raise RefusedError("no-difference", "this is the proposal's text, with no change")
    except edits.DraftRejectedError as error:
        findings = PublicJson(queue.workspace.settings).verdict(error.verdict)["findings"]
        return _editor(request, id, texts, refusal(request, error, "edit"), findings)
    except SelffixError as error:
        return _editor(request, id, texts, refusal(request, error, "edit"))
    return after(made, "edit", Filter.of(request))


def after(proposal: Proposal, action: str, wanted: Filter) -> Response:
    """Redirect to a proposal's page, which then confirms the action."""
    return RedirectResponse(wanted.link(f"/proposals/{proposal.id}", did=action), 303)


def _act(
    request: Request,
    id: str,
    name: str,
    action: Callable[[str], Proposal],
    typed: str = "",
    chosen: str = "",
) -> Response:
    """To repeat an action is no error, but the page must not say that it did something."""
    with request.app.state.workspace.store.read() as tx:
        before = tx.proposals.get(id)
    try:
        if before.state in _LEADS_TO[name]:
            raise wrong_state(name, before)
        return after(action(as_typed(typed)), name, Filter.of(request))
    except (RefusedError, UnavailableError) as error:
        return _page(request, id, refusal(request, error, name, typed, chosen))


def _page(request: Request, id: str, refused: Refusal | None = None, did: str = "") -> Response:
    workspace: Workspace = request.app.state.workspace
    found, shown = _standing(request, id)
    fix, settings, p = found.fix, workspace.settings, shown["p"]
    masker = Masker(settings, list(fix.originals.values()))
    return render(
        request,
        "proposal.html",
        refused,
        **shown,
        diffs=[_diff(edit, fix, p["findings"], masker) for edit in fix.edits],
        test_lines=listing(fix.blamed, masker.blank(p["test"] or "")),
        regression=queries.regression_evidence(workspace, found),
        left_s=settings.probation.duration_s - found.observed.probation_s,
        applied=p["state"] in APPLIED,
        did=did if p["state"] in _LEADS_TO.get(did, ()) else "",
        too_late=bool(refused and refused.code in _DECIDED),
        decisions=[it for it in story(p["timeline"]) if it["event"] in _DECISIONS],
    )


def _standing(request: Request, id: str) -> tuple[Proposal, Json]:
    """The proposal, and what both its page and its editor tell of it."""
    workspace: Workspace = request.app.state.workspace
    wanted = Filter.of(request)
    with workspace.store.read() as tx:
        found = tx.proposals.get(id)
        replaced_by = replacement(tx, found.queued_id) if found.state == "stale" else None
        newer = tx.proposals.open_for(*found.fix.skill_files)
    return found, {
        "p": queries.proposal(workspace, id),
        "wanted": wanted,
        "place": place_of(workspace, wanted, found),
        "replaced_by": replaced_by,
        "successor": replaced_by or (newer.id if newer and newer.id != found.id else None),
    }


def _diff(edit: Edit, fix: Fix, findings: list[Json], masker: Masker) -> Json:
    own = _findings_of(edit.file, fix.files, findings)
    noted = frozenset(it["line"] for it in own if it["line"])
    diff = compare(edit.file, edit.original, edit.content, noted, masker.blank(edit.content))
    return {"file": edit.file, "diff": diff, "findings": own}


def _findings_of(file: str, files: Sequence[str], findings: Sequence[Json]) -> list[Json]:
    """Those about no file of the proposal stand with its first, and at none of its lines."""
    own = [it for it in findings if (it["file"] or files[0]) == file]
    elsewhere = [it | {"line": None} for it in findings if it["file"] not in (None, *files)]
    return own + elsewhere if file == files[0] else own


def _editor(
    request: Request,
    id: str,
    texts: Sequence[str] = (),
    refused: Refusal | None = None,
    findings: Sequence[Json] = (),
) -> Response:
    _, shown = _standing(request, id)
    offered = {edit["file"]: edit["content"].removeprefix(BOM) for edit in shown["p"]["edits"]}
    files = [
        {"file": file, "text": text, "findings": _findings_of(file, [*offered], findings)}
        for file, text in (offered | dict(zip(offered, texts, strict=False))).items()
    ]
    return render(request, "edit.html", refused, **shown, files=files, findings=findings)
