"""The outermost layer: a request ID, a log line, metrics, and an answer whatever goes wrong."""

import itertools
import re
import secrets
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fitline.api.logs import RequestLog, log
from fitline.api.metrics import RequestMeter
from fitline.api.problems import problem_response
from fitline.jobs.crashes import CrashError
from fitline.jobs.runner import ClientLeftError

_CLIENT_LEFT = 499  # as nginx logs it
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"})
_SAFE_ID = re.compile(rb"[\w.-]{1,64}")


class Observer:
    def __init__(self, app: ASGIApp, metrics: RequestMeter):
        self._app, self._metrics, self._log = app, metrics, RequestLog()
        self._prefix, self._numbers = secrets.token_hex(6).encode(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        headers = scope["header_map"] = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _SAFE_ID.fullmatch(request_id):
            request_id = b"%b-%d" % (self._prefix, next(self._numbers))
        status = _CLIENT_LEFT
        added = scope["answer_headers"] = [(b"x-request-id", request_id)]

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except ClientLeftError:
            pass
        except Exception as error:
            crash = CrashError.of(error)
            log(
                "error",
                "crash",
                request_id=request_id.decode(),
                error=crash.kind,
                frames=crash.frames,
            )
            if status == _CLIENT_LEFT:
                detail = f"This is a fault in fitline. Its log has request {request_id.decode()}."
                await problem_response("internal_error", detail)(scope, receive, send_marked)
        seconds = time.perf_counter() - started
        method = scope["method"] if scope["method"] in _METHODS else "other"
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.observe(method, route, status, seconds)
        self._log.add(
            request_id=request_id.decode(),
            method=method,
            route=route,
            status=status,
            ms=round(seconds * 1e3, 2),
        )
        return None
