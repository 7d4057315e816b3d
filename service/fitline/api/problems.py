"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match
from typing_extensions import TypedDict

from fitline.api.logs import log
from fitline.errors import Fault, FitlineError, StoreUnavailableError, excerpt
from fitline.fields import sent_as, to_json

MEDIA_TYPE = "application/problem+json"
STATUSES = {
    "malformed_json": 400,
    "malformed_http": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "model_not_found": 404,
    "alias_not_found": 404,
    "table_not_found": 404,
    "not_found": 404,
    "method_not_allowed": 405,
    "stalled": 408,
    "in_use": 409,
    "too_large": 413,
    "invalid_input": 422,
    "singular": 422,
    "unreadable_table": 422,
    "unreadable_model": 422,
    "headers_too_large": 431,
    "internal_error": 500,
    "busy": 503,
    "timed_out": 503,
    "job_failed": 503,
    "store_unavailable": 503,
    "store_misconfigured": 503,
    "store_full": 507,
}
_TITLES = {413: "Content Too Large", 422: "Unprocessable Content"}  # Python has these from 3.13
_HEADERS = {
    "unauthorized": {"WWW-Authenticate": "Bearer"},
    "busy": {"Retry-After": "2"},
    "store_unavailable": {"Retry-After": "2"},
}


class ProblemPlace(TypedDict):
    pointer: Annotated[str, Field(description="A JSON pointer; in a file, /row/column from 0.")]
    detail: str


class Problem(TypedDict):
    """Why a request was refused."""

    title: str
    status: int
    code: Annotated[str, sent_as(Literal[tuple(STATUSES)])]
    detail: Annotated[str, Field(description="The cause, and the remedy.")]
    errors: NotRequired[list[ProblemPlace]]


def problem(code: str, detail: str, faults: Sequence[Fault] = ()) -> Problem:
    status = STATUSES[code]
    document: Problem = {
        "title": _TITLES.get(status, HTTPStatus(status).phrase),
        "status": status,
        "code": code,
        "detail": detail,
    }
    if faults:
        document["errors"] = [{"pointer": pointer, "detail": text} for pointer, text in faults]
    return document


def problem_response(
    code: str, detail: str, faults: Sequence[Fault] = (), headers: Mapping[str, str] | None = None
) -> Response:
    content = to_json(problem(code, detail, faults))
    return Response(content, STATUSES[code], headers or _HEADERS.get(code), MEDIA_TYPE)


def refusal(error: FitlineError) -> Response:
    if isinstance(error, StoreUnavailableError):
        log("warning", "the database failed", cause=error.cause)
    return problem_response(error.code, error.detail, error.faults)


async def handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, FitlineError):
        return refusal(error)
    assert isinstance(error, HTTPException)
    path = excerpt(request.scope["path"])
    if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
        detail = f"{path} does not take {request.method}. /docs lists what it takes."
        return problem_response("method_not_allowed", detail, headers={"Allow": _allowed(request)})
    return problem_response("not_found", f"There is nothing at {path}. /docs lists the paths.")


def _allowed(request: Request) -> str:
    """Starlette names the methods of only the first route with this path."""
    methods = [
        method
        for method in ("GET", "POST", "PUT", "DELETE")
        for route in request.app.routes
        if route.matches({**request.scope, "method": method})[0] is Match.FULL
    ]
    return ", ".join(dict.fromkeys(methods)) if "route" in request.scope else "GET, HEAD"
