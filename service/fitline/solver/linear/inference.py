"""The statistics of a least squares fit, by R's conventions. NaN stands for undefined."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.linalg import lapack

from fitline.solver.arrays import Floats
from fitline.solver.distributions import f_p_value
from fitline.solver.double_double import Wide, widen
from fitline.solver.linear.raw_terms import RawTerms
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.standard_errors import Uncertainty
from fitline.solver.residuals import influence, mean_absolute, root_mean_square
from fitline.solver.ties import Replicates, group_rows

MOST_DISTINCT = 200_000
_DEGENERATE = 1e-12


def infer(
    solution: Solution, uncertainty: Uncertainty, about_zero: bool = False
) -> tuple[Wide | None, dict[str, float]]:
    """A root R of the coefficients' covariance, R @ R.T, and the metrics in the user's units.

    With `about_zero`, the intercept is explained and tested like any other term.
    """
    problem, df, spread = solution.problem, solution.df_residual, uncertainty.spread
    sums = solution.sums
    covariance_root = None
    if np.isfinite(spread).all():
        factor = solution.factor
        covariance_root = (
            factor.times(spread) if factor.is_wide else widen(uncertainty.of(factor.r_inverse.hi))
        )
    untested = int(problem.basis.has_intercept and not about_zero)
    if about_zero:
        explained = solution.ss_regression + _effects(solution, about_zero)[0] ** 2
        solution = replace(solution, ss_regression=explained)
    n_tested, f_statistic = problem.n_terms - untested, math.nan
    if covariance_root is not None and not solution.is_exact:
        f_statistic = solution.ss_regression / (solution.ss_residual / df) / n_tested
        if uncertainty.kind != "classical":
            contrasts = np.eye(problem.n_terms)[untested:]
            f_statistic = wald_test(uncertainty, _effects(solution, about_zero), contrasts)
    df_test = df if uncertainty.term_df is None else float(uncertainty.term_df[untested:].min())
    statistics = {
        **_sums_of_squares(solution, problem.n_rows - untested),
        "rmse": _in_y_units(solution, math.sqrt(sums.squares / sums.weight)),
        "mae": _in_y_units(solution, sums.sizes / sums.weight),
        "loo_rmse": _in_y_units(solution, sums.left_out_error),
        "f_statistic": f_statistic,
        "f_p_value": f_p_value(f_statistic, n_tested, df_test),
        **_likelihood(solution, sums.log_determinant),
        "durbin_watson": math.nan if solution.is_exact else sums.steps / solution.ss_residual,
    }
    return covariance_root, statistics


def row_influence(solution: Solution) -> dict[str, Floats]:
    df = solution.df_residual
    sigma = math.nan if solution.is_exact else math.sqrt(solution.ss_residual / df)
    standardised = solution.problem.errors.standardise(solution.residuals) / sigma
    return influence(standardised, solution.leverage, df, solution.problem.n_terms)


def error_sizes(solution: Solution, residuals: Floats) -> dict[str, float]:
    """Weighted means, so that they stay in y's units whatever the size of the weights."""
    weights = solution.problem.errors.weights
    return {
        "rmse": _in_y_units(solution, root_mean_square(residuals, weights)),
        "mae": _in_y_units(solution, mean_absolute(residuals, weights)),
    }


def at_unit_weight(solution: Solution, whitened: float, power: int = 1) -> float:
    """A whitened residual, or its square, in the units of the user's y and weights."""
    problem = solution.problem
    return _rescaled(whitened, power * (problem.y_exponent + problem.errors.exponent))


def _in_y_units(solution: Solution, value: float) -> float:
    return _rescaled(value, solution.problem.y_exponent)


def _rescaled(value: float, exponent: int) -> float:
    """Infinite where float64 cannot hold the result, be it too large or too small."""
    if value and not -1021 <= math.frexp(value)[1] + exponent <= 1024 and not math.isnan(value):
        return math.inf
    return math.ldexp(value, exponent)


def _sums_of_squares(solution: Solution, df_total: int) -> dict[str, float]:
    total, df = solution.ss_total or math.nan, solution.df_residual
    sigma = math.sqrt(solution.ss_residual / df) if df else math.nan
    return {
        "r_squared": solution.ss_regression / total,
        "adj_r_squared": 1 - solution.ss_residual / total * df_total / (df or math.nan),
        "residual_std": at_unit_weight(solution, sigma),
        "ss_total": at_unit_weight(solution, solution.ss_total, 2),
        "ss_regression": at_unit_weight(solution, solution.ss_regression, 2),
        "ss_residual": at_unit_weight(solution, solution.ss_residual, 2),
    }


def _likelihood(solution: Solution, log_determinant: float) -> dict[str, float]:
    problem = solution.problem
    n, parameters = problem.n_rows, problem.n_terms + 1  # R counts the variance
    variance = math.nan if solution.is_exact else solution.ss_residual / n
    log_variance = math.log(variance) + problem.y_exponent * math.log(4)
    deviance = n * (math.log(2 * math.pi) + 1 + log_variance) - log_determinant
    return {
        "log_likelihood": -deviance / 2,
        "aic": deviance + 2 * parameters,
        "bic": deviance + math.log(n) * parameters,
    }


def wald_test(
    uncertainty: Uncertainty, effects: Floats, contrasts: Floats, n_given: int = 0
) -> float:
    """F, that some contrasts (k, terms) in the orthonormal basis are 0, but the first `n_given`."""
    mixed = uncertainty.of(contrasts).T
    triangle = np.triu(lapack.dgeqrf(mixed, lwork=64 * len(contrasts))[0][: len(contrasts)])
    sizes = np.abs(triangle.diagonal())
    if not (sizes > _DEGENERATE * np.linalg.norm(triangle, axis=0)).all():
        return math.nan
    whitened = lapack.dtrtrs(triangle, contrasts @ effects, trans=1)[0][n_given:]
    return float(whitened @ whitened) / len(whitened)


def type_two_tests(
    solution: Solution,
    uncertainty: Uncertainty,
    raw: RawTerms,
    tested: Iterable[tuple[list[int], list[int]]],
) -> Iterator[tuple[float, float]]:
    """F and its p, for each set of terms, in the model without the second set, which holds it."""
    r_inverse, df = solution.factor.r_inverse, uncertainty.term_df
    effects = _effects(solution, about_zero=solution.problem.basis.has_intercept)
    directions = cache(lambda: raw.directions(r_inverse))
    # A term that is tested alone needs no factorisation: its F is the square of its t.
    spreads = uncertainty.of(r_inverse.hi)
    alone = (np.square(r_inverse.hi @ effects) / np.square(spreads).sum(axis=1)).tolist()
    for terms, higher in tested:
        f = math.nan
        if solution.df_residual and not solution.is_exact:
            # Raw powers of a year are nearly parallel, so use the centred ones where they will do.
            is_same = raw.are_untouched(higher) and raw.are_untouched(higher + terms)
            if is_same and len(terms) == 1 and not higher:
                f = alone[terms[0]] if math.isfinite(alone[terms[0]]) else math.nan
            else:
                contrasts = (r_inverse.hi if is_same else directions())[higher + terms]
                f = wald_test(uncertainty, effects, contrasts, len(higher))
        yield f, f_p_value(f, len(terms), solution.df_residual if df is None else df[terms].min())


def _effects(solution: Solution, about_zero: bool) -> Floats:
    """y in the orthonormal basis; `about_zero`, without the centring of y."""
    effects = solution.factor.projection.copy()
    effects[0] += about_zero * solution.problem.y_shift / solution.factor.r_inverse.hi[0, 0]
    return effects


def lack_of_fit(solution: Solution, replicates: Replicates) -> dict[str, float]:
    """The scatter of replicates' means about the fit, against their scatter about those means."""
    problem, n_groups = solution.problem, len(replicates.means)
    df_fit, df_pure = n_groups - problem.n_terms, problem.n_rows - n_groups
    between, within = float(replicates.means**2 @ replicates.weights), replicates.within
    if df_fit <= 0 or solution.is_exact or not within > 1e-18 * between:
        return {}
    f = between / within * df_pure / df_fit
    return {"lack_of_fit_f": f, "lack_of_fit_p_value": f_p_value(f, df_fit, df_pure)}


def replicates_in_pieces(solution: Solution) -> Replicates | None:
    """None if there are more distinct rows than are worth holding."""
    whole = None
    for part in solution.map(_replicates_of):
        whole = whole.plus(part) if whole and part else part
        if whole is None or len(whole.keys) > MOST_DISTINCT:
            return None
    return whole


def _replicates_of(solution: Solution) -> Replicates | None:
    assert solution.problem.piece
    ties = group_rows(solution.problem.piece.columns)
    if ties.n_groups > MOST_DISTINCT:
        return None
    return Replicates.of(ties, solution.residuals, solution.problem.errors.weights)
