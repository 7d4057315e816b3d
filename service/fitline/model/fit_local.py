"""Fit a locally weighted model: settle its bandwidth, then judge it on its own rows."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.design.encoding import Encoding
from fitline.design.training import Training
from fitline.errors import InvalidInputError, SingularError, excerpt
from fitline.model.answers import Details
from fitline.model.budget import Budget
from fitline.model.kernel_widths import read_k, write_k
from fitline.model.notices import Notice, notice, notice_for_rows
from fitline.model.options import FitOptions
from fitline.model.outcome import (
    Outcome,
    constant_y_notice,
    correlation_notice,
    is_constant,
    known_or_nan,
    weighted_residuals,
)
from fitline.model.regressors import LARGEST_LOCAL_VALUE, LocalRegressor
from fitline.solver import local
from fitline.solver.arrays import Floats
from fitline.solver.residuals import influence, mean_absolute, r_squared, root_mean_square

_ROBUST_PASSES = 4
_EXACT = 1e-13  # of the range of y


@dataclass(frozen=True)
class Smoothing:
    smoother: local.Smoother
    details: Details
    notices: list[Notice]


def claim_local(
    options: FitOptions, n_rows: int, encoding: Encoding, n_queries: int, budget: Budget
) -> None:
    """Refuse what cannot be fitted, or may not be, before any of the work."""
    degree, n_columns = int(options.degree), len(encoding.owners)
    has_intercept = encoding.has_intercept(options.fit_intercept)
    n_terms = local.count_terms(n_columns, degree, has_intercept)
    budget.limits.check("max_terms", n_terms, f"The number of local terms at degree {degree}")
    if degree == 2 and any(owner.type == "category" for owner in encoding.owners):
        raise InvalidInputError("A local model with categories has degree 0 or 1.", "/degree")
    if n_rows < max(n_terms, 2):
        raise InvalidInputError(
            f"Too few rows: x has {n_rows} usable row(s), and this local fit needs at least "
            f"{max(n_terms, 2)}.",
            "/x",
        )
    passes = local.SEARCH_EVALUATIONS * _is_automatic(options) + _ROBUST_PASSES * options.robust
    budget.claim_local(n_rows, n_queries + passes * n_rows, n_columns, degree, has_intercept)


def smooth(training: Training, options: FitOptions) -> Smoothing:
    encoding, degree = training.encoding, int(options.degree)
    has_intercept = encoding.has_intercept(options.fit_intercept)
    constant = training.ranges[0] == training.ranges[1]
    if constant.any() and has_intercept:
        name = excerpt(encoding.owners[int(constant.argmax())].name)
        raise SingularError(
            f"{name} does not vary, so no local fit is determined. Vary it, or remove it.",
            "/x",
        )
    for field, values in (("x", training.ranges), ("y", training.y)):
        if np.abs(values).max() > LARGEST_LOCAL_VALUE:
            raise InvalidInputError(
                f"{field} holds a value beyond ±{LARGEST_LOCAL_VALUE:g}, too large for a local "
                "fit. Rescale it; if it stands for a missing value, send null.",
                f"/{field}",
            )
    x = np.ascontiguousarray(training.x)
    problem = local.LocalProblem(x, training.y, degree, training.weights, has_intercept)
    details: Details = {"degree": degree}
    notices: list[Notice] = []
    kernel: local.Kernel
    if _is_automatic(options):
        choice = local.choose_bandwidth(
            problem, "gaussian" if options.model == "lwlr" else "tricube", robust=options.robust
        )
        kernel = choice.kernel
        details["selection"] = {"candidates": choice.candidates, "loo_mse": choice.loo_mse}
        if choice.undersmoothed:
            notices += notice(
                "undersmoothed",
                "The automatic bandwidth follows the data almost point by point, as happens when "
                "the noise is correlated or tiny, or spikes come in long runs. If the curve is too "
                "rough, give a wider one.",
            )
    elif options.model == "lwlr":
        kernel = local.Gaussian(read_k(options.k, encoding))
    else:
        kernel = local.Tricube(float(options.span))
    if isinstance(kernel, local.Tricube):
        details["span"] = kernel.span
    elif options.k != "auto":
        details["k"] = options.k
    else:
        details["k"] = write_k(kernel.k, encoding)
    robustness = local.robustness_weights(problem, kernel) if options.robust else None
    return Smoothing(local.Smoother(problem, kernel, robustness), details, notices)


def assess_smoothing(smoothing: Smoothing, training: Training, options: FitOptions) -> Outcome:
    found = local.assess(smoothing.smoother)
    residuals = training.y - found.fitted
    known = ~np.isnan(found.fitted)
    rows = known if known.any() else ~known  # with no row known, every metric comes out NaN
    weights = None if training.weights is None else training.weights[rows]
    metrics = {
        "r_squared": r_squared(training.y[rows], residuals[rows], weights),
        "rmse": root_mean_square(residuals[rows], weights),
        "mae": mean_absolute(residuals[rows], weights),
        "loo_rmse": root_mean_square(found.loo_residuals[rows], weights),
        "residual_std": found.sigma,
        "df_residual": found.df_residual,
        "df_model": found.df_model,
    }
    undetermined = np.zeros_like(training.used)
    undetermined[training.used] = ~known
    notices = smoothing.notices + notice_for_rows(
        "undetermined",
        "The local fit is singular at these training rows, so the metrics leave them out. "
        "Widen the bandwidth, or remove a dependent column.",
        undetermined,
    )
    if known.any():
        notices += _noise_notices(smoothing.smoother, training, residuals, found.sigma)
    row_influence = None
    if options.diagnostics:
        standardised = weighted_residuals(training, residuals) / found.sigma
        row_influence = influence(standardised, found.leverage, found.df_residual, found.df_model)
    regressor = LocalRegressor(smoothing.smoother, known_or_nan(found.sigma), found.df_residual)
    return Outcome(
        regressor,
        smoothing.details,
        metrics,
        found.fitted,
        residuals,
        notices,
        found.leverage,
        row_influence,
    )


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
    if not training.encoding.is_one_curve:
        return []
    return correlation_notice(
        training.x[:, 0],
        weighted_residuals(training, kept),
        "If the curve misses real features, narrow the bandwidth. If the noise drifts, average "
        "the readings over periods longer than the drift.",
    )


def _is_automatic(options: FitOptions) -> bool:
    return (options.k if options.model == "lwlr" else options.span) == "auto"
