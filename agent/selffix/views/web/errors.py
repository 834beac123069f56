"""Translate exceptions into HTTP errors."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from selffix.core.errors import RefusedError, SelffixError, UsageError

log = logging.getLogger("selffix")


class DeniedError(SelffixError):
    """A request that is refused before any route sees it."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(code, message)
        self.status = status


def http_error(error: Exception) -> tuple[int, str, str]:
    """Return a failure's status, its code for scripts and its message for people."""
    match error:
        case SelffixError():
            return _status(error), error.code, error.message
        case RequestValidationError():
            return 422, "usage", "; ".join(map(_complaint, error.errors()))
        case HTTPException():
            code = HTTPStatus(error.status_code).phrase.lower().replace(" ", "-")
            return error.status_code, code, error.detail
        case OSError():
            return 503, "system", str(error)
    log.error("a bug in selffix's server; please report it", exc_info=error)
    return 500, "bug", "a bug in selffix; please report it, with the traceback from its log"


def _complaint(problem: dict[str, Any]) -> str:
    if isinstance(problem.get("input"), bytes):
        return "the body must be JSON; send Content-Type: application/json"
    field = next(part for part in reversed(problem["loc"]) if isinstance(part, str))
    return f"{field}: {problem['msg']}"


def _status(error: SelffixError) -> int:
    match error:
        case DeniedError():
            return error.status
        case RefusedError():
            return 409
        case UsageError():
            return 404 if error.code == "unknown-id" else 422
    return 503
