from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import linprog

from fitline.solver.linear.absolute import least_absolute
from fitline.solver.linear.huber import huber
from fitline.solver.linear.inference import at_unit_weight
from fitline.solver.linear.resistant import fit_resistant
from fitline.solver.linear.terms import polynomial_terms
from tests.solver.linear.fits import columns, raw_powers


def fit(loss, x, y, degree=1, weights=None):
    terms = polynomial_terms([None] * columns(x).shape[1], degree, True)
    start, best = fit_resistant(loss, columns(x), y, terms, weights)
    total = at_unit_weight(start, np.abs(start.problem.errors.whiten(best.residuals)).sum())
    curve = start.curve(best.coefficients)
    return SimpleNamespace(curve=curve, covariance_root=best.covariance_root, total=total)


def least_sum(design, y, weights):
    """The optimum of the dual linear programme, by SciPy's simplex."""
    bounds = np.column_stack([-np.sqrt(weights), np.sqrt(weights)])
    return -linprog(-y, A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=bounds).fun


@pytest.mark.parametrize("seed", range(60))
def test_absolute_loss_reaches_the_optimum(seed):
    rng = np.random.default_rng(seed)
    n, d = int(rng.integers(12, 300)), int(rng.integers(1, 5))
    x, y = rng.normal(size=(n, d)), rng.standard_cauchy(n)
    if seed % 2:  # ties everywhere, and many optima
        x, y = rng.integers(0, 3, (n, d)).astype(float), rng.integers(0, 3, n).astype(float)
    weights = rng.uniform(0.1, 10, n) if seed % 3 == 0 else np.ones(n)
    estimate = fit(least_absolute, x, y, weights=weights)
    residuals = y - estimate.curve.predict(x)
    optimum = least_sum(sm.add_constant(x), y, weights)
    assert np.abs(residuals) @ np.sqrt(weights) == pytest.approx(optimum, rel=1e-10)
    assert estimate.total == pytest.approx(optimum, rel=1e-10)
    assert np.count_nonzero(np.abs(residuals) < 1e-12) >= d + 1


@pytest.mark.parametrize("loss", [least_absolute, huber])
@pytest.mark.parametrize("wild", [1e9, 1e15, 9.9e37])
def test_how_wild_an_outlier_is_makes_no_difference(loss, wild):
    rng = np.random.default_rng(0)
    x = 2000 + np.arange(61.0)
    y = 0.5 * x + rng.normal(size=61)
    tame, far = y.copy(), y.copy()
    tame[20], far[20] = 2000, wild
    expected = fit(loss, x, tame, 2).curve.predict(x[:, None])
    assert fit(loss, x, far, 2).curve.predict(x[:, None]) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("loss", [least_absolute, huber])
def test_a_line_through_most_points_is_found_exactly(loss):
    x = np.arange(20.0)
    y = 3 + 2 * x
    y[[4, 11]] += 50
    assert raw_powers(fit(loss, x, y).curve, None).estimates.tolist() == [3, 2]


@pytest.mark.parametrize("seed", range(5))
def test_huber_matches_statsmodels(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(80, 3))
    y = x @ [1, 2, 3] + rng.standard_t(2, 80)
    peer = sm.RLM(y, sm.add_constant(x)).fit(
        scale_est=lambda _, residuals: np.median(np.abs(residuals)) / 0.6745,
        conv="coefs",
        tol=1e-14,
        maxiter=500,
    )
    estimate = fit(huber, x, y)
    raw = raw_powers(estimate.curve, estimate.covariance_root)
    assert raw.estimates == pytest.approx(peer.params, abs=1e-9)
    assert raw.std_errors == pytest.approx(
        peer.bse, rel=1e-3
    )  # its variance divides by n, R's by n - 1


@pytest.mark.parametrize("loss", [least_absolute, huber])
def test_a_far_y_that_lies_on_the_curve_is_not_taken_for_an_outlier(loss):
    x = np.append(np.arange(30.0), 1e9)
    y = 2 * x + np.sin(x)
    assert fit(loss, x, y).curve.predict(x[-1:, None]) == pytest.approx(y[-1], abs=1e-3)


def test_absolute_loss_resolves_noise_far_below_its_outliers():
    rng = np.random.default_rng(0)
    x, noise = np.arange(101.0), rng.normal(size=101)
    noise[::10] = 100
    expected = fit(least_absolute, x, noise).curve.predict(x[:, None])
    noise[::10] = 1e15
    found = fit(least_absolute, x, x + noise * 1e-11).curve.predict(x[:, None])
    assert (found - x) * 1e11 == pytest.approx(expected, abs=0.01)


NOISES = {
    "normal": lambda rng, x: rng.normal(size=len(x)),
    "fanning": lambda rng, x: rng.standard_cauchy(len(x)) * np.exp(x[:, 0]),
    "curved": lambda rng, x: x[:, 0] ** 3,
    "whole": lambda rng, x: rng.integers(3, size=len(x)) - x.sum(axis=1),
}


@pytest.mark.parametrize("quantile", [0.02, 0.5, 0.9])
@pytest.mark.parametrize("noise", NOISES)
def test_a_quantile_of_many_rows_reaches_the_optimum(noise, quantile):
    rng = np.random.default_rng(1)
    x = np.c_[rng.normal(size=6000), np.arange(6000) < 3]  # a sample may well miss those three
    y, design = x.sum(axis=1) + NOISES[noise](rng, x), sm.add_constant(x)
    residuals = y - fit(partial(least_absolute, quantile=quantile), x, y).curve.predict(x)
    dual = linprog(-y, A_eq=design.T, b_eq=np.zeros(3), bounds=(quantile - 1, quantile))
    assert residuals @ (quantile - (residuals < 0)) == pytest.approx(-dual.fun, rel=1e-10)


@pytest.mark.parametrize("seed", range(40))
def test_huber_ends_where_plain_reweighting_does(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([9, 15, 40, 400]))
    x = np.c_[rng.lognormal(size=n), np.arange(n) < 2 + seed % 2]
    y, design = x[:, 0] + rng.normal(size=n) + 30 * (rng.random(n) < 0.2), sm.add_constant(x)
    roots = np.ones(n)
    for _ in range(2000):
        fitted = design @ np.linalg.lstsq(design * roots[:, None], y * roots)[0]
        bound = 1.345 * np.median(np.abs(y - fitted)) / 0.6745
        roots = np.sqrt(bound / np.maximum(np.abs(y - fitted), bound))
    assert fit(huber, x, y).curve.predict(x) == pytest.approx(fitted, abs=1e-8)
