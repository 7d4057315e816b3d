"""Pictures of stored models.

A model is reduced where it lives, and only its view goes to a job process to be drawn. So a
large model is not copied, and the server never loads matplotlib.
"""

from functools import partial

from fastapi import APIRouter, Request, Response

from fitline.api.answer import NO_SNIFFING, Answer
from fitline.api.call import Call
from fitline.api.contract import operation
from fitline.api.schemas import PlotRequest
from fitline.jobs.work import IN_A_PROCESS, Work
from fitline.model.any_model import AnyModel, costliest
from fitline.model.groups.keys import GroupName
from fitline.model.model import Model
from fitline.model.prediction import Query
from fitline.plots.comparison import require_shared_axes
from fitline.plots.figures import Drawable, ImageOptions, PlotOptions, image, view_cost, view_of
from fitline.plots.reduction import fit_view, fit_view_cost, held_out_query
from fitline.plots.views import Arrangement, FitView

router = APIRouter(tags=["plots"])
_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
# An SVG that is opened by itself is a document, which could otherwise run scripts.
_HEADERS = NO_SNIFFING | {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"
}


@router.get(
    "/models/{model_id}/plot",
    **operation(None, query=PlotOptions, names_model=True, media=[*_MEDIA_TYPES.values()]),
)
async def plot_model(request: Request, model_id: str) -> Response:
    """Draw a model among its points, its residuals, or how its k, span or degree was chosen."""
    call = Call(request)
    query = call.query(PlotOptions)
    model = (await call.get(model_id)).model
    seconds = view_cost(model, query, call.limits)
    view = await call.run(Work(partial(view_of, model, query), seconds, suits_thread=True))
    return await _image(call, view, query)


@router.post(
    "/plot", **operation(None, body=PlotRequest, names_model=True, media=[*_MEDIA_TYPES.values()])
)
async def plot_models(request: Request) -> Response:
    """Compare models, overlaid or in panels, with test rows beside their predictions."""
    call = Call(request)
    asked, limits = await call.read(PlotRequest), call.limits
    rows = asked.test
    test = held_out_query(rows.x, rows.y) if rows else None
    views = []
    for model_id in asked.model_ids:
        model = (await call.get(model_id)).model
        seconds = fit_view_cost(costliest(model), test, limits)
        views.append(await call.run(Work(partial(_view, model, asked.group, test), seconds, True)))
    if asked.layout == "overlay":
        require_shared_axes(views)
    return await _image(call, views, asked, asked.layout)


def _view(model: AnyModel, group: GroupName | None, test: Query | None) -> FitView:
    """Lone models may stand beside a group."""
    return fit_view(model if isinstance(model, Model) else model.named(group), test)


async def _image(
    call: Call, view: Drawable, options: ImageOptions, layout: Arrangement = "overlay"
) -> Response:
    drawing = partial(image, view, options.format, options.width, layout)
    content = await call.run(Work(drawing, IN_A_PROCESS))
    return Answer(content, headers=_HEADERS, media_type=_MEDIA_TYPES[options.format])
