"""A local fit judged on its own rows."""

import math

import numpy as np

from fitline.design.row_order import row_orders
from fitline.design.training import Training
from fitline.methods.base import Needs
from fitline.methods.noise import unequal_noise_notice
from fitline.methods.report import Report, constant_y_notice, is_constant, runs_along_x
from fitline.notices import Notice, notice, notice_for_rows
from fitline.solver import local
from fitline.solver.arrays import Floats, Indices
from fitline.solver.local.noise import LocalDrift, assess_noise, path_through
from fitline.solver.local.replicates import Replication
from fitline.solver.noise import Noise
from fitline.solver.noise.drift import short_range_correlation
from fitline.solver.noise.trace import RowOrder
from fitline.solver.residuals import influence, mean_absolute, r_squared, root_mean_square
from fitline.solver.ties import are_replicates

_LONG_RUN = 5
_EXACT = 1e-11  # of the range of y


def assess(
    smoother: local.Smoother, training: Training, needs: Needs, report: Report, follows_noise: bool
) -> tuple[Noise, Floats | None, LocalDrift | None]:
    """Add the metrics, the rows and their warnings to `report`. Returns as `assess_noise` does."""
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
        training.rows_given(~known),
    )
    noise, variances, drift = Noise.even(found.sigma, found.df_residual), None, None
    exact = _exactness_notice(smoother, training, residuals, found.sigma) if known.any() else []
    if exact or not known.any():
        report.notices += exact
        return noise, variances, drift
    report.notices += _lack_of_fit_notice(smoother, residuals, found.df_residual)
    if follows_noise and math.isfinite(found.sigma):
        problem, categories = smoother.problem, training.design.category_spans
        order = (
            neighbour_order(training, problem)
            if training.design.axis
            else path_through(problem.x, categories)
        )
        noise, variances, drift = assess_noise(problem, found, order, categories)
        report.notices += unequal_noise_notice(
            noise.profile, training.design, "Intervals follow it."
        )
    if drift or runs_along_x(training, _kept(smoother, residuals)):
        report.notices += notice(
            "correlated_residuals",
            "Neighbouring residuals along x are alike: the curve misses real features, or the "
            f"noise drifts. Intervals {'are widened for that' if drift else 'may be too narrow'}. "
            "If features are missed, narrow the bandwidth.",
        )
    return noise, variances, drift


def neighbour_order(training: Training, problem: local.LocalProblem) -> Indices:
    """Along the one predictor, with ties in no order; or else as the rows were measured."""
    rows = np.arange(len(training.y))
    if not training.design.axis:
        return np.asarray((*row_orders(training), RowOrder())[0].take(rows))
    if problem.is_line and not (problem.sorting.has_ties or training.design.formula_inputs):
        return problem.sorting.order
    x = training.along
    if not (x[1:] > x[:-1]).all():
        rows = np.random.default_rng(0).permutation(rows)
        return rows[x[rows].argsort()]
    return rows


def undersmoothing_notice(
    training: Training, problem: local.LocalProblem, choice: local.Choice
) -> list[Notice]:
    has_time = any(factor.day_zero is not None for factor in training.design.inputs.factors)
    if not has_time and 2 * len(problem.sorting.distinct) <= len(problem.y):
        return []  # a designed experiment, whose replicates show how closely it can be followed
    if not choice.undersmoothed:
        y = training.y[neighbour_order(training, problem)] if training.design.axis else np.empty(0)
        if 0 in choice.loo_mse or not short_range_correlation(y)[1]:  # with no noise, none drifts
            return []
    if training.design.n_predictors > 1:
        return notice(
            "undersmoothed",
            "The automatic bandwidth spends a degree of freedom on every few rows, so the fit is "
            "rough and its band less sure. Fit more rows, or remove any column that does not "
            f"matter.{' lwlr copes with those better.' * (choice.kernel.family == 'tricube')}",
        )
    return notice(
        "undersmoothed",
        "The automatic bandwidth follows wiggles of a few rows. The data cannot say whether those "
        'are signal or drifting noise. If they are noise, set leave_out to "blocks", or give a '
        "wider bandwidth; as it is, the confidence band takes them for signal.",
    )


def rejection_notice(training: Training, smoother: local.Smoother) -> list[Notice]:
    if (robustness := smoother.robustness) is None or robustness.all():
        return []
    is_rejected = robustness[neighbour_order(training, smoother.problem)] == 0
    edges = np.flatnonzero(np.diff(is_rejected, prepend=False, append=False))
    longest = int((edges[1::2] - edges[::2]).max())
    message = "The robust fit gave these training rows no weight."
    if longest >= _LONG_RUN:
        message += (
            f" {longest:,} of them are a run of neighbours, which may be a real feature that the "
            "curve and its band now leave out. If so, turn robust off, or narrow the bandwidth."
        )
    return notice_for_rows("rows_rejected", message, training.rows_given(robustness == 0))


def _lack_of_fit_notice(smoother: local.Smoother, residuals: Floats, df: float) -> list[Notice]:
    n_rows, n_sites = len(residuals), len(smoother.merged.sites.y)
    if not are_replicates(n_rows - n_sites, n_rows):
        return []
    if (f := Replication(smoother.merged).lack_of_fit(residuals, df)) is None:
        return []
    return notice(
        "lack_of_fit",
        f"Replicates agree with each other far better than with the curve (F = {f:.4g}). Unless "
        "they share an error, it misses something: narrow the bandwidth, or raise the degree.",
    )


def _kept(smoother: local.Smoother, residuals: Floats) -> Floats:
    return np.nan_to_num(residuals) * (1 if smoother.robustness is None else smoother.robustness)


def _exactness_notice(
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
    kept = _kept(smoother, residuals)
    if np.abs(kept).max() <= _EXACT * np.ptp(training.y) + np.spacing(np.abs(training.y).max()):
        return notice(
            "exact_fit",
            "The curve passes through every point that it does not reject, so its intervals have "
            "no width. Unless the data have no noise, widen the bandwidth.",
        )
    return []
