"""The metrics of least squares, by R's conventions, for one fit or for a stack of them."""

import math
from typing import NamedTuple

import numpy as np

from fitline.solver.arrays import PerFit
from fitline.solver.distributions import f_p_value
from fitline.solver.linear.row_sums import RowSums


class Totals(NamedTuple):
    """In units scaled by 2^-y_exponent, with the roots of the weights scaled likewise."""

    n_rows: int
    n_terms: int
    n_tested: int  # all the terms, or all but the intercept
    ss_regression: PerFit
    ss_residual: PerFit
    sums: RowSums
    y_exponent: PerFit
    weight_exponent: int = 0
    is_exact: bool = False


@np.errstate(all="ignore")
def metrics_of(fit: Totals, test: tuple[float, float] | None = None) -> dict[str, PerFit]:
    """In the user's units. NaN stands for undefined, and infinity for beyond float64.

    A `test`, F with its degrees of freedom, replaces the classical one.
    """
    n, sums, ss_total = fit.n_rows, fit.sums, np.add(fit.ss_regression, fit.ss_residual)
    df = (n - fit.n_terms) or math.nan
    noise = np.multiply(fit.ss_residual, math.nan if fit.is_exact else 1)
    f, df_of_f = test or (fit.ss_regression / (noise / df) / fit.n_tested, df)
    log_variance = np.log(noise / n) + fit.y_exponent * math.log(4)
    deviance = n * (math.log(2 * math.pi) + 1 + log_variance) - sums.log_determinant
    parameters = fit.n_terms + 1  # R counts the variance
    whitened = fit.y_exponent + fit.weight_exponent
    sigma, total, regression, residual, rmse, mae, loo_rmse = rescaled(
        np.array(
            [
                *(np.sqrt(fit.ss_residual / df), ss_total, fit.ss_regression, fit.ss_residual),
                *(np.sqrt(sums.squares / sums.weight), sums.sizes / sums.weight),
                sums.left_out_error,
            ]
        ),
        np.array([whitened, *[2 * whitened] * 3, *[fit.y_exponent] * 3]),
    )
    return {
        "r_squared": fit.ss_regression / ss_total,
        "adj_r_squared": 1 - fit.ss_residual / ss_total * (n - fit.n_terms + fit.n_tested) / df,
        "residual_std": sigma,
        "ss_total": total,
        "ss_regression": regression,
        "ss_residual": residual,
        "rmse": rmse,
        "mae": mae,
        "loo_rmse": loo_rmse,
        "f_statistic": f,
        "f_p_value": f_p_value(f, fit.n_tested, df_of_f),
        "log_likelihood": -deviance / 2,
        "aic": deviance + 2 * parameters,
        "bic": deviance + math.log(n) * parameters,
        "durbin_watson": sums.steps / noise,
    }


@np.errstate(all="ignore")
def rescaled(values: PerFit, exponents: PerFit) -> PerFit:
    """Infinite where float64 cannot hold the result, be it too large or too small."""
    found = np.ldexp(values, exponents)
    return np.where((np.abs(found) < 2.0**-1022) & (values != 0), np.inf, found)
