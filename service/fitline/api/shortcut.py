"""Straight to a route's function, for a route whose work is less than FastAPI's dispatch."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from fitline.api.prefix import own_path
from fitline.api.problems import refusal
from fitline.errors import FitlineError


class Shortcut:
    """For a POST route with a fixed path, whose function takes the request alone."""

    def __init__(self, app: ASGIApp, path: str, endpoint: Callable[[Request], Awaitable[Response]]):
        self._app, self.path, self._endpoint = app, path, endpoint

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or own_path(scope) != self.path:
            return await self._app(scope, receive, send)
        scope["app"], scope["route"] = self._app, self  # the service, and the path to log
        try:
            response = await self._endpoint(Request(scope, receive))
        except FitlineError as error:
            response = refusal(error)
        await response(scope, receive, send)
        return None
