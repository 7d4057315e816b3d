"""What a load balancer and a monitor ask."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from fitline.api.answer import json_response
from fitline.api.call import Call
from fitline.api.contract import operation
from fitline.api.replies import Status

router = APIRouter(tags=["operations"])
_OK: Status = {"status": "ok", "warnings": []}


@router.get("/health", **operation(Status, is_open=True))
async def health() -> Response:
    """Whether the process answers."""
    return json_response(_OK)


@router.get("/ready", **operation(Status, is_open=True, problems=["store_full"]))
async def ready(request: Request) -> Response:
    """Whether the store answers too, and has room."""
    await Call(request).service.store.check()
    return json_response(_OK)


@router.get("/metrics", **operation(None, media=["text/plain"]))
async def metrics(request: Request) -> Response:
    """Request counts and times for Prometheus, summed over the workers."""
    return Response(Call(request).service.metrics.render(), media_type=CONTENT_TYPE_LATEST)
