"""The form on which a person reports that a skill gives a wrong answer."""

import logging

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from selffix.core.errors import SelffixError
from selffix.review.reports import open_report
from selffix.skills.catalog import Catalog
from selffix.views.web.access import CurrentQueue, CurrentReviewer
from selffix.views.web.pages.acting import Refusal, Text, refusal
from selffix.views.web.pages.rendering import render

router = APIRouter(prefix="/wrong-answer")
log = logging.getLogger("selffix")


@router.get("")
def form(request: Request, file: str = "", did: str = "") -> Response:
    """Show the form, with `file` chosen."""
    return _page(request, file=file, says="", test="", did=did)


@router.post("")
def report(
    request: Request,
    queue: CurrentQueue,
    who: CurrentReviewer,
    file: Text = "",
    says: Text = "",
    test: Text = "",
) -> Response:
    """Open an incident, or show the form again with what is wrong."""
    given = test if test.strip() else None
    try:
        ticket = open_report(queue.local, file, says, given, who.name, log.warning)
    except SelffixError as error:
        return _page(request, refusal(request, error, "report"), file=file, says=says, test=test)
    # A fleet's store has the incident only once this node has passed it on.
    page = f"/incidents/{ticket.incident.id}" if queue.workspace is queue.local else router.prefix
    return RedirectResponse(f"{page}?did=report", 303)


def _page(request: Request, refused: Refusal | None = None, **values: str) -> Response:
    catalog = Catalog(request.app.state.workspace.settings)
    files = catalog.code_files
    return render(request, "wrong_answer.html", refused, files=files, **values)
