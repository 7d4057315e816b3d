"""Seeded simulations: do the intervals and choices do what they claim?"""

import numpy as np
import pytest

import fitline
from benchmarks import simulation
from tests.calls import codes
from tests.model.direct import fit, inverse, predict, summary

LEVELS = np.repeat([1.0, 2, 5, 10, 20, 50, 100], 2)


def covers(answer, value):
    if "unbounded_interval" in codes(answer):
        return True
    return answer["lower"][0] <= value <= answer["upper"][0]


@pytest.mark.parametrize(
    ("weights", "power", "degree"), [(None, 0, 1), ("1/x", 1, 1), ("1/x^2", 2, 2)]
)
def test_intervals_cover_95_percent(weights, power, degree):
    rng = np.random.default_rng(power)

    def truth(x):
        return 3 + 10 * x - 0.01 * (degree - 1) * x**2

    def readings(x):
        return truth(x) + 0.3 * x ** (power / 2) * rng.normal(size=len(x))

    hits = []
    for _ in range(1000):
        model = fit(x=LEVELS, y=readings(LEVELS), weights=weights, degree=degree)
        at = rng.uniform(2, 90)
        new = readings(np.full(3, at))
        hits.append(
            [
                covers(predict(model, [at], interval="confidence"), truth(at)),
                covers(predict(model, [at], interval="prediction"), new[0]),
                covers(inverse(model, [float(new.mean())], replicates=3), at),
            ]
        )
    assert np.mean(hits, axis=0) == pytest.approx([0.95] * 3, abs=0.02)


def test_automatic_degree_finds_a_noisy_parabola():
    rng = np.random.default_rng(0)
    x = np.arange(40) / 2
    draws = 40.5 - 2.4 * x + 1.4 * x**2 + rng.uniform(-30, 30, (100, 40))
    assert [summary(fit(x=x, y=y, degree="auto"))["degree"] for y in draws].count(2) >= 90


@pytest.mark.parametrize(("correlation", "least", "most"), [(0.0, 0, 2), (0.8, 98, 100)])
def test_runs_of_residuals_along_x_are_told_from_independent_ones(correlation, least, most):
    rng = np.random.default_rng(1)
    x = np.arange(100.0)
    mixer = np.tril(correlation ** np.abs(x - x[:, None]))
    warned = 0
    for _ in range(100):
        order, y = rng.permutation(100), x + mixer @ rng.normal(size=100)
        warned += "lack_of_fit" in codes(summary(fit(x=x[order], y=y[order])))
    assert least <= warned <= most


QUICK = (
    "slope: independent, n = 100",
    "slope: AR(1) at 0.9, n = 100",
    "slope: AR(1) at 0.9, uneven times",
    "slope: AR(1) at 0.9, beside a second column",
    "slope: sd ∝ x, lognormal x, n = 100",
    "new reading: linear, fanning noise",
    "new reading: linear, bursting noise",
    "new reading: lwlr, bursting noise",
    "true curve: lwlr, peak",
    "true curve: loess, peak",
    "true curve: lwlr, line",
    "automatic k: lognormal x",
    "automatic k: a gap of 20%",
    "automatic degree: a parabola, 8 standards five times",
)


@pytest.mark.parametrize("what", QUICK)
def test_a_short_run_of_the_simulation_meets_its_target(what):
    cases = [case for case in simulation.CASES if case.what == what]
    assert cases
    for case in cases:
        assert case.least <= case.measured(150) <= case.most, case.measure


@pytest.mark.parametrize(
    ("second", "options"),
    [
        ("level", {"model": "loess", "span": 0.1}),
        ("level", {"model": "lwlr", "k": [0.7, 0.1]}),
        ("number", {"model": "loess", "span": 0.5}),
        ("number", {"model": "lwlr", "k": 2}),
    ],
)
def test_the_band_of_too_wide_a_kernel_covers_the_truth_in_several_predictors(second, options):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(0, 10, (2, 2000))
    z, categorical = (z // 2.5, ["z"]) if second == "level" else (z, [])
    truth = np.sin(x) + np.cos(z)
    data = {"x": x, "z": z, "y": truth + rng.normal(0, 0.3, len(x))}
    model = fitline.fit(data=data, categorical=categorical, **options)
    band = model.predict({"x": x[:300], "z": z[:300]}, interval="confidence")
    assert np.mean((band.lower < truth[:300]) & (truth[:300] < band.upper)) > 0.9
