"""From a model of any size to the view that a plot needs, or to the reason why there is none."""

import numpy as np

from fitline.errors import InvalidInputError
from fitline.limits import Limits
from fitline.model.model import Model
from fitline.model.options import PredictOptions
from fitline.model.prediction import Query, predict, prediction_cost
from fitline.model.sample import Sample
from fitline.plots.tracing import Section, trace_curve, tracing_cost
from fitline.plots.views import FitView, HeldOut, ResidualView, SelectionView
from fitline.solver.linear.coded import column_of
from fitline.tables.roles import lone_series
from fitline.tables.table import Table


def held_out_query(x: Table, y: Table | None) -> Query:
    return Query(x, "test/x", PredictOptions(), lone_series(y, "test/y") if y else None)


def fit_view_cost(model: Model, test: Query | None, limits: Limits) -> float:
    seconds = tracing_cost(model, limits) if model.design.axis else 0.0
    return 0.02 + seconds + (prediction_cost(model, test, limits) if test else 0.0)


@np.errstate(all="ignore")  # what is not finite is left out of the picture
def fit_view(model: Model, test: Query | None = None) -> FitView:
    held_out = _held_out(model, test) if test else None
    if not (axis := model.design.axis):
        if len(model.sample.y) or not held_out:
            _require_fitted_values(model)
        return FitView(*view_fields(model), model.level, held_out)
    trace = trace_curve(
        model,
        Section.along(model),
        held_out.x[np.isfinite(held_out.x)] if held_out else np.empty(0),
    )
    return FitView(*view_fields(model), model.level, held_out, trace, axis.name, axis.day_zero)


@np.errstate(all="ignore")
def residual_view(model: Model) -> ResidualView:
    _require_fitted_values(model)
    return ResidualView(*view_fields(model), model.weighting != "none", model.design.link)


def selection_view(model: Model) -> SelectionView:
    selection = model.report.get("selection")
    if selection is None:
        raise InvalidInputError(
            "Nothing was chosen automatically for this model, so it has no selection to plot. "
            f'Fit it with {model.fitted.tuning().option} "auto".',
            "/kind",
        )
    candidates = np.asarray(selection["candidates"], np.float64)
    loo_mse = np.asarray(selection["loo_mse"], np.float64)
    if not np.isfinite(loo_mse).any():
        raise InvalidInputError(
            "No candidate has a leave-one-out error to plot: there are too few rows to leave one "
            "out, or the error is beyond float64. Fit more rows, or rescale y.",
            "/kind",
        )
    option, chosen, unit = model.fitted.tuning()
    if chosen is None:  # of equal errors, the widest
        chosen = candidates[loo_mse <= np.nanmin(loo_mse) * (1 + 1e-11)][-1]
    return SelectionView(model.report.get("name"), option, unit, candidates, loo_mse, chosen)


def view_fields(model: Model) -> tuple[str | None, str, str, int, Sample]:
    """Those that every `View` starts with."""
    name, n_used = model.report.get("name"), model.report["n_used"]
    return name, model.caption(), model.response, n_used, model.sample


def _held_out(model: Model, test: Query) -> HeldOut:
    design = model.design
    if test.y is None and not design.axis:
        raise InvalidInputError(
            "A model with no single curve is plotted as predicted against actual, so its test "
            "rows need their y. Send test.y.",
            "/test/y",
        )
    answer = predict(model, test)
    return HeldOut(
        column_of(design.inputs.predictors(test.table, f"/{test.field}"), 0)
        if design.axis
        else np.empty(0),
        test.y.numbers() if test.y else np.full(test.table.n_rows, np.nan),
        answer["predictions"],
        answer["metrics"]["rmse"] if test.y else None,
    )


def _require_fitted_values(model: Model) -> None:
    if not len(model.sample.y):
        raise InvalidInputError(
            "This plot shows training rows, and the model was fitted with keep_sample false. "
            "Fit it with its sample, or send test rows to POST /plot."
        )
    if not (np.isfinite(model.sample.fitted) & np.isfinite(model.sample.residuals)).any():
        raise InvalidInputError(
            "The model has no fitted value at any of its rows, so there is nothing to plot. Widen "
            "the bandwidth, or remove a dependent column."
        )
