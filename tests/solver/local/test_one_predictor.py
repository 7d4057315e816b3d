"""One predictor against the definition, on hard data and at extreme settings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fitline.solver.local import Gaussian, LocalProblem, Smoother, Tricube, assess
from fitline.solver.local.line import fitter
from fitline.solver.local.solve import fits_from_sums
from tests.solver.local.exact import allowed_error, assert_exact, plain_fits
from tests.solver.local.hard_data import KINDS, LAYOUTS, awkward_queries, hard_problem

SQUARES = np.array([100.0, 101, 104, 109, 116])


@pytest.fixture
def careful_shapes(monkeypatch):
    """The queries, and the points for each, of every batch that takes the careful path."""
    shapes, careful = [], fitter.pivoted_fits

    def recording(points, *rest):
        shapes.append(points.base.shape)
        return careful(points, *rest)

    monkeypatch.setattr(fitter, "pivoted_fits", recording)
    return shapes


def column(*values):
    return np.array(values, float)[:, None]


def evaluate_in_a_crowd(smoother, query):
    """The training rows come along, so that the paths for large batches are the ones tested."""
    return smoother.evaluate(np.vstack([query, smoother.problem.x]), slopes=True, variance=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("kernel", [Gaussian((0.02,)), Tricube(0.45)], ids=["gaussian", "tricube"])
def test_hard_data_matches_the_definition_at_every_degree(kernel, kind):
    for degree in range(3):
        smoother = Smoother(hard_problem(kind, 600, degree), kernel)
        query = awkward_queries(smoother.problem)
        estimates = evaluate_in_a_crowd(smoother, query)
        assert np.isfinite(estimates.values).all()
        assert assert_exact(smoother, query, estimates) >= 4


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize(
    "kernel", [Gaussian((3e-3,)), Gaussian((1e9,)), Tricube(0.2), Tricube(1), Tricube(7)], ids=str
)
def test_weights_and_robustness_match_the_definition(kernel, degree):
    rng = np.random.default_rng(degree)
    x = rng.integers(0, 60, (40, 1)) / 60
    problem = LocalProblem(x, rng.normal(size=40), degree, 10 ** rng.uniform(-3, 3, 40))
    smoother = Smoother(problem, kernel, rng.uniform(-0.1, 1, 40).clip(0))
    query = awkward_queries(problem)
    assert assert_exact(smoother, query, evaluate_in_a_crowd(smoother, query), digits=600) >= 7


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("kind", ["gaps", "ties", "heavy_tail"])
@pytest.mark.parametrize("kernel", [Gaussian((0.02,)), Tricube(0.3)], ids=["gaussian", "tricube"])
def test_large_data_matches_a_plain_pass(kernel, kind, degree):
    problem = hard_problem(kind, 40_000, degree)
    query = np.linspace(-0.1, 1.1, 13)[:, None]
    values, variances = plain_fits(problem, kernel, query)
    smoother = Smoother(problem, kernel)
    for estimates in smoother.evaluate(query, variance=True), evaluate_in_a_crowd(smoother, query):
        assert (np.abs(estimates.values[:13] - values) <= allowed_error(problem, values)).all()
        assert_allclose(estimates.variance[:13], variances, rtol=1e-8)


@pytest.mark.parametrize("kind", [*LAYOUTS, "weights"])
@pytest.mark.parametrize("kernel", [Gaussian((0.01,)), Tricube(0.3)], ids=["gaussian", "tricube"])
def test_no_query_passes_over_the_data(kernel, kind, careful_shapes):
    problem = hard_problem(kind, 150_000, 1)
    Smoother(problem, kernel).evaluate(np.vstack([problem.x[:50], awkward_queries(problem)]))
    assert max(points for _, points in careful_shapes) < 8000


@pytest.mark.parametrize("kernel", [Gaussian((0.01,)), Tricube(0.3)], ids=["gaussian", "tricube"])
def test_even_data_takes_the_fast_path(kernel, careful_shapes):
    assess(Smoother(hard_problem("even", 10_000, 2), kernel))
    assert sum(queries for queries, _ in careful_shapes) < 50  # a last group too small to pay


@pytest.mark.parametrize("k", [0.05, 1e-3, 1e-30, 5e-324])
def test_tiny_k_gives_the_line_through_the_nearest_two(k):
    smoother = Smoother(LocalProblem(column(0, 1, 2, 3, 4), SQUARES), Gaussian((k,)))
    estimates = smoother.evaluate(column(1.25, 1.5, 2.75, 2, -1e6, 1e200), slopes=True)
    assert_allclose(estimates.values, [101.75, 102.5, 107.75, 104, 100 - 1e6, 7e200], rtol=1e-12)
    assert_allclose(estimates.slopes[:, 0], [3, 3, 5, 4, 1, 7], rtol=1e-12)
    assert estimates.thin.tolist() == [True, True, True, False, True, True]


@pytest.mark.parametrize("kernel", [Gaussian((1e12,)), Gaussian((1e308,)), Tricube(1e300)], ids=str)
def test_a_huge_bandwidth_gives_least_squares(kernel):
    problem = hard_problem("gaps", 1000, 2)
    line = np.polynomial.Polynomial.fit(problem.x[:, 0], problem.y, 2)
    values = Smoother(problem, kernel).evaluate(problem.x).values
    assert_allclose(values, line(problem.x[:, 0]), rtol=0, atol=1e-11)


@pytest.mark.parametrize("kernel", [Gaussian((0.1,)), Tricube(0.5)], ids=["gaussian", "tricube"])
def test_far_queries_keep_their_weights(kernel):
    smoother = Smoother(hard_problem("clusters", 30, 1), kernel)
    query = column(-1e15, -1e6, 1e3, 1e9)
    assert assert_exact(smoother, query, evaluate_in_a_crowd(smoother, query), digits=300) >= 2


@pytest.mark.parametrize(
    ("degree", "values", "slopes"),
    [
        (0, [2, 2, 4, 6], [0, 0, 0, 0]),
        (1, [2, 3, 4, 6], [4, 4, 4, 7]),
        (2, [2, 2.4375, 3.25, 6], [1, 2.5, 4, 7]),
    ],
)
def test_ties_that_leave_no_width_give_the_limit(degree, values, slopes):
    problem = LocalProblem(column(1, 2, 3).repeat(5, axis=0), np.repeat([2.0, 6, 16], 5), degree)
    estimates = Smoother(problem, Tricube(0.3)).evaluate(column(1, 1.25, 1.5, 2), slopes=True)
    assert_allclose(estimates.values, values, rtol=1e-13)
    assert_allclose(estimates.slopes[:, 0], slopes, rtol=1e-13)


def test_a_neighbourhood_of_rejected_rows_reaches_past_them():
    x = np.arange(100.0)[:, None]
    kept = np.abs(x[:, 0] - 50) > 15
    y = np.where(kept, np.sin(x[:, 0]), 1e6)
    ours = Smoother(LocalProblem(x, y), Tricube(0.1), kept * 1.0).evaluate(column(48))
    without = Smoother(LocalProblem(x[kept], y[kept]), Tricube(10 / kept.sum()))
    assert_allclose(ours.values, without.evaluate(column(48)).values, rtol=1e-12)


@pytest.mark.parametrize("kernel", [Gaussian((1.0,)), Tricube(0.8)], ids=["gaussian", "tricube"])
@pytest.mark.parametrize("robustness", [[0, 0, 0, 0, 0], [0, 0, 1, 0, 0]])
def test_there_is_a_line_even_if_every_row_is_rejected(kernel, robustness):
    x = column(0, 1, 2, 3, 4)
    smoother = Smoother(LocalProblem(x, 1 + 2 * x[:, 0]), kernel, np.array(robustness, float))
    assert_allclose(smoother.evaluate(column(0.5, 9)).values, [2, 19], rtol=1e-12)


def test_a_tight_cluster_far_from_the_median_keeps_its_slope():
    x = column(1e-14, 2e-14, 4e-14, 1, 2, 3, 4, 5)
    smoother = Smoother(LocalProblem(x, 4 * x[:, 0]), Gaussian((0.01,)))
    assert_allclose(smoother.evaluate(column(-10)).values, -40, rtol=1e-12)


def test_thin_means_beyond_three_k_from_every_row():
    problem = hard_problem("gaps", 200, 1)
    query = np.vstack([np.linspace(-0.1, 1.1, 2000)[:, None], problem.x])
    thin = Smoother(problem, Gaussian((1e-3,))).evaluate(query).thin
    assert thin.tolist() == (np.abs(query - problem.x.T).min(axis=1) > 3 * 1e-3).tolist()


def test_a_parabola_through_two_x_is_undetermined():
    smoother = Smoother(LocalProblem(column(0, 0, 1, 1, 1), SQUARES, 2), Gaussian((1.0,)))
    assert np.isnan(smoother.evaluate(column(0.5)).values).all()
    assert np.isnan(assess(smoother).sigma)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_rows", [90, 5003])
@pytest.mark.parametrize("kernel", [Gaussian((0.02,), 5), Tricube(0.45), Tricube(1.5)], ids=str)
def test_a_lone_query_matches_the_careful_path(kernel, n_rows, kind, monkeypatch):
    for degree in range(3):
        smoother = Smoother(hard_problem(kind, n_rows, degree), kernel)
        query = awkward_queries(smoother.problem)
        alone = [smoother.evaluate(point[None], variance=True) for point in query]
        with monkeypatch.context() as patch:
            patch.setattr(fitter, "fits_from_sums", refuse_sums)
            careful = smoother.evaluate(query, variance=True)
        errors = np.abs(np.concatenate([found.values for found in alone]) - careful.values)
        assert (errors <= allowed_error(smoother.problem, careful.values)).all()
        assert_allclose([found.variance[0] for found in alone], careful.variance, rtol=1e-8)


def refuse_sums(sums, merged):
    fits = fits_from_sums(sums, merged)
    return fits.only(np.zeros(len(fits.values), bool))


@pytest.mark.parametrize("n_rows", [40, 900, 3001, 70_000])
@pytest.mark.parametrize("kernel", [Gaussian((0.05,)), Tricube(0.3)], ids=["gaussian", "tricube"])
def test_lone_queries_on_even_data_are_quick_and_match_a_plain_pass(kernel, n_rows, careful_shapes):
    problem, query = hard_problem("even", n_rows, 1), np.linspace(0.05, 0.95, 9)[:, None]
    smoother = Smoother(problem, kernel)
    alone = [smoother.evaluate(point[None], variance=True) for point in query]
    values, variances = plain_fits(problem, kernel, query)
    assert_allclose([found.values[0] for found in alone], values, rtol=0, atol=1e-13)
    assert_allclose([found.variance[0] for found in alone], variances, rtol=1e-9)
    assert not careful_shapes


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("kind", ["even", "gaps", "ties", "heavy_tail"])
@pytest.mark.parametrize("span", [0.004, 0.03, 0.3])
def test_neighbourhoods_of_every_size_match_a_plain_pass(span, kind, degree):
    problem = hard_problem(kind, 5000, degree)
    values, variances = plain_fits(problem, Tricube(span), problem.x[:40])
    found = Smoother(problem, Tricube(span)).evaluate(problem.x, variance=True)
    assert (np.abs(found.values[:40] - values) <= allowed_error(problem, values)).all()
    assert_allclose(found.variance[:40], variances, rtol=1e-8)
