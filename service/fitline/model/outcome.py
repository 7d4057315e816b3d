"""What fitting yields for any kind of model, before it is written up."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.design.training import Training
from fitline.model.answers import Details
from fitline.model.notices import Notice, notice
from fitline.model.regressors import Regressor
from fitline.solver.arrays import Floats
from fitline.solver.residuals import Influence, correlation_along


@dataclass(frozen=True)
class Outcome:
    """Arrays cover the rows used. In `metrics`, NaN is undefined and infinity is overflow."""

    regressor: Regressor
    details: Details
    metrics: dict[str, float]
    fitted: Floats
    residuals: Floats
    notices: list[Notice]
    leverage: Floats | None = None
    influence: Influence | None = None


def weighted_residuals(training: Training, residuals: Floats) -> Floats:
    if training.covariance is not None:
        return np.asarray(residuals / np.sqrt(training.covariance.diagonal()))
    return residuals if training.weights is None else residuals * np.sqrt(training.weights)


def known_or_nan(sigma: float) -> float:
    """A spread that float64 cannot hold gives no interval."""
    return sigma if math.isfinite(sigma) else math.nan


def is_constant(y: Floats) -> bool:
    return bool(y[0] == y[-1] and (y == y[0]).all())


def constant_y_notice() -> list[Notice]:
    return notice(
        "constant_y",
        "y is the same in every row, so r_squared and the tests are 0/0, and null.",
    )


def correlation_notice(x: Floats, weighted: Floats, remedy: str) -> list[Notice]:
    """For the weighted residuals of a fit in one predictor."""
    correlation = correlation_along(x, weighted / np.abs(weighted).max())
    if correlation is None:
        return []
    return notice(
        "correlated_residuals",
        f"Neighbouring residuals along x are correlated ({correlation:.2f}), so standard errors "
        f"and intervals are too narrow. {remedy}",
    )
