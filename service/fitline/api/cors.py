"""Calls from the pages of listed origins."""

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp

from fitline.api.problems import problem_response

_METHODS = "GET", "POST", "PUT", "DELETE"
_HEADERS = "Authorization", "Content-Type", "Content-Encoding", "Idempotency-Key", "X-Request-ID"
_EXPOSED = (
    "Location",
    "Retry-After",
    "X-Request-ID",
    "Fitline-Warnings",
    "Fitline-Model-ID",
    "Fitline-Table-ID",
    "Idempotent-Replayed",
)


class Cors(CORSMiddleware):
    def __init__(self, app: ASGIApp, origins: list[str]):
        super().__init__(app, origins, _METHODS, _HEADERS, expose_headers=_EXPOSED)

    def preflight_response(self, request_headers: Headers) -> Response:
        response = super().preflight_response(request_headers)
        if response.status_code < 400:
            return response
        return problem_response(
            "forbidden",
            "A page may call only from an Origin in FITLINE_CORS_ORIGINS, with the methods "
            f"{', '.join(_METHODS)} and the headers {', '.join(_HEADERS)}.",
        )
