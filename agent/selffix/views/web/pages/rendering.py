"""Templates to responses. Text is escaped, and its hidden characters spelt out, by default."""

from typing import Any, NamedTuple

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from selffix.core import wording
from selffix.core.records.tickets import WITHOUT_A_FIX
from selffix.review.hints import has_model
from selffix.store.queries import proposal_counts, ticket_counts
from selffix.store.workspace import Workspace
from selffix.views import proof_words
from selffix.views.web.pages import words
from selffix.views.web.pages.acting import Refusal
from selffix.views.web.pages.highlight import visible

PAGE_SIZE = 50


class Page(NamedTuple):
    """One page of a long list."""

    items: list[Any]
    number: int
    last: int
    total: int


def paged(items: list[Any], number: int) -> Page:
    """Return the page with this number, or the nearest one that exists."""
    last = max((len(items) - 1) // PAGE_SIZE + 1, 1)
    number = min(max(number, 1), last)
    return Page(items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, last, len(items))


def _shown(value: object) -> object:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"words": words, "wording": wording, "proof_words": proof_words}
_templates.filters |= {
    say.__name__: say
    for say in (words.tone, wording.counted, wording.span, words.moment, words.figure, words.prose)
}


def render_bare(request: Request, template: str, status: int, **values: object) -> HTMLResponse:
    """Render a page that needs neither the store nor a reviewer."""
    frame = {"request": request, "reviewer": getattr(request.state, "reviewer", None)}
    return HTMLResponse(_templates.get_template(template).render(frame | values), status)


def render(
    request: Request, template: str, refused: Refusal | None = None, **values: object
) -> HTMLResponse:
    """Render a page with the navigation bar and its counts, and any action that was `refused`."""
    workspace: Workspace = request.app.state.workspace
    settings = workspace.settings
    with workspace.store.read() as tx:
        tickets = ticket_counts(tx)
        frame = {
            "counts": proposal_counts(tx),
            "tickets": tickets,
            "unfixed": sum(tickets[state] for state in WITHOUT_A_FIX),
            "paused": tx.paused,
            "now": tx.now,
            "logs": settings.log,
            "modelless": not has_model(workspace, tx),
        }
    status = refused.status if refused else 200
    return render_bare(request, template, status, refused=refused, **frame, **values)
