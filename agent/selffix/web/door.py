"""The one way in and out: access is checked here, and each answer gets its headers."""

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.middleware.base import RequestResponseEndpoint

from selffix.public import Public
from selffix.web import pages
from selffix.web.access import admit, check_csrf
from selffix.web.failures import DeniedError, described
from selffix.web.sign_in import ask_to_sign_in

MAX_BODY_BYTES = 1024 * 1024
_MAX_STRANGERS_BYTES = 4096
_FOR_PROGRAMS = ("/api/", "/healthz", "/metrics", "/openapi.json")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",  # With `no-referrer`, our own forms would send no Origin.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def door(request: Request, call_next: RequestResponseEndpoint) -> Response:
    try:
        request.state.reviewer = reviewer = admit(request)
        _check_size(request, MAX_BODY_BYTES if reviewer else _MAX_STRANGERS_BYTES)
        await request.body()  # Read whole, so that the route can have it after `check_csrf`.
        await check_csrf(request, reviewer)
        response = await call_next(request)
    except Exception as error:  # noqa: BLE001 (a bug is answered too, and logged)
        response = answer_failure(request, error)
    response.headers.update(_HEADERS)
    return response


def answer_failure(request: Request, error: Exception) -> Response:
    status, code, message = described(error)
    if not isinstance(error, DeniedError):
        message = Public(request.app.state.workspace.settings).mask(message)
    response: Response
    if request.scope["path"].startswith(_FOR_PROGRAMS):
        response = JSONResponse({"error": {"code": code, "message": message}}, status)
    elif status == 401:
        response = ask_to_sign_in(request)
    else:
        response = pages.error_page(request, status, message)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _check_size(request: Request, limit: int) -> None:
    if "transfer-encoding" in request.headers:
        raise DeniedError(411, "length-required", "send the body with a Content-Length")
    if int(request.headers.get("content-length", 0)) > limit:
        raise DeniedError(413, "too-large", f"the body is larger than {limit} bytes")
