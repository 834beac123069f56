"""The review pages."""

from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse, Response

router = APIRouter(include_in_schema=False)
static = Path(__file__).with_name("static")


def error_page(request: Request, status: int, message: str) -> Response:
    return PlainTextResponse(message, status)


def sign_in_page(request: Request, problem: str) -> Response:
    return PlainTextResponse(problem, 401)
