"""Properties that hold for both kernels, and agreement with statsmodels."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fitline.errors import InvalidInputError
from fitline.solver.local import (
    Gaussian,
    LocalProblem,
    Smoother,
    Tricube,
    assess,
    robustness_weights,
    work,
)
from tests.solver.local.hard_data import LAYOUTS, awkward_queries, hard_problem

everywhere = pytest.mark.parametrize(
    ("family", "n_columns"), [(family, d) for family in ("gaussian", "tricube") for d in (1, 2)]
)


def example(family, n_columns, unit=1.0, n=800):
    """Dyadic x, so that a shift loses nothing."""
    rng = np.random.default_rng(0)
    x, query = (rng.integers(0, 4096, (size, n_columns)) / 4096 for size in (n, 300))
    problem = LocalProblem(x * unit, np.sin(5 * x).sum(axis=1) + 0.1 * rng.normal(size=n))
    kernel = Gaussian((0.1 * unit,) * n_columns) if family == "gaussian" else Tricube(0.4)
    return problem, kernel, query * unit


def predict(problem, kernel, query):
    return Smoother(problem, kernel).evaluate(query).values


@everywhere
def test_shifting_x_or_reordering_rows_changes_nothing(family, n_columns):
    problem, kernel, query = example(family, n_columns)
    order = np.random.default_rng(1).permutation(len(problem.y))
    moved = LocalProblem(problem.x[order] - 2.0**40, problem.y[order])
    expected = predict(problem, kernel, query)
    assert_allclose(predict(moved, kernel, query - 2.0**40), expected, rtol=0, atol=1e-10)


@everywhere
@pytest.mark.parametrize("unit", [1e-300, 86400, 1.7e308])
def test_the_unit_of_x_changes_nothing(family, n_columns, unit):
    expected = predict(*example(family, n_columns))
    assert_allclose(predict(*example(family, n_columns, unit)), expected, rtol=0, atol=1e-10)


@everywhere
@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_the_units_of_y_and_of_the_weights_carry_through(family, n_columns, unit):
    problem, kernel, _ = example(family, n_columns, n=200)
    scaled = replace(problem, y=problem.y * unit, weights=np.full(200, 1 / unit))
    plain, ours = assess(Smoother(problem, kernel)), assess(Smoother(scaled, kernel))
    assert_allclose(ours.fitted / unit, plain.fitted, rtol=0, atol=1e-10)
    assert ours.sigma / unit**0.5 == pytest.approx(plain.sigma, rel=1e-10)


@pytest.mark.parametrize("kind", LAYOUTS)
@pytest.mark.parametrize("k", [1e-12, 1e-5, 1e-2, 1, 1e12])
def test_a_line_is_reproduced_for_any_k(kind, k):
    x = np.round(hard_problem(kind, 1000, 1).x * 2**36) / 2**36  # so that y is exactly on the line
    problem = LocalProblem(x, 3 - 2 * x[:, 0])
    query = np.vstack([awkward_queries(problem), x])
    estimates = Smoother(problem, Gaussian((k,))).evaluate(query, slopes=True)
    assert_allclose(estimates.values, 3 - 2 * query[:, 0], rtol=1e-10, atol=1e-10)
    assert_allclose(estimates.slopes, -2, rtol=1e-7)


@everywhere
def test_the_bits_do_not_depend_on_history_threads_or_options(family, n_columns):
    problem, kernel, query = example(family, n_columns)
    query = np.vstack([query, query[:9] * 3])
    used = Smoother(problem, kernel)
    assess(used)
    with ThreadPoolExecutor(3) as pool:
        answers = list(
            pool.map(
                lambda smoother: smoother.evaluate(query, slopes=True, variance=True),
                [used, used, pickle.loads(pickle.dumps(used)), Smoother(problem, kernel)],
            )
        )
    for answer in answers:
        assert_array_equal(answer.values, used.evaluate(query).values)
        assert_array_equal(answer.variance, answers[0].variance)


@everywhere
def test_nbytes_is_the_size_of_the_state(family, n_columns):
    smoother = Smoother(*example(family, n_columns, n=5000)[:2])
    smoother.prepare()
    assess(smoother)
    assert smoother.nbytes == pytest.approx(len(pickle.dumps(smoother)), rel=0.15)


@everywhere
def test_no_queries_and_constant_y(family, n_columns):
    problem, kernel, query = example(family, n_columns)
    smoother = Smoother(replace(problem, y=np.full(800, 0.1)), kernel)
    assert smoother.evaluate(query[:0], slopes=True, variance=True).slopes.shape == (0, n_columns)
    assert (smoother.evaluate(query).values == 0.1).all()
    assert assess(smoother).sigma == 0


@pytest.mark.parametrize("n_columns", [1, 2])
def test_lwlr_matches_statsmodels(n_columns):
    from statsmodels.nonparametric.kernel_regression import KernelReg

    problem, kernel, query = example("gaussian", n_columns)
    values, slopes = KernelReg(problem.y, problem.x, "c" * n_columns, bw=kernel.k, rng=0).fit(query)
    estimates = Smoother(problem, kernel).evaluate(query, slopes=True)
    assert_allclose(estimates.values, values, rtol=0, atol=1e-10)
    assert_allclose(estimates.slopes, slopes, rtol=0, atol=1e-9)


@pytest.mark.parametrize("robust", [False, True])
def test_loess_matches_statsmodels(robust):
    from statsmodels.nonparametric.smoothers_lowess import lowess

    problem, kernel = hard_problem("even", 2000, 1), Tricube(0.3)
    problem.y[::50] += 5
    robustness = robustness_weights(problem, kernel) if robust else None
    expected = lowess(problem.y, problem.x[:, 0], frac=0.3, it=3 * robust, return_sorted=False)
    values = Smoother(problem, kernel, robustness).evaluate(problem.x).values
    # R rounds robustness weights within 4e-6 of 0 or 1, and statsmodels does not.
    assert_allclose(values, expected, rtol=0, atol=1e-7 if robust else 1e-11)


@pytest.mark.parametrize(("n", "degree"), [(10, 1), (7, 2), (3, 2), (2, 1)])
def test_a_span_with_too_few_rows_is_refused_with_one_that_works(n, degree):
    problem = hard_problem("even", n, degree)
    with pytest.raises(InvalidInputError, match="Use a span") as refusal:
        Smoother(problem, Tricube(0.25))
    assert refusal.value.faults[0].pointer == "/span"
    advice = refusal.value.detail.split(",")[-2].split()
    span = float(advice[-1]) + 0.01 * (advice[-2] == "above")
    assert np.isfinite(predict(problem, Tricube(span), problem.x)).all()


def test_a_polynomial_with_no_terms_is_refused():
    with pytest.raises(InvalidInputError, match="nothing to fit"):
        Smoother(replace(hard_problem("even", 9, 0), intercept=False), Gaussian((1.0,)))


def test_work_counts_the_sums():
    assert work(1000, 10, 1, 2) == 0
    assert work(1001, 10, 2, 1) - work(1000, 10, 2, 1) == 10 * (6 + 3)
    small, large = (work(n, n, 2, 1, is_separable=True) for n in (10**4, 10**5))
    assert large == 10 * small


@everywhere
def test_copies_of_a_problem_share_its_order_only_while_they_share_x(family, n_columns):
    problem = example(family, n_columns)[0]
    assert replace(problem, degree=2).sorting is problem.sorting
    flipped = replace(problem, x=-problem.x).sorting
    assert_array_equal(flipped.distinct[flipped.site_of_row], -problem.x)
