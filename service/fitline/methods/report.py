"""What a method says of its fit, and the shape that this takes in the answer of /fit."""

from dataclasses import dataclass, field
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from fitline.design.factors import ColumnSummary
from fitline.design.training import Training
from fitline.fields import Values, sent_as
from fitline.notices import Notice, notice
from fitline.solver.arrays import Floats, Indices, Mask
from fitline.solver.residuals import correlation_along, runs_of_rows


@dataclass
class Report:
    fields: dict[str, Any]  # the method's own, in the answer
    notices: list[Notice]
    metrics: dict[str, float] = field(default_factory=dict)  # NaN: undefined; infinity: overflow
    rows: dict[str, Floats] = field(default_factory=dict)  # the diagnostics of the rows used


class Metrics(TypedDict):
    """A statistic that is not valid for the model or its loss is absent."""

    r_squared: NotRequired[float | None]
    adj_r_squared: NotRequired[float | None]
    rmse: float | None
    mae: float | None
    loo_rmse: NotRequired[float | None]
    residual_std: NotRequired[float | None]
    df_residual: NotRequired[float | None]
    df_model: NotRequired[float | None]
    ss_total: NotRequired[float | None]
    ss_regression: NotRequired[float | None]
    ss_residual: NotRequired[float | None]
    f_statistic: NotRequired[float | None]
    f_p_value: NotRequired[float | None]
    log_likelihood: NotRequired[float | None]
    aic: NotRequired[float | None]
    bic: NotRequired[float | None]
    durbin_watson: NotRequired[float | None]
    lack_of_fit_f: NotRequired[float | None]
    lack_of_fit_p_value: NotRequired[float | None]
    sum_abs_residuals: NotRequired[float | None]
    sum_quantile_loss: NotRequired[float | None]
    scale: NotRequired[float | None]


class Selection(TypedDict):
    """The values tried for an automatic choice, and the leave-one-out error of each."""

    candidates: Annotated[Floats, sent_as(list[float])]
    loo_mse: Values


class Diagnostics(TypedDict):
    """One value for each row sent; null for a row left out."""

    fitted: Values
    residuals: Values
    leverage: NotRequired[Values]
    studentized: NotRequired[Values]
    cooks_distance: NotRequired[Values]


class AnyFit(TypedDict):
    """What every method's answer holds."""

    model_id: str
    expires_at: NotRequired[str]
    name: NotRequired[str]
    n_used: int
    degree: int
    formula: NotRequired[str]
    knots: NotRequired[Annotated[dict[str, list[float]], Field(description="Of each spline.")]]
    weights: NotRequired[Annotated[str, Field(description="none, listed, covariance, or a rule.")]]
    standard_errors: NotRequired[Annotated[str, Field(description="The kind that was used.")]]
    level: NotRequired[float]
    selection: NotRequired[Selection]
    metrics: Metrics
    response: NotRequired[Annotated[str, Field(description="The name of y.")]]
    columns: list[ColumnSummary]
    diagnostics: NotRequired[Diagnostics]
    warnings: list[Notice]


def is_constant(y: Floats) -> bool:
    return bool(y[0] == y[-1] and (y == y[0]).all())


def constant_y_notice() -> list[Notice]:
    return notice(
        "constant_y",
        "y is the same in every row, so r_squared and the tests are 0/0, and null.",
    )


def runs_along_x(training: Training, residuals: Floats) -> float | None:
    """For one curve: the correlation of neighbouring residuals, if it is strong."""
    if not training.design.axis:
        return None
    rows = runs_of_rows(len(residuals))
    weighted = training.weighted(residuals)[rows]
    return correlation_along(training.along[rows], weighted / np.abs(weighted).max())


def irreplaceable_notice(
    training: Training, rows: Mask | Indices, consequence: str
) -> list[Notice]:
    message = (
        "Each of these training rows alone decides its fitted value, so it cannot be left out. "
        + consequence
    )
    given = training.row_numbers(rows)
    return [{"code": "undetermined", "message": message, "rows": given}] if len(given) else []
