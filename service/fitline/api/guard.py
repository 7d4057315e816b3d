"""Who may call: whoever has the key, or, where there is none, programs on this machine."""

import hmac
from functools import lru_cache

from starlette.types import ASGIApp, Receive, Scope, Send

from fitline.api.prefix import own_path
from fitline.api.problems import refusal
from fitline.errors import FitlineError, ForbiddenError, UnauthorizedError
from fitline.settings import is_loopback

_OPEN_PATHS = frozenset({"/health", "/ready", "/", "/docs", "/openapi.json"})
_OPEN_FOLDERS = "/static/", "/static-offline-docs/"


class Guard:
    def __init__(self, app: ASGIApp, api_key: str | None, origins: list[str]):
        self._app, self._origins = app, {origin.encode() for origin in origins}
        self._key = api_key.encode() if api_key else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        error = None
        if scope["type"] == "http":
            error = self._check_key(scope, self._key) if self._key else self._check_caller(scope)
        await (refusal(error) if error else self._app)(scope, receive, send)

    def _check_key(self, scope: Scope, key: bytes) -> FitlineError | None:
        path = own_path(scope)
        if path in _OPEN_PATHS or path.startswith(_OPEN_FOLDERS):
            return None
        scheme, _, given = scope["header_map"].get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), key):
            return None
        return UnauthorizedError(
            "The API key is missing or wrong. Send the header `Authorization: Bearer KEY`. It is "
            "the server's FITLINE_API_KEY, or without that, what `fitline key` prints there."
        )

    def _check_caller(self, scope: Scope) -> FitlineError | None:
        """A web page can reach loopback through its visitor's browser, but not forge these."""
        headers = scope["header_map"]
        host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
        if not _names_this_machine(host):
            return ForbiddenError(
                "Without an API key, the Host header must name this machine, as localhost does. "
                "To serve other names, as behind a proxy, set FITLINE_API_KEY."
            )
        if origin and origin.partition(b"://")[2] != host and not {origin, b"*"} & self._origins:
            return ForbiddenError(
                "Pages from this Origin may not call the service. List it in FITLINE_CORS_ORIGINS."
            )
        return None


@lru_cache(maxsize=16)
def _names_this_machine(host: bytes) -> bool:
    text = host.decode("latin-1")
    return is_loopback(
        text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
    )
