"""The way in: what a plot may be asked for, and from a view to its figure or image."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from fitline.fields import Strict, WholeNumber
from fitline.limits import Limits
from fitline.model.model import Model
from fitline.plots.reduction import fit_view, fit_view_cost, residual_view, selection_view
from fitline.plots.sections import (
    MOST_CURVES,
    MOST_PANELS,
    effects_view,
    has_level_curves,
    levels_view,
)
from fitline.plots.tracing import tracing_cost
from fitline.plots.views import (
    Arrangement,
    EffectsView,
    FitView,
    ImageFormat,
    LevelsView,
    ResidualView,
    SelectionView,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Drawable = Sequence[FitView] | LevelsView | EffectsView | ResidualView | SelectionView


class ImageOptions(Strict):
    format: ImageFormat = Field(default="svg", description="svg by default.")
    width: Annotated[int, Field(ge=280, le=2000), WholeNumber] = Field(
        default=760, description="In CSS pixels; 760 by default. A PNG has two pixels for each."
    )


class PlotOptions(ImageOptions):
    kind: Literal["fit", "effects", "residuals", "selection"] = Field(
        default="fit", description="fit by default. selection needs an automatic choice."
    )


def view_cost(model: Model, options: PlotOptions, limits: Limits) -> float:
    n_curves = {"fit": MOST_CURVES * has_level_curves(model), "effects": MOST_PANELS}.get(
        options.kind, 0
    )
    return fit_view_cost(model, None, limits) + (
        n_curves and n_curves * tracing_cost(model, limits)
    )


def view_of(model: Model, options: PlotOptions) -> Drawable:
    if options.kind == "fit":
        return levels_view(model) if has_level_curves(model) else [fit_view(model)]
    if options.kind == "effects":
        return effects_view(model)
    return residual_view(model) if options.kind == "residuals" else selection_view(model)


def figure(view: Drawable, width: int, layout: Arrangement = "overlay") -> "Figure":
    from fitline.plots.drawing import effects, fits, residuals, selection

    if isinstance(view, ResidualView):
        return residuals.draw_residuals(view, width)
    if isinstance(view, SelectionView):
        return selection.draw_selection(view, width)
    if isinstance(view, EffectsView):
        return effects.draw_effects(view, width)
    if isinstance(view, LevelsView):
        return fits.draw_levels(view, width)
    return fits.draw_fits(view, layout, width)


def image(
    view: Drawable, image_format: ImageFormat, width: int, layout: Arrangement = "overlay"
) -> bytes:
    from fitline.plots.drawing.sheet import render

    return render(figure(view, width, layout), image_format)
