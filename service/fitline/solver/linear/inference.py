"""The tests and statistics of a least squares fit, by R's conventions. NaN stands for undefined."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from fitline.solver.arrays import Floats, PerFit
from fitline.solver.distributions import f_p_value
from fitline.solver.double_double import Wide, widen
from fitline.solver.linear.metrics import Totals, metrics_of, rescaled
from fitline.solver.linear.products import row_squares
from fitline.solver.linear.sandwiches import Uncertainty
from fitline.solver.linear.solution import Solution
from fitline.solver.residuals import influence, mean_absolute, root_mean_square
from fitline.solver.ties import Replicates, group_rows

MOST_DISTINCT = 200_000
_DEGENERATE = 1e-12
_MANY = 200  # terms in one test, beyond which it is quicker to fit the others


def infer(
    solution: Solution, uncertainty: Uncertainty, about_zero: bool = False
) -> tuple[Wide | None, dict[str, float]]:
    """A root R of the coefficients' covariance, R @ R.T, and the metrics in the user's units.

    With `about_zero`, the intercept is explained and tested like any other term.
    """
    problem, spread = solution.problem, uncertainty.spread
    covariance_root = None
    if np.isfinite(spread).all():
        factor = solution.factor
        covariance_root = (
            factor.times(spread) if factor.is_wide else widen(uncertainty.of(factor.r_inverse.hi))
        )
    untested = int(problem.basis.has_intercept and not about_zero)
    explained = solution.ss_regression
    if about_zero:
        explained += _effects(solution, about_zero)[0] ** 2
    test: tuple[float, float] | None = None
    if covariance_root is None or solution.is_exact:
        test = math.nan, math.nan
    elif uncertainty.kind != "classical":
        test = robust_f(solution, uncertainty, about_zero)
    totals = Totals(
        problem.n_rows,
        problem.n_terms,
        problem.n_terms - untested,
        explained,
        solution.ss_residual,
        solution.sums,
        problem.y_exponent,
        problem.errors.exponent,
        solution.is_exact,
    )
    metrics = metrics_of(totals, test)
    return covariance_root, {name: float(value) for name, value in metrics.items()}


def robust_f(
    solution: Solution, uncertainty: Uncertainty, about_zero: bool = False
) -> tuple[float, float]:
    """The test of the whole model where errors are not classical, and its degrees of freedom."""
    untested = int(solution.problem.basis.has_intercept and not about_zero)
    uncertainty = uncertainty.for_test_of(range(untested, solution.problem.n_terms))
    contrasts, df = np.eye(solution.problem.n_terms)[untested:], uncertainty.term_df
    f = float(wald_test(uncertainty.of(contrasts), contrasts @ _effects(solution, about_zero)))
    return f, solution.df_residual if df is None else float(df[untested:].min())


def row_influence(solution: Solution) -> dict[str, Floats]:
    df = solution.df_residual
    sigma = math.nan if solution.is_exact else math.sqrt(solution.ss_residual / df)
    standardised = solution.problem.errors.standardise(solution.residuals) / sigma
    if solution.factor.is_wide:  # what came with the fit is good enough only for sums
        solution = replace(solution, known_leverage=None)
    return influence(standardised, solution.leverage, df, solution.problem.n_terms)


def error_sizes(solution: Solution, residuals: Floats) -> dict[str, float]:
    """Weighted means, so that they stay in y's units whatever the size of the weights."""
    weights = solution.problem.errors.weights
    return {
        "rmse": _in_y_units(solution, root_mean_square(residuals, weights)),
        "mae": _in_y_units(solution, mean_absolute(residuals, weights)),
    }


def at_unit_weight(solution: Solution, whitened: float) -> float:
    """A whitened residual, in the units of the user's y and weights."""
    problem = solution.problem
    return float(rescaled(whitened, problem.y_exponent + problem.errors.exponent))


def _in_y_units(solution: Solution, value: float) -> float:
    return float(rescaled(value, solution.problem.y_exponent))


def wald_test(roots: Floats, estimates: Floats, n_given: int = 0) -> PerFit:
    """F, that some estimates (…, k) are 0, in a model without the first `n_given`.

    `roots` (…, k, terms) times its transpose is their covariance.
    """
    triangle = np.asarray(np.linalg.qr(roots.mT, mode="r"))
    sizes = np.abs(triangle.diagonal(axis1=-2, axis2=-1))
    is_sound = (sizes > _DEGENERATE * np.sqrt(np.vecdot(roots, roots))).all(axis=-1)
    triangle[~is_sound] = np.eye(estimates.shape[-1])
    whitened = np.linalg.solve(triangle.mT, estimates[..., None])[..., n_given:, 0]
    return np.where(is_sound, np.vecdot(whitened, whitened) / whitened.shape[-1], np.nan)


def type_two_tests(
    solution: Solution,
    uncertainty: Uncertainty,
    tested: Iterable[tuple[list[int], list[int]]],
) -> tuple[list[float], list[float]]:
    """F and its p, for each set of terms, in the model without the second set, which holds it."""
    r_inverse, raw = solution.factor.r_inverse, solution.problem.raw
    effects = _effects(solution, about_zero=solution.problem.basis.has_intercept)
    # A term that is tested alone needs no factorisation: its F is the square of its t.
    spreads = uncertainty.of(r_inverse.hi)
    estimates = solution.own_curve.coefficients.hi
    alone = (np.square(estimates) / row_squares(spreads)).tolist()
    tests = []
    for terms, higher in tested:
        f, own = math.nan, uncertainty.for_test_of(terms)
        if solution.df_residual and not solution.is_exact:
            # Raw powers of a year are nearly parallel, so use the centred ones where they will do.
            is_same = raw.are_untouched(higher) and raw.are_untouched(higher + terms)
            if is_same and len(terms) == 1 and not higher:
                f = alone[terms[0]] if math.isfinite(alone[terms[0]]) else math.nan
            elif is_same and not higher and uncertainty.kind == "classical" and len(terms) > _MANY:
                f = _left_by_others(solution, terms) / len(terms) / uncertainty.noise.sigma**2
            else:
                contrasts, values = r_inverse.hi[higher + terms], estimates[higher + terms]
                if not is_same:
                    contrasts = _raw_contrasts(solution, terms, higher)
                    values = contrasts @ effects
                f = float(wald_test(own.of(contrasts), values, len(higher)))
        df_of_f = solution.df_residual if own.term_df is None else own.term_df[terms].min()
        tests.append((f, len(terms), df_of_f))
    statistics, *dfs = np.reshape(tests, (-1, 3)).T
    return statistics.tolist(), f_p_value(statistics, *dfs).tolist()


def _raw_contrasts(solution: Solution, terms: list[int], higher: list[int]) -> Floats:
    """In a model without the higher terms, their shares in the others only cost digits."""
    raw, r_inverse = solution.problem.raw, solution.factor.r_inverse
    if not raw.are_untouched(higher):
        return raw.directions(r_inverse)[higher + terms]
    hi, lo = r_inverse.hi.copy(), r_inverse.lo.copy()
    hi[higher] = lo[higher] = 0
    return np.vstack([r_inverse.hi[higher], raw.convert(Wide(hi, lo)).hi[terms]])


def _left_by_others(solution: Solution, terms: list[int]) -> float:
    """The squares that the model explains, and would not without these terms."""
    r_inverse, effects = solution.factor.r_inverse.hi, _effects(solution, about_zero=0 in terms)
    others = np.delete(np.arange(len(effects)), terms)
    units = np.equal.outer(np.arange(len(effects)), others).astype(np.float64)
    spanned = np.linalg.qr(lapack.dtrtrs(r_inverse, units)[0])[0]
    left = effects - spanned @ (effects @ spanned)
    return float(left @ left)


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
    return {"lack_of_fit_f": f, "lack_of_fit_p_value": float(f_p_value(f, df_fit, df_pure))}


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
