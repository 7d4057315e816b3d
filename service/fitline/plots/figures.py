"""The way in: what a plot may be asked for, and from a view to its figure or image."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from fitline.fields import Strict, WholeNumber
from fitline.limits import Limits
from fitline.model.any_model import AnyModel, costliest, lone
from fitline.model.groups.grouped import GroupedModel
from fitline.model.groups.keys import GroupName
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
    GroupsView,
    ImageFormat,
    LevelsView,
    ResidualView,
    SelectionView,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Drawable = Sequence[FitView] | GroupsView | LevelsView | EffectsView | ResidualView | SelectionView


class ImageOptions(Strict):
    format: ImageFormat = Field(default="svg", description="svg by default.")
    width: Annotated[int, Field(ge=280, le=2000), WholeNumber] = Field(
        default=760, description="In CSS pixels; 760 by default. A PNG has two pixels for each."
    )


class PlotOptions(ImageOptions):
    group: GroupName | None = None
    kind: Literal["fit", "effects", "residuals", "selection"] = Field(
        default="fit", description="fit by default. selection needs an automatic choice."
    )


def view_cost(stored: AnyModel, options: PlotOptions, limits: Limits) -> float:
    model = costliest(stored)
    if isinstance(stored, GroupedModel) and options.group is None:
        return MOST_CURVES * (fit_view_cost(model, None, limits) / 2 + model.nbytes * 1e-8)
    n_curves = {"fit": MOST_CURVES * has_level_curves(model), "effects": MOST_PANELS}.get(
        options.kind, 0
    )
    return fit_view_cost(model, None, limits) + (
        n_curves and n_curves * tracing_cost(model, limits)
    )


def view_of(stored: AnyModel, options: PlotOptions) -> Drawable:
    if isinstance(stored, GroupedModel) and options.group is None and options.kind == "fit":
        fitted = (index for index in range(len(stored.keys)) if index not in stored.failed)
        panels = [
            replace(
                fit_view(stored.model_of(index)), name=", ".join(stored.keys.of(index).values())
            )
            for index in islice(fitted, MOST_CURVES)
        ]
        return GroupsView(panels, len(stored.keys), len(stored.failed))
    model = lone(stored, options.group)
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
    if isinstance(view, GroupsView):
        return fits.draw_fits(view.panels, "panels", width, _groups_note(view))
    if isinstance(view, LevelsView):
        return fits.draw_levels(view, width)
    return fits.draw_fits(view, layout, width)


def _groups_note(view: GroupsView) -> str:
    n_shown, n_fitted = len(view.panels), view.n_groups - view.n_failed
    notes = []
    if n_shown < n_fitted:
        which = "fitted groups" if view.n_failed else "groups"
        notes.append(f"These are the first {n_shown} of {n_fitted:,} {which}.")
    if view.n_failed:
        verb = "has" if view.n_failed == 1 else "have"
        notes.append(f"{view.n_failed:,} of the {view.n_groups:,} groups {verb} no fit.")
    return " ".join(notes)


def image(
    view: Drawable, image_format: ImageFormat, width: int, layout: Arrangement = "overlay"
) -> bytes:
    from fitline.plots.drawing.sheet import render

    return render(figure(view, width, layout), image_format)
