"""Leverage, leave-one-out residuals, sigma, bands and robustness."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import t

from fitline.solver import local
from fitline.solver.local import Gaussian, LocalProblem, Smoother, Tricube, assess
from tests.solver.local.exact import allowed_error, exact_fit

both_kernels = pytest.mark.parametrize(
    "kernel", [Gaussian((0.03,)), Tricube(0.15)], ids=["gaussian", "tricube"]
)


def truth(x):
    return np.sin(6 * x[:, 0])


def readings(rng, n, noise=0.2):
    x = rng.uniform(0, 1, (n, 1))
    return LocalProblem(x, truth(x) + noise * rng.normal(size=n))


def spiked(problem, share, size):
    y = problem.y.copy()
    y[: int(share * len(y))] += size
    return replace(problem, y=y)


def robust_smoother(problem, kernel):
    return Smoother(problem, kernel, local.robustness_weights(problem, kernel))


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize(
    ("kernel", "n_columns"),
    [
        (Gaussian((0.03,)), 1),
        (Gaussian((0.3,)), 1),
        (Tricube(0.6), 1),
        (Gaussian((0.15, 0.15)), 2),
        (Tricube(0.8), 2),
    ],
    ids=str,
)
def test_everything_matches_the_hat_matrix(kernel, n_columns, degree):
    rng, n = np.random.default_rng(3), 20
    x, weights = rng.uniform(0, 1, (n, n_columns)), 10 ** rng.uniform(-1, 1, n)
    x[1:3], x[5], weights[0] = x[0], 1.4, 1e12  # a row that dwarfs those tied with it; a lone row
    problem = LocalProblem(x, rng.normal(size=n), degree, weights)
    hat = np.array([exact_fit(problem, kernel, row, digits=200).shares for row in x])
    left_out = [exact_fit(problem, kernel, x[i], without=[i], digits=200).value for i in range(n)]
    df = n - 2 * hat.trace() + (hat**2 * weights[:, None] / weights).sum()

    ours = assess(Smoother(problem, kernel))
    assert_allclose(ours.fitted, hat @ problem.y, rtol=0, atol=1e-10)
    assert_allclose(ours.leverage, hat.diagonal(), rtol=1e-9)
    errors = np.abs(problem.y - ours.loo_residuals - left_out)
    assert (errors <= allowed_error(problem, np.array(left_out))).all()
    assert (ours.df_model, ours.df_residual) == pytest.approx((hat.trace(), df), rel=1e-9)
    rss = weights @ (problem.y - hat @ problem.y) ** 2
    assert ours.sigma == pytest.approx(np.sqrt(rss / df), rel=1e-9)


def test_an_interpolating_fit_has_no_sigma():
    ours = assess(Smoother(readings(np.random.default_rng(0), 30), Gaussian((1e-9,))))
    assert np.isnan(ours.sigma)
    assert (ours.df_residual, ours.df_model) == pytest.approx((0, 30))
    assert np.isfinite(ours.loo_residuals).all()


@both_kernels
@pytest.mark.parametrize("setting", ["plain", "weighted", "robust", "1% spikes", "10% spikes"])
def test_prediction_intervals_cover(kernel, setting):
    rng, covered = np.random.default_rng(0), []
    for _ in range(12):
        weights = 10 ** rng.uniform(-1, 1, (2, 500)) if setting == "weighted" else np.ones((2, 500))
        old, new = (readings(rng, 500, 0.2 / np.sqrt(each)) for each in weights)
        old = spiked(old, {"1% spikes": 0.01, "10% spikes": 0.1}.get(setting, 0), 20)
        if setting in ("plain", "weighted"):
            smoother = Smoother(replace(old, weights=weights[0]), kernel)
        else:
            smoother = robust_smoother(old, kernel)
        assessment, estimates = assess(smoother), smoother.evaluate(new.x, variance=True)
        spread = assessment.sigma * np.sqrt(1 / weights[1] + estimates.variance)
        half_width = t.ppf(0.975, assessment.df_residual) * spread
        covered.append(np.abs(new.y - estimates.values) <= half_width)
    assert 0.93 <= np.mean(covered) <= 0.97


@both_kernels
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_spikes_barely_move_a_robust_fit(kernel, degree):
    rng, errors = np.random.default_rng(0), []
    for _ in range(4):
        clean = replace(readings(rng, 2000), degree=degree)
        pair = Smoother(clean, kernel), robust_smoother(spiked(clean, 0.01, 100 * 0.2), kernel)
        errors.append([np.mean((s.evaluate(clean.x).values - truth(clean.x)) ** 2) for s in pair])
    of_clean, of_robust = np.sqrt(np.mean(errors, axis=0))
    assert of_robust <= 1.3 * of_clean


@both_kernels
@pytest.mark.parametrize("size", [20, 1e30])
@pytest.mark.parametrize("slope", [0, 2])
def test_a_spike_on_an_exact_line_is_rejected(kernel, size, slope):
    x = np.linspace(0, 1, 400)[:, None]
    line = 5 + slope * x[:, 0]
    assert (local.robustness_weights(LocalProblem(x, line), kernel) == 1).all()
    smoother = robust_smoother(LocalProblem(x, line + size * (np.arange(400) == 123)), kernel)
    assert smoother.robustness[123] == 0
    assert_allclose(smoother.evaluate(x).values, line, rtol=1e-10)
