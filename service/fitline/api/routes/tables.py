"""Routes whose body is a file: delimited text, xlsx, Parquet or Arrow."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import APIRouter, Request, Response

from fitline.api import table_tasks
from fitline.api.accept import TABLE_TYPES, preferred_type
from fitline.api.answer import NO_SNIFFING, Answer, json_response
from fitline.api.call import Call
from fitline.api.contract import operation
from fitline.api.creation import create
from fitline.api.replies import FitAnswer, Preview
from fitline.api.schemas import FitTableQuery, Holding, PredictTableQuery, PreviewQuery
from fitline.api.table_tasks import Upload
from fitline.errors import InvalidInputError
from fitline.model.answers import Prediction

router = APIRouter(tags=["tables"])


@router.post("/fit/table", **operation(FitAnswer, 201, query=FitTableQuery, takes_file=True))
async def fit_table(request: Request) -> Response:
    """As /fit, on the columns of a file. The options go in the query string."""
    call = Call(request)
    query = call.query(FitTableQuery)
    async with _upload(request, call, query) as upload:
        task = partial(table_tasks.fit, upload, query)
        return await create(call, upload.body, task, upload.body.unpack_seconds)


@router.post(
    "/predict/table",
    **operation(
        Prediction, query=PredictTableQuery, takes_file=True, names_model=True, media=[*TABLE_TYPES]
    ),
)
async def predict_table(request: Request) -> Response:
    """As /predict, on the rows of a file.

    With `Accept: text/csv` or `application/vnd.apache.arrow.stream`, the answer is the table with
    the predictions appended, and the header Fitline-Warnings has the codes of the warnings.
    """
    call = Call(request)
    query = call.query(PredictTableQuery)
    media = preferred_type(request.headers.get("accept", ""))
    async with _upload(request, call, query) as upload:
        task = partial(table_tasks.predict, upload, query, TABLE_TYPES.get(media))
        content, codes = await call.answer(task, upload.body.unpack_seconds)
    if media not in TABLE_TYPES:
        return json_response(content)
    headers = NO_SNIFFING | {"Fitline-Warnings": ", ".join(codes)}
    return Answer(content, headers=headers, media_type=media)


@router.post("/tables/preview", **operation(Preview, query=PreviewQuery, takes_file=True))
async def preview_table(request: Request) -> Response:
    """Show how a file is read: its columns, their types and its first rows."""
    call = Call(request)
    query = call.query(PreviewQuery)
    async with _upload(request, call, query) as upload:
        task = partial(table_tasks.preview, upload, query)
        return json_response(await call.answer(task, upload.body.unpack_seconds))


@asynccontextmanager
async def _upload(request: Request, call: Call, query: Holding) -> AsyncIterator[Upload]:
    """The file in the body, or the held one that the query names."""
    held_tables = call.service.held_tables
    async with call as body:
        if query.table_id is None:
            upload = Upload(body, request.headers.get("content-type", ""), call.limits)
            if query.hold and (table_id := await held_tables.hold(upload)):
                call.add_header(b"fitline-table-id", table_id)
            yield upload
        elif body.size:
            raise InvalidInputError(
                "table_id stands in for the body. Send one or the other.", "/table_id"
            )
        else:
            with held_tables.using(query.table_id) as upload:
                yield upload
