"""From a fit or an import to a stored model, and to only one however often it is retried."""

import asyncio
import hashlib
import re
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl
from weakref import WeakValueDictionary

from fastapi import Response
from python_multipart.multipart import parse_options_header

from fitline.api.answer import Answer
from fitline.api.call import Call
from fitline.api.tasks import NewModel
from fitline.errors import InvalidInputError, ModelNotFoundError
from fitline.fields import to_json
from fitline.jobs.body import Body
from fitline.jobs.work import Work
from fitline.store.entries import Bytes, Retry

_KEY = re.compile(rb"[ -~]{1,255}")
# Retries that reach one process take turns, so that only the first does the work.
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
Making = Callable[[bool], Work[NewModel]]  # told whether the store is durable


async def create(call: Call, body: Body, task: Making, reading_seconds: float) -> Response:
    """Make a model, store it, and only then say so."""
    key = call.header(b"idempotency-key")
    if key is None:
        return await _make(call, task, reading_seconds, None)
    if not _KEY.fullmatch(key):
        raise InvalidInputError(
            "The header Idempotency-Key should be 1 to 255 ASCII characters, such as a UUID."
        )
    _, options = parse_options_header(call.header(b"content-type"))
    digest = partial(_digest, call.route, call.query_text, options.get(b"boundary"), body)
    request = await call.run(Work(digest, body.parse_seconds))
    retry = Retry(hashlib.sha256(key).hexdigest(), request)
    async with _turns.setdefault(retry.key, asyncio.Lock()):
        if earlier := await call.service.store.model_made_by(retry):
            return await _repeat(call, earlier)
        return await _make(call, task, reading_seconds, retry)


async def _make(call: Call, task: Making, reading_seconds: float, retry: Retry | None) -> Response:
    store = call.service.store
    new = await call.answer(partial(task, store.is_durable), reading_seconds)
    with call.service.answers.holding(len(new.answer) + len(new.documents.whole)):
        model_id = await store.add(new.entry, new.documents, new.alias, retry)
    if model_id != new.entry.record.id:
        return await _repeat(call, model_id)
    return _created(call, model_id, new.answer)


async def _repeat(call: Call, model_id: str) -> Response:
    """It leaves the alias alone, which someone may have moved on purpose since."""
    try:
        entry = await call.service.store.get(model_id)
    except ModelNotFoundError:
        raise ModelNotFoundError(
            "The model that this Idempotency-Key made was deleted, or has expired. To make it "
            "again, use a new key."
        ) from None
    response = _created(call, model_id, await call.describe(entry))
    response.headers["Idempotent-Replayed"] = "true"
    return response


def _created(call: Call, model_id: str, answer: Bytes) -> Response:
    location = {"Location": f"{call.prefix}/models/{model_id}"}
    return Answer(answer, 201, location, "application/json")


def _digest(route: str, query: str, boundary: bytes | None, body: Body) -> str:
    """A client draws a new multipart boundary for each attempt, and may reorder the options."""
    options = sorted(parse_qsl(query, keep_blank_values=True), key=lambda pair: pair[0])
    digest = hashlib.sha256(to_json([route, options]))
    digest.update(body.read().replace(b"--" + boundary, b"") if boundary else body.read())
    return digest.hexdigest()
