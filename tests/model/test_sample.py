import numpy as np
import pytest
from scipy.stats import norm, rankdata

from fitline.limits import NO_LIMITS
from fitline.model import fitting
from fitline.model.options import FitOptions
from fitline.model.sources import roles_of
from fitline.tables.python import python_table

NOISES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy": lambda rng, n: rng.standard_t(2, n),
    "skewed": lambda rng, n: rng.lognormal(size=n),
    "periodic": lambda rng, n: rng.normal(size=n) * (1 + np.arange(n) % 2 * 9),
}


def fit(x, y):
    options = FitOptions(diagnostics=True)
    roles = roles_of(options, NO_LIMITS, None, python_table(x, "x"), python_table(y, "y"), None)
    return fitting.fit(fitting.plan_fit(roles, options, NO_LIMITS))


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("n_rows", "tolerance"), [(20_000, 1e-12), (200_000, 0.07)])
def test_sampled_rows_have_the_normal_quantile_of_their_rank_among_all(noise, n_rows, tolerance):
    rng = np.random.default_rng(0)
    model = fit(x := rng.normal(size=n_rows), x + NOISES[noise](rng, n_rows))
    ranked, sample = np.sort(model.report["diagnostics"]["residuals"]), model.sample
    errors = sample.quantiles - norm.ppf((ranked.searchsorted(sample.residuals) + 0.5) / n_rows)
    assert sample.residuals[np.r_[:250, -250:0]].tolist() == ranked[np.r_[:250, -250:0]].tolist()
    assert np.abs(errors[np.r_[:250, -250:0]]).max() < 1e-9
    assert np.abs(errors).max() < tolerance


def test_equal_residuals_spread_over_the_ranks_that_they_hold():
    rng, n_rows = np.random.default_rng(0), 200_000
    x, y = rng.integers(2, size=n_rows), rng.integers(3, size=n_rows)
    model = fit(x, y)
    residuals, sample = model.report["diagnostics"]["residuals"], model.sample
    middles = (rankdata(residuals) - 0.5) / n_rows
    for value in np.unique(residuals):
        shares = norm.cdf(sample.quantiles[sample.residuals == value])
        assert shares.mean() == pytest.approx(middles[residuals == value][0], abs=0.02)
    assert (np.diff(sample.quantiles) > 0).all()
