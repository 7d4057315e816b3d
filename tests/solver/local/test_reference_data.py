"""Published data with answers from exact arithmetic and from R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fitline.solver.local import (
    Gaussian,
    LocalProblem,
    Search,
    Smoother,
    Tricube,
    assess,
    choose_bandwidth,
    robustness_weights,
)
from tests.reference import reference_json, reference_path


def ex0():
    table = np.loadtxt(reference_path("mlia/ex0.txt"))
    return LocalProblem(table[:, 1:2], table[:, 2]), reference_json("mlia/expected.json")["ex0"]


def abalone(variant, group, k):
    """Our predictions, the exact ones, and the error that each may have."""
    table = np.loadtxt(reference_path("mlia/abalone.txt"))
    problem = LocalProblem(table[:99, :-1], table[:99, -1], intercept=variant == "intercept")
    values = Smoother(problem, Gaussian((float(k),) * 8)).evaluate(table[100:199, :-1]).values
    case = reference_json("mlia/expected.json")["abalone"][variant][group][k]
    exact = np.array(case["predictions"])
    return values, exact, 1e-9 * np.maximum(problem.y.std(), np.abs(exact - problem.y.mean()))


@pytest.mark.parametrize("k", ["1.0", "0.1", "0.01", "0.003"])
def test_ex0(k):
    problem, expected = ex0()
    smoother = Smoother(problem, Gaussian((float(k),)))
    assert_allclose(smoother.evaluate(problem.x).values, expected["lwlr"][k], rtol=1e-11)
    loo_mse = np.mean(assess(smoother).loo_residuals ** 2)
    assert loo_mse == pytest.approx(expected["loocv"]["mse_at"][k], rel=1e-9)


def test_ex0_automatic_k():
    problem, expected = ex0()
    choice = choose_bandwidth(problem, Search("gaussian", False))
    assert choice.kernel.k[0] == pytest.approx(expected["loocv"]["k"], rel=0.02)
    assert choice.loo_mse.min() == pytest.approx(expected["loocv"]["mse"], rel=1e-4)


@pytest.mark.parametrize("variant", ["intercept", "no_intercept"])
@pytest.mark.parametrize(
    ("group", "k"), [("lwlr", "1.0"), ("lwlr", "10.0"), ("lwlr_ill_conditioned", "0.1")]
)
def test_abalone(variant, group, k):
    values, exact, allowed = abalone(variant, group, k)
    assert (np.abs(values - exact) <= allowed).all()


@pytest.mark.parametrize(
    ("name", "index"), [("mcycle", i) for i in range(8)] + [("trees", 0), ("trees", 1)]
)
def test_loess_matches_r(name, index):
    data = reference_json(f"r/{name}_loess.json")
    case, y = data["cases"][index], np.array(data["y"], float)
    problem = LocalProblem(np.array(data["x"], float).reshape(len(y), -1), y, case["degree"])
    kernel, robust = Tricube(case["span"]), case["family"] == "symmetric"
    smoother = Smoother(problem, kernel, robustness_weights(problem, kernel) if robust else None)
    query = np.array(data["query"], float).reshape(-1, problem.x.shape[1])
    estimates, assessment = smoother.evaluate(query, variance=True), assess(smoother)

    tolerance = 1e-6 if robust else 1e-8
    assert_allclose(assessment.fitted, case["fitted"], rtol=0, atol=tolerance)
    assert_allclose(estimates.values, case["predict"]["fit"], rtol=0, atol=tolerance)
    norms = np.array(case["predict"]["se_fit"]) / case["residual_scale"]
    assert_allclose(np.sqrt(estimates.variance), norms, rtol=tolerance)
    if robust:  # R smooths its pseudovalues again, and takes its traces from the first fit
        assert assessment.sigma == pytest.approx(case["residual_scale"], rel=0.1)
    else:
        assert assessment.sigma == pytest.approx(case["residual_scale"], rel=1e-9)
        assert assessment.df_model == pytest.approx(case["trace_hat"], rel=1e-9)
        assert assessment.df_residual == pytest.approx(case["one_delta"], rel=1e-9)
