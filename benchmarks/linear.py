"""Linear fits through `fitline.fit`, and their solvers alone, with no HTTP."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.polynomial import Polynomial
from scipy.signal import lfilter
from sklearn.linear_model import HuberRegressor, LassoCV, LinearRegression, Ridge, RidgeCV

import fitline
from benchmarks.measure import Row, as_a_fit_runs, cost, in_turn, speedup
from fitline.solver import double_double as dd
from fitline.solver.linear.absolute import least_absolute
from fitline.solver.linear.covariance import Independent
from fitline.solver.linear.least_squares import least_squares
from fitline.solver.linear.raw_terms import RawTerms
from fitline.solver.linear.resistant import fit_resistant
from fitline.solver.linear.terms import polynomial_terms

REGRESSION = "scikit-learn `LinearRegression`"


def linear_data(n_rows, n_columns, inflation=1, noise=3):
    """Columns of unlike centres and spreads, so that no centring can be skipped."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1)) * (inflation - 1) ** 0.5
    x = x * (rng.uniform(1, 9, n_columns) / inflation**0.5) + rng.uniform(-50, 50, n_columns)
    return x, x @ rng.normal(size=n_columns) + rng.normal(0, noise, n_rows)


def linear_terms(x, degree=1):
    return polynomial_terms([None] * x.shape[1], degree, True)


def solve(x, y, degree=1, weights=None):
    return least_squares(x, y, linear_terms(x, degree), Independent(weights))


def fitting(*data, **options):
    return partial(fitline.fit, *data, **options)


def with_std_errors(x, y):
    solution = solve(x, y)
    sigma = np.sqrt(solution.ss_residual / solution.df_residual)
    root = dd.widen(sigma * solution.factor.r_inverse.hi)
    raw, curve = RawTerms(solution.problem.basis), solution.curve(solution.coefficients)
    return raw.estimates(curve), raw.std_errors(curve, root)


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
    fits = plain, harder, other_sizes, awkward, polynomials, categories, formulas, other_methods
    for group in fits:
        yield from group()


def plain():
    x, y = linear_data(10**6, 20)
    np.testing.assert_allclose(with_std_errors(x, y)[0][1:], LinearRegression().fit(x, y).coef_)
    alone, summary = "least squares with standard errors, 1e6×20", "the default summary, 1e6×20"
    ours, ours_in_full, sklearn, ridge, floor, statsmodels = in_turn(
        as_a_fit_runs(lambda: with_std_errors(x, y)),
        fitting(x, y),
        lambda: LinearRegression().fit(x, y),
        lambda: Ridge(alpha=0, solver="cholesky").fit(x, y),
        lambda: x.T @ x,
        lambda: statsmodels_summary(x, y),
        rounds=9,
    )
    yield speedup(alone, REGRESSION, ours, sklearn, 6)
    yield speedup(alone, '`Ridge(alpha=0, solver="cholesky")`', ours, ridge, 1)
    yield speedup(alone, "a bare `X.T @ X`", ours, floor)
    extra, data = extra_memory(fitting(x, y)), x.nbytes + y.nbytes
    sizes = f"{extra / 1e6:.0f} MB against {data / 1e6:.0f} MB"
    yield Row(f"extra memory of {summary}", "the data", sizes, extra / data, 0.25, at_most=True)
    yield speedup(summary, REGRESSION, ours_in_full, sklearn, 4)
    yield speedup(summary, "statsmodels `OLS`, same statistics", ours_in_full, statsmodels, 12)


def against_regression(work, x, y, target, solver_target=None, weights=None, rounds=5):
    ours, alone, theirs = in_turn(
        fitting(x, y, weights=weights),
        as_a_fit_runs(lambda: solve(x, y, weights=weights)),
        lambda: LinearRegression().fit(x, y, weights),
        rounds=rounds,
    )
    yield speedup(f"the default summary, {work}", REGRESSION, ours, theirs, target)
    if solver_target:
        yield speedup(f"the solver alone, {work}", REGRESSION, alone, theirs, solver_target)


def harder():
    size, weights = (10**6, 20), np.random.default_rng(1).uniform(0.5, 2, 10**6)
    yield from against_regression("1e6×20 correlated", *linear_data(*size, 2500), 1.5, 2.5)
    data = linear_data(*size, noise=1e-6)
    yield from against_regression("1e6×20 with small residuals", *data, 1.5, 2.5)
    yield from against_regression("1e6×20 weighted", *linear_data(*size), 1.5, 2.5, weights)


def other_sizes():
    yield from against_regression("30×1", *linear_data(30, 1), None, rounds=200)
    yield from against_regression("100×3", *linear_data(100, 3), None, rounds=200)
    yield from against_regression("9,000×20", *linear_data(9000, 20), 1, rounds=50)
    yield from against_regression(
        "2e4×500 correlated", *linear_data(20_000, 500, 2500), 1, rounds=3
    )


def awkward():
    rng, (x, y) = np.random.default_rng(2), linear_data(10**6, 5, noise=0)
    noise, peer = rng.normal(size=len(y)), LinearRegression()
    fanning = y + noise * np.exp((x[:, 0] - x[:, 0].mean()) / 20)
    yield from against_regression("1e6×5 with unequal noise", x, fanning, None)
    yield from against_regression("1e6×5 with no noise", x, y, None)
    towns = pd.DataFrame({"area": x[:, 0], "town": rng.choice(list("nesw"), len(y))})
    times = in_turn(
        fitting(data=towns.assign(y=x[:, 0] + noise), categorical=["town"]),
        lambda: peer.fit(pd.get_dummies(towns, drop_first=True), noise),
    )
    yield speedup("the default summary, 1e6 rows of pandas with a text column", REGRESSION, *times)
    skewed = rng.lognormal(size=len(y))
    times = in_turn(fitting(skewed, noise, degree=8), partial(Polynomial.fit, skewed, noise, 8))
    yield speedup(
        "the default summary, degree 8 on 1e6 lognormal x", "NumPy `Polynomial.fit`", *times
    )
    x, y = linear_data(10**6, 20)
    models = fitline.fit(x, y), peer.fit(x, y)
    times = in_turn(*(partial(model.predict, x) for model in models))
    yield speedup("predicting 1e6×20, with the check of its range", REGRESSION, *times)


def polynomials():
    rng, peer = np.random.default_rng(0), "NumPy `Polynomial.fit`"
    x = rng.uniform(1990, 2025, 10**6)
    y = 5 * np.sin((x - 1990) / 10) + rng.normal(size=len(x))
    for degree in (3, 5, 10):
        ours, alone, theirs = in_turn(
            fitting(x, y, degree=degree),
            as_a_fit_runs(partial(solve, x[:, None], y, degree)),
            partial(Polynomial.fit, x, y, degree),
        )
        work = f"degree {degree} on 1e6 years"
        yield speedup(f"the default summary, {work}", peer, ours, theirs, 1.5)
        yield speedup(f"the solver alone, {work}", peer, alone, theirs, 4)
    chosen = fitline.fit(x, y, degree="auto").degree
    times = in_turn(fitting(x, y, degree="auto"), fitting(x, y, degree=chosen))
    yield cost("automatic degree on 1e6 years", f"degree {chosen}, given", *times, 4)


def categories():
    rng, (x, y) = np.random.default_rng(1), linear_data(10**6, 5)
    data = pd.DataFrame(x, columns=list("abcde"))
    data["shop"], data["week"] = rng.integers(900, size=len(y)), rng.integers(20, size=len(y))
    data["y"] = y + np.sin(data["shop"]) + np.cos(data["week"])
    times = in_turn(
        fitting(data=data, categorical=["shop", "week"]),
        lambda: pyfixest.feols("y ~ a + b + c + d + e | shop + week", data, vcov="iid"),
        rounds=3,
    )
    work = "1e6 rows, categories of 900 and 20 levels, 5 numbers"
    yield speedup(work, "pyfixest `feols`, which reports no levels", *times, 2)
    data["y"] += lfilter([1], [1, -0.8], rng.normal(0, 5, len(y)))
    times = in_turn(
        fitting(data=data, formula="y ~ a + b + c + d + e + factor(shop)"),
        lambda: pyfixest.feols("y ~ a + b + c + d + e | shop", data, vcov="iid"),
        rounds=2,
    )
    work = "1e6 rows, 900 levels, 5 numbers, with drifting noise"
    yield speedup(work, "pyfixest `feols`, which does not allow for it", *times)


def formulas():
    a, b, c, noise = np.random.default_rng(0).lognormal(size=(4, 10**6))
    data = pd.DataFrame({"a": a, "b": b, "c": c, "y": a * b * noise})
    times = in_turn(
        fitting(data=data, formula="log(y) ~ log(a) * log(b) + c"),
        lambda: smf.ols("np.log(y) ~ np.log(a) * np.log(b) + c", data).fit().bse,
    )
    yield speedup("a formula with logs and a product, 1e6 rows", "statsmodels `ols`", *times, 5)


def other_methods():
    x, y = linear_data(10**5, 50)
    for penalty, peer in ("ridge", RidgeCV(np.geomspace(1e-1, 1e8, 28))), ("lasso", LassoCV()):
        times = in_turn(fitting(x, y, penalty=penalty), partial(peer.fit, x, y), rounds=3)
        name = f"scikit-learn `{type(peer).__name__}`"
        yield speedup(f"automatic {penalty}, 1e5×50", name, *times, 5)

    x, y = linear_data(100, 2000)
    times = in_turn(fitting(x, y, penalty="ridge"), partial(RidgeCV().fit, x, y))
    yield speedup("automatic ridge, 100×2,000", "scikit-learn `RidgeCV`", *times)
    times = in_turn(fitting(x, y, penalty="lasso"), partial(LassoCV().fit, x, y), rounds=2)
    yield speedup("automatic lasso, 100×2,000", "scikit-learn `LassoCV`", *times)

    x, y = linear_data(10**5, 10)
    times = in_turn(
        fitting(x, y, loss="quantile", quantile=0.9),
        lambda: sm.QuantReg(y, sm.add_constant(x)).fit(0.9),
        rounds=3,
    )
    yield speedup("the 0.9 quantile, 1e5×10", "statsmodels `QuantReg`", *times, 3)
    ours, *peers = in_turn(
        fitting(x, y, loss="huber"),
        lambda: sm.RLM(y, sm.add_constant(x)).fit().bse,
        partial(HuberRegressor().fit, x, y),
        rounds=2,
    )
    for name, theirs in zip(
        ("statsmodels `RLM`", "scikit-learn `HuberRegressor`"), peers, strict=True
    ):
        yield speedup("Huber loss, 1e5×10", name, ours, theirs)
    ours, theirs = in_turn(
        as_a_fit_runs(lambda: fit_resistant(least_absolute, x, y, linear_terms(x))),
        lambda: sm.QuantReg(y, sm.add_constant(x)).fit(),
        rounds=3,
    )
    yield speedup("absolute loss, 1e5×10", "statsmodels `QuantReg`", ours, theirs, 1)
