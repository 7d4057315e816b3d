"""Aliases: names that an app can call for ever, while the models behind them are replaced."""

from fastapi import APIRouter, Request, Response

from fitline.api.answer import json_response
from fitline.api.call import Call
from fitline.api.contract import operation
from fitline.api.replies import AliasAnswer, AliasPage
from fitline.api.schemas import AliasPageQuery, AliasPath, AliasRequest
from fitline.store.entries import Alias
from fitline.tables.columns import iso_text
from fitline.validation import validate

router = APIRouter(tags=["aliases"])
_NAMES_ALIAS = "alias_not_found", "invalid_input"


@router.put("/aliases/{name}", **operation(AliasAnswer, body=AliasRequest, names_model=True))
async def put_alias(request: Request, name: str) -> Response:
    """Make an alias, or move it to another model. Every replica follows within a second."""
    call = Call(request)
    asked = await call.read(AliasRequest)
    alias = await call.service.store.move_alias(_checked(name), asked.model_id)
    return json_response(_described(alias) | {"warnings": []})


@router.get("/aliases", **operation(AliasPage, query=AliasPageQuery))
async def list_aliases(request: Request) -> Response:
    """List the aliases by name, a page at a time."""
    call = Call(request)
    query = call.query(AliasPageQuery)
    found = await call.service.store.alias_page(query.cursor or "", query.limit + 1)
    return json_response(
        {
            "aliases": [_described(alias) for alias in found[: query.limit]],
            "next_cursor": found[query.limit - 1].name if len(found) > query.limit else None,
            "warnings": [],
        }
    )


@router.get("/aliases/{name}", **operation(AliasAnswer, problems=_NAMES_ALIAS))
async def get_alias(request: Request, name: str) -> Response:
    """The model that an alias names, and the one that it named before."""
    alias = await Call(request).without_query().service.store.alias(_checked(name))
    return json_response(_described(alias) | {"warnings": []})


@router.delete("/aliases/{name}", **operation(None, 204, problems=_NAMES_ALIAS))
async def delete_alias(request: Request, name: str) -> Response:
    """Delete an alias. Its model stays, and expires if it was fitted to."""
    await Call(request).without_query().service.store.delete_alias(_checked(name))
    return Response(status_code=204)


def _checked(name: str) -> str:
    return validate(AliasPath, {"name": name}).name


def _described(alias: Alias) -> dict[str, object]:
    return alias._asdict() | {"updated_at": iso_text(alias.updated_at)}
