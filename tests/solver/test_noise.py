"""The model of the noise, against the same formulas with whole n×n matrices."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.signal import lfilter

import fitline
from fitline.solver.interpolation import interpolate
from fitline.solver.noise import likelihood
from fitline.solver.noise.drift import confirm_drifts, suspect_drift
from fitline.solver.noise.profile import find_profile
from fitline.solver.noise.trace import HeldTrace, RowOrder
from fitline.solver.ties import group_rows
from tests.solver.linear.fits import assess, solve


def restricted_likelihood(design, y, correlation):
    inverse = np.linalg.inv(correlation)
    gram = design.T @ inverse @ design
    left = y - design @ np.linalg.solve(gram, design.T @ inverse @ y)
    logs = np.linalg.slogdet(correlation)[1] + np.linalg.slogdet(gram)[1]
    return -(logs + (len(y) - design.shape[1]) * np.log(left @ inverse @ left)) / 2


def test_the_likelihood_at_uneven_times_with_an_independent_part():
    rng = np.random.default_rng(0)
    times, y = np.sort(rng.uniform(0, 40, 40)), rng.normal(size=40)
    design = np.column_stack([np.ones(40), times])
    rho, share = np.array([0.3, 0.9, 0.99]), np.array([1, 0.6, 0.1])
    series = likelihood.Series(np.vstack([design.T, y])[None], np.diff(times)[None], np.ones(1))
    memories = -np.log(-np.log(rho))[None]
    found = likelihood._likelihoods(series, memories, share[None])[0, 0]
    assert likelihood._likelihoods(series, memories, None)[0, 0, 0] == pytest.approx(found[0])
    apart = np.abs(times - times[:, None])
    matrices = [s * r**apart + (1 - s) * np.eye(40) for r, s in zip(rho, share, strict=True)]
    assert found == pytest.approx([restricted_likelihood(design, y, m) for m in matrices])


@pytest.mark.parametrize("rho", [-0.6, 0.5, 0.8])
def test_ar1_errors_are_the_sandwich_at_the_likeliest_correlation(rho, monkeypatch):
    rng, n = np.random.default_rng(3), 600
    monkeypatch.setattr("fitline.solver.blocks._MOST_ROWS", 256)  # so that blocks must join
    x = np.column_stack([np.arange(n), rng.normal(size=n)])
    y = lfilter([1], [1, -rho], rng.normal(size=n))
    solution = solve(x, y)
    found = assess(solution, "ar1", [RowOrder()])
    design, apart = np.column_stack([np.ones(n), x]), np.abs(x[:, 0] - x[:, :1]).astype(int)
    best = minimize_scalar(
        lambda r: -restricted_likelihood(design, y, r**apart),
        bounds=(-0.9, 0.9),
        options={"xatol": 1e-3},
    )
    assert found.correlation == pytest.approx(best.x, abs=0.015)

    basis = solution.orthonormal(slice(None))
    meat = basis @ found.correlation**apart @ basis.T
    expected = meat * solution.ss_residual / (n - meat.trace())
    assert found.spread @ found.spread.T == pytest.approx(expected, abs=1e-9 * expected.max())


def test_many_rows_take_little_memory_and_show_a_slow_drift_under_white_noise():
    rng, n = np.random.default_rng(0), 500_000
    slow = lfilter([np.sqrt(1 - 0.999**2)], [1, -0.999], rng.normal(size=n))
    residuals = slow + rng.normal(size=n)
    tracemalloc.start()
    traces = [HeldTrace(residuals, RowOrder())]
    found, _ = confirm_drifts([suspect_drift(traces, 1, lambda rows: np.ones((1, len(rows))))])[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * residuals.nbytes
    assert found.share == pytest.approx(0.5, abs=0.1)
    assert 1 - found.rho == pytest.approx(0.001, rel=0.4)


def test_a_profile_finds_its_column_and_goes_on_growing_beyond_the_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 5, (2000, 4))
    profile = find_profile(x[:, 2] * rng.normal(size=2000), x, x[:, 0])
    at = np.outer([1.5, 4, 10], np.ones(4))
    assert profile.column == 2
    assert profile.at(at, at[:, 0]) == pytest.approx(at[:, 0], rel=0.1)


@pytest.mark.parametrize("spread", [0.01, 1, 30])
def test_many_values_are_interpolated_as_numpy_does(spread):
    rng = np.random.default_rng(0)
    knots, heights = np.sort(rng.lognormal(0, spread, 128)), rng.uniform(1, 9, 128)
    odd = [np.nan, np.inf, -np.inf, *knots, *np.nextafter(knots, 0)]
    values = np.append(rng.lognormal(0, spread, 20_000), odd)
    expected = np.interp(values, knots, heights)
    assert interpolate(values, knots, heights) == pytest.approx(expected, rel=1e-14, nan_ok=True)


@pytest.mark.parametrize("n_values", [3, 300, 30_000, 10**9])
def test_many_rows_are_grouped_as_sorting_groups_them(n_values):
    x = np.random.default_rng(0).integers(n_values, size=(200_000, 2)) // [1, n_values // 2] / 4
    ties, (distinct, expected) = group_rows(list(x.T)), np.unique(x, axis=0, return_inverse=True)
    assert ties.n_groups == len(distinct) == len({*zip(ties.group, expected, strict=True)})
    assert len({*ties.group}) == len({*ties.keys}) == len(distinct)


@pytest.mark.parametrize("seed", [16, 18])
def test_a_faint_drift_does_not_displace_far_wider_robust_errors(seed):
    rng, n = np.random.default_rng(seed), 60_000
    x = rng.lognormal(0, 1, n)
    y = 100 * np.log1p(x * 1e4) + rng.normal(size=n) * x
    fit = partial(fitline.fit, x, y, degree=8, weights=rng.integers(1, 1000, n))
    errors = [[t["std_error"] for t in fit(standard_errors=kind).terms] for kind in ("auto", "hc3")]
    assert errors[0] == pytest.approx(errors[1], rel=1e-12)
