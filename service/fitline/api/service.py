"""What the routes share: the store, the runner, and the steps that every route takes."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from fastapi import Request, Response

from fitline.api import tasks
from fitline.api.metrics import RequestMeter
from fitline.api.schemas import InverseRequest, PredictRequest
from fitline.api.tasks import NewModel
from fitline.api.validation import Schema, from_json, from_query
from fitline.errors import InvalidInputError, excerpt
from fitline.jobs.body import Body, Spool
from fitline.jobs.pool import Pool
from fitline.jobs.runner import Runner, Task
from fitline.model.answers import to_json
from fitline.model.budget import Budget
from fitline.model.model import Predictor
from fitline.settings import Settings
from fitline.store.entries import Entry, new_entry
from fitline.store.opening import open_store
from fitline.tables.columns import iso_text

# For what is not JSON: a browser must not take a user's text for a page.
NO_SNIFFING = {"X-Content-Type-Options": "nosniff"}
_T = TypeVar("_T")
_Question = TypeVar("_Question", PredictRequest, InverseRequest)


class Service:
    def __init__(self, settings: Settings):
        self.limits = settings.limits
        self.metrics = RequestMeter()
        self.store = open_store(settings.store, settings.memory_bytes)
        size, queue, seconds = settings.job_processes, settings.max_queue, settings.job_seconds
        self.spool = Spool(self.limits, size + queue, seconds)
        self.pool = Pool(size, queue, seconds, (tasks.__name__, str(self.spool.prefix)))
        self.runner = Runner(self.pool, self.limits)


class Call:
    """One request on its way through the service. `async with` gives its body."""

    __slots__ = ("_body", "_request", "_unread_query", "service")

    def __init__(self, request: Request):
        self._request, self._unread_query = request, request.scope["query_string"]
        self.service: Service = request.scope["app"].state["service"]

    def query(self, schema: type[Schema]) -> Schema:
        query, self._unread_query = self._unread_query, b""
        return from_query(schema, query)

    async def __aenter__(self) -> Body:
        if self._unread_query:
            option = excerpt(self._unread_query.partition(b"=")[0].decode(errors="replace"))
            raise InvalidInputError(
                f"{option} is in the query string, which this endpoint does not read. Put "
                "options in the JSON body."
            )
        announced = int(self._request.scope["header_map"].get(b"content-length", 0))
        self._body = await self.service.spool.receive(self._request.receive, announced)
        return self._body

    async def __aexit__(self, *_: object) -> None:
        self.service.spool.release(self._body)

    async def run(self, task: Task[_T], seconds: float = 0.0, *, holds_model: bool = False) -> _T:
        return await self.service.runner.run(
            task, self._client_left, seconds=seconds, holds_model=holds_model
        )

    async def create(self, task: Callable[[bool, Budget], NewModel], seconds: float) -> Response:
        """Make a model, store it, and only then say so."""
        store = self.service.store
        new = await self.run(partial(task, store.is_durable), seconds)
        entry = new_entry(new.model, new.ttl_seconds)
        await store.add(entry, new.document)
        location = {"Location": f"/models/{entry.record.id}"}
        return Response(fit_answer(entry), 201, location, "application/json")

    async def ask_model(
        self, schema: type[_Question], task: Callable[[Predictor, _Question | Body, Budget], bytes]
    ) -> Response:
        """Answer a JSON request that names a stored model."""
        async with self as body:
            question: _Question | Body = body
            if seconds := body.parse_seconds:
                model_id = await self.run(partial(tasks.referenced_model, body), seconds)
            else:
                question = from_json(schema, body, self.service.limits)
                model_id = question.model_id
            entry = await self.service.store.get(model_id)
            answering = partial(task, entry.model.predictor, question)
            return json_response(await self.run(answering, seconds, holds_model=True))

    async def _client_left(self) -> None:
        while (await self._request.receive())["type"] != "http.disconnect":
            pass


def json_response(answer: Any) -> Response:
    content = answer if isinstance(answer, bytes) else to_json(answer)
    return Response(content, media_type="application/json")


def fit_answer(entry: Entry) -> bytes:
    identity = {"model_id": entry.record.id}
    if entry.record.expires_at is not None:
        identity["expires_at"] = iso_text(entry.record.expires_at)
    return b",".join([to_json(identity)[:-1], memoryview(entry.model.summary)[1:]])
