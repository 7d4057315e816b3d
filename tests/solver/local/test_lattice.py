"""A Gaussian kernel on many rows in two predictors, against sums over every row."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fitline.solver.local import Gaussian, LocalProblem, Smoother
from fitline.solver.local.space import fitter
from tests.solver.local.exact import allowed_error, assert_exact

N_ROWS = 2600
LAYOUTS = {
    "even": lambda rng, shape: rng.uniform(0, 1, shape),
    "clumps": lambda rng, shape: rng.integers(0, 4, shape) / 4 + 0.004 * rng.normal(size=shape),
    "gaps": lambda rng, shape: rng.choice([0, 0.1, 0.9], shape) + rng.uniform(0, 0.1, shape),
    "tails": lambda rng, shape: rng.standard_t(3, shape) / 10,
    "ties": lambda rng, shape: rng.integers(0, 200, shape) / 200,
}


def cloud(kind, degree):
    rng = np.random.default_rng(degree)
    x = LAYOUTS.get(kind, LAYOUTS["even"])(rng, (N_ROWS, 2))
    y = np.sin(5 * x).sum(axis=1) + 0.1 * rng.normal(size=N_ROWS)
    weights = 10 ** rng.uniform(-3, 3, N_ROWS) if kind == "weights" else None
    if kind == "offsets":
        x, y = x + np.array([1.7e9, -3e6]), y + 1e9
    return LocalProblem(x, y, degree, weights)


def plain_fit(problem, kernel, point):
    """The value, the slopes and the variance, by a QR factorisation of every row."""
    steps = (problem.x - point) / kernel.k
    squares = np.square(steps).sum(axis=1)
    stretch = max(1, np.sort(squares)[kernel.neighbours - 1] / 4) if kernel.neighbours else 1
    prior = np.ones(N_ROWS) if problem.weights is None else problem.weights
    roots = np.sqrt(prior) * np.exp(-squares / stretch / 4)
    orders = range(problem.degree + 1)
    products = [each for order in orders for each in combinations_with_replacement((0, 1), order)]
    terms = np.column_stack([steps[:, list(each)].prod(axis=1) for each in products])
    q, r = np.linalg.qr(terms * roots[:, None])
    shares, centre = np.linalg.solve(r, q.T) * roots, np.median(problem.y)
    coefficients = shares @ (problem.y - centre)
    slopes = coefficients[1:3] / kernel.k if problem.degree else np.zeros(2)
    return coefficients[0] + centre, slopes, shares[0] ** 2 @ (1 / prior)


@pytest.fixture
def tiled(monkeypatch):
    """How many queries each tile had: those that the lattice did not settle."""
    counts, tile_sums = [], fitter.tile_sums

    def recording(extent, kernel, basis, query, *rest, **options):
        counts.append(query.shape[1])
        return tile_sums(extent, kernel, basis, query, *rest, **options)

    monkeypatch.setattr(fitter, "tile_sums", recording)
    return counts


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("kind", [*LAYOUTS, "weights", "offsets"])
@pytest.mark.parametrize(
    "kernel", [Gaussian((0.04, 0.07), 5), Gaussian((0.1, 20.0)), Gaussian((1e3, 0.3))], ids=str
)
def test_the_lattice_serves_most_rows_and_matches_a_plain_pass(kernel, kind, degree, tiled):
    problem = cloud(kind, degree)
    found = Smoother(problem, kernel).evaluate(problem.x, slopes=True, variance=True)
    assert sum(tiled) < N_ROWS / 10 or (kind, degree) == ("clumps", 2)
    rows = [*range(20), *np.abs(problem.x - np.median(problem.x)).sum(axis=1).argsort()[-40::4]]
    for row in rows[: 20 if kind == "tails" and not kernel.neighbours else None]:
        value, slopes, variance = plain_fit(problem, kernel, problem.x[row])
        assert abs(found.values[row] - value) <= allowed_error(problem, value)
        assert_allclose(found.slopes[row], slopes, rtol=1e-8, atol=1e-8)
        assert found.variance[row] == pytest.approx(variance, rel=1e-8)


@pytest.mark.parametrize("neighbours", [0, 5])
@pytest.mark.parametrize("kind", ["gaps", "tails"])
def test_crowds_of_queries_far_from_the_rows_match_the_definition(kind, neighbours):
    smoother = Smoother(cloud(kind, 1), Gaussian((0.03, 0.03), neighbours))
    far = np.array([[0.3, 0.15], [0.4, 0.4], [0.55, 0.95], [1.6, -0.9]])
    crowd = np.random.default_rng(0).uniform(-0.5, 1.7, (5000, 2))
    found = smoother.evaluate(np.vstack([far, crowd]), slopes=True, variance=True)
    assert assert_exact(smoother, far, found, digits=150) >= 3


@pytest.mark.parametrize("unit", [1e-300, 1e-100, 1e200])
def test_the_unit_of_x_changes_nothing(unit):
    problem = cloud("even", 1)
    fits = [
        Smoother(LocalProblem(x := problem.x * each, problem.y), Gaussian((0.05 * each,) * 2))
        .evaluate(x)
        .values
        for each in (1, unit)
    ]
    assert_allclose(*fits, rtol=0, atol=1e-12)
