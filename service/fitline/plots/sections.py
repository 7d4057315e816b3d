"""A model of several columns as curves: one for each level, or one for each column."""

import numpy as np

from fitline.model.model import Model
from fitline.model.sample import NO_SAMPLE, Sample
from fitline.plots.reduction import view_fields
from fitline.plots.tracing import Section, band_of, trace_curve
from fitline.plots.views import EffectsView, FitView, LevelEffect, LevelsView
from fitline.text import plain

MOST_CURVES = 6  # as many as there are colours that everyone can tell apart
MOST_PANELS = 12
_MOST_LEVELS = 30


def has_level_curves(model: Model) -> bool:
    pair = model.design.axis_and_category
    return bool(
        pair
        and len(model.sample.level)
        and model.design.inputs.factors[pair[1]].width < MOST_CURVES
    )


@np.errstate(all="ignore")
def levels_view(model: Model) -> LevelsView:
    inputs, pair = model.design.inputs, model.design.axis_and_category
    assert pair
    axis, category = (inputs.factors[at] for at in pair)
    whole, views = Section.along(model, inputs.spans[pair[0]].start), []
    for position, level in enumerate(category.describe()["levels"]):
        sample = Sample(
            *(values[model.sample.level == position] for values in vars(model.sample).values())
        )
        if len(sample.x):
            through = whole.through.copy()
            category.expand(np.array([position]), through[None, inputs.spans[pair[1]]])
            section = whole._replace(through=through, low=sample.x.min(), high=sample.x.max())
            trace = trace_curve(model, section, np.empty(0))
            caption = f"{plain(category.name, 24)} = {plain(level, 40)}"
            shown = None, caption, model.response, len(sample.y), sample
            views.append(FitView(*shown, model.level, None, trace, axis.name, axis.day_zero))
    return LevelsView(*view_fields(model), views)


@np.errstate(all="ignore")
def effects_view(model: Model) -> EffectsView:
    inputs, band, panels = model.design.inputs, band_of(model), list[FitView | LevelEffect]()
    used = [pair for pair in zip(inputs.factors, inputs.spans, strict=True) if pair[0].width]
    for factor, span in used[:MOST_PANELS]:
        section = Section.along(model, span.start)
        if factor.is_quantity:
            trace = trace_curve(model, section, np.empty(0))
            shown = None, "", model.response, 0, NO_SAMPLE
            panels.append(FitView(*shown, model.level, None, trace, factor.name, factor.day_zero))
            continue
        levels = factor.describe()["levels"][:_MOST_LEVELS]
        rows = np.tile(section.through, (len(levels), 1))
        factor.expand(np.arange(float(len(levels))), rows[:, span])
        found = model.evaluate(rows, band)
        lower, upper, _ = found.bounds or (found.values,) * 3
        panels.append(
            LevelEffect(factor.name, levels, factor.width + 1, found.values, lower, upper)
        )
    level = model.level if band else None
    return EffectsView(
        model.report.get("name"), model.caption(), model.response, panels, len(used), level
    )
