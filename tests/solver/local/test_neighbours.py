"""A kernel that stretches where rows are sparse, and rows of unequal variance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fitline.solver.local import Gaussian, LocalProblem, Smoother, Tricube
from tests.solver.local.exact import exact_fit


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize(("n_rows", "n_columns"), [(12, 1), (300, 1), (80, 2)])
def test_values_and_variances_follow_the_definition(n_rows, n_columns, degree):
    rng = np.random.default_rng(n_rows)
    x = np.round(rng.lognormal(size=(n_rows, n_columns)), 2)
    variances = rng.uniform(0.01, 50, n_rows)
    problem = LocalProblem(x, rng.normal(size=n_rows), degree, variances=variances)
    query = np.vstack([x[:3], np.outer([-1, 0.5, 1, 4, 9, 40], np.ones(n_columns))])
    for kernel in (Gaussian((0.1,) * n_columns, 5), Gaussian((0.02,) * n_columns, 9), Tricube(0.7)):
        found = Smoother(problem, kernel).evaluate(query, variance=True)
        exact = [exact_fit(problem, kernel, point) for point in query]
        assert_allclose(found.values, [fit.value for fit in exact], rtol=1e-9, atol=1e-9)
        assert_allclose(found.variance, [fit.shares**2 @ variances for fit in exact], rtol=1e-8)
