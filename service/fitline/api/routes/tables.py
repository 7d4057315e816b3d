"""Routes whose body is a file: delimited text, xlsx, Parquet or Arrow."""

from functools import partial

from fastapi import APIRouter, Request, Response

from fitline.api import table_tasks
from fitline.api.accept import TABLE_TYPES, preferred_type
from fitline.api.answer import Answer, json_response
from fitline.api.contract import operation
from fitline.api.creation import create
from fitline.api.replies import FitAnswer, Preview
from fitline.api.schemas import FitTableQuery, PredictTableQuery
from fitline.api.service import NO_SNIFFING, Call
from fitline.api.table_tasks import Upload
from fitline.jobs.body import Body
from fitline.jobs.work import IN_A_PROCESS
from fitline.model.answers import Prediction
from fitline.tables.files.options import ReadOptions

router = APIRouter(tags=["tables"])


@router.post("/fit/table", **operation(FitAnswer, 201, query=FitTableQuery, takes_file=True))
async def fit_table(request: Request) -> Response:
    """As /fit, on the columns of a file. The options go in the query string."""
    call = Call(request)
    query = call.query(FitTableQuery)
    async with call as body:
        return await create(
            call, body, partial(table_tasks.fit, _upload(request, body), query), _seconds(body)
        )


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
    async with call as body:
        task = partial(table_tasks.predict, _upload(request, body), query, TABLE_TYPES.get(media))
        content, codes = await call.answer(task, _seconds(body))
    if media not in TABLE_TYPES:
        return json_response(content)
    headers = NO_SNIFFING | {"Fitline-Warnings": ", ".join(codes)}
    return Answer(content, headers=headers, media_type=media)


@router.post("/tables/preview", **operation(Preview, query=ReadOptions, takes_file=True))
async def preview_table(request: Request) -> Response:
    """Show how a file is read: its columns, their types and its first rows."""
    call = Call(request)
    options = call.query(ReadOptions)
    async with call as body:
        task = partial(table_tasks.preview, _upload(request, body), options)
        return json_response(await call.answer(task, _seconds(body)))


def _upload(request: Request, body: Body) -> Upload:
    return Upload(body, request.headers.get("content-type", ""), Call(request).limits)


def _seconds(body: Body) -> float:
    """A compressed file holds more than its size suggests."""
    return IN_A_PROCESS + body.size * 2e-7
