"""Predictions for new rows, aligned with them, each null explained."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas

from fitline.design.design import Design
from fitline.design.reach import Reach
from fitline.design.weights import rule_weights
from fitline.errors import InvalidInputError
from fitline.fields import NUMBER_BYTES, to_json
from fitline.limits import Limits
from fitline.methods.base import Band, Evaluation
from fitline.methods.report import is_constant
from fitline.model.answers import Scores
from fitline.model.model import Model
from fitline.model.options import PredictOptions
from fitline.notices import Notice, notice, notice_for_rows
from fitline.solver.arrays import Floats, Mask, any_in_row
from fitline.solver.linear.coded import Predictors, column_of, replaced, unusable_rows
from fitline.solver.residuals import mean_absolute, r_squared, root_mean_square
from fitline.tables.roles import Series, require_length
from fitline.tables.table import Place, Table


@dataclass(frozen=True, slots=True)
class Query:
    table: Table
    field: str  # where the request holds the table
    options: PredictOptions
    y: Series | None = None
    weights: Series | None = None


def prediction_cost(model: Model, query: Query, limits: Limits) -> float:
    """Rough seconds. It refuses a query that is past a limit."""
    n_rows = query.table.n_rows
    n_cells = n_rows * max(len(model.reach.lows), model.design.n_predictors)
    model.design.check_size(n_rows, limits)
    seconds = n_cells * 5e-9 + answer_cost(model.design, query, limits) + model.query_seconds
    return seconds + model.fitted.cost(n_rows, bool(query.options.interval), limits)


def answer_cost(design: Design, query: Query, limits: Limits) -> float:
    """Rough seconds to write it. Records that leave out their keys can ask for a great deal."""
    table, options, columns = query.table, query.options, design.inputs.factors
    limits.check("max_values", table.n_rows * len(columns), "Rows × columns")
    row_bytes = NUMBER_BYTES * (4 if options.interval else 1)
    if options.slopes:
        row_bytes += NUMBER_BYTES * len(columns)
    if options.slopes and table.shape == "records":
        row_bytes += len(to_json([column.name for column in columns]))
    limits.check("max_answer_bytes", table.n_rows * row_bytes, "The size of the answer in bytes")
    return table.n_rows * row_bytes * 1e-8


@np.errstate(all="ignore")  # what is not finite leaves as null, with a warning
def predict(model: Model, query: Query) -> dict[str, Any]:
    table, options = query.table.using(query.options), query.options
    unknown = np.zeros(table.n_rows, bool) if options.unknown == "null" else None
    x = model.fitted.design.inputs.predictors(table, f"/{query.field}", unknown)
    notices = _extrapolation_notices(model.reach, x, model.design.has_range)
    missing = None if x is table.matrix else unusable_rows(x, np.isnan)
    if missing is not None or unknown is not None:
        missing = np.zeros(len(x), bool) if missing is None else missing
        notices += notice_for_rows(
            "missing_input", "These rows have a missing value, so their answers are null.", missing
        )
        if unknown is not None:
            notices += notice_for_rows(
                "unknown_level",
                "These rows have a level that the model has not seen, so their answers are null.",
                unknown,
            )
            missing |= unknown
        x = replaced(x, missing, model.reach.highs)  # its answers are blanked below
    band = _band(model, query, x) if options.interval else None
    found = model.evaluate(x, band, options.slopes)

    answer: dict[str, Any] = {"predictions": found.values}
    if found.bounds:
        answer |= found.bounds._asdict()
    notices += _evaluation_notices(found, answer, missing)
    if missing is not None:
        for values in (*answer.values(), *([] if found.slopes is None else [found.slopes])):
            values[missing] = np.nan
    if found.slopes is not None:
        answer["slopes"] = _shaped_like(table, model.design.inputs, found.slopes)
    if query.y:
        require_length(query.y, table.n_rows, query.field)
        answer["metrics"] = scores(query.y.using(options).numbers(), found.values, notices)
    answer["warnings"] = notices
    return answer


def _extrapolation_notices(reach: Reach, x: Predictors, has_range: Mask | bool) -> list[Notice]:
    notices: list[Notice] = []
    if (outside := reach.outside(x, has_range)) is not None:
        message = "These rows lie outside the range of the training data."
        notices += notice_for_rows("extrapolation", message, outside)
    if (far := reach.far_in_combination(x)) is not None:
        notices += notice_for_rows(
            "extrapolation",
            "In these rows each value is within its range, but their combination is far from any "
            "in the training data.",
            far if outside is None else far & ~outside,
        )
    return notices


def listed_weights(model: Model, weights: Series | None, n_rows: int, field: str) -> Floats | None:
    """The weights sent for new readings; None where the model's own rule, or 1, applies."""
    if weights is None:
        if model.weighting == "listed":
            raise InvalidInputError(
                "The model was fitted with listed weights or a covariance, so this interval needs "
                "query_weights: the inverse variance of each new reading, on the same scale.",
                "/query_weights",
            )
        return None
    require_length(weights, n_rows, field)
    values = weights.numbers()
    if not (values > 0).all():
        pointer, words = weights.place(int((values > 0).argmin()))
        raise InvalidInputError(f"{words} must be a weight above 0.", pointer)
    return values


def _band(model: Model, query: Query, x: Predictors) -> Band:
    if cause := model.fitted.why_no_interval:
        raise InvalidInputError(
            f"The interval is a least squares formula, {cause}. Leave it out, or fit by plain "
            "least squares.",
            "/interval",
        )
    level = model.level_for(query.options)
    if query.options.interval == "confidence":
        return Band(level)
    weights = listed_weights(model, query.weights, len(x), query.field)
    if weights is not None or model.weighting in ("none", "listed"):
        return Band(level, np.ones(len(x)) if weights is None else weights)

    def place(row: int) -> Place:
        table, axis = query.table, model.design.axis
        return table.place(row, table.find(axis.name, "") if axis and table.named else 0)

    return Band(level, rule_weights(model.weighting, column_of(x, 0), place, "query_weights"))


def _evaluation_notices(
    found: Evaluation, columns: dict[str, Floats], missing: Mask | None
) -> list[Notice]:
    asked: Mask | bool = True if missing is None else ~missing
    notices: list[Notice] = []
    if found.thin is not None:
        notices += notice_for_rows(
            "thin_support",
            "These rows are far from every training point: more than 3k, or for LOESS, half "
            "the neighbourhood's radius. Or their level has too few rows near them to show the "
            "curve. Their answers extend the nearest few, and may be wild.",
            found.thin & asked,
        )
    arrays = [*columns.values(), *([] if found.slopes is None else found.slopes.T)]
    if math.isfinite(sum(map(blas.dasum, arrays))):  # the quickest test of many values, or of one
        return notices
    undefined = np.broadcast_to(found.undefined, found.values.shape)
    notices += notice_for_rows(
        "outside_domain",
        "The formula is undefined at these rows, so their answers are null. A log needs a value "
        "above 0, and a month, weekday or hour must have been in the training data.",
        undefined & asked,
    )
    asked &= ~undefined
    singular = np.broadcast_to(found.singular, found.values.shape)
    overflow = (any_in_row(np.isinf(arrays).T) | np.isnan(found.values)) & ~singular
    notices += notice_for_rows(
        "overflow",
        "Answers for these rows are beyond the range of float64, and null.",
        overflow & asked,
    )
    notices += notice_for_rows(
        "undetermined",
        "The local fit is numerically singular at these rows, so their answers are null. Widen "
        "the bandwidth, lower the degree, or remove a column that follows from the others.",
        singular & asked,
    )
    notices += notice_for_rows(
        "undetermined",
        "The interval or slope of these rows is null: the model has no residual degrees of "
        "freedom, or too few distinct points decide the fit there.",
        any_in_row(np.isnan(arrays).T) & ~(overflow | singular) & asked,
    )
    return notices


def _shaped_like(table: Table, design: Design, slopes: Floats) -> Any:
    """A category or a column of ones has no slope of its own, and gets 0."""
    columns, position = {}, 0
    for factor in design.factors:
        if factor.is_quantity:
            columns[factor.name] = slopes[:, position]
        elif not table.named and len(table.names) >= len(design.factors):
            columns[factor.name] = np.zeros(len(slopes))
        position += factor.width
    return in_shape_of(table, columns)


def in_shape_of(table: Table, columns: dict[str, Floats]) -> Any:
    if table.shape == "columns":
        return columns
    rows = np.column_stack(list(columns.values())) if columns else np.empty((table.n_rows, 0))
    if table.shape == "records":
        return [dict(zip(columns, row, strict=True)) for row in rows.tolist()]
    return rows[:, 0] if table.shape == "flat" else rows


def scores(y: Floats, predictions: Floats, notices: list[Notice]) -> Scores:
    """Adds to `notices` why a row or a score is left out."""
    notices += notice_for_rows(
        "missing_input", "These rows have no y, so metrics leave them out.", np.isnan(y)
    )
    scored = np.isfinite(y) & np.isfinite(predictions)
    if not scored.any():
        return {"rmse": None, "mae": None, "r_squared": None}
    residuals = y[scored] - predictions[scored]
    found = root_mean_square(residuals), mean_absolute(residuals), r_squared(y[scored], residuals)
    if is_constant(y[scored]):
        notices += notice("constant_y", "y does not vary over these rows, so r_squared is null.")
    elif not np.isfinite(found).all():
        notices += notice("overflow", "A metric is beyond the range of float64, and null.")
    return {"rmse": found[0], "mae": found[1], "r_squared": found[2]}
