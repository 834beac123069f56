"""Assemble the FastAPI application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from selffix.core.errors import SelffixError
from selffix.views.review_queue import ReviewQueue
from selffix.views.web import api, monitoring, sign_in
from selffix.views.web.middleware import AccessMiddleware, error_response
from selffix.views.web.pages import routes
from selffix.views.web.tokens import Tokens


def create_app(queue: ReviewQueue, token: str | None) -> FastAPI:
    """Build the application. The operator's `token` works beside those in `web.tokens_file`."""
    app = FastAPI(
        title="selffix",
        summary="Review the fixes that selffix proposes, and see how the skills stand.",
        version=version("selffix"),
        docs_url=None,  # Both viewers load their scripts from elsewhere.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.queue, app.state.workspace = queue, queue.workspace
    app.state.tokens = Tokens(queue.local, token)
    app.add_middleware(AccessMiddleware)
    for kind in (SelffixError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, error_response)
    for router in (api.router, monitoring.router, sign_in.router):
        app.include_router(router)
    app.include_router(routes.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(routes.__name__, "static")]), "static")
    return app
