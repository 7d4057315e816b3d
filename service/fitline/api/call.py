"""The steps that every route takes: its query, its body, its models and its work."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Self, TypeVar
from urllib.parse import parse_qsl

from fastapi import Request, Response

from fitline.api import tasks
from fitline.api.answer import json_response
from fitline.api.service import Service
from fitline.errors import InvalidInputError, excerpt
from fitline.jobs.body import Body
from fitline.jobs.work import Found, NeedsModel, Task, Work
from fitline.limits import Limits
from fitline.store.entries import Entry
from fitline.validation import Schema, from_texts

_OTHER_OPTIONS = 200
_T = TypeVar("_T")


class Call:
    """One request on its way through the service. `async with` gives its body."""

    __slots__ = ("_body", "_request", "_scope", "_unread_query", "limits", "service")

    def __init__(self, request: Request):
        self._request, self._scope = request, request.scope
        self._unread_query = request.scope["query_string"]
        self.service: Service = request.scope["app"].state["service"]
        self.limits = self.service.limits

    @property
    def route(self) -> str:
        return str(self._scope["route"].path)

    @property
    def prefix(self) -> str:
        return str(self._scope.get("root_path", ""))

    @property
    def query_text(self) -> str:
        return str(self._scope["query_string"].decode(errors="replace"))

    def header(self, name: bytes) -> bytes | None:
        value: bytes | None = self._scope["header_map"].get(name)
        return value

    def add_header(self, name: bytes, value: str) -> None:
        """To the answer, even if that is a refusal."""
        self._scope["answer_headers"].append((name, value.encode()))

    def query(self, schema: type[Schema]) -> Schema:
        n_columns = (self._unread_query.count(b"&") - _OTHER_OPTIONS) // 2  # x and categorical
        self.limits.check("max_terms", n_columns, "The number of columns in the query string")
        self._unread_query = b""
        return from_texts(schema, parse_qsl(self.query_text, keep_blank_values=True))

    def without_query(self, advice: str = "Leave it out.") -> Self:
        if self._unread_query:
            option = excerpt(self.query_text.partition("=")[0])
            raise InvalidInputError(
                f"{option} is in the query string, which this endpoint does not read. {advice}"
            )
        return self

    async def __aenter__(self) -> Body:
        self.without_query("Put options in the JSON body.")
        headers = self._scope["header_map"]
        coding = headers.get(b"content-encoding", b"").decode("latin-1").lower()
        if coding in ("br", "compress", "deflate", "zstd"):
            raise InvalidInputError(f"Content-Encoding {coding} is not read. Send gzip, or none.")
        announced = int(headers.get(b"content-length", 0))
        self._body = await self.service.spool.receive(self._request.receive, announced, self.limits)
        if "gzip" in coding:
            self._body = replace(self._body, gzip_limits=self.limits)
        return self._body

    async def __aexit__(self, *_: object) -> None:
        self.service.spool.release(self._body)

    async def get(self, name: str) -> Entry:
        """By ID or by alias. The answer to an alias says in a header which model served."""
        entry = await self.service.store.get(name)
        if entry.record.id != name:
            self.add_header(b"fitline-model-id", entry.record.id)
        return entry

    async def find(self, name: str) -> Found:
        entry = await self.get(name)
        model_id = entry.record.id
        return Found(entry.model.for_prediction, {} if model_id == name else {"model_id": model_id})

    async def describe(self, entry: Entry) -> bytes:
        """What /fit answered."""
        async with self.service.store.whole(entry) as whole:
            return await self.run(tasks.describe_model(entry.record, whole))

    async def left(self) -> None:
        while (await self._request.receive())["type"] != "http.disconnect":
            pass

    async def run(self, work: Work[_T]) -> _T:
        return await self.service.runner.run(work, self)

    async def answer(self, task: Task[_T], reading_seconds: float) -> _T:
        return await self.service.runner.answer(task, reading_seconds, self)

    async def read(self, schema: type[Schema]) -> Schema:
        """A JSON body whose work is planned here, where the models are."""
        async with self as body:
            reading = partial(tasks.read_request, schema, body, self.limits)
            return await self.answer(reading, body.parse_seconds)

    async def answer_json(
        self,
        task: Callable[[Body, Limits], Work[bytes] | NeedsModel[bytes]],
        *,
        reads_cells: bool = False,
    ) -> Response:
        async with self as body:
            seconds = body.read_seconds if reads_cells else body.parse_seconds
            return json_response(await self.answer(partial(task, body, self.limits), seconds))
