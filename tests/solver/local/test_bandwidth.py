"""The automatic bandwidth and its rules."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fitline
from fitline.solver.local import (
    Gaussian,
    LocalProblem,
    Search,
    Smoother,
    assess,
    bandwidth,
    choose_bandwidth,
)
from tests.solver.local.exact import exact_fit
from tests.solver.local.hard_data import LAYOUTS

both_families = pytest.mark.parametrize("family", ["gaussian", "tricube"])


def wave(n, n_columns=1, seed=0, noise=0.2):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, (n, n_columns))
    return LocalProblem(x, np.sin(9 * x).sum(axis=1) + noise * rng.normal(size=n))


def choose(problem, family="gaussian", robust=False):
    return choose_bandwidth(problem, Search(family, robust))


def size(choice):
    return choice.kernel.k[0] if isinstance(choice.kernel, Gaussian) else choice.kernel.span


@both_families
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_the_choice_is_the_least_of_its_candidates_and_of_a_fine_grid(family, degree):
    problem = replace(wave(300), degree=degree)
    choice = choose(problem, family)
    assert (np.diff(choice.candidates) > 0).all()
    assert choice.candidates[choice.loo_mse.argmin()] == size(choice)
    assert not choice.undersmoothed

    def loo_mse(value):
        kernel = Gaussian((value,)) if family == "gaussian" else replace(choice.kernel, span=value)
        return np.mean(assess(Smoother(problem, kernel)).loo_residuals ** 2)

    assert_allclose(choice.loo_mse, [loo_mse(value) for value in choice.candidates], rtol=1e-9)
    # The error is jagged in the span, which moves a whole row at a time.
    slack = 1e-5 if family == "gaussian" else 5e-3
    assert choice.loo_mse.min() <= min(map(loo_mse, np.geomspace(0.02, 1, 40))) * (1 + slack)


@pytest.mark.parametrize("levels", [3, 17])
def test_tied_rows_leave_together_unless_there_are_few_x_and_far_rows_are_not_scored(levels):
    rng = np.random.default_rng(0)
    x = np.append(np.arange(levels - 1.0).repeat(3), 40)
    problem = LocalProblem(x[:, None], rng.normal(size=len(x)), 1, rng.uniform(1, 5, len(x)))
    choice = choose(problem)
    assert (choice.candidates[0], choice.candidates[-1]) == (
        0.5,
        400,
    )
    for k, ours in list(zip(choice.candidates, choice.loo_mse, strict=True))[::4]:
        groups = [np.flatnonzero(x == x[row]) if levels > 3 else [row] for row in range(len(x) - 1)]
        fits = [exact_fit(problem, Gaussian((k,)), problem.x[g[0]], without=g) for g in groups]
        errors = problem.y[:-1] - [fit.value for fit in fits]
        assert ours == pytest.approx(np.average(errors**2, weights=problem.weights[:-1]), rel=1e-9)


@both_families
def test_duplicating_the_rows_changes_little(family):
    problem = wave(300)
    doubled = LocalProblem(problem.x.repeat(2, axis=0), problem.y.repeat(2))
    assert size(choose(doubled, family)) == pytest.approx(size(choose(problem, family)), rel=0.1)


def test_units_do_not_matter_with_several_columns():
    problem, units = wave(300, 2), np.array([1e6, 1e-3])
    plain, scaled = choose(problem), choose(replace(problem, x=problem.x * units))
    assert_allclose(scaled.kernel.k, plain.kernel.k * units, rtol=1e-6)
    assert plain.candidates[plain.loo_mse.argmin()] == 1
    multiples = plain.kernel.k / problem.x.std(axis=0, ddof=1)
    assert multiples[0] == pytest.approx(multiples[1], rel=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_rounding_does_not_steer_the_proportions(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(150, 4))
    y = np.sin(7 * x[:, 0]) + 0.2 * rng.normal(size=150)
    search = Search("gaussian", neighbours=5, groups=range(4))
    plain, scaled = (choose_bandwidth(LocalProblem(x * unit, y), search) for unit in (1, 3))
    assert_allclose(np.divide(scaled.kernel.k, 3), plain.kernel.k, rtol=1e-5)


@both_families
def test_correlated_noise_is_called_undersmoothed(family):
    walk = np.random.default_rng(0).normal(size=500).cumsum()
    assert choose(LocalProblem(np.arange(500.0)[:, None], walk), family).undersmoothed


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("n", [2, 3, 4, 50])
def test_an_exact_line_takes_the_upper_limit(n, robust):
    x = np.linspace(1, 3, n)[:, None]
    choice = choose(LocalProblem(x, 0.3 + 0.7 * x[:, 0]), robust=robust)
    assert (choice.kernel, choice.undersmoothed) == (Gaussian((20.0,)), False)


@both_families
@pytest.mark.parametrize("n_columns", [1, 2])
def test_spikes_do_not_steer_a_robust_choice(family, n_columns):
    clean = wave(600, n_columns)
    spiked = replace(clean, y=clean.y + 20 * (np.arange(600) % 100 == 0))
    expected = size(choose(clean, family))
    assert size(choose(spiked, family, robust=True)) == pytest.approx(expected, rel=0.25)


def searched_whole(problem, search, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(bandwidth, "_tries_whole_grid", lambda *_: True)
        return choose_bandwidth(problem, search)


@both_families
def test_a_glimpse_saves_passes_and_keeps_the_choice(family, monkeypatch):
    problem = wave(700, 2)
    whole, screened = searched_whole(problem, Search(family), monkeypatch), choose(problem, family)
    assert screened.loo_mse.min() <= whole.loo_mse.min() * (1 + 1e-3)
    assert len(screened.candidates) < len(whole.candidates)


def large_problem(kind, n=8000):
    rng = np.random.default_rng(1)
    x = LAYOUTS.get(kind, LAYOUTS["even"])(rng, n)
    noise, weights = rng.normal(size=n), rng.uniform(0.1, 1, n) if kind == "weights" else None
    y = {
        "quiet": np.sin(9 * x) + 1e-4 * noise,
        "ripple": np.sin(9 * x) + 0.2 * np.sin(n / 10 * x) + 0.3 * noise,
        "step": (x > 0.4) + 0.02 * noise,
        "line": x + noise,
        "weights": np.sin(9 * x) + noise / np.sqrt(1 if weights is None else weights),
    }.get(kind, np.sin(9 * x) + 0.3 * noise)
    return LocalProblem(x[:, None], y, 1, weights)


@both_families
@pytest.mark.parametrize(
    "kind", ["even", "gaps", "clusters", "heavy_tail", "quiet", "ripple", "step", "line", "weights"]
)
def test_a_sketch_keeps_the_error_of_the_whole_search(family, kind, monkeypatch):
    problem, search = large_problem(kind), Search(family, neighbours=5)
    whole, sketched = (
        searched_whole(problem, search, monkeypatch),
        choose_bandwidth(problem, search),
    )
    # At a step, a few rows make the error jagged in the span, and either search may find the dip.
    slack = 5e-3 if (kind, family) == ("step", "tricube") else 1e-3
    assert sketched.loo_mse.min() <= whole.loo_mse.min() * (1 + slack)
    assert sketched.candidates[sketched.loo_mse.argmin()] == size(sketched)
    assert sketched.undersmoothed == whole.undersmoothed


@both_families
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_a_sketch_reports_the_choice_exactly_and_the_rest_closely(family, degree):
    problem = replace(wave(40_000, noise=0.5), degree=degree)
    choice = choose(problem, family)

    def loo_mse(value):
        kernel = Gaussian((value,)) if family == "gaussian" else replace(choice.kernel, span=value)
        return np.mean(assess(Smoother(problem, kernel)).loo_residuals ** 2)

    assert choice.loo_mse.min() == pytest.approx(loo_mse(size(choice)), rel=1e-9)
    assert len(choice.candidates) > 6
    assert_allclose(choice.loo_mse[::3], list(map(loo_mse, choice.candidates[::3])), rtol=3e-3)


@both_families
def test_a_sketch_passes_over_rejected_and_tied_rows(family, monkeypatch):
    clean = wave(12_000)
    spiked = LocalProblem(clean.x.round(4), clean.y + 20 * (np.arange(12_000) % 50 == 0))
    search = Search(family, robust=True)
    whole, sketched = searched_whole(spiked, search, monkeypatch), choose_bandwidth(spiked, search)
    assert sketched.loo_mse.min() == pytest.approx(whole.loo_mse.min(), rel=1e-3)


def replicated(curve, n_sites, n_replicates, shared, seed):
    rng, x = np.random.default_rng(seed), np.arange(n_sites).repeat(n_replicates)
    y = curve(x) + 0.3 * rng.normal(size=len(x)) + shared * rng.normal(size=n_sites)[x]
    return LocalProblem(x[:, None].astype(float), y)


@both_families
@pytest.mark.parametrize(
    "curve", [lambda x: np.sin(2 * np.arcsinh(x)), lambda x: 1.5 * (x == 0) + x / 40]
)
def test_a_sharp_feature_that_many_replicates_agree_on_is_kept(family, curve):
    problem, sites = replicated(curve, 40, 300, 0, seed=0), np.arange(40.0)
    choice = choose_bandwidth(problem, Search(family))
    values = Smoother(problem, choice.kernel).evaluate(sites[:, None]).values
    assert np.abs(values - curve(sites)).max() < 0.25
    assert not choice.undersmoothed


@both_families
@pytest.mark.parametrize(("n_replicates", "shared"), [(2, 1.0), (5, 0.15), (50, 0.2)])
def test_an_error_that_replicates_share_is_smoothed_away(family, n_replicates, shared):
    for seed in range(4):
        problem = replicated(lambda x: np.sin(x / 16), 100, n_replicates, shared, seed)
        kernel = choose_bandwidth(problem, Search(family)).kernel
        assert assess(Smoother(problem, kernel)).df_model < 30


DOSES = 2.0 ** np.arange(16)


@both_families
@pytest.mark.parametrize(
    ("sites", "truth", "counts"),
    [
        (DOSES, 10 * DOSES / (DOSES + 16), 100),
        (DOSES, 6.0 * (DOSES >= 16), 100),
        (np.arange(24.0), 6.0 * (np.arange(24) == 12), 500),
        (np.arange(12.0), 6.0 * (np.arange(12) == 5), 500),
        (np.arange(24.0), 6.0 * (np.arange(24) == 20), np.geomspace(500, 4, 24).astype(int)),
        (np.arange(8.0), 6.0 * (np.arange(8) == 5), [500, 227, 103, 46, 21, 9, 4, 2]),
    ],
)
def test_replicated_levels_are_fitted_about_as_well_as_by_their_means(family, sites, truth, counts):
    level = np.arange(len(sites)).repeat(counts)
    y = truth[level] + np.random.default_rng(0).normal(size=len(level))
    problem = LocalProblem(sites[level, None], y)
    kernel = choose_bandwidth(problem, Search(family)).kernel
    errors = Smoother(problem, kernel).evaluate(sites[:, None]).values - truth
    assert np.abs(errors * np.sqrt(counts)).max() < 4.5


@both_families
@pytest.mark.parametrize(("n_columns", "n_values"), [(2, 4), (2, 5), (3, 3), (3, 4)])
def test_a_coarse_replicated_grid_is_fitted_as_well_as_by_its_means(family, n_columns, n_values):
    def bowl(x):
        return 4 * np.square(x - 0.4).sum(axis=1)

    rng = np.random.default_rng(0)
    x = rng.integers(n_values, size=(4000, n_columns)) / (n_values - 1)
    problem = LocalProblem(x, bowl(x) + 0.3 * rng.normal(size=len(x)))
    choice = choose_bandwidth(problem, Search(family, groups=range(n_columns)))
    sites, counts = np.unique(x, axis=0, return_counts=True)
    errors = Smoother(problem, choice.kernel).evaluate(sites).values - bowl(sites)
    assert np.mean(errors**2 * counts) < 2 * 0.3**2
    assert not fitline.fit(x, problem.y, model="lwlr" if family == "gaussian" else "loess").warnings


@both_families
def test_among_many_rows_one_that_alone_decides_a_term_is_not_scored(family):
    problem = wave(3300)
    is_odd = np.arange(3300) == np.abs(problem.x - np.median(problem.x)).argmin()
    with_level = replace(problem, x=np.c_[problem.x, is_odd])
    choice = choose(with_level, family)
    assert np.isfinite(choice.loo_mse).all()
    assert choice.loo_mse.min() == pytest.approx(choose(problem, family).loo_mse.min(), rel=0.01)
