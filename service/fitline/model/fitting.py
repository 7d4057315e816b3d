"""From a request's columns to a model with its summary, or straight to smoothed values."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from fitline.design.encoding import Encoder, Encoding
from fitline.design.training import Training, read_training
from fitline.errors import excerpt
from fitline.model.answers import ColumnSummary, Diagnostics, Metrics, Smoothed, Summary, to_json
from fitline.model.budget import Budget
from fitline.model.fit_linear import claim_linear, fit_linear
from fitline.model.fit_local import assess_smoothing, claim_local, smooth
from fitline.model.model import Model, Predictor, Weighting
from fitline.model.notices import Notice, notice, notice_for_rows
from fitline.model.options import FitOptions
from fitline.model.outcome import Outcome, weighted_residuals
from fitline.model.prediction import Query, predict
from fitline.model.regressors import LocalRegressor, Regressor
from fitline.model.sample import take_sample
from fitline.solver.arrays import Floats
from fitline.tables.columns import iso_text
from fitline.tables.roles import Roles

_ASSESSMENT_PASSES = 2


@np.errstate(all="ignore")  # what is not finite leaves as null, with a warning
def fit(
    source: Roles, options: FitOptions, budget: Budget, notices: Sequence[Notice] = ()
) -> Model:
    """`notices` are those from reading the source."""
    training = _training(source, options, budget, _ASSESSMENT_PASSES * source.y.table.n_rows)
    if options.model == "linear":
        outcome = fit_linear(training, options, source.y.name, budget.limits)
    else:
        smoothing = smooth(training, options)
        smoothing.smoother.prepare()
        outcome = assess_smoothing(smoothing, training, options)
    summary: Summary = {
        "model": options.model,
        "n_used": len(training.y),
        **outcome.details,  # type: ignore[typeddict-item]
        "metrics": cast(Metrics, outcome.metrics),
        "columns": [_describe_column(encoder) for encoder in training.encoding.encoders],
        "warnings": [*notices, *_data_notices(training), *outcome.notices, *_null_notices(outcome)],
    }
    if options.name is not None:
        summary["name"] = options.name
    if options.diagnostics:
        summary["diagnostics"] = _diagnostics(training, outcome, summary["warnings"])
    lone_x = training.x[:, 0] if training.encoding.is_one_curve else None
    residuals = weighted_residuals(training, outcome.residuals)
    return Model(
        _predictor(source, training, outcome.regressor),
        options.model,
        options.name,
        len(training.y),
        source.y.name,
        options.level,
        outcome.details.get("selection"),
        take_sample(lone_x, training.y, outcome.fitted, residuals),
        to_json(summary),
    )


@np.errstate(all="ignore")
def fit_and_predict(source: Roles, options: FitOptions, query: Query, budget: Budget) -> Smoothed:
    """A local model used once. It is judged on its own rows only if the answer needs that."""
    is_assessed = bool(query.options.interval or options.diagnostics)
    n_queries = query.table.n_rows + is_assessed * _ASSESSMENT_PASSES * source.y.table.n_rows
    training = _training(source, options, budget, n_queries)
    smoothing = smooth(training, options)
    outcome = assess_smoothing(smoothing, training, options) if is_assessed else None
    regressor = (
        outcome.regressor if outcome else LocalRegressor(smoothing.smoother, math.nan, math.nan)
    )
    answer = cast(Smoothed, predict(_predictor(source, training, regressor), query, budget))
    # An assessment lists training rows too, which here would pass for rows of the query.
    of_fit = [found for found in (outcome or smoothing).notices if "rows" not in found]
    answer["warnings"][:0] = _data_notices(training) + of_fit
    answer |= cast(
        Smoothed, {key: value for key, value in smoothing.details.items() if key != "degree"}
    )
    if outcome and options.diagnostics:
        answer["diagnostics"] = _diagnostics(training, outcome, answer["warnings"])
    return answer


def _describe_column(encoder: Encoder) -> ColumnSummary:
    if encoder.type == "category":
        return {"name": encoder.name, "type": "category", "levels": list(encoder.levels)}
    if encoder.type == "time":
        return {"name": encoder.name, "type": "time", "origin": iso_text(encoder.origin)}
    return {"name": encoder.name, "type": "number"}


def _training(source: Roles, options: FitOptions, budget: Budget, n_queries: int) -> Training:
    has_covariance = source.covariance is not None
    options.check_applicable(has_weights=source.weights is not None, has_covariance=has_covariance)

    def claim(n_rows: int, encoding: Encoding) -> None:
        if options.model == "linear":
            claim_linear(options, n_rows, encoding, has_covariance, budget)
        else:
            claim_local(options, n_rows, encoding, n_queries, budget)

    return read_training(
        source, options.categorical, options.missing == "drop", budget.limits, claim
    )


def _predictor(source: Roles, training: Training, regressor: Regressor) -> Predictor:
    weighting: Weighting = (
        "none" if source.weights is None and source.covariance is None else "listed"
    )
    if isinstance(source.weights, str):
        weighting = source.weights
    return Predictor(training.encoding, regressor, weighting, *training.ranges)


def _data_notices(training: Training) -> list[Notice]:
    gaps = "; ".join(place.words for place in training.gaps[:5]) + "; …" * (len(training.gaps) > 5)
    notices = notice_for_rows(
        "rows_dropped",
        f"These rows have a missing value, and were left out: {gaps}.",
        training.missing,
    )
    notices += notice_for_rows(
        "rows_dropped", "These rows have weight 0, and were left out.", training.weightless
    )
    if ones := training.encoding.ones:
        notices += notice(
            "ones_column",
            f"{excerpt(ones.name)} is 1 in every row, so it stands for the intercept and is no "
            "predictor. Where an intercept is fitted beside it, its own term is 0 and has no "
            "statistics.",
        )
    return notices


def _null_notices(outcome: Outcome) -> list[Notice]:
    """Reasons for the null metrics that no other warning explains."""
    notices: list[Notice] = []
    values = dict(outcome.metrics)
    if selection := outcome.details.get("selection"):
        values["loo_mse"] = float(selection["loo_mse"].max())
    if too_large := [name for name, value in values.items() if math.isinf(value)]:
        notices += notice(
            "overflow",
            f"Beyond the range of float64, and so null: {', '.join(too_large)}. Rescale y.",
        )
    explained = any(known["code"] in ("constant_y", "exact_fit") for known in outcome.notices)
    undefined = [name for name, value in values.items() if math.isnan(value)]
    if undefined and not explained:
        notices += notice(
            "undetermined",
            f"Undefined, and so null: {', '.join(undefined)}. Some row alone decides its own "
            "fitted value, so nothing that leaves a row out can be computed, hc3 errors included.",
        )
    return notices


def _diagnostics(training: Training, outcome: Outcome, notices: list[Notice]) -> Diagnostics:
    """Adds to `notices` the rows whose statistics are undefined."""
    used = training.used

    def aligned(values: Floats) -> Floats:
        spread = np.full(len(used), np.nan)
        spread[used] = values
        return spread

    diagnostics: Diagnostics = {
        "fitted": aligned(outcome.fitted),
        "residuals": aligned(outcome.residuals),
    }
    if outcome.influence and outcome.leverage is not None:
        diagnostics["leverage"] = aligned(outcome.leverage)
        diagnostics["studentized"] = aligned(outcome.influence.studentized)
        diagnostics["cooks_distance"] = aligned(outcome.influence.cooks_distance)
        notices += notice_for_rows(
            "undetermined",
            "Without one of these rows the fit is exact or not determined, so its studentized "
            "residual is null, as its Cook's distance may be.",
            used & ~np.isfinite(diagnostics["studentized"] + diagnostics["cooks_distance"]),
        )
    return diagnostics
