"""The linear solvers alone, with no HTTP."""

import tracemalloc

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression, Ridge

import fitline
from benchmarks.measure import Row, in_turn, on_one_thread, speedup
from fitline.solver import double_double as dd
from fitline.solver.linear.absolute import least_absolute
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.least_squares import least_squares
from fitline.solver.linear.raw_terms import RawTerms
from fitline.solver.linear.resistant import fit_resistant
from fitline.solver.linear.terms import polynomial_terms


def linear_data(n_rows, n_columns):
    """Columns of unlike centres and spreads, so that no centring can be skipped."""
    rng = np.random.default_rng(0)
    x = rng.normal(
        rng.uniform(-50, 50, n_columns), rng.uniform(1, 9, n_columns), (n_rows, n_columns)
    )
    return x, x @ rng.normal(size=n_columns) + rng.normal(0, 3, n_rows)


def linear_terms(x):
    return polynomial_terms([None] * x.shape[1], 1, True)


def solve(x, y, **options):
    return least_squares(x, y, linear_terms(x), Independent(), **options)


def with_std_errors(x, y):
    solution = solve(x, y)
    sigma = np.sqrt(solution.ss_residual / solution.df_residual)
    root = dd.widen(sigma * solution.factor.r_inverse.hi)
    raw, curve = RawTerms(solution.problem.basis), solution.curve(solution.coefficients)
    return raw.estimates(curve), raw.std_errors(curve, root)


def full_summary(x, y):
    return fitline.fit(x, y)


def statsmodels_summary(x, y):
    fit = sm.OLS(y, sm.add_constant(x)).fit()
    left_out = fit.resid / (1 - fit.get_influence().hat_matrix_diag)
    sizes = np.abs(fit.resid).mean(), left_out @ left_out, sm.stats.durbin_watson(fit.resid)
    return fit.pvalues, fit.conf_int(), fit.rsquared_adj, fit.f_pvalue, fit.aic, fit.bic, sizes


def extra_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def rows():
    x, y = linear_data(10**6, 20)
    np.testing.assert_allclose(with_std_errors(x, y)[0][1:], LinearRegression().fit(x, y).coef_)
    plain, summary = "least squares with standard errors, 1e6×20", "the default summary, 1e6×20"
    ours, ours_in_full, sklearn, ridge, floor, statsmodels = in_turn(
        on_one_thread(lambda: with_std_errors(x, y)),
        on_one_thread(lambda: full_summary(x, y)),
        lambda: LinearRegression().fit(x, y),
        lambda: Ridge(alpha=0, solver="cholesky").fit(x, y),
        lambda: x.T @ x,
        lambda: statsmodels_summary(x, y),
        rounds=9,
    )
    yield speedup(plain, "scikit-learn `LinearRegression`", ours, sklearn, 6)
    yield speedup(plain, '`Ridge(alpha=0, solver="cholesky")`', ours, ridge, 1)
    yield speedup(plain, "a bare `X.T @ X`", ours, floor)
    extra, data = extra_memory(lambda: full_summary(x, y)), x.nbytes + y.nbytes
    sizes = f"{extra / 1e6:.0f} MB against {data / 1e6:.0f} MB"
    yield Row(f"extra memory of {summary}", "the data", sizes, extra / data, 0.25, at_most=True)
    yield speedup(summary, "scikit-learn `LinearRegression`", ours_in_full, sklearn, 4)
    yield speedup(summary, "statsmodels `OLS`, same statistics", ours_in_full, statsmodels, 12)

    x, y = linear_data(10**5, 10)
    ours, theirs = in_turn(
        on_one_thread(lambda: fit_resistant(least_absolute, x, y, linear_terms(x))),
        lambda: sm.QuantReg(y, sm.add_constant(x)).fit(),
        rounds=3,
    )
    yield speedup("absolute loss, 1e5×10", "statsmodels `QuantReg`", ours, theirs, 1)
