"""Check each request's host, origin and token, and give routes their dependencies."""

import ipaddress
import re
from typing import Annotated

from fastapi import Depends, Request

from selffix.core.regexes import regex
from selffix.core.settings import Settings
from selffix.store.workspace import Workspace
from selffix.views.review_queue import ReviewQueue
from selffix.views.web.errors import DeniedError
from selffix.views.web.tokens import Reviewer, Tokens, same

SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
_SAFE_METHODS = ("GET", "HEAD")
_OWN_PAGE = regex(r"(?:/|(?:/[\w@-]+)+)(?:\?[!-~]*)?")
_HOST = regex(r"(?:\[(?P<six>[0-9a-f:.]+)\]|(?P<name>[\w.-]+?)\.?)(?::\d+)?")


async def queue_of(request: Request) -> ReviewQueue:
    """Return the review queue that the server was started with."""
    queue: ReviewQueue = request.app.state.queue
    return queue


async def workspace_of(request: Request) -> Workspace:
    """Return the workspace that the server was started with."""
    workspace: Workspace = request.app.state.workspace
    return workspace


async def reviewer_of(request: Request) -> Reviewer:
    """Return the reviewer whom `admit` found for this request."""
    reviewer: Reviewer = request.state.reviewer
    return reviewer


CurrentQueue = Annotated[ReviewQueue, Depends(queue_of)]
CurrentWorkspace = Annotated[Workspace, Depends(workspace_of)]
CurrentReviewer = Annotated[Reviewer, Depends(reviewer_of)]


def admit(request: Request) -> Reviewer | None:
    """Return the reviewer who asks, or raise DeniedError. None on paths that need no token."""
    path, settings = request.scope["path"], request.app.state.workspace.settings
    if path == "/healthz":
        return None
    _check_host(request, settings)
    if request.method not in _SAFE_METHODS:
        _check_origin(request, settings)
    if path == SIGN_IN or path.startswith("/static/"):  # The sign-in page is styled from these.
        return None
    tokens: Tokens = request.app.state.tokens
    cookie = request.cookies.get(tokens.cookie, "")
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    bearer = scheme.lower() == "bearer"
    if reviewer := tokens.bearer(token.strip()) if bearer else tokens.session(cookie):
        return reviewer
    raise DeniedError(401, "unauthorized", "sign in, or send `Authorization: Bearer TOKEN`")


async def check_csrf(request: Request, reviewer: Reviewer | None) -> None:
    """Refuse a change that has the session's cookie without its CSRF token.

    To sign out needs only the right origin, so that it works in a tab from an earlier session.
    """
    exempt = request.method in _SAFE_METHODS or request.scope["path"] == SIGN_OUT
    if exempt or not (reviewer and reviewer.csrf):
        return
    async with request.form() as form:
        given = request.headers.get("x-csrf-token") or str(form.get("csrf"))
    if not same(given, reviewer.csrf):
        raise DeniedError(403, "csrf", "this form is not from your session; reload the page")


def own_page(address: str) -> str | None:
    """Return a path with its query, if a redirect or link to it stays on this server."""
    return address if _OWN_PAGE.fullmatch(address) else None


def page_of_form(request: Request) -> str | None:
    """Return the path and query of the page from which a form was sent."""
    return own_page(re.sub(r"^https?://[^/]+", "", request.headers.get("referer", "")))


def _check_host(request: Request, settings: Settings) -> None:
    """Anyone can point a public name of theirs at this machine, but not an address."""
    name = _name_in(request.headers.get("host", ""))
    public = (settings.web.url or "").partition("://")[2]
    known = map(_name_in, ("localhost", settings.listen or "", public, *settings.web.hosts))
    if not name or not (name in known or _is_ip(name)):
        message = f"selffix does not answer to the name {name!r}; add it to the setting web.hosts"
        raise DeniedError(403, "bad-host", message)


def _check_origin(request: Request, settings: Settings) -> None:
    origin, host = request.headers.get("origin"), request.headers["host"].lower()
    if origin not in (None, settings.web.url, f"http://{host}", f"https://{host}"):
        message = "the request came from another site; behind a proxy, set web.url"
        raise DeniedError(403, "bad-origin", message)


def _name_in(host: str) -> str:
    parts = _HOST.fullmatch(host.lower())
    return parts["six"] or parts["name"] if parts else ""


def _is_ip(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
