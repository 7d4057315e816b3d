"""The life of a stored model: fit or import it, list, read and export it, delete it."""

from functools import partial

from fastapi import APIRouter, Request, Response

from fitline.api import tasks
from fitline.api.accept import TABLE_TYPES, preferred_type
from fitline.api.answer import NO_SNIFFING, Answer, json_response
from fitline.api.call import Call
from fitline.api.contract import operation
from fitline.api.creation import create
from fitline.api.replies import AnyDocument, FitAnswer, GroupPage, ModelListing, ModelPage
from fitline.api.schemas import Aliasing, ExportQuery, FitRequest, GroupsQuery, PageQuery
from fitline.errors import InvalidInputError
from fitline.model.any_model import with_groups
from fitline.store.entries import Record
from fitline.tables.columns import iso_text

router = APIRouter(tags=["models"])
_CODE_TYPES = {"sql": "text/x-sql", "javascript": "text/javascript", "python": "text/x-python"}


@router.post("/fit", **operation(FitAnswer, 201, body=FitRequest))
async def fit(request: Request) -> Response:
    """Fit a linear, polynomial or local model, and store it."""
    call = Call(request)
    async with call as body:
        task = partial(tasks.fit, body, call.limits)
        return await create(call, body, task, body.read_seconds)


@router.post("/models/import", **operation(FitAnswer, 201, body=AnyDocument, query=Aliasing))
async def import_model(request: Request) -> Response:
    """Store an exported model under a new ID."""
    call = Call(request)
    alias, call.limits = call.query(Aliasing).alias, call.limits.for_documents
    async with call as body:
        task = partial(tasks.import_model, body, call.limits, alias)
        return await create(call, body, task, body.parse_seconds)


@router.get("/models", **operation(ModelPage, query=PageQuery))
async def list_models(request: Request) -> Response:
    """List the stored models, oldest first, a page at a time."""
    call = Call(request)
    query = call.query(PageQuery)
    created_at, _, model_id = (query.cursor or "").partition("-")
    after = (int(created_at), model_id) if query.cursor else None
    records = await call.service.store.page(after, query.limit + 1, query.name)
    last = records[query.limit - 1] if len(records) > query.limit else None
    page: ModelPage = {
        "models": [_listing(record) for record in records[: query.limit]],
        "next_cursor": f"{last.created_at}-{last.id}" if last else None,
        "warnings": [],
    }
    return json_response(page)


@router.get("/models/{model_id}", **operation(FitAnswer, names_model=True))
async def get_model(request: Request, model_id: str) -> Response:
    """Read what /fit answered for this model."""
    call = Call(request).without_query()
    return json_response(await call.describe(await call.get(model_id)))


@router.get(
    "/models/{model_id}/groups",
    **operation(GroupPage, query=GroupsQuery, names_model=True, media=[*TABLE_TYPES]),
)
async def list_groups(request: Request, model_id: str) -> Response:
    """The groups of a model, in order of their keys, a page at a time.

    With `Accept: text/csv` or `application/vnd.apache.arrow.stream`, all of them, a row for each.
    """
    call = Call(request)
    query, media = call.query(GroupsQuery), preferred_type(request.headers.get("accept", ""))
    model = with_groups((await call.get(model_id)).model)
    if media not in TABLE_TYPES:
        listing = tasks.list_groups(model, int(query.cursor), query.limit, call.limits)
        return json_response(await call.run(listing))
    if query.model_fields_set:
        raise InvalidInputError("A table holds every group. Leave limit and cursor out.")
    table = await call.run(tasks.tabulate_groups(model, TABLE_TYPES[media]))
    return Answer(table, headers=NO_SNIFFING, media_type=media)


@router.delete("/models/{model_id}", **operation(None, 204, names_model=True, problems=["in_use"]))
async def delete_model(request: Request, model_id: str) -> Response:
    """Delete a model, with the data that it keeps."""
    await Call(request).without_query().service.store.delete(model_id)
    return Response(status_code=204)


@router.get(
    "/models/{model_id}/export",
    **operation(AnyDocument, query=ExportQuery, names_model=True, media=[*_CODE_TYPES.values()]),
)
async def export_model(request: Request, model_id: str) -> Response:
    """The whole model as one document, which predicts bit for bit the same once imported.

    Or a linear model as code that needs no library, and holds no training rows.
    """
    call = Call(request)
    query = call.query(ExportQuery)
    language, entry = query.format, await call.get(model_id)
    if language == "json":
        if query.group is not None:
            raise InvalidInputError("A document holds every group. Leave group out.", "/group")
        async with call.service.store.whole(entry) as whole:
            return json_response(await call.run(tasks.export_model(whole)))
    code = await call.run(tasks.export_code(entry.model, language, query.group))
    return Answer(code, headers=NO_SNIFFING, media_type=_CODE_TYPES[language])


def _listing(record: Record) -> ModelListing:
    return {
        "model_id": record.id,
        "model": record.kind,
        "name": record.name,
        "n_used": record.n_used,
        "created_at": iso_text(record.created_at),
        "expires_at": None if record.expires_at is None else iso_text(record.expires_at),
    }
