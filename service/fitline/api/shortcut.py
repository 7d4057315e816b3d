"""Straight to a route's function, for a route whose work is less than FastAPI's dispatch."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from fitline.api.prefix import own_path
from fitline.api.problems import refusal
from fitline.errors import FitlineError


class Direct(NamedTuple):
    """A POST route with a fixed path, whose function takes the request alone."""

    path: str
    endpoint: Callable[[Request], Awaitable[Response]]


class Shortcut:
    def __init__(self, app: ASGIApp, *routes: Direct):
        self._app, self._routes = app, {route.path: route for route in routes}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not (route := self._routes.get(own_path(scope))):
            return await self._app(scope, receive, send)
        scope["app"], scope["route"] = self._app, route  # the service, and the path to log
        try:
            response = await route.endpoint(Request(scope, receive))
        except FitlineError as error:
            response = refusal(error)
        await response(scope, receive, send)
        return None
