"""Serving under a path prefix, whether or not the proxy in front strips it."""

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class Prefix:
    def __init__(self, app: ASGIApp, prefix: str):
        self._app, self._prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            if scope["path"] == self._prefix:  # with no host, which may not be the proxy's
                return await RedirectResponse(f"{self._prefix}/")(scope, receive, send)
            scope["root_path"] = self._prefix
            if not f"{scope['path']}/".startswith(f"{self._prefix}/"):
                scope["path"] = self._prefix + scope["path"]
        return await self._app(scope, receive, send)


def own_path(scope: Scope) -> str:
    """Without the prefix."""
    return str(scope["path"].removeprefix(scope.get("root_path", "")))
