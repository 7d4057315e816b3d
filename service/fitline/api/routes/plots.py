"""Pictures of stored models."""

from functools import partial

from fastapi import APIRouter, Request, Response

from fitline.api import plot_tasks
from fitline.api.contract import operation
from fitline.api.plot_tasks import HeldOutRows, ImageOptions, PlotQuery, PlotRequest
from fitline.api.service import NO_SNIFFING, Call
from fitline.jobs.runner import IN_A_PROCESS, Task
from fitline.model.model import Model
from fitline.plots.comparison import require_shared_axes
from fitline.plots.reduction import residual_view, selection_view
from fitline.plots.views import FitView

router = APIRouter(tags=["plots"])
_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
# An SVG that is opened by itself is a document, which could otherwise run scripts.
_HEADERS = NO_SNIFFING | {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"
}
_REDUCTION_SECONDS = 0.02  # too long for the event loop


@router.get(
    "/models/{model_id}/plot",
    **operation(None, query=PlotQuery, names_model=True, media=[*_MEDIA_TYPES.values()]),
)
async def plot_model(request: Request, model_id: str) -> Response:
    """Draw a model among its points, its residuals, or how its k, span or degree was chosen."""
    call = Call(request)
    query = call.query(PlotQuery)
    model = (await call.service.store.get(model_id)).model
    drawing: Task[bytes]
    if query.kind == "fit":
        view = await _fit_view(call, model, None)
        drawing = partial(plot_tasks.draw_fits, [view], "overlay", query)
    elif query.kind == "residuals":
        drawing = partial(plot_tasks.draw_residuals, residual_view(model), query)
    else:
        drawing = partial(plot_tasks.draw_selection, selection_view(model), query)
    return await _image(call, drawing, query)


@router.post(
    "/plot", **operation(None, body=PlotRequest, names_model=True, media=[*_MEDIA_TYPES.values()])
)
async def plot_models(request: Request) -> Response:
    """Compare models, overlaid or in panels, with test rows beside their predictions."""
    call = Call(request)
    async with call as body:
        asked = await call.run(partial(plot_tasks.read_request, body), body.parse_seconds)
    store = call.service.store
    views = [
        await _fit_view(call, (await store.get(model_id)).model, asked.test)
        for model_id in asked.model_ids
    ]
    if asked.layout == "overlay":
        require_shared_axes(views)
    options = ImageOptions(format=asked.format, width=asked.width)
    return await _image(call, partial(plot_tasks.draw_fits, views, asked.layout, options), asked)


async def _fit_view(call: Call, model: Model, test: HeldOutRows | None) -> FitView:
    task = partial(plot_tasks.reduce_fit, model, test)
    return await call.run(task, _REDUCTION_SECONDS, holds_model=True)


async def _image(call: Call, drawing: Task[bytes], options: ImageOptions) -> Response:
    image = await call.run(drawing, IN_A_PROCESS)
    return Response(image, headers=_HEADERS, media_type=_MEDIA_TYPES[options.format])
