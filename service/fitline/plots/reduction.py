"""From a model of any size to the view that a plot needs, or to the reason why there is none."""

import numpy as np

from fitline.errors import InvalidInputError
from fitline.model.budget import Budget
from fitline.model.model import Model
from fitline.model.options import AnswerOptions
from fitline.model.prediction import Query, predict
from fitline.model.regressors import LinearRegressor
from fitline.plots.formula import formula
from fitline.plots.tracing import trace_curve
from fitline.plots.views import FitView, HeldOut, ResidualView, SelectionView
from fitline.solver.local import Tricube
from fitline.solver.local.sites import column_spreads
from fitline.tables.roles import Series
from fitline.tables.table import Table

TEST_X = "test/x"


@np.errstate(all="ignore")  # what is not finite is left out of the picture
def fit_view(model: Model, x: Table | None, y: Series | None, budget: Budget) -> FitView:
    """`x` and `y` are the test rows."""
    held_out = _held_out(model, x, y, budget) if x else None
    encoding = model.predictor.encoding
    shared = model.name, formula(model), model.response, model.n_used, model.sample, model.level
    if not encoding.is_one_curve:
        _require_fitted_values(model)
        return FitView(*shared, held_out)
    trace = trace_curve(
        model, held_out.x[np.isfinite(held_out.x)] if held_out else np.empty(0), budget
    )
    owner = encoding.owners[0]
    return FitView(
        *shared, held_out, trace, owner.name, owner.origin if owner.type == "time" else None
    )


@np.errstate(all="ignore")
def residual_view(model: Model) -> ResidualView:
    _require_fitted_values(model)
    is_weighted = model.predictor.weighting != "none"
    return ResidualView(
        model.name, formula(model), model.response, model.n_used, model.sample, is_weighted
    )


def selection_view(model: Model) -> SelectionView:
    if model.selection is None:
        option = {"linear": "degree", "lwlr": "k", "loess": "span"}[model.kind]
        raise InvalidInputError(
            "Nothing was chosen automatically for this model, so it has no selection to plot. "
            f'Fit it with {option} "auto".',
            "/kind",
        )
    candidates = np.asarray(model.selection["candidates"], np.float64)
    loo_mse = np.asarray(model.selection["loo_mse"], np.float64)
    if not np.isfinite(loo_mse).any():
        raise InvalidInputError(
            "No candidate has a leave-one-out error to plot: there are too few rows to leave one "
            "out, or the error is beyond float64. Fit more rows, or rescale y.",
            "/kind",
        )
    regressor, owners = model.predictor.regressor, model.predictor.encoding.owners
    if isinstance(regressor, LinearRegressor):
        degree = regressor.curve.basis.degree
        return SelectionView(model.name, "degree", "", candidates, loo_mse, degree)
    kernel = regressor.smoother.kernel
    if isinstance(kernel, Tricube):
        return SelectionView(model.name, "span", "", candidates, loo_mse, kernel.span)
    if len(owners) == 1:
        unit = "days" if owners[0].type == "time" else ""
        return SelectionView(model.name, "k", unit, candidates, loo_mse, kernel.k[0])
    spread = column_spreads(regressor.smoother.problem.x[:, :1])[0] or 1.0
    chosen = candidates[np.abs(candidates - kernel.k[0] / spread).argmin()]
    unit = "times each column’s spread"
    return SelectionView(model.name, "k", unit, candidates, loo_mse, chosen)


def _held_out(model: Model, x: Table, y: Series | None, budget: Budget) -> HeldOut:
    encoding = model.predictor.encoding
    if y is None and not encoding.is_one_curve:
        raise InvalidInputError(
            "A model with no single curve is plotted as predicted against actual, so its test "
            "rows need their y. Send test.y.",
            "/test/y",
        )
    answer = predict(model.predictor, Query(x, TEST_X, AnswerOptions(), y), budget)
    return HeldOut(
        encoding.encode(x, f"/{TEST_X}")[:, 0] if encoding.is_one_curve else np.empty(0),
        y.numbers() if y else np.full(x.n_rows, np.nan),
        answer["predictions"],
        answer["metrics"]["rmse"] if y else None,
    )


def _require_fitted_values(model: Model) -> None:
    if not (np.isfinite(model.sample.fitted) & np.isfinite(model.sample.residuals)).any():
        raise InvalidInputError(
            "The model has no fitted value at any of its rows, so there is nothing to plot. Widen "
            "the bandwidth, or remove a dependent column."
        )
