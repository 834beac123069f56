"""Swap a token for a cookie, and go on to the page that was wanted."""

from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from selffix.views.web.access import SIGN_IN, SIGN_OUT, own_page, page_of_form
from selffix.views.web.pages import routes
from selffix.views.web.tokens import Tokens

router = APIRouter(include_in_schema=False)
_REMEMBERED_S = 900


@router.get(SIGN_IN)
def by_link(request: Request, token: str = "") -> Response:
    """Sign in with the token in the link, or show the form."""
    return _signed_in(request, token) if token else routes.sign_in_page(request, "")


@router.post(SIGN_IN)
def by_form(request: Request, token: Annotated[str, Form()] = "") -> Response:
    """Sign in with the token typed into the form."""
    return _signed_in(request, token.strip())


@router.post(SIGN_OUT)
def sign_out(request: Request) -> Response:
    """End the session and clear its cookie."""
    tokens: Tokens = request.app.state.tokens
    tokens.end_session(request.cookies.get(tokens.cookie, ""))
    response = RedirectResponse(SIGN_IN, 303)
    _set_cookie(request, response, "", "", 0)
    return response


def ask_to_sign_in(request: Request) -> Response:
    """Answer with the sign-in form, and keep the wanted page in a cookie for afterwards."""
    response = _refusal(request, "")
    asked = f"{request.scope['path']}?{request.scope['query_string'].decode('latin-1')}"
    wanted = asked.removesuffix("?") if request.method == "GET" else page_of_form(request)
    if wanted and "text/html" in request.headers.get("accept", ""):
        _set_cookie(request, response, "-next", quote(wanted, ""), _REMEMBERED_S)
    return response


def _signed_in(request: Request, token: str) -> Response:
    tokens: Tokens = request.app.state.tokens
    if not (session := tokens.open_session(token)):
        return _refusal(request, "That token is not valid. A printed link ends when selffix stops.")
    wanted = unquote(request.cookies.get(f"{tokens.cookie}-next", ""))
    response = RedirectResponse(own_page(wanted) or "/", 303)
    _set_cookie(request, response, "", session, request.app.state.workspace.settings.web.session_s)
    _set_cookie(request, response, "-next", "", 0)
    return response


def _refusal(request: Request, problem: str) -> Response:
    response = routes.sign_in_page(request, problem)
    response.status_code = 401
    return response


def _set_cookie(request: Request, response: Response, suffix: str, value: str, age_s: int) -> None:
    state = request.app.state
    secure = (state.workspace.settings.web.url or "").startswith("https:")
    # Lax, as a browser keeps a Strict cookie back from a link in a notification.
    response.set_cookie(
        state.tokens.cookie + suffix, value, age_s, secure=secure, httponly=True, samesite="lax"
    )
