"""The middleware that every request passes through, and the response to any failure."""

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from selffix.views.public_json import PublicJson
from selffix.views.web.access import admit, check_csrf
from selffix.views.web.api import AsciiJson
from selffix.views.web.errors import DeniedError, http_error
from selffix.views.web.pages import routes
from selffix.views.web.sign_in import ask_to_sign_in

MAX_BODY_BYTES = 1024 * 1024
_MAX_ANONYMOUS_BYTES = 4096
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


class AccessMiddleware:
    """Checks access, limits the body's size, and adds the security headers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope, receive)
        try:
            request.state.reviewer = reviewer = admit(request)
            body = await _read(request, MAX_BODY_BYTES if reviewer else _MAX_ANONYMOUS_BYTES)
            await check_csrf(Request(scope, _replay(body, receive)), reviewer)
            # The server drops the body of the answer to a HEAD.
            routed = {**scope, "method": "GET"} if request.method == "HEAD" else scope
            await self._app(routed, _replay(body, receive), send_guarded)
        except ClientDisconnect:
            return
        except Exception as error:  # noqa: BLE001 (a bug is answered too, and logged)
            await error_response(request, error)(scope, receive, send_guarded)


def error_response(request: Request, error: Exception) -> Response:
    """Answer a failure: as JSON for programs, and as a page for browsers."""
    status, code, message = http_error(error)
    if not isinstance(error, DeniedError):
        message = PublicJson(request.app.state.workspace.settings).mask(message)
    response: Response
    if request.scope["path"].startswith(_FOR_PROGRAMS):
        response = AsciiJson({"error": {"code": code, "message": message}}, status)
    elif status == 401:
        response = ask_to_sign_in(request)
    else:
        response = routes.error_page(request, status, message)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def _read(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise DeniedError(413, "too-large", f"the body is larger than {limit} bytes")
    return bytes(body)


def _replay(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replayed() -> Message:
        return unread.pop() if unread else await receive()

    return replayed
