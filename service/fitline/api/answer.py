"""An answer that may be long. It is sent a piece at a time, and counts as memory until it is."""

import asyncio
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from fitline.api.problems import refusal
from fitline.errors import BusyError
from fitline.fields import to_json
from fitline.jobs.allowance import FREE_BYTES, Allowance

# For what is not JSON: a browser must not take a user's text for a page.
NO_SNIFFING = {"X-Content-Type-Options": "nosniff"}
_PIECE = 2**18


class Answer(Response):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self.body) <= FREE_BYTES:
            return await super().__call__(scope, receive, send)
        answers: Allowance = scope["app"].state["service"].answers
        start = {"status": self.status_code, "headers": self.raw_headers}
        view = memoryview(self.body)
        try:
            # A model that has been stored must be announced.
            with answers.holding(len(view), may_refuse=self.status_code != 201):
                await send({"type": "http.response.start", **start})
                for at in range(0, len(view), _PIECE):
                    piece = {"body": bytes(view[at : at + _PIECE]), "more_body": True}
                    await send({"type": "http.response.body", **piece})
                    await asyncio.sleep(0)
                await send({"type": "http.response.body"})
        except BusyError as error:
            await refusal(error)(scope, receive, send)
        return None


def json_response(answer: Any) -> Response:
    content = answer if isinstance(answer, bytes | memoryview) else to_json(answer)
    return Answer(content, media_type="application/json")
