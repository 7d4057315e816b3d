"""Several predictors, and fits without an intercept, against the definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fitline.solver.local import Gaussian, LocalProblem, Smoother, Tricube
from fitline.solver.local.sites import MergedRows
from fitline.solver.local.space.fitter import SpaceFitter
from fitline.solver.local.space.kernels import TricubeSpace
from tests.solver.local.exact import allowed_error, assert_exact, exact_fit


def cloud(kind, n, n_columns, degree, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, (n, n_columns))
    if kind == "ties":
        x = np.round(x * 8) / 8
    elif kind == "heavy_tail":
        x = rng.standard_cauchy(x.shape) / 10
    elif kind == "collinear":
        x[:, 1] = x[:, 0] + 10 ** (-4 / degree) * x[:, 1]  # near the limit for either degree
    elif kind == "all_but_dependent":
        x[:, 1] = x[:, 0] + 1e-4 * x[:, 1]
    y = np.sin(3 * x).sum(axis=1) + 0.1 * rng.normal(size=n)
    weights = 10 ** rng.uniform(-6, 6, n) if kind == "weights" else None
    if kind == "offsets":
        x[:, 0] += 1.7e9
        y += 1e9
    return LocalProblem(x, y, degree, weights, intercept=kind != "no_intercept")


def queries_near(problem, seed=1):
    jitter = np.random.default_rng(seed).normal(size=(4, problem.x.shape[1]))
    scales = [0, 0.01, 0.1, 2]
    return problem.x[:4] + (jitter * np.array(scales)[:, None])


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize(
    "kind", ["even", "ties", "heavy_tail", "weights", "offsets", "no_intercept"]
)
@pytest.mark.parametrize("kernel", [Gaussian((0.1, 0.3)), Tricube(0.4), Tricube(2)], ids=str)
def test_two_predictors_match_the_definition(kernel, kind, degree):
    smoother = Smoother(cloud(kind, 150, 2, degree), kernel)
    query = queries_near(smoother.problem)
    estimates = smoother.evaluate(query, slopes=True, variance=True)
    assert assert_exact(smoother, query, estimates) == len(query)


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("k", [0.02, 0.5, 1e9])
def test_three_predictors_match_the_definition_at_any_k(k, degree):
    robustness = np.random.default_rng(2).uniform(-0.1, 1, 60).clip(0)
    smoother = Smoother(cloud("even", 60, 3, degree), Gaussian((k,) * 3), robustness)
    query = queries_near(smoother.problem)[:3]
    estimates = smoother.evaluate(query, slopes=True, variance=True)
    assert assert_exact(smoother, query, estimates, digits=2000) == len(query)


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize(
    "kind", ["collinear", "all_but_dependent", "ties", "heavy_tail", "no_intercept"]
)
@pytest.mark.parametrize("kernel", [Gaussian((0.02, 0.02)), Tricube(0.2)], ids=str)
def test_an_ill_conditioned_fit_is_right_or_nan(kernel, kind, degree):
    problem = cloud(kind, 50, 2, degree)
    query = np.vstack([queries_near(problem), problem.x[4:10]])
    values = Smoother(problem, kernel).evaluate(query).values
    assert np.isfinite(values).sum() >= 3 or kind == "all_but_dependent"
    for point, value in zip(query, values, strict=True):
        fit = exact_fit(problem, kernel, point, digits=500)
        if fit is not None and not np.isnan(value):
            assert abs(value - fit.value) <= allowed_error(problem, fit.value)


@pytest.mark.parametrize("layout", ["decades", "tight_clusters"])
def test_structure_near_the_last_digit_is_right_or_nan(layout):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = 10 ** rng.uniform(-20, 5, (24, 2))
        if layout == "tight_clusters":
            x = rng.integers(0, 3, x.shape) + 1e-12 * rng.normal(size=x.shape)
        problem = LocalProblem(x, rng.normal(size=24), 2, 10 ** rng.uniform(-20, 20, 24))
        query = x[:3] + rng.normal(size=(3, 2)) * np.median(x) / 4
        values = Smoother(problem, Tricube(0.6)).evaluate(query).values
        for point, value in zip(query, values, strict=True):
            if not np.isnan(value):
                exact = exact_fit(problem, Tricube(0.6), point, digits=400).value
                assert abs(value - exact) <= allowed_error(problem, exact)


def test_dependent_columns_give_nan_off_their_line():
    along = np.linspace(0, 1, 30)
    problem = LocalProblem(np.column_stack([along, 2 * along]), np.sin(along))
    assert np.isnan(Smoother(problem, Gaussian((1.0, 1.0))).evaluate(np.array([[0.5, 0.3]])).values)


def test_a_column_constant_in_the_neighbourhood_leaves_only_its_slope_unknown():
    along = np.random.default_rng(0).uniform(0, 1, 200)
    x = np.column_stack([along, np.arange(200) % 2])
    smoother = Smoother(LocalProblem(x, 3 * along + 10 * x[:, 1]), Tricube(0.1))
    estimates = smoother.evaluate(np.array([[0.5, 1.0]]), slopes=True)
    assert_allclose(estimates.values, [11.5], rtol=1e-12)
    assert_allclose(estimates.slopes, [[3, np.nan]], rtol=1e-12)


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_ties_that_leave_no_width_give_each_mean(degree):
    grid = np.array([(a, b) for a in (0.1, 0.2, 0.3) for b in (0.7, 0.8, 0.9)])
    y = np.random.default_rng(0).normal(size=(9, 20))
    smoother = Smoother(LocalProblem(grid.repeat(20, axis=0), y.ravel(), degree), Tricube(0.1))
    assert_allclose(smoother.evaluate(grid).values, y.mean(axis=1), rtol=1e-10)


@pytest.mark.parametrize("span", [0.04, 0.1, 0.2, 0.3])
def test_singular_neighbourhoods_on_a_grid_still_reproduce_a_quadratic(span):
    def surface(x):
        return 1 + x[:, 0] * (2 - 3 * x[:, 1]) + 4 * x[:, 1] ** 2

    grid = np.array([(a, b + 10) for a in range(5) for b in range(5)]) / 10
    x, rng = grid.repeat(8, axis=0), np.random.default_rng(0)
    query = np.vstack([grid, grid[0] + rng.uniform(0, 0.4, (100, 2))])
    exact = Smoother(LocalProblem(x, surface(x), 2), Tricube(span))
    assert_allclose(exact.evaluate(query).values, surface(query), rtol=1e-11)
    noisy = Smoother(LocalProblem(x, rng.normal(size=200), 2), Tricube(span))
    assert np.isfinite(noisy.evaluate(query).values).all()


def test_one_predictor_without_an_intercept():
    smoother = Smoother(cloud("no_intercept", 40, 1, 2), Gaussian((0.05,)))
    query = queries_near(smoother.problem)
    estimates = smoother.evaluate(query, slopes=True, variance=True)
    assert assert_exact(smoother, query, estimates) == len(query)


def test_many_tiles_agree_with_single_queries():
    smoother = Smoother(cloud("even", 3000, 2, 1), Gaussian((0.02, 0.02)))
    together = smoother.evaluate(smoother.problem.x, variance=True)
    for row in range(0, 3000, 100):
        alone = smoother.evaluate(smoother.problem.x[row, None], variance=True)
        assert alone.values[0] == pytest.approx(together.values[row], abs=1e-10)
        assert alone.variance[0] == pytest.approx(together.variance[row], rel=1e-8)


def test_thin_means_beyond_three_k_from_every_row():
    problem = cloud("even", 2000, 2, 1)
    query = np.random.default_rng(1).uniform(-0.1, 1.1, (300, 2))
    k = np.array([0.003, 0.01])
    distances = np.linalg.norm((query[:, None] - problem.x) / k, axis=2).min(axis=1)
    thin = Smoother(problem, Gaussian(tuple(k))).evaluate(query).thin
    assert thin.tolist() == (distances > 3).tolist()


@pytest.mark.parametrize("kind", ["even", "ties", "heavy_tail", "weights"])
def test_a_narrow_kernel_among_many_rows_matches_the_definition(kind):
    smoother = Smoother(cloud(kind, 400, 2, 1), Gaussian((0.006, 0.004)))
    query = queries_near(smoother.problem)[:3]
    estimates = smoother.evaluate(query, slopes=True, variance=True)
    for point, value in zip(query, estimates.values, strict=True):
        if fit := exact_fit(smoother.problem, smoother.kernel, point, digits=900):
            assert abs(value - fit.value) <= allowed_error(smoother.problem, fit.value)


@pytest.mark.parametrize("span", [0.02, 0.4, 1])
@pytest.mark.parametrize("kind", ["even", "ties", "heavy_tail", "offsets"])
def test_radii_found_together_are_those_found_alone(kind, span):
    problem = cloud(kind, 1500, 2, 1)
    kernel, x = TricubeSpace(MergedRows.of(problem), Tricube(span)), problem.x.T
    distances = np.linalg.norm((problem.x[:, None] - problem.x) / kernel.units, axis=2)
    assert_allclose(kernel.widths(x), np.sort(distances)[:, int(1500 * span) - 1], rtol=1e-14)


@pytest.fixture
def careful_queries(monkeypatch):
    """How many queries take the slow path."""
    counts, slowly = [], SpaceFitter._fill_carefully

    def counting(self, fits, *others, **options):
        counts.append(len(fits.missing()))
        slowly(self, fits, *others, **options)

    monkeypatch.setattr(SpaceFitter, "_fill_carefully", counting)
    return counts


def in_levels(degree, n_levels=3, as_indicators=True):
    rng = np.random.default_rng(0)
    x, level = rng.uniform(0, 1, 120), rng.integers(0, n_levels, 120)
    y = np.sin(3 * x) + 100 * level + 0.1 * rng.normal(size=120)
    others = level[:, None] == np.arange(1, n_levels) if as_indicators else level
    return LocalProblem(np.c_[x, others], y, degree, None, True), level


@pytest.mark.parametrize("k", [0.02, 0.09, 0.11, 0.2])
@pytest.mark.parametrize("as_indicators", [True, False])
def test_levels_that_the_kernel_keeps_apart_need_only_sums(k, as_indicators, careful_queries):
    problem, _ = in_levels(1, as_indicators=as_indicators)
    smoother, query = Smoother(problem, Gaussian((0.2, k, k)[: 2 + as_indicators])), problem.x[:30]
    estimates = smoother.evaluate(query, variance=True)
    assert sum(careful_queries) <= 3
    assert assert_exact(smoother, query, estimates, digits=1500, with_slopes=False) == len(query)


@pytest.mark.parametrize("degree", [1, 2])
def test_a_neighbourhood_within_one_level_is_that_levels_own_fit(degree, careful_queries):
    problem, level = in_levels(degree)
    found = Smoother(problem, Tricube(15 / 120)).evaluate(problem.x).values
    assert sum(careful_queries) <= 12
    x, y = problem.x[level == 1, :1], problem.y[level == 1]
    alone = Smoother(LocalProblem(x, y, degree, None, True), Tricube(15.01 / len(y)))
    assert_allclose(found[level == 1], alone.evaluate(x).values, rtol=1e-9)


@pytest.mark.parametrize("span", [0.15, 0.3, 0.6])
def test_a_neighbourhood_over_some_of_many_levels_needs_only_sums(span, careful_queries):
    rng = np.random.default_rng(0)
    along, level = rng.uniform(size=900), rng.integers(9, size=900)
    x, y = np.c_[along, level[:, None] == np.arange(1, 9)], level + rng.normal(size=900)
    found = Smoother(LocalProblem(x, y), Tricube(span)).evaluate(x, variance=True)
    assert sum(careful_queries) <= len(x) / 50
    trimmed = np.sort(x, axis=0)[90:-90].std(axis=0, ddof=1)
    units = np.where(trimmed > 0, trimmed, x.std(axis=0, ddof=1))
    for row in range(900):
        distances = np.linalg.norm((x - x[row]) / units, axis=1)
        weights = np.maximum(1 - (distances / np.sort(distances)[round(900 * span) - 1]) ** 3, 0)
        weights **= 3
        # Parallel lines: each level has its own mean, and they share a slope.
        totals = np.bincount(level, weights) + 1e-300
        apart = along - (np.bincount(level, weights * along) / totals)[level]
        shares = weights * (level == level[row]) / totals[level[row]]
        shares += apart[row] * weights * apart / (weights @ apart**2)
        assert found.values[row] == pytest.approx(shares @ y, abs=1e-9)
        assert found.variance[row] == pytest.approx(shares @ shares, rel=1e-8)


def test_a_column_of_two_values_needs_no_square(careful_queries):
    problem, _ = in_levels(2, n_levels=2)
    (x, flag), query = problem.x.T, problem.x[:30]
    found = Smoother(problem, Gaussian((0.2, 1.0))).evaluate(query).values
    assert sum(careful_queries) == 0
    for (at, own), value in zip(query, found, strict=True):
        u, v = x - at, flag - own
        roots = np.exp(-((u / 0.2) ** 2 + v**2) / 4)
        terms = np.c_[u**0, u, v, u * u, u * v] * roots[:, None]
        assert value == pytest.approx(np.linalg.lstsq(terms, problem.y * roots)[0][0], abs=1e-9)


@pytest.mark.parametrize(
    "kernel", [Gaussian((50, 50)), Gaussian((0.5, 0.5)), Tricube(0.8)], ids=str
)
def test_correlated_columns_need_only_sums(kernel, careful_queries):
    problem = cloud("even", 150, 2, degree=2)
    problem.x[:, 1] = problem.x[:, 0] + 0.04 * problem.x[:, 1]
    smoother, query = Smoother(problem, kernel), problem.x[:16]
    estimates = smoother.evaluate(query, slopes=True, variance=True)
    assert sum(careful_queries) <= 4
    assert assert_exact(smoother, query, estimates) == len(query)
