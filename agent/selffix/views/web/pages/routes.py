"""Gather the pages' routes, and render the two pages that need no reviewer."""

from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from selffix.views.web.access import page_of_form
from selffix.views.web.pages import health, incidents, proposal, queue, wrong_answer
from selffix.views.web.pages.rendering import render_bare

router = APIRouter()
for _page in (queue, proposal, incidents, wrong_answer, health):
    router.include_router(_page.router)


def error_page(request: Request, status: int, message: str) -> Response:
    """Render an error, with the way back to the form that met it."""
    title = HTTPStatus(status).phrase
    back = page_of_form(request) if request.method == "POST" else None
    return render_bare(request, "error.html", status, title=title, message=message, back=back)


def sign_in_page(request: Request, problem: str) -> Response:
    """Render the sign-in form, with the `problem` of the last try."""
    return render_bare(request, "sign_in.html", 200, problem=problem)
