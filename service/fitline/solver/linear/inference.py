"""The statistics of a least squares fit, by R's conventions. NaN stands for undefined."""

import math
from typing import Literal

import numpy as np

from fitline.solver import double_double as dd
from fitline.solver.arrays import Floats
from fitline.solver.distributions import f_p_value
from fitline.solver.double_double import Wide
from fitline.solver.linear.covariance import ALL_ROWS
from fitline.solver.linear.solution import Solution
from fitline.solver.residuals import freedom, influence, mean_absolute, root_mean_square

StandardErrors = Literal["classical", "hc3", "hac"]


def infer(
    solution: Solution, standard_errors: StandardErrors
) -> tuple[Wide | None, dict[str, float]]:
    """A root R of the coefficients' covariance, R @ R.T, and the metrics in the user's units."""
    problem, df = solution.problem, solution.df_residual
    sigma = math.sqrt(solution.ss_residual / df) if df else math.nan
    if standard_errors == "classical" or not df:
        spread = sigma * np.eye(problem.n_terms)
    else:
        spread = _hc3(solution) if standard_errors == "hc3" else _newey_west(solution)
    covariance_root = (
        dd.matmul(solution.factor.r_inverse, dd.widen(spread))
        if np.isfinite(spread).all()
        else None
    )

    n_tested = problem.n_terms - problem.basis.has_intercept
    f_statistic = math.nan
    if covariance_root is not None and not solution.is_exact:
        classical = solution.ss_regression / (solution.ss_residual / df)
        wald = classical if standard_errors == "classical" else _wald(solution, spread)
        f_statistic = wald / n_tested
    statistics = {
        **_sums_of_squares(solution, sigma),
        **error_sizes(solution, solution.residuals),
        "loo_rmse": _in_y_units(solution, root_mean_square(*_left_out(solution))),
        "f_statistic": f_statistic,
        "f_p_value": f_p_value(f_statistic, n_tested, df),
        **_likelihood(solution),
        "durbin_watson": _durbin_watson(solution),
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


def loo_squared_errors(solution: Solution, y_exponent: int) -> Floats:
    """Each row's share of the leave-one-out mean squared error, for y · 2^-y_exponent."""
    errors, weights = _left_out(solution)
    errors = np.ldexp(errors, solution.problem.y_exponent - y_exponent)
    return errors**2 if weights is None else errors**2 * (weights / weights.mean())


def _left_out(solution: Solution) -> tuple[Floats, Floats | None]:
    noise = solution.problem.errors
    free = freedom(solution.leverage)
    return np.divide(noise.unpredicted(solution.residuals), free, out=free), noise.weights


def _in_y_units(solution: Solution, value: float) -> float:
    return _rescaled(value, solution.problem.y_exponent)


def _rescaled(value: float, exponent: int) -> float:
    """Infinite where float64 cannot hold the result, be it too large or too small."""
    if value and not -1021 <= math.frexp(value)[1] + exponent <= 1024 and not math.isnan(value):
        return math.inf
    return math.ldexp(value, exponent)


def _sums_of_squares(solution: Solution, sigma: float) -> dict[str, float]:
    total, df = solution.ss_total or math.nan, solution.df_residual
    df_total = solution.problem.n_rows - solution.problem.basis.has_intercept
    return {
        "r_squared": solution.ss_regression / total,
        "adj_r_squared": 1 - solution.ss_residual / total * df_total / (df or math.nan),
        "residual_std": at_unit_weight(solution, sigma),
        "ss_total": at_unit_weight(solution, solution.ss_total, 2),
        "ss_regression": at_unit_weight(solution, solution.ss_regression, 2),
        "ss_residual": at_unit_weight(solution, solution.ss_residual, 2),
    }


def _likelihood(solution: Solution) -> dict[str, float]:
    problem = solution.problem
    n, parameters = problem.n_rows, problem.n_terms + 1  # R counts the variance
    variance = math.nan if solution.is_exact else solution.ss_residual / n
    log_variance = math.log(variance) + problem.y_exponent * math.log(4)
    deviance = n * (math.log(2 * math.pi) + 1 + log_variance) - problem.errors.log_determinant()
    return {
        "log_likelihood": -deviance / 2,
        "aic": deviance + 2 * parameters,
        "bic": deviance + math.log(n) * parameters,
    }


def _durbin_watson(solution: Solution) -> float:
    if solution.is_exact:
        return math.nan
    steps = np.diff(solution.problem.errors.whiten(solution.residuals))
    return float(steps @ steps / solution.ss_residual)


def _hc3(solution: Solution) -> Floats:
    """MacKinnon and White (1985), as a root of the covariance in the orthonormal basis."""
    problem = solution.problem
    inflated = problem.errors.weigh(solution.residuals, ALL_ROWS) / freedom(solution.leverage)
    meat = np.zeros((problem.n_terms,) * 2)
    for rows in problem.blocks():
        scores = solution.orthonormal(rows) * inflated[rows]
        meat += scores @ scores.T
    return _matrix_root(meat)


def _newey_west(solution: Solution) -> Floats:
    """Newey and West (1987). Bartlett's weights are the overlaps of moving sums."""
    problem = solution.problem
    n = problem.n_rows
    window = math.floor(4 * (n / 100) ** (2 / 9)) + 1
    order = np.argsort(problem.x[:, 0], kind="stable") if problem.x.shape[1] == 1 else np.arange(n)
    weighted = problem.errors.weigh(solution.residuals, ALL_ROWS)
    meat = np.zeros((problem.n_terms,) * 2)
    carried = np.zeros((problem.n_terms, window))
    for rows in problem.blocks():
        scores = solution.orthonormal(order[rows]) * weighted[order[rows]]
        run_out = np.zeros((problem.n_terms, window - 1 if rows.stop == n else 0))
        padded = np.hstack([carried, scores, run_out])
        running = padded.cumsum(axis=1)
        sums = running[:, window:] - running[:, :-window]
        meat += sums @ sums.T
        carried = padded[:, -window:]
    return _matrix_root(meat / window)


def _matrix_root(covariance: Floats) -> Floats:
    if not np.isfinite(covariance).all():
        return covariance
    values, vectors = np.linalg.eigh(covariance)
    root: Floats = vectors * np.sqrt(np.maximum(values, 0))
    return root


def _wald(solution: Solution, spread: Floats) -> float:
    """That every term but the intercept is 0, judged by the same covariance as the t tests."""
    tested = slice(int(solution.problem.basis.has_intercept), None)
    effects = solution.factor.projection[tested]
    whitened, _, rank, _ = np.linalg.lstsq(spread[tested], effects, rcond=1e-7)
    return float(whitened @ whitened) if rank == len(effects) else math.nan
