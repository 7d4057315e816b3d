"""Routes whose body is a file: delimited text, xlsx or Parquet."""

from functools import partial

from fastapi import APIRouter, Request, Response

from fitline.api import table_tasks
from fitline.api.contract import operation
from fitline.api.replies import FitAnswer, Preview
from fitline.api.schemas import FitTableQuery, PredictTableQuery
from fitline.api.service import NO_SNIFFING, Call, json_response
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
        return await call.create(
            partial(table_tasks.fit, _upload(request, body), query), _seconds(body)
        )


@router.post(
    "/predict/table",
    **operation(
        Prediction, query=PredictTableQuery, takes_file=True, names_model=True, media=["text/csv"]
    ),
)
async def predict_table(request: Request) -> Response:
    """As /predict, on the rows of a file.

    With `Accept: text/csv` the answer is the table with the predictions appended, and the
    header Fitline-Warnings has the codes of the warnings.
    """
    call = Call(request)
    query = call.query(PredictTableQuery)
    as_csv = _prefers_csv(request.headers.get("accept", ""))
    async with call as body:
        task = partial(table_tasks.predict, _upload(request, body), query, as_csv)
        content, codes = await call.answer(task, _seconds(body))
    if not as_csv:
        return json_response(content)
    headers = NO_SNIFFING | {"Fitline-Warnings": ", ".join(codes)}
    return Response(content, headers=headers, media_type="text/csv")


@router.post("/tables/preview", **operation(Preview, query=ReadOptions, takes_file=True))
async def preview_table(request: Request) -> Response:
    """Show how a file is read: its columns, their types and its first rows."""
    call = Call(request)
    options = call.query(ReadOptions)
    async with call as body:
        task = partial(table_tasks.preview, _upload(request, body), options)
        return json_response(await call.answer(task, _seconds(body)))


def _upload(request: Request, body: Body) -> Upload:
    return Upload(body, request.headers.get("content-type", ""), Call(request).service.limits)


def _seconds(body: Body) -> float:
    """A compressed file holds more than its size suggests."""
    return IN_A_PROCESS + body.size * 2e-7


def _prefers_csv(accept: str) -> bool:
    offered = [offer.partition(";")[0].strip().lower() for offer in accept.split(",")]
    return (
        next((kind for kind in offered if kind in ("text/csv", "application/json")), "")
        == "text/csv"
    )
