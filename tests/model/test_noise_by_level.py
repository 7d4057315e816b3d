"""Noise that differs between the levels of a category, or that its series partly share."""

import numpy as np
import pytest
from scipy.signal import lfilter

import fitline
from tests.calls import codes

LEVELS = [*"abcde"]


@pytest.mark.parametrize("model", ["linear", "lwlr"])
def test_each_level_gets_an_interval_of_its_own_noise(model, tmp_path):
    rng, sizes = np.random.default_rng(0), np.array([1, 5, 1, 3, 1])
    x = rng.uniform(1, 10, 1500)
    data = {"x": x, "g": LEVELS * 300, "y": 2 * x + np.tile(sizes, 300) * rng.normal(size=1500)}
    fitline.fit(data=data, formula="y ~ x + g", model=model).save(tmp_path / "model.json")
    found = fitline.load(tmp_path / "model.json").predict(
        {"x": [5] * 5, "g": LEVELS}, interval="prediction"
    )
    assert (found.upper - found.lower) / 2 == pytest.approx(1.96 * sizes, rel=0.15)


def test_many_levels_keep_their_noise_in_a_long_query():
    rng, levels = np.random.default_rng(0), np.arange(30_000) % 12
    sizes = 1 + 3.0 * (levels % 3 == 0)
    data = {"g": levels, "y": sizes * rng.normal(size=len(levels))}
    found = fitline.fit(data=data, formula="y ~ factor(g)").predict(data, interval="prediction")
    assert (found.upper - found.lower) / 2 == pytest.approx(1.96 * sizes, rel=0.15)


def test_the_mean_of_a_noisy_level_is_less_sure():
    y = np.tile([1, 4], 200) * np.random.default_rng(0).normal(size=400)
    model = fitline.fit(data={"g": ["a", "b"] * 200, "y": y}, formula="y ~ g")
    expected = [y[start::2].std(ddof=1) / 200**0.5 for start in (0, 1)]
    found = model.predict({"g": ["a", "b"]}, interval="confidence")
    assert found.std_error == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("shared_memory", [0, 0.7])
def test_series_that_share_shocks_and_drift_apart_show_no_false_effect(shared_memory):
    def drift(rng, memory, n_series):
        shocks = rng.normal(size=(n_series, 80)) * np.sqrt(1 - memory**2)
        return lfilter([1], [1, -memory], shocks)[:, 20:]

    days, p_values = np.datetime64("2024-01-01") + np.arange(60), []
    for rng in map(np.random.default_rng, range(100)):
        y = drift(rng, shared_memory, 1) + drift(rng, 0.7, 5)
        data = {"t": np.tile(days, 5), "g": np.repeat(LEVELS, 60), "y": y.ravel()}
        effects = fitline.fit(data=data, formula="y ~ t + g").effects
        p_values.append([effect["p_value"] for effect in effects])
    assert np.less(p_values, 0.05).mean(axis=0).max() <= 0.15


def test_one_wild_row_is_no_burst():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 100)
    y = x + rng.normal(size=100) + 30 * (np.arange(100) == 7)
    assert "unequal_noise" not in codes(fitline.fit(x, y).to_dict())
