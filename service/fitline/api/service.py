"""What the routes share: the store, the runner, and the steps that every route takes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import Request, Response

from fitline.api import tasks
from fitline.api.metrics import RequestMeter
from fitline.api.tasks import NewModel
from fitline.errors import InvalidInputError, excerpt
from fitline.fields import to_json
from fitline.jobs.body import Body, Spool
from fitline.jobs.pool import Pool
from fitline.jobs.runner import Runner
from fitline.jobs.work import NeedsModel, Task, Work
from fitline.limits import Limits
from fitline.model.model import Model
from fitline.settings import Settings
from fitline.store.opening import open_store
from fitline.validation import Schema, from_texts

# For what is not JSON: a browser must not take a user's text for a page.
NO_SNIFFING = {"X-Content-Type-Options": "nosniff"}
_T = TypeVar("_T")


class Service:
    def __init__(self, settings: Settings):
        self.limits = settings.limits
        self.metrics = RequestMeter()
        self.store = open_store(settings.store, settings.memory_bytes)
        size, queue, seconds = settings.job_processes, settings.max_queue, settings.job_seconds
        self.spool = Spool(self.limits, size + queue, seconds)
        self.pool = Pool(size, queue, seconds, (tasks.__name__, str(self.spool.prefix)))
        self.runner = Runner(self.pool, self._find_model)

    async def _find_model(self, model_id: str) -> Model:
        return (await self.store.get(model_id)).model.for_prediction


class Call:
    """One request on its way through the service. `async with` gives its body."""

    __slots__ = ("_body", "_request", "_unread_query", "service")

    def __init__(self, request: Request):
        self._request, self._unread_query = request, request.scope["query_string"]
        self.service: Service = request.scope["app"].state["service"]

    def query(self, schema: type[Schema]) -> Schema:
        query, self._unread_query = self._unread_query, b""
        return from_texts(schema, parse_qsl(query.decode(errors="replace"), keep_blank_values=True))

    async def __aenter__(self) -> Body:
        if self._unread_query:
            option = excerpt(self._unread_query.partition(b"=")[0].decode(errors="replace"))
            raise InvalidInputError(
                f"{option} is in the query string, which this endpoint does not read. Put "
                "options in the JSON body."
            )
        headers = self._request.scope["header_map"]
        coding = headers.get(b"content-encoding", b"").decode("latin-1").lower()
        if coding in ("br", "compress", "deflate", "zstd"):
            raise InvalidInputError(f"Content-Encoding {coding} is not read. Send gzip, or none.")
        announced = int(headers.get(b"content-length", 0))
        self._body = await self.service.spool.receive(self._request.receive, announced)
        if "gzip" in coding:
            self._body = replace(self._body, gzip_limits=self.service.limits)
        return self._body

    async def __aexit__(self, *_: object) -> None:
        self.service.spool.release(self._body)

    async def run(self, work: Work[_T]) -> _T:
        return await self.service.runner.run(work, self._client_left)

    async def answer(self, task: Task[_T], reading_seconds: float) -> _T:
        return await self.service.runner.answer(task, reading_seconds, self._client_left)

    async def answer_json(
        self, task: Callable[[Body, Limits], Work[bytes] | NeedsModel[bytes]]
    ) -> Response:
        async with self as body:
            reading = partial(task, body, self.service.limits)
            return json_response(await self.answer(reading, body.parse_seconds))

    async def create(self, task: Callable[[bool], Work[NewModel]], seconds: float) -> Response:
        """Make a model, store it, and only then say so."""
        store = self.service.store
        new = await self.answer(partial(task, store.is_durable), seconds)
        await store.add(new.entry, new.document)
        location = {"Location": f"/models/{new.entry.record.id}"}
        return Response(new.answer, 201, location, "application/json")

    async def _client_left(self) -> None:
        while (await self._request.receive())["type"] != "http.disconnect":
            pass


def json_response(answer: Any) -> Response:
    content = answer if isinstance(answer, bytes) else to_json(answer)
    return Response(content, media_type="application/json")
