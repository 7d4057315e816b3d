"""A local fit judged on its own rows."""

import math

import numpy as np

from fitline.design.training import Training
from fitline.methods.base import Needs
from fitline.methods.report import Report, constant_y_notice, correlation_notice, is_constant
from fitline.notices import Notice, notice, notice_for_rows
from fitline.solver import local
from fitline.solver.arrays import Floats
from fitline.solver.residuals import influence, mean_absolute, r_squared, root_mean_square

_EXACT = 1e-13  # of the range of y


def assess(smoother: local.Smoother, training: Training, needs: Needs, report: Report) -> None:
    """Add the metrics, the rows and their warnings to `report`."""
    found = local.assess(smoother)
    residuals = training.y - found.fitted
    known = ~np.isnan(found.fitted)
    rows = known if known.any() else ~known  # with no row known, every metric comes out NaN
    weights = None if training.weights is None else training.weights[rows]
    report.metrics = {
        "r_squared": r_squared(training.y[rows], residuals[rows], weights),
        "rmse": root_mean_square(residuals[rows], weights),
        "mae": mean_absolute(residuals[rows], weights),
        "loo_rmse": root_mean_square(found.loo_residuals[rows], weights),
        "residual_std": found.sigma,
        "df_residual": found.df_residual,
        "df_model": found.df_model,
    }
    report.rows = {"fitted": found.fitted, "residuals": residuals}
    if needs.diagnostics:
        standardised = training.weighted(residuals) / found.sigma
        report.rows |= influence(standardised, found.leverage, found.df_residual, found.df_model)
    report.notices += notice_for_rows(
        "undetermined",
        "The local fit is singular at these training rows, so the metrics leave them out. "
        "Widen the bandwidth, or remove a dependent column.",
        training.used & np.isnan(training.as_given(found.fitted)),
    )
    if known.any():
        report.notices += _noise_notices(smoother, training, residuals, found.sigma)


def _noise_notices(
    smoother: local.Smoother, training: Training, residuals: Floats, sigma: float
) -> list[Notice]:
    if is_constant(training.y):
        return constant_y_notice()
    if math.isnan(sigma):
        return notice(
            "exact_fit",
            "The curve passes through every point and has no residual degrees of freedom, so "
            "residual_std and intervals are null. Widen the bandwidth.",
        )
    kept = np.nan_to_num(residuals) * (1 if smoother.robustness is None else smoother.robustness)
    if np.abs(kept).max() <= _EXACT * np.ptp(training.y) + np.spacing(np.abs(training.y).max()):
        return notice(
            "exact_fit",
            "The curve passes through every point that it does not reject, so its intervals have "
            "no width. Unless the data have no noise, widen the bandwidth.",
        )
    return correlation_notice(
        training,
        kept,
        "If the curve misses real features, narrow the bandwidth. If the noise drifts, average "
        "the readings over periods longer than the drift.",
    )
